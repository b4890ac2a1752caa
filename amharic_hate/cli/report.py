"""amharic-hate report"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from amharic_hate.cli._model_options import Fast, HateShare, Model, Precision, Recall
from amharic_hate.cli._options import Labels, Overwrite, TextColumn
from amharic_hate.cli._run_options import Cluster
from amharic_hate.cli._watchlist_option import WatchlistOption


def run_report_command(
    paths: Annotated[
        list[Path], Argument(metavar="PATH...", help="Exports: files, directories or archives.")
    ],
    out: Annotated[Path, Option(metavar="DIR", help="The output directory.")],
    decisions: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="The labeled sample.xlsx or the review page's export. May be repeated."),
    ] = None,
    watchlist: WatchlistOption = None,
    period: Annotated[
        str | None, Option(metavar="day|week|month", help="Default: chosen from the dates.")
    ] = None,
    sample_size: Annotated[
        int | None,
        Option(min=1, max=100_000, metavar="N", help="Posts to sample for labeling. Default: 300."),
    ] = None,
    seed: Annotated[int, Option(min=0, max=2**32 - 1, metavar="N", help="The sample's random seed.")] = 0,
    show_names: Annotated[
        bool, Option("--show-names", help="Include authors, and do not mask handles and phone numbers.")
    ] = False,
    labels: Labels = None,
    text_column: TextColumn = None,
    overwrite: Overwrite = False,
    model: Model = None,
    fast: Fast = False,
    hate_share: HateShare = None,
    precision: Precision = None,
    recall: Recall = None,
    cluster: Cluster = None,
) -> None:
    """Report how much hate the exports contain, where, against whom, and what changed."""
    from amharic_hate.console.escaping import escape_control_characters
    from amharic_hate.data import parse_labels
    from amharic_hate.monitoring import write_report

    report = write_report(
        paths,
        out,
        decisions=decisions or (),
        labels=parse_labels(labels),
        watchlist=watchlist,
        period=period,
        sample_size=sample_size,
        seed=seed,
        show_names=show_names,
        text_column=text_column,
        overwrite=overwrite,
        model=model,
        cluster=cluster,
        use_processes=True,
        fast=fast,
        hate_share=hate_share,
        precision=precision,
        recall=recall,
    )
    for sentence in report["summary"]:
        print(escape_control_characters(sentence))
