"""Atomic writing of a table in chunks."""

import pickle
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from types import TracebackType
from typing import Any, BinaryIO, Self

import pandas as pd

from amharic_hate.data.formats import output
from amharic_hate.errors import UserError
from amharic_hate.io.atomic import write_file_atomically
from amharic_hate.io.output import check_output_path

FORMATS = ("csv", "tsv", "xlsx", "jsonl", "parquet")
_DELIMITERS = {"csv": ",", "tsv": "\t"}


class TableWriter:
    """A context manager that writes DataFrames, without their index, to one file. Chunks may add columns.

    Args:
        path: The output file, or None or "-" for standard output.
        inputs: Paths that must not be overwritten, nor any file in them.
        overwrite: Whether to replace an existing file.
        format: One of `FORMATS`. Default: the suffix of `path`, or JSON Lines for standard output.

    Raises:
        UserError: At construction, if `path` may not be written or has an unknown suffix.
    """

    def __init__(
        self,
        path: str | Path | None,
        *,
        inputs: Iterable[str | Path | None] = (),
        overwrite: bool = False,
        format: str | None = None,
    ) -> None:
        self.path = None if path is None or path == "-" else Path(path).expanduser()
        suffix = self.path.suffix.lower().lstrip(".") if self.path else "jsonl"
        self.format = format or {"ndjson": "jsonl"}.get(suffix, suffix)
        self._inputs, self._overwrite = list(inputs), overwrite
        self._check_path()
        if self.format not in FORMATS:
            raise UserError(f"cannot write {path}: its name must end in .{', .'.join(FORMATS)}")
        self._column_names: dict[str, None] = {}
        self._row_count = 0

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self._temporary_directory = None
            if self.path:
                temporary_path = stack.enter_context(write_file_atomically(self.path))
                self._temporary_directory = temporary_path.parent
                self._stream: BinaryIO = stack.enter_context(temporary_path.open("wb"))
            else:
                sys.stdout.flush()
                self._stream = sys.stdout.buffer
            # The header needs every column, and the last chunk may add one. So chunks are spooled
            # to an anonymous file that only this object reads.
            if self.format != "jsonl":
                self._spool = stack.enter_context(tempfile.TemporaryFile(dir=self._temporary_directory))
            stack.push(self._finalize_output)
            self._stack = stack.pop_all()
        return self

    def __exit__(
        self,
        error_type: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self._stack.__exit__(error_type, error, traceback)

    def write(self, rows: pd.DataFrame) -> None:
        """Append `rows`."""
        if self.format == "xlsx":
            output.check_workbook_limits(rows, self._row_count)
        self._row_count += len(rows)
        self._column_names.update(dict.fromkeys(rows))
        if self.format == "jsonl":
            output.write_jsonl(self._stream, rows)
            self._stream.flush()
        elif delimiter := _DELIMITERS.get(self.format):
            lines = output.format_csv_rows(rows, list(self._column_names), delimiter)
            pickle.dump((len(self._column_names), lines), self._spool, pickle.HIGHEST_PROTOCOL)
        else:
            pickle.dump(rows, self._spool, pickle.HIGHEST_PROTOCOL)

    def _finalize_output(self, error_type: type[BaseException] | None, *_: object) -> None:
        if error_type is not None:
            return
        names = list(self._column_names)
        if delimiter := _DELIMITERS.get(self.format):
            self._stream.write(output.format_csv_header(names, delimiter))
            for width, lines in self._iter_spooled():
                extra_count = len(names) - width
                self._stream.write(
                    output.pad_csv_rows(lines, extra_count, delimiter) if extra_count else lines
                )
        elif self.format == "xlsx":
            output.write_workbook(self._stream, names, self._iter_chunks(), self._temporary_directory)
        elif self.format == "parquet":
            output.write_parquet(self._stream, names, self._iter_chunks)
        self._stream.flush()
        self._check_path()  # another process may have created the file

    def _iter_spooled(self) -> Iterator[Any]:
        self._spool.seek(0)
        while self._spool.peek(1):
            yield pickle.load(self._spool)

    def _iter_chunks(self) -> Iterator[pd.DataFrame]:
        for rows in self._iter_spooled():
            yield rows.assign(**{name: None for name in self._column_names if name not in rows})

    def _check_path(self) -> None:
        if not self.path:
            return
        for source in filter(None, self._inputs):
            directory = Path(source).expanduser().resolve()
            if self.path.exists() and directory in self.path.resolve().parents:
                raise UserError(
                    f"{self.path} is in the input directory, whose files are never overwritten; "
                    "write to another directory"
                )
        check_output_path(self.path, inputs=self._inputs, overwrite=self._overwrite)


def write_table(
    rows: pd.DataFrame,
    path: str | Path | None,
    *,
    inputs: Iterable[str | Path | None] = (),
    overwrite: bool = False,
    format: str | None = None,
) -> None:
    """Write `rows` as one chunk. The other arguments are those of `TableWriter`."""
    with TableWriter(path, inputs=inputs, overwrite=overwrite, format=format) as writer:
        writer.write(rows)
