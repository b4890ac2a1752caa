"""The --watchlist option of classify, report and serve."""

from typing import Annotated

from typer import Option

WatchlistOption = Annotated[
    str | None,
    Option(
        "--watchlist",
        metavar="FILE|cir",
        help="Match the terms of this file, or of the Centre for Information Resilience's lexicon.",
    ),
]
