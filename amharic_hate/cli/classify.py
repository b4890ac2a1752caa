"""amharic-hate classify"""

from pathlib import Path
from typing import Annotated

import typer

from amharic_hate.cli._model_options import Fast, HateShare, Model, Precision, Recall
from amharic_hate.cli._options import Overwrite, TextColumn
from amharic_hate.cli._run_options import Cluster
from amharic_hate.cli._watchlist_option import WatchlistOption


def run_classify_command(
    paths: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[PATH]...",
            help="Files, directories, .zip or .gz. Without any, or for -, standard input.",
        ),
    ] = None,
    text: Annotated[
        list[str] | None, typer.Option(metavar="POST", help="A post, in place of a file. May be repeated.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write .csv, .tsv, .xlsx, .jsonl or .parquet.")
    ] = None,
    explain: Annotated[bool, typer.Option("--explain", help="Add the words that weighed most.")] = False,
    watchlist: WatchlistOption = None,
    text_column: TextColumn = None,
    overwrite: Overwrite = False,
    model: Model = None,
    fast: Fast = False,
    hate_share: HateShare = None,
    precision: Precision = None,
    recall: Recall = None,
    cluster: Cluster = None,
) -> None:
    """Add a predicted label, scores and the groups named to every row of the inputs, or to a post."""
    from amharic_hate.errors import UserError
    from amharic_hate.exports import ChunkAnnotator, classify_file
    from amharic_hate.exports.files import classify_posts
    from amharic_hate.exports.scoring import open_chunk_mapper
    from amharic_hate.predict import load

    if text and paths:
        raise UserError('give a file or --text, not both; a post of several words goes in "quotes"')
    if text and (cluster or text_column):
        raise UserError("--cluster and --text-column apply to files; omit them with --text")
    terms = None
    if watchlist is not None:
        from amharic_hate.data.watchlist import load_watchlist

        terms = load_watchlist(watchlist)
    if watchlist and out and Path(watchlist).expanduser().resolve() == out.expanduser().resolve():
        raise UserError(f"{out} is the watchlist, which is never overwritten; choose another name")
    classifier = load(model, fast=fast, hate_share=hate_share, precision=precision, recall=recall)
    annotator = ChunkAnnotator(classifier, explain=explain, watchlist=terms)
    if text:
        classify_posts(text, annotator, out=out, overwrite=overwrite, explain=explain)
        return
    with open_chunk_mapper(annotator, cluster, use_processes=True) as score:
        classify_file(
            paths or None, score, out=out, overwrite=overwrite, explain=explain, text_column=text_column
        )
