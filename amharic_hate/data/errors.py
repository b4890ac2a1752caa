"""Reader errors that callers handle specifically."""

from collections.abc import Sequence

from amharic_hate.errors import UserError


class NoPostsError(UserError):
    """A file is empty, or is valid but contains no posts."""


class EmptyFileError(NoPostsError):
    """A file contains only whitespace or delimiters."""

    def __init__(self, name: str) -> None:
        super().__init__(f"{name} is empty: there are no posts in it")


class FatalInputError(UserError):
    """An error that stops the run even when its file is one of many in a directory or an archive."""


class ChoiceRequiredError(FatalInputError):
    """The user must select a column or a sheet.

    Args:
        message: The error message.
        code: "text_column", "label_column" or "sheet".
        choices: The names to select from.
        file_name: The file that has them.
    """

    def __init__(
        self, message: str, code: str | None = None, choices: Sequence[str] = (), file_name: str = ""
    ) -> None:
        super().__init__(message, code, choices)
        self.file_name = file_name


def format_names(names: Sequence[str]) -> str:
    """Return a comma-separated list of `names` for a message, truncated in count and in length."""
    shortened = ", ".join(" ".join(name.split())[:40] for name in names[:30])
    return shortened + (", ..." if len(names) > 30 else "")


def format_row_numbers(row_numbers: Sequence[int]) -> str:
    """Return "row 4" or "rows 4, 9", with at most ten numbers."""
    numbers = ", ".join(map(str, row_numbers[:10]))
    remainder = f" and {len(row_numbers) - 10:,} more" if len(row_numbers) > 10 else ""
    return f"row{'s' * (len(row_numbers) > 1)} {numbers}{remainder}"
