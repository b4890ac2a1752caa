"""Files delimited by commas, semicolons, tabs or pipes, well formed or not."""

import codecs
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import NamedTuple

import pandas as pd

from amharic_hate.constants import MAX_COLUMNS, MAX_POST_CHARS
from amharic_hate.data.cells import ETHIOPIC, CellType, count_nonblank, infer_column_type
from amharic_hate.data.columns import build_column_names, find_text_column, transpose_rows
from amharic_hate.data.errors import EmptyFileError, FatalInputError, format_row_numbers
from amharic_hate.data.formats.layout import Layout
from amharic_hate.data.formats.quoting import Dialect
from amharic_hate.data.formats.source import Columns, NumberedRow, Source, split_columns
from amharic_hate.data.formulas import unescape_formulas
from amharic_hate.data.header import Header, check_title_rows, drop_repeated_headers, find_header
from amharic_hate.errors import UserError

_DELIMITERS = "\t;,|"
_SEPARATOR_HINT = re.compile(r'"?sep=([,;\t|])"?\s*', re.IGNORECASE)  # Excel's optional first line
_QUOTED_RECORD = re.compile(r'^"(?:[^"]++|"")*+(?:"\r?$|\Z)', re.MULTILINE)  # the sample may end inside one
_MAX_REPORTED_ROWS = 10


class _Candidate(NamedTuple):
    evidence: tuple[int, bool, float]  # known names, whether a column has a type, proportion of regular rows
    dialect: Dialect
    header: Header | None
    width: int


def detect_layout(source: Source, sample: list[str]) -> Layout | None:
    """Return the layout that the lines of `sample` indicate, or None if the file is plain text."""
    hint = _SEPARATOR_HINT.fullmatch(sample[0])
    is_csv = bool(hint) or source.suffix in (".csv", ".tsv", ".tab")
    sample = ["\n", *sample[1:]] if hint else sample
    sample_text = "".join(sample)
    delimiters = [delimiter for delimiter in (hint[1] if hint else _DELIMITERS) if delimiter in sample_text]
    dialects = [Dialect.from_sample(delimiter, sample_text) for delimiter in delimiters]
    candidates = list(filter(None, (_evaluate_dialect(source, each, sample, is_csv) for each in dialects)))
    if candidates:
        _, dialect, header, width = max(candidates, key=lambda candidate: candidate.evidence)
        if width > MAX_COLUMNS:
            raise UserError(
                f"{source.name} has over {MAX_COLUMNS:,} columns; put each post in a separate row"
            )
        rows = list(dialect.split_records(sample))
        if header and _has_space_after_delimiters(rows[header.row_index][1]):
            dialect = replace(dialect, has_space=True)
            rows = list(dialect.split_records(sample))
    else:
        dialect, width = Dialect("\t" if source.suffix == ".tsv" else ","), 1
        rows = [(number, [dialect.delimiter.join(cells)]) for number, cells in dialect.split_records(sample)]
        if not rows:
            raise EmptyFileError(source.name)
        header = find_header([cells for _, cells in rows], source.requested_columns)
        has_first_row_header = header and header.row_index == 0 and header.known_name_count
        if not is_csv and not (has_first_row_header and rows[0][1][0].isascii()):
            return None
    layout = _build_layout(source, dialect, rows, header, width)
    if width == 1:
        layout = replace(layout, has_valid_quoting=_is_quoted_column(source, sample_text, dialect.delimiter))
    return replace(layout, skip_count=layout.skip_count + bool(hint))


def _is_quoted_column(source: Source, sample_text: str, delimiter: str) -> bool:
    """Return whether a one-column file is from a CSV writer, which quotes every cell that needs it."""
    unquoted_text, quoted_count = _QUOTED_RECORD.subn("", sample_text)
    if quoted_count > 1 and '"' not in unquoted_text and delimiter not in unquoted_text:
        return True
    return source.signature.startswith(codecs.BOM_UTF8)  # Excel's "CSV UTF-8"


def _has_space_after_delimiters(header: list[str]) -> bool:
    return not header[0].startswith(" ") and all(cell.startswith(" ") for cell in header[1:])


def _evaluate_dialect(source: Source, dialect: Dialect, sample: list[str], is_csv: bool) -> _Candidate | None:
    """Return the evidence that `sample` is a table in `dialect`, or None if it is too weak."""
    rows = [cells[: MAX_COLUMNS + 1] for _, cells in dialect.split_records(sample)]
    header = find_header(rows, source.requested_columns)
    body = rows[header.row_index + 1 :] if header else rows
    width_counts = Counter(len(row) for row in body if len(row) > 1)
    # Unquoted delimiters only widen a row, so the narrowest common width is the true one.
    max_count = max(width_counts.values(), default=0)
    common_widths = [width for width, count in width_counts.items() if 5 * count >= max_count]
    width = len(rows[header.row_index]) if header else min(common_widths, default=1)
    if width == 1:
        return None
    split_proportion = width_counts.total() / len(body) if body else 1.0
    regular_proportion = width_counts[width] / len(body) if body else 1.0
    has_types = bool(_infer_column_types(_get_regular_columns(body, width)))
    known_count, is_tab = header.known_name_count if header else 0, dialect.delimiter == "\t"
    if header and known_count:
        is_table = known_count > 1 or split_proportion >= 0.5 or (is_csv and header.row_index == 0)
    elif has_types:  # a line or two of plain text may start with "1,000"
        is_table = split_proportion >= 0.7 and (is_csv or is_tab or len(rows) > 2)
    else:  # headlines often contain a pipe
        is_expected = (is_csv and (bool(header) or dialect.delimiter != "|")) or (is_tab and len(rows) > 2)
        is_table = regular_proportion >= 0.9 and is_expected
    evidence = known_count, has_types, regular_proportion
    return _Candidate(evidence, dialect, header, width) if is_table else None


def _get_regular_columns(rows: list[list[str]], width: int) -> list[list[str]]:
    regular_rows = [row for row in rows if len(row) == width] or [row for row in rows if len(row) > width]
    return transpose_rows(regular_rows, width)


def _infer_column_types(columns: list[list[str]]) -> dict[int, CellType]:
    return {index: kind for index, cells in enumerate(columns) if (kind := infer_column_type(cells))}


def _build_layout(
    source: Source, dialect: Dialect, rows: list[NumberedRow], header: Header | None, width: int
) -> Layout:
    header_cells, skip_count = (rows[header.row_index][1], header.row_index + 1) if header else ([], 0)
    if header:
        check_title_rows(source, rows, header)
    body = [cells for _, cells in rows[skip_count:]]
    while width > 1 and not any("".join(row[width - 1 :]).strip() for row in [header_cells, *body]):
        width -= 1
    is_padded = sum(len(row) > width and not row[-1].strip() for row in body) > len(body) / 2
    if is_padded:
        body = [row if "".join(row[width:]).strip() else row[:width] for row in body]
    names = build_column_names(header_cells, width) if header or width > 1 else ["text"]
    columns = _get_regular_columns(body, width)
    text_sample = columns if any(columns) else transpose_rows(body, width)
    text_column = source.match_requested_column(names, "text") or find_text_column(
        dict(zip(names, text_sample, strict=True))
    )
    text_index = None if text_column is None else names.index(text_column)
    if text_index is not None and all(len(row) != width for row in body):
        merged_rows = [dialect.merge_cells(row, text_index, width) for row in body if len(row) > width]
        columns = transpose_rows(merged_rows, width)
    column_types = {
        index: kind for index, kind in _infer_column_types(columns).items() if index != text_index
    }
    latin_indices = frozenset(
        index
        for index, cells in enumerate(columns)
        if index != text_index and index not in column_types
        if count_nonblank(cells) and not any(map(ETHIOPIC.search, cells))
    )
    has_valid_quoting = any(dialect.delimiter in cell and "\n" not in cell for row in body for cell in row)
    return Layout(
        dialect,
        header_cells,
        skip_count,
        names,
        text_index,
        column_types,
        latin_indices,
        is_padded,
        has_valid_quoting,
    )


def read_rows(source: Source, lines: Iterator[str], layout: Layout) -> Iterator[pd.DataFrame]:
    """Yield the rows of `lines`. Repairs are reported in the notes, and ambiguous rows raise an error."""
    repairs: dict[str, list[int]] = {}

    def has_stray_quotes(row_number: int, record_lines: list[str], next_line: str) -> bool:
        is_stray = layout.has_stray_quotes(record_lines, next_line)
        if is_stray is None and not layout.has_valid_quoting:
            raise FatalInputError(
                f"{source.name}, rows {row_number} to {row_number + len(record_lines) - 1}: these may be one "
                "quoted post, or separate rows between two stray quotation marks; remove the marks, or put "
                "the post on one line"
            )
        if is_stray:
            repairs.setdefault("read an unpaired quotation mark as part of the post", []).append(row_number)
        elif is_stray is None or len(layout.names) == 1:
            repairs.setdefault("read several lines in quotation marks as one post", []).append(row_number)
        return bool(is_stray)

    records = islice(layout.dialect.split_records(lines, has_stray_quotes), layout.skip_count, None)
    rows = _repair_rows(source, records, layout, repairs)
    if layout.header:
        rows = drop_repeated_headers(source, rows, layout.header, layout.text_index or 0)
    source.has_column_names = bool(layout.header)
    # The writer's CSV files start with a byte order mark and have escaped formulas.
    has_escapes = source.signature.startswith(codecs.BOM_UTF8)
    to_columns = _split_escaped_columns if has_escapes else split_columns
    yield from source.build_frames(rows, partial(to_columns, layout.names))
    for repair, row_numbers in repairs.items():
        source.notes.append(f"{source.name}, {format_row_numbers(row_numbers)}: {repair}.")


def _split_escaped_columns(names: Sequence[str], rows: Sequence[Sequence[str]]) -> Columns:
    return {
        unescape_formulas([name], index == 0)[0]: unescape_formulas(cells, index == 0)
        for index, (name, cells) in enumerate(split_columns(names, rows).items())
    }


def _repair_rows(
    source: Source, records: Iterator[NumberedRow], layout: Layout, repairs: dict[str, list[int]]
) -> Iterator[NumberedRow]:
    """Yield rows of exactly the table's width, and record each repair in `repairs`."""
    width, text_index, delimiter = len(layout.names), layout.text_index, layout.dialect.delimiter
    ambiguous_rows: list[NumberedRow] = []
    for row in _join_split_rows(records, layout):
        row_number, cells = row
        if len(cells) == width:
            if not ambiguous_rows:
                yield row
        elif len(cells) < width:
            if text_index is not None and layout.is_fragment(cells):
                cells = [""] * text_index + [delimiter.join(cells)]
            yield row_number, cells + [""] * (width - len(cells))
        elif merged := layout.merge_extra_cells(cells):
            if width > 1 and merged != cells[:width]:
                repairs.setdefault(f"read an unquoted {delimiter!r} as part of the post", []).append(
                    row_number
                )
            yield row_number, merged
        else:
            ambiguous_rows.append(row)
            if len(ambiguous_rows) == _MAX_REPORTED_ROWS:
                break
    if ambiguous_rows:
        row_numbers = format_row_numbers([row_number for row_number, _ in ambiguous_rows])
        alternative = ", or name the posts' column with --text-column" if text_index is None else ""
        raise FatalInputError(
            f"{source.name}, {row_numbers}: {len(ambiguous_rows[0][1])} cells where {width} are expected; "
            f'put "quotes" around each cell that contains {delimiter!r}{alternative}'
        )


def _join_split_rows(records: Iterator[NumberedRow], layout: Layout) -> Iterator[NumberedRow]:
    """Join the halves of a row that an unquoted line break in the post split, if neither half is a row."""
    width, text_index = len(layout.names), layout.text_index
    if not text_index or text_index == width - 1:
        return records

    def iter_joined_rows() -> Iterator[NumberedRow]:
        pending = None
        for row in records:
            if pending and layout.is_fragment(row[1]) and len(pending[1][-1]) < MAX_POST_CHARS:
                *leading_cells, post = pending[1]
                row = pending[0], [*leading_cells, f"{post}\n{row[1][0]}", *row[1][1:]]
            elif pending:
                yield pending
            pending = row if text_index < len(row[1]) < width else None
            if not pending:
                yield row
        if pending:
            yield pending

    return iter_joined_rows()
