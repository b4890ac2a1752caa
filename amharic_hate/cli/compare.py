"""The compare command."""

from dataclasses import replace
from typing import Annotated

from typer import Option

from amharic_hate.cli._options import GroupBy, Overwrite, print_result
from amharic_hate.cli._run_options import SOURCES_METAVAR, RunOptions, with_run_options


@with_run_options
def run_compare_command(
    options: RunOptions,
    model: Annotated[
        list[str] | None, Option(metavar="NAME|DIR|shipped ...", help="Models to train, and saved models.")
    ] = None,
    head: Annotated[list[str] | None, Option(metavar="softmax|svm|rf ...", help="The heads.")] = None,
    emb: Annotated[
        list[str] | None, Option(metavar="NAME|FILE ...", help="The vectors, as in train.")
    ] = None,
    classes: Annotated[list[int] | None, Option(metavar="2|3|4 ...", help="The class schemes.")] = None,
    data: Annotated[
        list[str] | None,
        Option(
            metavar=SOURCES_METAVAR,
            help="Labeled posts. Several are also trained on one and scored on another. Default: trac2024.",
        ),
    ] = None,
    group_by: GroupBy = None,
    overwrite: Overwrite = False,
) -> None:
    """Compare models, heads and vectors on the same folds. With none named, run the thesis's experiments."""
    from amharic_hate.comparison import compare

    options = replace(options, data=data)
    comparison, directory = compare(
        options.build_config(),
        models=model or (),
        heads=head or (),
        embs=emb or (),
        classes=classes or (),
        overwrite=overwrite,
        group_by=group_by or (),
        explicit_keys=options.get_explicit_keys(),
    )
    print_result(comparison, report=directory / "report.html")
