"""The search command."""

from dataclasses import replace
from typing import Annotated

from typer import Argument, Option

from amharic_hate.cli._options import print_result
from amharic_hate.cli._run_options import SOURCES_METAVAR, RunOptions, with_run_options


@with_run_options
def run_search_command(
    options: RunOptions,
    space_source: Annotated[
        str, Argument(metavar="SPACE.toml|thesis", help="What to vary. thesis is the thesis's Table 4.1.")
    ],
    method: Annotated[
        str | None,
        Option(metavar="NAME", help="grid, one-at-a-time, random or bayesian. Default: the file's."),
    ] = None,
    trials: Annotated[
        int | None, Option(metavar="N", help="Of a random or Bayesian search. Default: 30.")
    ] = None,
    test: Annotated[
        list[str] | None,
        Option(metavar=SOURCES_METAVAR, help="Score the winner on these. Default: a fifth of --data."),
    ] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Start again instead of resuming.")] = False,
) -> None:
    """Search hyperparameters, and score the winner on unseen posts. Run it again to resume."""
    from amharic_hate.search import Space, search

    space = Space.read(space_source, method=method, trials=trials)
    options = replace(options, test=test)
    result, directory = search(
        space, options.build_config(), overwrite=overwrite, explicit_keys=options.get_explicit_keys()
    )
    print_result(result, report=directory / "report.html", config=directory / "best.toml")
