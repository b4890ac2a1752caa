"""amharic-hate serve"""

import os
import signal
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from amharic_hate.cli._model_options import Fast, HateShare, Model, Precision, Recall
from amharic_hate.cli._watchlist_option import WatchlistOption

TOKEN_VARIABLE = "AMHARIC_HATE_TOKEN"


def run_serve_command(
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Any address but loopback needs a token.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 8000,
    token: Annotated[
        str | None,
        typer.Option(
            metavar="SECRET",
            envvar=TOKEN_VARIABLE,
            help="What all clients must send. The variable keeps it out of the process list. "
            "Default: a generated token, for the review page only.",
        ),
    ] = None,
    db: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The review database. Default: in your data directory."),
    ] = None,
    watchlist: WatchlistOption = None,
    api_only: Annotated[
        bool, typer.Option("--api-only", help="Serve no review page, and write nothing to disk.")
    ] = False,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Do not open the review page.")] = False,
    model: Model = None,
    fast: Fast = False,
    hate_share: HateShare = None,
    precision: Precision = None,
    recall: Recall = None,
) -> None:
    """Serve the JSON API and the review page."""
    from amharic_hate.errors import translate_import_errors
    from amharic_hate.predict import load

    with translate_import_errors("serve"):
        from amharic_hate.serve import run_server

    load_options: dict[str, Any] = {
        "fast": fast,
        "hate_share": hate_share,
        "precision": precision,
        "recall": recall,
    }
    watchlist_terms = None
    if watchlist is not None:
        from amharic_hate.data.watchlist import load_watchlist

        watchlist_terms = load_watchlist(watchlist)
    # uvicorn raises the signal again once it has stopped, and the default handler would skip the cleanup.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    run_server(
        load(model, **load_options),
        host=host,
        port=port,
        token=os.environ.get(TOKEN_VARIABLE) if token is None else token,  # Typer drops an empty variable
        db=db,
        watchlist=watchlist_terms,
        load_options=load_options,
        api_only=api_only,
        open_browser=not no_browser,
    )
