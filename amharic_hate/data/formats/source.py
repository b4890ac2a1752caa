"""An open input file, and the chunking that all formats share."""

import codecs
import io
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from itertools import islice
from pathlib import PurePath
from typing import Any, BinaryIO

import numpy as np
import pandas as pd

from amharic_hate.constants import MAX_JSON_CHARS, MAX_ROW_CHARS
from amharic_hate.data.columns import resolve_column
from amharic_hate.data.errors import ChoiceRequiredError
from amharic_hate.errors import UserError
from amharic_hate.io.encoding import iter_lines, open_text, peek_bytes

NumberedRow = tuple[int, Any]  # a row's 1-based number in the file, and its cells
Columns = Mapping[str, Sequence[Any]]
RESAVE_ADVICE = 'in Excel, save the original as "CSV UTF-8" or as a workbook (.xlsx)'
MAX_CHUNK_CHARS = 4_000_000
_BLOCK_CHARS = 2**20
_ROWS_PER_SIZE_CHECK = 20


def _skip_telegram_separator_bytes(error: UnicodeError) -> tuple[str, int]:
    """Telegram Desktop escapes U+2028 and U+2029, but many versions also write their last two bytes."""
    assert isinstance(error, UnicodeDecodeError)
    escape = error.object[max(0, error.start - 6) : error.start]
    stray_bytes = error.object[error.start : error.start + 2]
    if escape.endswith((b"<br>", rb"\u2028", rb"\u2029")) and stray_bytes in (b"\x80\xa8", b"\x80\xa9"):
        return "", error.start + 2
    raise error


codecs.register_error("amharic_hate.telegram", _skip_telegram_separator_bytes)


@dataclass
class Source:
    """An open file, the user's options for it, and what its format's reader reports back.

    Attributes:
        has_optional_names: The file is one of several, so it need not have the requested columns or sheet.
        include_web_pages: Whether to read the paragraphs of an ordinary HTML page.
        unmatched_options: The error for each such option that this file does not match.
        default_text_column: Set by a format that defines which column holds the posts.
        has_column_names: False if the file has no header or keys.
        has_nested_cells: Whether a cell can be a list or a dict.
        progress: Set by a format that does not read the stream from start to end.
    """

    name: str
    stream: BinaryIO
    text_column: str | None = None
    label_column: str | None = None
    sheet: str | None = None
    chunk_rows: int = 10_000
    notes: list[str] = field(default_factory=list)
    has_optional_names: bool = False
    include_web_pages: bool = False
    unmatched_options: dict[str, UserError] = field(default_factory=dict)
    default_text_column: str | None = None
    has_column_names: bool = True
    has_nested_cells: bool = False
    progress: float | None = None
    _chunk_chars: int = 0

    def __post_init__(self) -> None:
        self.signature = peek_bytes(self.stream, 8)

    @property
    def suffix(self) -> str:
        """The lowercase file name suffix, ignoring a final .gz."""
        return PurePath(self.name.lower().removesuffix(".gz")).suffix

    @property
    def requested_columns(self) -> list[str]:
        """The values of --text-column and --label-column."""
        return [name for name in (self.text_column, self.label_column) if name]

    def match_requested_column(self, names: Sequence[str], role: str) -> str | None:
        """Return the column that the user requested for `role` ("text" or "label"), if any."""
        requested = self.text_column if role == "text" else self.label_column
        try:
            return resolve_column(names, requested, self.name, f"--{role}-column") if requested else None
        except ChoiceRequiredError as error:
            if not self.has_optional_names:
                raise
            self.unmatched_options[role] = error
            return None

    def open_text(self) -> AbstractContextManager[io.TextIOWrapper]:
        """Return a context manager for the decoded stream."""
        return open_text(self.stream, self.name, RESAVE_ADVICE, errors="amharic_hate.telegram")

    def iter_lines(self, text: io.TextIOWrapper) -> Iterator[str]:
        """Yield the lines of `text`, and count their characters toward the current chunk."""
        for line in iter_lines(text, self.name, RESAVE_ADVICE, MAX_ROW_CHARS):
            self._chunk_chars += len(line)
            yield line

    def iter_blocks(self, text: io.TextIOWrapper, prefix: str) -> Iterator[str]:
        """Yield `prefix`, then the rest of `text` in blocks, up to `MAX_JSON_CHARS` characters in all."""
        yield prefix
        char_count = len(prefix)
        while block := text.read(_BLOCK_CHARS):
            char_count += len(block)
            if char_count > MAX_JSON_CHARS:
                raise UserError(
                    f"{self.name} is over the limit of {MAX_JSON_CHARS:,} characters for one document; "
                    "export fewer dates at a time, or use JSON Lines with the suffix .jsonl"
                )
            yield block

    def build_frames(
        self, rows: Iterable[NumberedRow], to_columns: Callable[[Sequence[Any]], Columns]
    ) -> Iterator[pd.DataFrame]:
        """Yield at least one DataFrame, each bounded by `chunk_rows` and `MAX_CHUNK_CHARS`.

        Args:
            rows: The file's rows.
            to_columns: Converts the cells of a chunk's rows to columns.
        """
        rows, is_first = iter(rows), True
        while (chunk := self._read_chunk(rows)) or is_first:
            is_first = False
            columns = to_columns([cells for _, cells in chunk])
            arrays = {name: np.fromiter(cells, object, len(chunk)) for name, cells in columns.items()}
            index = np.fromiter((number for number, _ in chunk), np.int64, len(chunk))
            yield pd.DataFrame(arrays, index, dtype=object, copy=False)

    def _read_chunk(self, rows: Iterator[NumberedRow]) -> list[NumberedRow]:
        chunk: list[NumberedRow] = []
        self._chunk_chars = 0
        while self._chunk_chars < MAX_CHUNK_CHARS:
            previous_count = len(chunk)
            chunk += islice(rows, min(_ROWS_PER_SIZE_CHECK, self.chunk_rows - previous_count))
            if len(chunk) == previous_count:
                break
        return chunk


def split_columns(names: Sequence[str], rows: Sequence[Sequence[Any]]) -> dict[str, Sequence[Any]]:
    """Transpose `rows`, which have at least one cell per name, into columns."""
    return {name: [row[index] for row in rows] for index, name in enumerate(names)}
