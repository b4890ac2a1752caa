"""Reading of any supported input, whole or in chunks. The format is detected from the content."""

import re
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import chain, groupby
from pathlib import Path, PurePosixPath
from typing import Any

import pandas as pd

from amharic_hate.data.cells import ETHIOPIC, contains_amharic, format_scalar_cells
from amharic_hate.data.columns import (
    SAMPLE_ROWS,
    ColumnSample,
    find_label_column,
    find_text_column,
    get_column_role,
)
from amharic_hate.data.errors import NoPostsError, format_names, format_row_numbers
from amharic_hate.data.formats.detection import iter_frames
from amharic_hate.data.formats.source import RESAVE_ADVICE, Source
from amharic_hate.data.inputs import InputSource, InputWalker
from amharic_hate.data.long_posts import merge_long_posts
from amharic_hate.data.table import SOURCE_FILE_COLUMN, Table
from amharic_hate.errors import UserError

DEFAULT_CHUNK_ROWS = 10_000
_REPLACED_WORDS = re.compile(r"(?<![\w?])\?{2,}[ ,.!:]+\?{2}")
# The first two UTF-8 bytes of two Ethiopic letters, decoded as Latin-1 or Windows-1252.
_MOJIBAKE = re.compile("á[\x88-\x8dˆ‰Š‹Œ].?á[\x88-\x8dˆ‰Š‹Œ]", re.DOTALL)


def read_table(
    source: InputSource | Sequence[InputSource],
    *,
    text_column: str | None = None,
    label_column: str | None = None,
    name: str | None = None,
    sheet: str | None = None,
) -> Table:
    """Read one input, or a list of inputs, into one table. The arguments are those of `stream_tables`.

    The rows of several files are numbered consecutively from 1, and `source_file` names their file.
    """
    sources = [source] if isinstance(source, str | Path) or not isinstance(source, Sequence) else source
    tables = read_tables(sources, text_column=text_column, label_column=label_column, name=name, sheet=sheet)
    if len(tables) == 1:
        return tables[0]
    rows = pd.concat([table.rows.astype(object) for table in tables], ignore_index=True)
    return Table(
        name or _describe_sources(sources),
        rows.set_axis(rows.index + 1),
        "text",
        next(filter(None, (table.label_column for table in tables)), None),
        tables[-1].notes,
    )


def read_tables(sources: Sequence[InputSource], **options: Any) -> list[Table]:
    """Read one whole table per file. `options` are the keyword arguments of `stream_tables`."""
    tables = []
    for _, group in groupby(stream_tables(sources, **options), lambda chunk: chunk.name):
        chunks = list(group)
        tables.append(replace(chunks[-1], rows=pd.concat([chunk.rows for chunk in chunks])))
    return [replace(table, notes=tuple(table.notes)) for table in tables]


def stream_table(
    source: InputSource,
    *,
    text_column: str | None = None,
    label_column: str | None = None,
    name: str | None = None,
    sheet: str | None = None,
    chunk_rows: int = DEFAULT_CHUNK_ROWS,
) -> Generator[Table, None, None]:
    """Call `stream_tables` for one input."""
    return stream_tables(
        [source],
        text_column=text_column,
        label_column=label_column,
        name=name,
        sheet=sheet,
        chunk_rows=chunk_rows,
    )


def stream_tables(
    sources: Sequence[InputSource] | str | Path,
    *,
    text_column: str | None = None,
    label_column: str | None = None,
    name: str | None = None,
    sheet: str | None = None,
    chunk_rows: int = DEFAULT_CHUNK_ROWS,
    include_web_pages: bool = False,
) -> Generator[Table, None, None]:
    """Yield the rows of all inputs in at least one chunk. Later chunks may have other columns.

    Chunks of a directory, a .zip or several inputs also have `source_file` and the standard columns. A file
    in a directory or an archive that cannot be read or has no posts is skipped, and named in the notes.

    Args:
        sources: Files, directories, .zip and .gz files, "-" for standard input, or open binary files.
        text_column: The name or number of the column of posts. Among several files, it applies to those
            that have such a column; so do `label_column` and `sheet`.
        label_column: The name or number of the column of labels.
        name: The name of a single input in messages.
        sheet: The sheet to read from a workbook, unless its path ends in #SHEET.
        chunk_rows: The maximum number of rows in a chunk.
        include_web_pages: Whether to read an HTML page that is not a Telegram export, one paragraph per row.
    """
    sources = [sources] if isinstance(sources, str | Path) else sources
    tables = _read_sources(sources, text_column, label_column, name, sheet, chunk_rows, include_web_pages)
    with closing(tables):
        yield from merge_long_posts(tables)


def _read_sources(
    sources: Sequence[InputSource],
    text_column: str | None,
    label_column: str | None,
    name: str | None,
    sheet: str | None,
    chunk_rows: int,
    include_web_pages: bool,
) -> Generator[Table, None, None]:
    walker = InputWalker()
    files = walker.list_files(sources, name)
    has_tables, unmatched_options = False, {}
    with closing(walker.iter_open_files(files)) as open_files:
        for file, stream, get_proportion in open_files:
            is_merged = file.is_member or len(files) > 1
            source = Source(
                f"{file.name}#{file.sheet}" if file.sheet and len(files) > 1 else file.name,
                stream,
                text_column,
                label_column,
                file.sheet or sheet,
                chunk_rows,
                walker.notes,
                has_optional_names=file.is_member or (is_merged and not file.sheet),
                include_web_pages=include_web_pages,
            )
            with closing(_read_source(source)) as tables:
                first_table = None
                with walker.skip_unreadable(file):
                    table = next(tables)
                    if file.is_member:
                        _check_member(source, table, walker.member_names)
                    first_table = table
                if first_table is None:
                    continue
                if is_merged and first_table.text_column is None:
                    first_table.texts  # noqa: B018  (raises the error that lists the columns)
                if first_table.text_column not in (None, "text", text_column):
                    walker.notes.append(f"{source.name}: the text column is {first_table.text_column}.")
                if not has_tables:
                    has_tables, unmatched_options = True, source.unmatched_options
                unmatched_options = {
                    k: v for k, v in unmatched_options.items() if k in source.unmatched_options
                }
                for table in chain([first_table], tables):
                    progress = file.get_progress(source.progress or get_proportion())
                    table = replace(table, path=file.path, progress=progress)
                    yield table.with_standard_columns() if is_merged else table
    if not has_tables:
        names = name or _describe_sources(sources)
        raise NoPostsError(f"{names} contains no file of posts. {' '.join(walker.notes[:5])}".strip())
    for error in unmatched_options.values():
        raise error


def _describe_sources(sources: Sequence[InputSource]) -> str:
    paths = [source for source in sources if isinstance(source, str | Path)]
    return format_names([Path(path).name or str(path) for path in paths]) or "the file"


def _read_source(source: Source) -> Generator[Table, None, None]:
    """Yield the chunks of one file, with the text and label columns that its first chunk indicates."""
    nested_rows: list[int] = []
    with closing(iter_frames(source)) as frames:
        first_frame = next(frames)
        sample_rows = first_frame.iloc[:: max(1, len(first_frame) // SAMPLE_ROWS)]
        sample = {name: format_scalar_cells(sample_rows[name].tolist()) for name in sample_rows}
        _check_encoding(source, sample)
        text_column = (
            source.match_requested_column(list(sample), "text")
            or source.default_text_column
            or find_text_column(sample)
        )
        label_column = source.match_requested_column(list(sample), "label") or find_label_column(
            sample, text_column
        )
        for frame in chain([first_frame], frames):
            if source.has_nested_cells and text_column:
                is_nested = [isinstance(cell, dict | list) for cell in frame[text_column].tolist()]
                if frame is first_frame and any(is_nested) and not any(sample[text_column]):
                    raise NoPostsError(
                        f"{source.name} holds lists or objects, not posts, in the column {text_column}; "
                        f"give --text-column another of: {format_names(list(sample))}"
                    )
                nested_rows += frame.index[is_nested].tolist()
            yield Table(source.name, frame, text_column, label_column, source.notes)
    if nested_rows:
        source.notes.append(
            f"{source.name}, {format_row_numbers(nested_rows)}: not scored, because {text_column} is a list "
            "or an object."
        )


def _check_member(source: Source, table: Table, member_names: set[str]) -> None:
    """Raise NoPostsError for the READMEs, settings, contact lists and earlier results among the exports."""
    if table.rows.empty:
        raise NoPostsError("it has no posts")
    if SOURCE_FILE_COLUMN in table.rows and "predicted_label" in table.rows:
        scored_name = table.strings(SOURCE_FILE_COLUMN)[0]
        if (
            str(PurePosixPath(source.name).parent / scored_name) in member_names
            or scored_name in member_names
        ):
            raise NoPostsError("it holds earlier results for the other files")
    has_named_column = source.has_column_names and get_column_role(table.text_column or "") == "text"
    if source.default_text_column or has_named_column:
        return
    if table.text_column:
        has_posts = contains_amharic(table.texts)
    else:
        unclaimed = [name for name in table.rows if get_column_role(name) in (None, "text")]
        cells = chain.from_iterable(format_scalar_cells(table.rows[name].tolist()) for name in unclaimed)
        has_posts = any(map(ETHIOPIC.search, cells))
    if not has_posts:
        raise NoPostsError("it has no column of Amharic posts")


def _check_encoding(source: Source, sample: ColumnSample) -> None:
    """Report a file whose Amharic was destroyed or garbled when it was saved."""
    rows = [" | ".join(cells) for cells in zip(*sample.values(), strict=True)]
    if sum(1 for row in rows if _MOJIBAKE.search(row)) > 0.2 * len(rows):
        source.notes.append(
            f"{source.name} probably has the wrong encoding: its text looks like UTF-8 that was read as "
            'Latin-1 and saved again ("áˆ°áˆ‹áˆ" for "ሰላም"). Export the original again as UTF-8.'
        )
    replaced_count = sum(1 for row in rows if _REPLACED_WORDS.search(row))
    if replaced_count > 0.2 * len(rows) and not any(map(ETHIOPIC.search, rows)):
        raise UserError(
            f'every Amharic letter in {source.name} is now "?": it was saved in a Windows code page, as '
            f'Excel\'s plain "CSV" does, and this copy cannot be repaired; {RESAVE_ADVICE}'
        )
