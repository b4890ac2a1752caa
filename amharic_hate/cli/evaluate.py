"""The evaluate command."""

from typing import Annotated

from typer import Argument

from amharic_hate.cli import _model_options as model_options
from amharic_hate.cli._options import (
    GroupBy,
    LabelColumn,
    Labels,
    Overwrite,
    TextColumn,
    check_column_options,
    print_result,
)
from amharic_hate.cli._run_options import Out


def run_evaluate_command(
    data: Annotated[list[str], Argument(metavar="FILE|NAME ...", help="Labeled posts.")],
    model: model_options.Model = None,
    fast: model_options.Fast = False,
    hate_share: model_options.HateShare = None,
    precision: model_options.Precision = None,
    recall: model_options.Recall = None,
    out: Out = None,
    labels: Labels = None,
    text_column: TextColumn = None,
    label_column: LabelColumn = None,
    group_by: GroupBy = None,
    overwrite: Overwrite = False,
) -> None:
    """Score a saved model on labeled posts, with the same report as training."""
    from amharic_hate.data import parse_labels
    from amharic_hate.predict import load
    from amharic_hate.training.evaluate import evaluate_classifier

    check_column_options(data, text_column, label_column)
    report, directory = evaluate_classifier(
        load(model, fast=fast, hate_share=hate_share, precision=precision, recall=recall),
        data,
        out,
        overwrite=overwrite,
        text_column=text_column,
        label_column=label_column,
        labels=parse_labels(labels) if labels else None,
        group_by=group_by or (),
    )
    print_result(report, report=directory / "report.html")
