"""Detection of a table's header row, title rows and repeated headers."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from amharic_hate.data.cells import (
    ETHIOPIC,
    contains_amharic,
    count_nonblank,
    format_cells,
    infer_cell_type,
    infer_column_type,
    is_ethiopic_column,
)
from amharic_hate.data.columns import get_column_role, normalize_column_name, transpose_rows
from amharic_hate.data.errors import FatalInputError, format_row_numbers
from amharic_hate.data.formats.source import NumberedRow, Source

Rows = Sequence[Sequence[str]]

_MAX_TITLE_ROWS = 19
_MAX_AMHARIC_TITLE_ROWS = 3
_MAX_NAME_LENGTH = 50
_MAX_TITLE_WORDS = 8
_TITLE_WORD = re.compile(
    r"(?i)\b(report|export(ed)?|dataset|sample|posts|comments|messages|20\d\d)\b"
    "|(ሪፖርት|ዝርዝር|ናሙና|ስብስብ|የተሰበሰቡ|ፖስቶች|አስተያየቶች|መል[እዕ]ክቶች|[ጽፅ][ሑሁ]ፎች)\\b"
)
_REQUESTED = "requested"  # the role of a name that the user passed
_IDENTIFIER = re.compile(r"(?i)[a-z]+(_[a-z\d]+)+|amharic|data|0")


class Header(NamedTuple):
    """The header's index among the non-blank rows, and the number of its names that were recognized."""

    row_index: int
    known_name_count: int


def find_header(rows: Rows, requested_names: Collection[str] = ()) -> Header | None:
    """Return the header of the non-blank `rows`, or None if the first row is data.

    Args:
        rows: The first non-blank rows of the table.
        requested_names: The values of --text-column and --label-column, which identify a header.
    """
    requested = {normalize_column_name(name) for name in requested_names if not name.isdigit()}
    width = max(map(count_nonblank, rows), default=0)
    header = None
    for index, row in enumerate(rows[: _MAX_TITLE_ROWS + 1]):
        has_unnamed_index = index == 0 and len(row) == width == 2 and not row[0]  # as pandas writes
        if count_nonblank(row) < min(2, width) and not has_unnamed_index:
            continue
        roles = {
            _REQUESTED
            if requested and normalize_column_name(cell) in requested
            else get_column_role(cell, exact=width == 1 and index > 0)
            for cell in row
        }
        if width == 1 and not _is_single_column_header(rows, index, roles):
            continue
        known_count = len(roles - {None}) + (_REQUESTED in roles)
        if not roles & {"text", "label", _REQUESTED} or (header and known_count <= header.known_name_count):
            continue
        has_only_names = index == 0 or width == 1 or _has_only_names(row, rows[index + 1 :])
        if known_count > 1 or (has_only_names and not _matches_data(row, rows[index + 1 :])):
            header = Header(index, known_count)
    return header or _find_unrecognized_header(rows, width)


def _is_single_column_header(rows: Rows, index: int, roles: Collection[str | None]) -> bool:
    """Below the first row, a word such as "አስተያየት" is a post, unless only titles precede it."""
    cell = "".join(rows[index])
    if _REQUESTED in roles or (index == 0 and get_column_role(cell, exact=True)):
        return True
    if index == 0:  # "Comment text" is a name, but "nice post" is a post
        return normalize_column_name(cell).endswith("text")
    if index > _MAX_AMHARIC_TITLE_ROWS:
        return False
    return cell.isascii() or all(map(_is_title, rows[:index]))


def _is_title(row: Sequence[str]) -> bool:
    text = " ".join(row)
    return len(text.split()) <= _MAX_TITLE_WORDS and bool(_TITLE_WORD.search(text))


def _find_unrecognized_header(rows: Rows, width: int) -> Header | None:
    """Return the first row with several cells if it has short names and differs from the rows below it."""
    if width < 2:
        first_cell, *other_cells = ["".join(row).strip() for row in rows] or [""]
        return Header(0, 0) if _IDENTIFIER.fullmatch(first_cell) and is_ethiopic_column(other_cells) else None
    has_unnamed_index = [cell.strip() for cell in rows[0]] == ["", "0"]
    index = 0 if has_unnamed_index else next(i for i, row in enumerate(rows) if count_nonblank(row) > 1)
    row, body = rows[index], rows[index + 1 :]
    if index > _MAX_TITLE_ROWS or _matches_data(row, body) or max(map(len, row)) > _MAX_NAME_LENGTH:
        return None
    columns = list(zip(row, transpose_rows(body, len(row)), strict=True))
    above_typed_columns = [cell for cell, cells in columns if cell.strip() and infer_column_type(cells)]
    has_role = any(map(get_column_role, row))
    if any(map(ETHIOPIC.search, row)):
        # A post with a missing or misspelled label has no Amharic above the label column.
        has_only_names = all(len(cell.split()) <= 3 and not infer_cell_type(cell) for cell in row)
        is_header = has_only_names and (has_role or any(map(ETHIOPIC.search, above_typed_columns)))
    else:
        above_posts = [cell for cell, cells in columns if is_ethiopic_column(cells)]
        is_name = [" " not in cell or cell.istitle() or "amharic" in cell.lower() for cell in above_posts]
        is_header = bool(above_typed_columns) or (bool(above_posts) and (has_role or all(is_name)))
    return Header(index, 0) if is_header else None


def _has_only_names(row: Sequence[str], body: Rows) -> bool:
    """Return whether each cell is a known name, or is short and either ASCII or above labels or numbers."""
    return all(
        get_column_role(cell)
        or (len(cell) <= _MAX_NAME_LENGTH and (cell.isascii() or infer_column_type(cells)))
        for cell, cells in zip(row, transpose_rows(body, len(row)), strict=True)
    )


def _matches_data(row: Sequence[str], body: Rows) -> bool:
    """Return whether a cell of `row` recurs in its column of `body`, or has that column's type."""
    body = [other for other in body if other[1:] != row[1:] or other[0].lstrip("\ufeff") != row[0]]
    return any(
        cell in cells or (infer_cell_type(cell) and infer_cell_type(cell) == infer_column_type(cells))
        for cell, cells in zip(row, transpose_rows(body, len(row)), strict=True)
        if cell.strip()
    )


def check_title_rows(source: Source, numbered_rows: Sequence[NumberedRow], header: Header) -> None:
    """Add a note that quotes the rows above `header`, or raise an error if they may be posts."""
    titles = numbered_rows[: header.row_index]
    if not titles:
        return
    header_number, header_cells = numbered_rows[header.row_index]
    body = [cells for _, cells in numbered_rows[header.row_index + 1 :]]
    columns = transpose_rows(body, len(header_cells))
    column_types = {index: kind for index, cells in enumerate(columns) if (kind := infer_column_type(cells))}
    width = count_nonblank(header_cells)

    def is_data_row(cells: Sequence[str]) -> bool:
        if width == 1:
            return not source.text_column and not _is_title(cells) and contains_amharic(cells)
        if not column_types:
            return count_nonblank(cells) >= width and any(map(ETHIOPIC.search, cells))
        return count_nonblank(cells) >= width and all(
            index < len(cells) and infer_cell_type(cells[index]) == kind
            for index, kind in column_types.items()
        )

    title_texts = [" ".join(" ".join(cells).split()) for _, cells in titles]
    amharic_count = sum(1 for text in title_texts if ETHIOPIC.search(text))
    row_numbers = format_row_numbers([number for number, _ in titles])
    if amharic_count > _MAX_AMHARIC_TITLE_ROWS or any(is_data_row(cells) for _, cells in titles):
        raise FatalInputError(
            f"{source.name}: {row_numbers} may be posts or a title above the header in row {header_number}; "
            "make the header the first row"
        )
    source.notes.append(
        f"{source.name}: skipped {len(titles)} title row{'s' * (len(titles) > 1)} above the header "
        f"({row_numbers}: {' / '.join(title_texts)[:80]})."
    )


def drop_repeated_headers(
    source: Source, rows: Iterable[NumberedRow], header: Sequence[str], text_index: int
) -> Iterator[NumberedRow]:
    """Yield `rows` without the further headers that concatenated files contain.

    Raises:
        FatalInputError: A further header has its columns in another order.
    """

    def get_keys(cells: Sequence[Any]) -> list[str]:
        names = format_cells(cells)
        return [get_column_role(name, exact=True) or normalize_column_name(name) for name in names if name]

    header_keys, dropped = get_keys(header), []
    names = {name.strip() for name in header} - {""}
    for row in rows:
        cell = row[1][text_index]
        if type(cell) is str and len(cell) < 30 and (cell.isascii() or cell.strip("\ufeff ") in names):
            keys = get_keys(row[1])
            is_same_name = len(keys) > 1 or cell.strip("\ufeff ") in names  # in one column, "post" is a post
            if keys and keys == header_keys and is_same_name:
                dropped.append(row[0])
                continue
            if len(keys) > 1 and sorted(keys) == sorted(header_keys):
                raise FatalInputError(
                    f"{source.name}, row {row[0]}: a second header has its columns in another order; "
                    "save each table as a separate file, and name them all"
                )
        yield row
    if dropped:
        source.notes.append(f"{source.name}: skipped the repeated header in {format_row_numbers(dropped)}.")
