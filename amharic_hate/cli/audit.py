from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from amharic_hate.cli import _model_options as model_options
from amharic_hate.cli._options import (
    LabelColumn,
    Labels,
    Overwrite,
    TextColumn,
    check_column_options,
    print_result,
)
from amharic_hate.cli._run_options import Out
from amharic_hate.console.escaping import escape_multiline_text


def run_audit_command(
    model: Annotated[Path | None, Argument(help="A model directory. Default: the shipped model.")] = None,
    data: Annotated[
        list[str] | None,
        Option(
            metavar="FILE|NAME ...",
            help="Labeled posts that the model has not seen. Default: ranlp2023:test and trac2024:test.",
        ),
    ] = None,
    fast: model_options.Fast = False,
    out: Out = None,
    labels: Labels = None,
    text_column: TextColumn = None,
    label_column: LabelColumn = None,
    overwrite: Overwrite = False,
) -> None:
    """Measure a model's bias, disguises, languages and calibration, and write a report."""
    from amharic_hate.audit import OUTPUT_FILES, load_audit_corpora, run_audit
    from amharic_hate.config.usage import check_labels_occur
    from amharic_hate.data import parse_labels
    from amharic_hate.io.output import OutputDirectory
    from amharic_hate.predict import load

    check_column_options(data or (), text_column, label_column)
    classifier = load(model, fast=fast)
    output = OutputDirectory(out, "audit", OUTPUT_FILES, overwrite, data or ())
    mapping = parse_labels(labels) if labels else None
    corpora = load_audit_corpora(data, text_column=text_column, label_column=label_column, labels=mapping)
    check_labels_occur(mapping or (), corpora)
    result = run_audit(classifier, corpora)
    with output.write_atomically() as output_directory:
        result.write_files(output_directory)
    print_result(escape_multiline_text(str(result)), report=output.path / "report.html")
