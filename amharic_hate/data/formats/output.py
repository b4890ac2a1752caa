"""Serialization of DataFrames to each output format."""

import codecs
import csv
import io
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date, datetime
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa

from amharic_hate.data.cells import format_cell, format_cells, is_missing
from amharic_hate.data.errors import format_row_numbers
from amharic_hate.data.formats.workbook import EXCEL_PRECISION_LIMIT
from amharic_hate.data.formulas import escape_formulas
from amharic_hate.errors import UserError
from amharic_hate.io.jsonl import format_json_records

_EXCEL_MAX_ROWS = 1_048_576
_EXCEL_MAX_CELL_UNITS = 32_767  # UTF-16 code units
_QUOTED_CHARACTERS = ',;\t"'  # every delimiter that a spreadsheet may assume
_SCORE_STEPS = 10_000


def write_jsonl(stream: BinaryIO, rows: pd.DataFrame) -> None:
    """Write one JSON object per row."""
    columns = {name: rows[name].tolist() for name in rows}
    lines = format_json_records(columns, default=lambda cell: None if is_missing(cell) else format_cell(cell))
    stream.write(lines.encode())


def write_csv(stream: BinaryIO, names: list[str], chunks: Iterable[pd.DataFrame], delimiter: str) -> None:
    """Write a byte order mark, the header and the columns `names` of each chunk."""
    stream.write(format_csv_header(names, delimiter))
    for rows in chunks:
        stream.write(format_csv_rows(rows, names, delimiter))


def format_csv_header(names: Sequence[str], delimiter: str) -> bytes:
    """Return the header line after a byte order mark, without which Excel assumes a Windows code page."""
    columns = [escape_formulas([str(name)], index == 0) for index, name in enumerate(names)]
    return codecs.BOM_UTF8 + _join_csv_columns(columns, delimiter)


def format_csv_rows(rows: pd.DataFrame, names: Sequence[str], delimiter: str) -> bytes:
    """Return the lines for the columns `names` of `rows`. A column that `rows` lacks is empty."""
    columns: list[Sequence[str]] = []
    for index, name in enumerate(names):
        if name not in rows:
            columns.append([""] * len(rows))
        elif rows[name].dtype.kind == "f":
            columns.append(_format_floats(rows[name].to_numpy(float, na_value=np.nan)))
        else:
            columns.append(escape_formulas(format_cells(rows[name].tolist()), index == 0))
    return _join_csv_columns(columns, delimiter)


def pad_csv_rows(lines: bytes, extra_count: int, delimiter: str) -> bytes:
    """Append `extra_count` empty cells to each row from `format_csv_rows`."""
    csv.field_size_limit(max(csv.field_size_limit(), len(lines)))
    rows = list(csv.reader(io.StringIO(lines.decode(), newline=""), delimiter=delimiter))
    columns = [*zip(*rows, strict=True), *[[""] * len(rows)] * extra_count]
    return _join_csv_columns(columns, delimiter)


def _format_floats(values: np.ndarray) -> list[str]:
    """Return the `repr` of each value, or "" for NaN. Rounded scores use a lookup table, which is faster."""
    steps = np.rint(values.clip(0, 1) * _SCORE_STEPS)
    is_tabulated = steps / _SCORE_STEPS == values
    strings = _get_score_strings()[np.where(is_tabulated, steps, -1).astype(int)]
    other_mask = ~is_tabulated & ~np.isnan(values)
    other_values, inverse = np.unique(values[other_mask], return_inverse=True)
    strings[other_mask] = np.array(list(map(repr, other_values.tolist())), object)[inverse]
    return strings.tolist()


@cache
def _get_score_strings() -> np.ndarray:
    return np.array([*(repr(step / _SCORE_STEPS) for step in range(_SCORE_STEPS + 1)), ""], object)


def _join_csv_columns(columns: Sequence[Sequence[str]], delimiter: str) -> bytes:
    """Format RFC 4180 lines. Unlike the csv module, this also quotes the delimiters of other dialects."""
    if not columns or not columns[0]:
        return b""
    column_texts = ["".join(cells) for cells in columns]
    # If a cell has a line break, all are quoted, so that no reader can take the lines of a post for rows.
    quote_all = any("\n" in text or "\r" in text for text in column_texts) or (
        len(columns) == 1 and "" in columns[0]
    )
    formatted_columns = []
    for cells, text in zip(columns, column_texts, strict=True):
        if '"' in text:
            cells = [cell.replace('"', '""') for cell in cells]
        if not quote_all and any(character in text for character in _QUOTED_CHARACTERS):
            cells = [f'"{c}"' if "," in c or '"' in c or ";" in c or "\t" in c else c for c in cells]
        formatted_columns.append(cells)
    quote = '"' if quote_all else ""
    lines = map(f"{quote}{delimiter}{quote}".join, zip(*formatted_columns, strict=True))
    return (quote + f"{quote}\r\n{quote}".join(lines) + f"{quote}\r\n").encode()


def check_workbook_limits(rows: pd.DataFrame, previous_row_count: int) -> None:
    """Raise UserError if Excel would truncate `rows`. An overlong cell is named by its index in `rows`."""
    if previous_row_count + len(rows) >= _EXCEL_MAX_ROWS:
        raise UserError(
            f"a workbook holds {_EXCEL_MAX_ROWS:,} rows, and this has more; write .csv or .parquet"
        )
    for name in rows.select_dtypes(exclude="number"):
        overlong_rows = [
            row
            for row, cell in zip(rows.index.tolist(), format_cells(rows[name].tolist()), strict=True)
            if 2 * len(cell) > _EXCEL_MAX_CELL_UNITS
            and len(cell.encode("utf-16-le")) > 2 * _EXCEL_MAX_CELL_UNITS
        ]
        if overlong_rows:
            file_name = f"{rows['source_file'].iloc[0]}, " if "source_file" in rows else ""
            raise UserError(
                f"{file_name}{format_row_numbers(overlong_rows)}: the column {name} is over a workbook's "
                f"limit of {_EXCEL_MAX_CELL_UNITS:,} characters in a cell (an emoji counts as two); "
                "write .csv or .jsonl"
            )


def write_workbook(
    stream: BinaryIO, names: list[str], chunks: Iterable[pd.DataFrame], temporary_directory: Path | None
) -> None:
    """Write an .xlsx with the columns `names` of each chunk. Strings are never stored as formulas."""
    import xlsxwriter
    from xlsxwriter.exceptions import FileCreateError

    options = {"constant_memory": True, "tmpdir": temporary_directory, "use_zip64": True}
    workbook = xlsxwriter.Workbook(stream, options)
    number_formats = {str: "@", date: "yyyy-mm-dd", datetime: "yyyy-mm-dd hh:mm:ss"}
    formats = {kind: workbook.add_format({"num_format": code}) for kind, code in number_formats.items()}
    header_format = workbook.add_format({"bold": True})
    sheet = workbook.add_worksheet("posts")
    sheet.freeze_panes(1, 0)
    sheet.set_column(0, len(names), 20)
    for column, name in enumerate(names):
        write_text_cell(sheet, 0, column, str(name), header_format)
    rows = (row for chunk in chunks for row in zip(*(chunk[name].tolist() for name in names), strict=True))
    for row, cells in enumerate(rows, 1):
        for column, cell in enumerate(cells):
            _write_cell(sheet, row, column, cell, formats)
    try:
        workbook.close()
    except FileCreateError as error:
        raise OSError(str(error)) from error


def _write_cell(sheet: Any, row: int, column: int, cell: Any, formats: Mapping[Any, Any]) -> None:
    if isinstance(cell, bool):
        sheet.write_boolean(row, column, cell)
    elif isinstance(cell, int | float) and abs(cell) < EXCEL_PRECISION_LIMIT:  # a longer id is stored as text
        sheet.write_number(row, column, cell)
    elif is_missing(cell) or cell == "":
        return
    elif isinstance(cell, date) and cell.year > 1900 and not getattr(cell, "tzinfo", None):
        sheet.write_datetime(row, column, cell, formats[datetime if isinstance(cell, datetime) else date])
    else:
        write_text_cell(sheet, row, column, format_cell(cell), formats[str])


def write_text_cell(sheet: Any, row: int, column: int, text: str, cell_format: Any) -> None:
    """Write `text` to an XlsxWriter worksheet as a string, never as a formula or markup."""
    if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would emit this as rich-text markup
        sheet.write_rich_string(row, column, text[:1], text[1:2], text[2:], cell_format)
    else:
        sheet.write_string(row, column, text, cell_format)


def write_parquet(
    stream: BinaryIO, names: list[str], iter_chunks: Callable[[], Iterable[pd.DataFrame]]
) -> None:
    """Write Parquet in two passes over `iter_chunks()`: the first determines the column types."""
    import pyarrow.parquet as pq

    types_by_name: dict[str, set[pa.DataType]] = {name: set() for name in names}
    for rows in iter_chunks():
        for name in names:
            types_by_name[name] |= {_convert_to_arrow(rows[name]).type} - {pa.null()}
    schema = pa.schema(
        {str(name): types.pop() if len(types) == 1 else pa.string() for name, types in types_by_name.items()}
    )
    with pq.ParquetWriter(stream, schema) as writer:
        for rows in iter_chunks():
            arrays = [_cast_column(rows[name], kind) for name, kind in zip(names, schema.types, strict=True)]
            writer.write_table(pa.table(arrays, schema=schema))


def _convert_to_arrow(column: pd.Series) -> pa.Array:
    """Return `column` in its own type or, if it mixes types or holds nested JSON, as strings."""
    if column.dtype != object:
        return pa.array(column)
    types = {type(cell) for cell in column.dropna().tolist()}
    if (len(types) < 2 or types == {int, float}) and not types & {dict, list, tuple}:
        try:
            return pa.array(column)
        except (pa.ArrowException, OverflowError):
            pass
    return _convert_to_strings(column)


def _convert_to_strings(column: pd.Series) -> pa.Array:
    return pa.array(
        [None if is_missing(cell) else format_cell(cell) for cell in column.tolist()], pa.string()
    )


def _cast_column(column: pd.Series, target_type: pa.DataType) -> pa.Array:
    array = _convert_to_arrow(column)
    if array.type == target_type:
        return array
    return pa.nulls(len(column), target_type) if array.type == pa.null() else _convert_to_strings(column)
