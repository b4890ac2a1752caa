"""Splitting of lines into cells, where a quotation mark may be CSV quoting or part of a post."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from amharic_hate.constants import MAX_ROW_CHARS
from amharic_hate.errors import UserError

# Takes a row number, the lines of a quoted multi-line record and the next line, or "" at the end of the file.
# Returns whether the lines are separate rows between two stray quotation marks.
StrayQuoteTest = Callable[[int, list[str], str], bool]

_UNDOUBLED_QUOTE = re.compile(r'[^"\t\r\n]"(?!"| *[\t\r\n]| *\Z)')


@dataclass(frozen=True)
class Dialect:
    """The delimiter, whether a space follows it, and whether cells can be quoted."""

    delimiter: str
    has_space: bool = False
    has_quoting: bool = True

    @classmethod
    def from_sample(cls, delimiter: str, sample: str) -> "Dialect":
        """Infer the quoting: a writer that quotes doubles inner quotes, and many TSV writers do neither."""
        return cls(delimiter, has_quoting=delimiter != "\t" or not _UNDOUBLED_QUOTE.search(sample))

    def split_line(self, line: str) -> list[str]:
        """Split one line at every delimiter, ignoring quotes."""
        return line.rstrip("\r\n").split(self.delimiter)

    def merge_cells(self, cells: list[str], index: int, width: int) -> list[str]:
        """Return `width` cells, by joining the excess ones to the cell at `index`."""
        end = index + 1 + len(cells) - width
        separator = self.delimiter + " " * self.has_space
        return [*cells[:index], separator.join(cells[index:end]), *cells[end:]]

    def split_records(
        self, lines: Iterable[str], has_stray_quotes: StrayQuoteTest | None = None
    ) -> Iterator[tuple[int, list[str]]]:
        """Yield the row number and the cells of each non-blank record."""
        csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_CHARS))
        lines = iter(lines)
        pushed_back: list[str] = []  # a stack
        consumed: list[str] = []

        def get_next_line() -> str:
            return pushed_back.pop() if pushed_back else next(lines, "")

        def feed_reader() -> Iterator[str]:
            while line := get_next_line():
                consumed.append(line)
                yield line

        delimiter, has_space, has_quoting = self.delimiter, self.has_space, self.has_quoting
        options = csv.reader([], delimiter=delimiter, skipinitialspace=has_space, strict=True).dialect
        reader, row_number = csv.reader(feed_reader(), options), 0
        while line := (pushed_back.pop() if pushed_back else next(lines, "")):
            row_number += 1
            if not has_space and (not has_quoting or '"' not in line):
                cells = line.rstrip("\r\n").split(delimiter)
            else:
                consumed.clear()
                pushed_back.append(line[1:] if line.startswith('\ufeff"') else line)  # a concatenated file
                try:
                    cells, is_stray = next(reader) or [""], False
                    if len(consumed) > 1 and has_stray_quotes:
                        pushed_back.append(get_next_line())
                        is_stray = has_stray_quotes(row_number, consumed, pushed_back[-1])
                except csv.Error as error:
                    self._check_cell_length(error, row_number, line, has_stray_quotes)
                    reader, is_stray = csv.reader(feed_reader(), options), True
                if is_stray:
                    pushed_back += consumed[:0:-1]
                    cells = self._split_leniently(line)
            if cells[0].strip() or "".join(cells).strip():
                yield row_number, cells

    def _check_cell_length(
        self, error: csv.Error, row_number: int, line: str, has_stray_quotes: StrayQuoteTest | None
    ) -> None:
        if "limit" in str(error) and not (has_stray_quotes and has_stray_quotes(row_number, [line], "")):
            raise UserError(
                f"row {row_number}: the cell in {line[:40]!r} has no closing quotation mark within the limit "
                f"of {MAX_ROW_CHARS:,} characters; close or shorten it"
            ) from error

    def _split_leniently(self, line: str) -> list[str]:
        """Split one line, treating a cell as quoted only if its quoting is valid."""
        delimiter = re.escape(self.delimiter)
        cell_pattern = re.compile(f' *"((?:[^"]++|"")*+)" *{delimiter}|([^{delimiter}]*){delimiter}')
        return [
            match[2] if match[1] is None else match[1].replace('""', '"')
            for match in cell_pattern.finditer(line.rstrip("\r\n") + self.delimiter)
        ]
