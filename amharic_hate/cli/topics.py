"""amharic-hate topics"""

from pathlib import Path
from typing import Annotated

import typer

from amharic_hate.cli._model_options import Fast, HateShare, Model, Precision, Recall
from amharic_hate.cli._options import Overwrite, TextColumn


def run_topics_command(
    file: Annotated[str, typer.Argument(metavar="FILE", help="Posts, or - for standard input.")],
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The output directory. Default: a new one in runs/.")
    ] = None,
    include_normal: Annotated[bool, typer.Option("--all", help="Group the normal posts too.")] = False,
    text_column: TextColumn = None,
    overwrite: Overwrite = False,
    model: Model = None,
    fast: Fast = False,
    hate_share: HateShare = None,
    precision: Precision = None,
    recall: Recall = None,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1, metavar="N", help="The random seed.")] = 0,
) -> None:
    """Cluster the flagged posts into topics, and write an HTML report."""
    from amharic_hate.predict import load
    from amharic_hate.topics import find_file_topics
    from amharic_hate.topics.summary import format_topic_lines

    classifier = load(model, fast=fast, hate_share=hate_share, precision=precision, recall=recall)
    summary = find_file_topics(
        file,
        classifier,
        out=out,
        overwrite=overwrite,
        include_normal=include_normal,
        text_column=text_column,
        seed=seed,
    )
    for line in format_topic_lines(summary):
        print(line)
