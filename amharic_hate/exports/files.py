"""Streaming classification: every input row and column is written, in order, with the results appended.

pandas is imported only where a file is read or written, since the import would double the time for one post.
"""

import re
import sys
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing, nullcontext
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from amharic_hate.console.escaping import escape_control_characters
from amharic_hate.console.progress import print_notice, show_progress
from amharic_hate.errors import UserError
from amharic_hate.exports.columns import ResultJoiner, build_frame, build_result_columns
from amharic_hate.exports.scoring import ChunkFunction, ChunkScorer, score_tables
from amharic_hate.exports.terminal import format_table_lines
from amharic_hate.exports.totals import Totals
from amharic_hate.io.jsonl import format_json_records

if TYPE_CHECKING:
    from amharic_hate.data import Table

CHUNK_ROWS = 10_000
EXPLAINED_CHUNK_ROWS = 1_000  # explaining is slower, and progress and Ctrl-C wait for a chunk
_LONG_ID = re.compile(r"\d{16,}")


def classify_file(
    source: str | Path | Sequence[str | Path] | None,
    score: ChunkScorer,
    *,
    out: str | Path | None = None,
    overwrite: bool = False,
    explain: bool = False,
    text_column: str | None = None,
) -> Totals:
    """Classify every row of the inputs, print notes and a summary to standard error, and return the counts.

    Args:
        source: A file, a directory or an archive, or a list of them. None and "-" are standard input.
        score: Maps chunks of posts to their predictions. Those of a `ChunkAnnotator` add `threat_score`,
            `groups_named` and `watchlist_matches`.
        out: The output file. None and "-" are standard output.
        overwrite: Whether to replace an existing `out`.
        explain: Whether to add `top_words`, which `score` must then compute.
        text_column: The column of posts, if it is ambiguous.
    """
    from amharic_hate.data import TableWriter, stream_tables

    if source is None and sys.stdin.isatty():
        raise UserError('there is nothing to classify; name a file, pipe posts in, or give --text "..."')
    sources = [source or "-"] if source is None or isinstance(source, str | Path) else source
    writer = TableWriter(out, inputs=sources, overwrite=overwrite)
    is_terminal = writer.path is None and sys.stdout.isatty()
    chunk_rows = EXPLAINED_CHUNK_ROWS if explain else CHUNK_ROWS
    totals, joiner, file_name = Totals(), ResultJoiner(), None
    chunks = stream_tables(sources, text_column=text_column, chunk_rows=chunk_rows)
    with writer, closing(chunks), closing(iter_with_progress(chunks, hidden=is_terminal)) as tables:
        for table, predictions in score_tables(tables, score):
            if file_name is None:
                first_notes = list(_describe_first_chunk(table, writer.format))
            if is_terminal:
                if table.name != file_name and "source_file" in table.rows:
                    _print_lines([escape_control_characters(f"{table.name}:")])
                rows, has_header = table.rows.index.tolist(), table.name != file_name
                _print_lines(
                    format_table_lines(rows, table.texts, predictions, header=has_header, truncate=True)
                )
            else:
                writer.write(joiner.join_results(table, build_result_columns(predictions, explain)))
            totals.add(predictions)
            file_name = table.name
    for line in filter(
        None, [*first_notes, *table.notes, *joiner.notes, str(totals), totals.describe_declined()]
    ):
        print_notice(line)
    return totals


def _describe_first_chunk(table: "Table", output_format: str) -> Iterator[str]:
    # The reader's notes name any other text column that it selected.
    if table.text_column == "text" and len(table.rows.columns) > 1 and "source_file" not in table.rows:
        yield f"{table.name}: the text column is text."
    id_column = table.find_column("id") if output_format in ("csv", "tsv") else None
    if id_column and any(map(_LONG_ID.fullmatch, table.strings(id_column)[:100])):
        yield f"Excel rounds the long numbers in {id_column} when it opens a CSV; for Excel, write .xlsx."


def classify_posts(
    posts: Sequence[str],
    score_chunk: ChunkFunction,
    *,
    out: str | Path | None = None,
    overwrite: bool = False,
    explain: bool = False,
) -> None:
    """Classify posts from the command line, with the same output as for a file with only a `text` column."""
    try:
        posts = [post.encode(errors="surrogateescape").decode() for post in posts]  # in any locale
    except UnicodeError:
        raise UserError("the post is not UTF-8 text; save it in a UTF-8 file, and name the file") from None
    predictions = score_chunk(list(posts))
    rows = range(1, len(posts) + 1)
    columns = {"text": np.array(posts, dtype=object), **build_result_columns(predictions, explain)}
    if out is not None and str(out) != "-":
        from amharic_hate.data import write_table

        write_table(build_frame(columns, rows), out, overwrite=overwrite)
    elif sys.stdout.isatty():
        _print_lines(format_table_lines(rows, posts, predictions, header=True, truncate=False))
    else:
        print(format_json_records({name: cells.tolist() for name, cells in columns.items()}), end="")


def iter_with_progress(tables: Iterator["Table"], hidden: bool) -> Generator["Table", None, None]:
    """Yield `tables` while displaying the percentage or the number of rows processed, unless `hidden`."""
    first_table = next(tables)
    has_size = first_table.progress is not None
    display = (
        show_progress("Percent classified", 100) if has_size else show_progress("Posts classified", None)
    )
    with nullcontext(lambda steps: None) if hidden else display as advance:
        reported = 0
        for table in chain([first_table], tables):
            yield table
            completed = int(100 * (table.progress or 0)) if has_size else reported + len(table)
            advance(completed - reported)
            reported = completed


def _print_lines(lines: Iterable[str]) -> None:
    print("\n".join(lines), flush=True)
