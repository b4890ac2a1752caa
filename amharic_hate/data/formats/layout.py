"""The structure of a delimited file, and the tests that decide how its malformed rows are read."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from amharic_hate.data.cells import ETHIOPIC, CellType, infer_cell_type
from amharic_hate.data.formats.quoting import Dialect

_GROUPED_DIGITS = re.compile(r"\s*\d{1,3}(,\d{3})+(?![\d,])")
_DATE_SEPARATOR = re.compile(r"\d[-/:]\d")
_LONG_NUMBER_LENGTH = 5


@dataclass(frozen=True)
class Layout:
    """What the first rows of a delimited file show about all of them.

    Attributes:
        dialect: The delimiter and quoting.
        header: The header's cells; empty if there is no header.
        skip_count: The number of non-blank records before the data.
        names: The column names.
        text_index: The index of the text column, or None if it is ambiguous.
        column_types: The type of each column of labels or numbers, by index.
        latin_indices: The indices of the other columns that have values but no Ethiopic, such as handles.
        is_padded: Whether most rows end in extra delimiters.
        has_valid_quoting: Whether other cells show that the file was quoted by a CSV library.
    """

    dialect: Dialect
    header: list[str]
    skip_count: int
    names: list[str]
    text_index: int | None
    column_types: dict[int, CellType]
    latin_indices: frozenset[int]
    is_padded: bool
    has_valid_quoting: bool

    def merge_extra_cells(self, cells: list[str]) -> list[str] | None:
        """Return a row with too many cells at the table's width, or None if there are several ways to do so.

        The extra cells come from trailing delimiters or from unquoted delimiters in the post.
        """
        width, text_index = len(self.names), self.text_index
        is_blank_after_end = not "".join(cells[width:]).strip()
        if text_index is None:
            return cells[:width] if is_blank_after_end else None
        later_types = [index for index in self.column_types if index > text_index]
        if is_blank_after_end and (self.is_padded or (later_types and self._matches_types(cells))):
            return cells[:width]
        merged = self._merge_at(cells, text_index)
        # A misspelled label is tolerated, unless a valid one was displaced.
        is_shifted = any(
            merged[index].strip()
            and infer_cell_type(merged[index]) != self.column_types[index] == infer_cell_type(cells[index])
            for index in later_types
        )
        if is_shifted or any(self._can_merge_at(cells, i) for i in range(width) if i != text_index):
            return None
        return merged

    def is_fragment(self, cells: list[str]) -> bool:
        """Return whether `cells` is the second half of a row that an unquoted line break split."""
        first_type = self.column_types.get(0)
        return len(cells) < len(self.names) and bool(first_type) and infer_cell_type(cells[0]) != first_type

    def has_stray_quotes(self, lines: list[str], next_line: str) -> bool | None:
        """Return whether the `lines` of one quoted record are really separate rows, or None if ambiguous."""
        delimiter = self.dialect.delimiter
        if len(self.names) == 1:
            # Excel ends a row with CRLF and a line inside a cell with LF.
            has_mixed_endings = lines[-1].endswith("\r\n") and not lines[0].endswith("\r\n")
            has_post_structure = any(line.isspace() or '""' in line for line in lines)
            return False if len(lines) <= 2 or has_mixed_endings or has_post_structure else None
        if any(f'"{delimiter}"' in line for line in lines):
            return False
        if not self._is_complete_row(lines[0]) or not self._is_complete_row(lines[-1]):
            return False
        if delimiter == "\t" or CellType.LABEL in self.column_types.values() or len(lines) == 1:
            return True
        # Posts also contain commas, numbers and Latin words, so every line must fit.
        lines = [line for line in lines if not line.isspace()]
        if not all(map(self._is_complete_row, lines)):
            return False
        if 0 not in self.column_types:
            has_prose_commas = not self.dialect.has_space and all(
                f"{delimiter} " in line for line in lines[1:]
            )
            return False if has_prose_commas else None
        return self._has_row_ids(lines, next_line)

    def _has_row_ids(self, lines: list[str], next_line: str) -> bool | None:
        """Return whether the numbers that start `lines` are the rows' ids or dates, or None if ambiguous."""
        first_id, *inner_ids, next_id = (
            self.dialect.split_line(line)[0].strip() for line in [*lines, next_line]
        )
        if _is_consecutive([first_id, next_id]) or all(map(_GROUPED_DIGITS.match, lines[1:])):
            return False
        if _is_consecutive([first_id, *inner_ids]):
            return True
        if len(first_id) >= _LONG_NUMBER_LENGTH:
            return all(abs(len(inner_id) - len(first_id)) <= 1 for inner_id in inner_ids)
        is_numbered_list = _is_consecutive(["0", *inner_ids]) or _is_consecutive(["1", *inner_ids])
        return False if is_numbered_list else None

    def _is_complete_row(self, line: str) -> bool:
        cells = self.dialect.split_line(line)
        if len(cells) > len(self.names):
            is_padding = self.is_padded or self.text_index is None
            cells = cells if is_padding else self._merge_at(cells, self.text_index or 0)
        return len(cells) >= len(self.names) and self._matches_types(cells) and self._matches_scripts(cells)

    def _merge_at(self, cells: list[str], index: int) -> list[str]:
        return self.dialect.merge_cells(cells, index, len(self.names))

    def _can_merge_at(self, cells: list[str], index: int) -> bool:
        """Return whether the extra delimiters could belong to the column at `index`."""
        merged, text_index = self._merge_at(cells, index), self.text_index or 0
        parts = cells[index : index + 1 + len(cells) - len(self.names)]
        column_type = self.column_types.get(index)
        if column_type and any(infer_cell_type(part) != column_type for part in parts):
            return False
        is_number = _GROUPED_DIGITS.fullmatch(merged[index]) or all(map(_DATE_SEPARATOR.search, parts))
        if column_type == CellType.NUMBER and not is_number:
            return False
        if ETHIOPIC.search(self._merge_at(cells, text_index)[text_index]) and not ETHIOPIC.search(
            merged[text_index]
        ):
            return False
        return self._matches_scripts(merged) and all(
            other_index == index
            or not merged[other_index].strip()
            or infer_cell_type(merged[other_index]) == kind
            for other_index, kind in self.column_types.items()
        )

    def _matches_types(self, cells: list[str]) -> bool:
        return all(infer_cell_type(cells[index]) == kind for index, kind in self.column_types.items())

    def _matches_scripts(self, cells: list[str]) -> bool:
        return not any(ETHIOPIC.search(cells[index]) for index in self.latin_indices)


def _is_consecutive(numbers: Sequence[str]) -> bool:
    if not all(number.isdecimal() for number in numbers):
        return False
    return all(int(second) == int(first) + 1 for first, second in pairwise(numbers))
