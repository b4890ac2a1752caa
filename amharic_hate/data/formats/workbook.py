"""Excel and OpenDocument workbooks."""

import zipfile
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import Any, BinaryIO

import pandas as pd

from amharic_hate.data.archives import ZIP_SIGNATURE, open_seekable
from amharic_hate.data.cells import ETHIOPIC, format_cells
from amharic_hate.data.columns import SAMPLE_ROWS, build_column_names, find_text_column, transpose_rows
from amharic_hate.data.errors import ChoiceRequiredError, EmptyFileError, format_names, format_row_numbers
from amharic_hate.data.formats.sheet_extent import check_workbook_size, check_xls_size
from amharic_hate.data.formats.source import NumberedRow, Source, split_columns
from amharic_hate.data.header import check_title_rows, drop_repeated_headers, find_header
from amharic_hate.errors import UserError

SIGNATURES = (ZIP_SIGNATURE, b"\xd0\xcf\x11\xe0")
EXCEL_PRECISION_LIMIT = 10**15  # Excel keeps 15 significant digits


def read_workbook(source: Source) -> Iterator[pd.DataFrame]:
    """Yield the rows of the sheet that holds the posts."""
    with open_seekable(source.stream, source.name) as stream:
        sheets = _load_sheets(source, stream)
    samples = {
        name: [(number, format_cells(cells)) for number, cells in islice(_iter_rows(sheet, []), SAMPLE_ROWS)]
        for name, sheet in sheets.items()
    }
    sample_rows = {name: [cells for _, cells in sample] for name, sample in samples.items() if sample}
    sheet_name = _select_sheet(source, sample_rows)
    sheet, sample = sheets[sheet_name], sample_rows[sheet_name]
    header = find_header(sample, source.requested_columns)
    if header:
        check_title_rows(source, samples[sheet_name], header)
    title_count = header.row_index if header else 0

    # Empty columns on the left are not part of the table; one with any cell below the title is.
    width = len(sample[0])
    has_content = [any(map(str.strip, cells)) for cells in transpose_rows(sample[title_count:], width)]
    first_column = has_content.index(True) if len(sample) < SAMPLE_ROWS else width - sheet.width
    header_cells = sample[title_count][first_column:] if header else []
    names = build_column_names(header_cells, width - first_column)
    source.has_column_names = header is not None

    rounded_rows: list[int] = []
    body = islice(_iter_rows(sheet, rounded_rows), title_count + bool(header), None)
    rows: Iterator[NumberedRow] = ((number, cells[first_column:]) for number, cells in body)
    if header:
        sample_columns = transpose_rows(sample[title_count + 1 :], width)[first_column:]
        text_column = find_text_column(dict(zip(names, sample_columns, strict=True)))
        rows = drop_repeated_headers(source, rows, header_cells, names.index(text_column or names[0]))
    to_columns = partial(split_columns, ["text"] if names == ["column_1"] else names)
    for frame in source.build_frames(rows, to_columns):
        source.progress = frame.index[-1] / (sheet.end[0] + 1) if len(frame) and sheet.end else 1.0
        yield frame
    if rounded_rows:
        source.notes.append(
            f"{source.name} holds long ids as numbers, of which Excel keeps only 15 digits "
            f"({format_row_numbers(rounded_rows)})."
        )


def _load_sheets(source: Source, stream: BinaryIO) -> dict[str, Any]:
    """Return the requested sheet, or else all worksheets, by name."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum

    try:
        if source.signature.startswith(ZIP_SIGNATURE):
            with zipfile.ZipFile(stream) as archive:
                check_workbook_size(archive, source.name)
        else:
            check_xls_size(stream.read(), source.name)
        stream.seek(0)
        workbook = CalamineWorkbook.from_filelike(stream)
        names = [sheet.name for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        if source.sheet in names:
            names = [source.sheet]
        elif source.sheet is not None and not source.has_optional_names:
            message = f"{source.name} has no sheet {source.sheet!r}; it has: {format_names(names)}"
            raise ChoiceRequiredError(message, "sheet", names, source.name)
        return {name: workbook.get_sheet_by_name(name, load_merged_cells=False) for name in names}
    except (CalamineError, zipfile.BadZipFile) as error:
        raise UserError(
            f"{source.name} is damaged, has a password or is not a workbook ({error}); "
            "save the posts again as plain .xlsx"
        ) from error


def _iter_rows(sheet: Any, rounded_rows: list[int]) -> Iterator[NumberedRow]:
    """Yield the non-blank rows, and append to `rounded_rows` those with a number of over 15 digits."""
    if not sheet.height:
        return
    for number, cells in enumerate(sheet.iter_rows(), 1):
        if not any(not isinstance(cell, str) or cell.strip() for cell in cells):
            continue
        cells = [int(cell) if type(cell) is float and cell.is_integer() else cell for cell in cells]
        if any(type(cell) is int and abs(cell) >= EXCEL_PRECISION_LIMIT for cell in cells):
            rounded_rows.append(number)
        yield number, cells


def _select_sheet(source: Source, samples: dict[str, list[list[str]]]) -> str:
    """Return the only sheet with posts. Sheets of notes are ignored, but a second sheet of posts is not."""
    if not samples:
        raise EmptyFileError(source.name)
    headers = {name: find_header(rows, source.requested_columns) for name, rows in samples.items()}
    with_header = [name for name, header in headers.items() if header and header.known_name_count]
    with_amharic = [
        name
        for name, rows in samples.items()
        if sum(1 for row in rows if ETHIOPIC.search("".join(row))) > 0.2 * len(rows)
    ]
    with_both = [name for name in with_header if name in with_amharic]
    candidates = with_both or with_amharic or with_header or list(samples)
    if len(candidates) > 1:
        raise ChoiceRequiredError(
            f"{source.name} has posts in several sheets ({format_names(candidates)}); "
            f'name one, as in "{source.name}#{candidates[0]}"',
            "sheet",
            candidates,
            source.name,
        )
    if ignored := [name for name in samples if name != candidates[0]]:
        source.notes.append(
            f"{source.name}: read the sheet {candidates[0]}, and not {format_names(ignored)}."
        )
    return candidates[0]
