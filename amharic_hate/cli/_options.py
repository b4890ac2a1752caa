"""The options and output that several commands share."""

from collections.abc import Sequence
from typing import Annotated

import typer

from amharic_hate.console.escaping import escape_control_characters
from amharic_hate.errors import UserError

TextColumn = Annotated[
    str | None,
    typer.Option("--text-column", metavar="NAME", help="The column with the posts, if it is ambiguous."),
]
LabelColumn = Annotated[
    str | None,
    typer.Option("--label-column", metavar="NAME", help="The column with the labels, if it is ambiguous."),
]
Labels = Annotated[
    str | None,
    typer.Option(
        "--labels",
        metavar="OLD=NEW,...",
        help="Map or merge labels, as in 1=hate,0=normal. OLD=skip leaves those posts out.",
    ),
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace the output if it exists.")]
GroupBy = Annotated[
    list[str] | None,
    typer.Option(
        "--by", metavar="COLUMN ...", help="Also report the errors for each value of these columns."
    ),
]


def check_column_options(sources: Sequence[str], text_column: str | None, label_column: str | None) -> None:
    """Reject --text-column and --label-column if none of `sources` is a file."""
    from amharic_hate.data.load import is_named_corpus

    if (text_column or label_column) and all(map(is_named_corpus, sources)):
        flag = "--text-column" if text_column else "--label-column"
        raise UserError(f"{flag} has no effect, because no input is a file with such a column; remove it")


def print_result(result: object, **paths: object) -> None:
    """Print `result`, whose `__str__` must escape user text, and then a line for each of `paths`."""
    lines = [escape_control_characters(f"{name.capitalize() + ':':7} {path}") for name, path in paths.items()]
    print(result, "", *lines, sep="\n")
