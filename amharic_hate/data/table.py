"""A table of rows and the roles of its columns."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import NoReturn

import pandas as pd

from amharic_hate.data.cells import format_cell, format_cells, format_scalar_cells
from amharic_hate.data.columns import (
    SAMPLE_ROWS,
    STANDARD_COLUMNS,
    find_columns_by_role,
    find_date_column,
    normalize_column_name,
)
from amharic_hate.data.errors import ChoiceRequiredError, format_names
from amharic_hate.errors import UserError

SOURCE_FILE_COLUMN = "source_file"
_ANNOTATOR = re.compile(r"(annotator|rater|coder) ?(\d+|[a-z])( label)?")
_OBJECT_NAME_KEYS = ("username", "screen_name", "name", "title", "id")


@dataclass(frozen=True, eq=False)
class Table:
    """A whole file, or one chunk of it.

    Attributes:
        name: The file's name, relative to the directory or archive that contains it.
        rows: Every column, indexed by row number in the file, without blank rows. Cells are strings for
            text files, and keep their types for JSON, workbooks and Parquet.
        text_column: The column of posts, or None if it is ambiguous; `texts` then raises an error.
        label_column: The column of labels, or None if it is missing or ambiguous; `labels` then raises.
        notes: Messages for the user. All chunks of a stream share one list, which grows until its end.
        path: The file or archive on disk, if there is one.
        progress: The proportion of the input that has been read, if its size is known.
    """

    name: str
    rows: pd.DataFrame = field(repr=False)
    text_column: str | None
    label_column: str | None
    notes: Sequence[str] = ()
    path: Path | None = None
    progress: float | None = None

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def texts(self) -> list[str]:
        """The posts. A cell that is missing, a list or an object gives ""."""
        return format_scalar_cells(self.rows[self.text_column or self._raise_missing_column("text")].tolist())

    @property
    def labels(self) -> list[str]:
        """The labels as written in the file. A list of one label gives that label."""
        cells = self.rows[self.label_column or self._raise_missing_column("label")].tolist()
        return format_cells(
            next(iter(cell), "") if isinstance(cell, list) and len(cell) < 2 else cell for cell in cells
        )

    @property
    def date_column(self) -> str | None:
        """The column of the posts' dates, if there is one."""
        return self.find_column("date")

    @property
    def annotators(self) -> list[str]:
        """The columns named like annotator_1 and annotator_2, if there are two or more."""
        names = [name for name in self.rows if _ANNOTATOR.fullmatch(normalize_column_name(name))]
        return names if len(names) > 1 else []

    def strings(self, column: str) -> list[str]:
        """Return the cells of `column` as strings, with "" for a missing value."""
        return format_cells(self.rows[column].tolist())

    def find_column(self, role: str) -> str | None:
        """Return the column for `role`: a standard column's name, "target", "intensity" or "threat"."""
        other_names = [name for name in self.rows if name not in (self.text_column, self.label_column)]
        candidates = find_columns_by_role(other_names, role)
        if role != "date":
            return next(iter(candidates), None)
        sample = {name: format_cells(self.rows[name].iloc[:SAMPLE_ROWS].tolist()) for name in candidates}
        return find_date_column(sample)

    def get_standard_columns(self) -> pd.DataFrame:
        """Return the `STANDARD_COLUMNS` as strings, on the index of `rows`, with "" for missing values."""
        columns = {"text": self.texts}
        for role in STANDARD_COLUMNS[1:]:
            name = self._find_standard_column(role)
            columns[role] = self._get_names(name) if name else [""] * len(self)
        return pd.DataFrame(columns, index=self.rows.index, dtype=object)

    def with_standard_columns(self) -> "Table":
        """Return a copy with `source_file` and the available standard columns, for merging with other files.

        A column that has a standard name but another role is renamed to input_NAME.
        """
        sources = {role: self._find_standard_column(role) for role in STANDARD_COLUMNS[1:]}
        sources |= {"text": self.text_column, "label": self.label_column}
        added = {role: name for role, name in sources.items() if name and name != role}
        displaced = [name for name in [*added, SOURCE_FILE_COLUMN] if name in self.rows]
        columns = {SOURCE_FILE_COLUMN: self.name, **{role: self.rows[name] for role, name in added.items()}}
        rows = self.rows.rename(columns={name: self.get_unused_name(f"input_{name}") for name in displaced})
        return replace(
            self,
            rows=rows.assign(**columns),
            text_column=self.text_column and "text",
            label_column=self.label_column and "label",
        )

    def get_unused_name(self, name: str) -> str:
        """Return `name`, or else name_2, name_3 and so on, whichever no column has in any letter case."""
        existing_names = {column.casefold() for column in self.rows}
        candidates = (name if suffix == 1 else f"{name}_{suffix}" for suffix in count(1))
        return next(candidate for candidate in candidates if candidate.casefold() not in existing_names)

    def _find_standard_column(self, role: str) -> str | None:
        is_unclaimed = role in self.rows and role not in (self.text_column, self.label_column)
        return role if is_unclaimed else self.find_column(role)

    def _get_names(self, column: str) -> list[str]:
        """Like `strings`, but reduce an object such as {"id": 1, "name": "Abebe"} to its name."""
        return [
            cell if type(cell) is str else format_cell(_get_object_name(cell) if type(cell) is dict else cell)
            for cell in self.rows[column].tolist()
        ]

    def _raise_missing_column(self, role: str) -> NoReturn:
        names = list(self.rows)
        if role == "label" and len(names) == 1:
            raise UserError(f"{self.name} has posts but no labels; save it with the columns text and label")
        raise ChoiceRequiredError(
            f"cannot tell which column of {self.name} is the {role}; "
            f"give --{role}-column one of: {format_names(names)}",
            f"{role}_column",
            names,
            self.name,
        )


def _get_object_name(value: dict[str, object]) -> object:
    return next(filter(None, map(value.get, _OBJECT_NAME_KEYS)), None)
