"""Size checks that run before a workbook is loaded.

calamine allocates 32 bytes for every position in the rectangle that encloses a sheet's cells, so one stray
cell in a small file can cost gigabytes. Only .xls reliably declares a sheet's dimensions; others are scanned.
"""

import re
import struct
import zipfile
from collections.abc import Iterator
from typing import IO, NamedTuple

from amharic_hate.constants import MAX_COLUMNS, MAX_WORKBOOK_BYTES
from amharic_hate.errors import UserError

_MIN_CHECKED_AREA = 1_000_000
_MAX_AREA_PER_CELL = 50
_XLSX_CELL = re.compile(rb' r="([A-Z]{1,3})(\d+)"[^<>]*(?<!/)>\s*<(?!/)')  # a cell with a child element
_ODS_TAG = re.compile(rb"<table:(table|table-row|(?:covered-)?table-cell)(?=[\s/>])([^<>]*)>")
_ODS_REPEAT_COUNT = re.compile(rb'number-(?:rows|columns)-repeated="(\d+)"')
# The DIMENSIONS record of BIFF8: the first row, the row count, the first column and the column count.
_XLS_DIMENSIONS = re.compile(rb"\x00\x02\x0e\x00(..\0\0..[\0\1]\0.\0.[\0\1])\0\0", re.DOTALL)
_XLS_BYTES_PER_CELL = 10
_XLSB_ROW_TYPE = 0
_XLSB_VALUE_TYPES = range(2, 12)


class SheetExtent(NamedTuple):
    """The 1-based numbers of a sheet's last non-empty row and column, and its number of non-empty cells."""

    last_row: int
    last_column: int
    cell_count: int


def check_workbook_size(archive: zipfile.ZipFile, name: str) -> None:
    """Raise UserError if a zipped workbook is too large unpacked, or a sheet has a remote cell."""
    if sum(member.file_size for member in archive.infolist()) > MAX_WORKBOOK_BYTES:
        raise UserError(f"{name} is over the limit of {MAX_WORKBOOK_BYTES >> 20:,} MB unpacked; use CSV")
    for member_name in archive.namelist():
        if member_name == "content.xml":
            with archive.open(member_name) as stream:
                _check_extents(_measure_ods_sheets(stream), name)
        elif match := re.search(r"worksheets/[^/]+\.(xml|bin)$", member_name):
            measure_sheet = _measure_xlsx_sheet if match[1] == "xml" else _measure_xlsb_sheet
            with archive.open(member_name) as stream:
                _check_extents([measure_sheet(stream)], name)


def check_xls_size(content: bytes, name: str) -> None:
    """Raise UserError if a sheet of an .xls workbook declares far more cells than `content` can hold."""
    for dimensions in _XLS_DIMENSIONS.findall(content):
        _, last_row, _, last_column = struct.unpack("<IIHH", dimensions)
        _check_extents([SheetExtent(last_row, last_column, len(content) // _XLS_BYTES_PER_CELL)], name)


def _check_extents(extents: list[SheetExtent], name: str) -> None:
    for last_row, last_column, cell_count in extents:
        max_area = max(_MIN_CHECKED_AREA, _MAX_AREA_PER_CELL * cell_count)
        if last_column > MAX_COLUMNS or last_row * last_column > max_area:
            from xlsxwriter.utility import xl_col_to_name

            raise UserError(
                f"{name} has a nearly empty sheet that extends to row {last_row} and column "
                f"{xl_col_to_name(last_column - 1)}; delete the stray cells there (Ctrl+End goes to "
                "the last one), or save the sheet as CSV UTF-8"
            )


def _iter_xml_blocks(stream: IO[bytes], boundary: bytes) -> Iterator[bytes]:
    """Yield `stream` in blocks that end after `boundary`, so that no match spans two blocks."""
    remainder = b""
    while block := stream.read(2**22):
        head, separator, remainder = (remainder[-(2**22) :] + block).rpartition(boundary)
        yield head + separator
    yield remainder


def _measure_xlsx_sheet(stream: IO[bytes]) -> SheetExtent:
    last_row, cell_count, column_names = 0, 0, {b"A"}
    for block in _iter_xml_blocks(stream, b"row>"):
        if cells := _XLSX_CELL.findall(block):
            column_names.update(column for column, _ in cells)
            last_row = max(last_row, int(cells[-1][1]))
            cell_count += len(cells)
    last_name = max(column_names, key=lambda column: (len(column), column))
    last_column = sum((letter - 64) * 26**power for power, letter in enumerate(reversed(last_name)))
    return SheetExtent(last_row, last_column, cell_count)


def _measure_xlsb_sheet(stream: IO[bytes]) -> SheetExtent:
    """Scan records of a type, a size and a payload, which starts with the index of a row or a column."""
    content, offset = stream.read(), 0
    row = last_row = last_column = cell_count = 0
    while offset < len(content):
        record_type, offset = _read_varint(content, offset)
        size, offset = _read_varint(content, offset)
        number = int.from_bytes(content[offset : offset + 4], "little") + 1
        if record_type == _XLSB_ROW_TYPE:
            row = number
        elif record_type in _XLSB_VALUE_TYPES:
            last_row, last_column, cell_count = max(last_row, row), max(last_column, number), cell_count + 1
        offset += size
    return SheetExtent(last_row, last_column, cell_count)


def _read_varint(content: bytes, offset: int) -> tuple[int, int]:
    """Return the integer of up to four 7-bit groups at `offset`, and the offset after it."""
    value = 0
    for index, byte in enumerate(content[offset : offset + 4]):
        value |= (byte & 0x7F) << (7 * index)
        if byte < 0x80:
            return value, offset + index + 1
    return value, offset + 4


def _measure_ods_sheets(stream: IO[bytes]) -> list[SheetExtent]:
    extents, row, column = [SheetExtent(0, 0, 0)], 0, 0
    for block in _iter_xml_blocks(stream, b">"):
        for tag, attributes in _ODS_TAG.findall(block):
            repeat_count = int(match[1]) if (match := _ODS_REPEAT_COUNT.search(attributes)) else 1
            if tag == b"table":
                extents.append(SheetExtent(0, 0, 0))
                row = 0
            elif tag == b"table-row":
                row, column = row + repeat_count, 0
            else:
                column += repeat_count
                if b"value-type" in attributes:
                    _, last_column, cell_count = extents[-1]
                    extents[-1] = SheetExtent(row, max(column, last_column), cell_count + 1)
    return extents
