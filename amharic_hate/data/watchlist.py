"""Load a watchlist from a user's file, or download the Centre for Information Resilience's lexicon."""

import csv
import re
from pathlib import Path
from urllib.parse import quote

from python_calamine import CalamineError, CalamineWorkbook

from amharic_hate.console.progress import print_notice
from amharic_hate.data.download import RemoteFile
from amharic_hate.errors import UserError
from amharic_hate.features.watchlist import Watchlist
from amharic_hate.io.encoding import iter_lines, open_text

MAX_TITLE_ROWS = 10
CIR_NAME = "cir"
CIR_CREDIT = (
    'The watchlist is the Amharic column of "Inflammatory Keywords and Phrases" by the Centre for '
    "Information Resilience (MIT license). A term alone is not hate speech: some are ordinary words."
)
CIR_LEXICON = RemoteFile(
    "cir-lexicon",
    "https://raw.githubusercontent.com/Centre-for-Information-Resilience/ethiopia-hate-speech-lexicon"
    "/b4ff76619150487dbe4827d54fd9433e45371011/"
    + quote("Inflammatory Keywords and Phrases for CIR TFGBV Research.xlsx"),
    "27fae631fcfd7174c07fca9ee30ffcfd7d4c56924daf5944cb0b65386424e4fa",
    file_name="lexicon.xlsx",
)
_CIR_SEPARATORS = re.compile("[,፣/()]")
_TERM_SEPARATORS = re.compile("[,፣;፤\t\r\n]")
_TERM_HEADER = re.compile(
    r"(search |watch ?list )?(term|word|keyword|phrase|text)s?|watch ?list|amharic|ቃል|ቃላት", re.IGNORECASE
)
_WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")


def load_watchlist(source: str | Path) -> Watchlist:
    """Load the terms of `source`: "cir", a text file with one term per line, or a CSV file or workbook.

    In a table, the terms are in the column named like `term` or `word`, or else in the first column.
    """
    path = Path(source).expanduser()
    if str(source).lower() == CIR_NAME and not path.is_file():
        cells = _select_term_column(_read_sheets(CIR_LEXICON.fetch()))
        print_notice(CIR_CREDIT)
        return Watchlist([term for cell in cells for term in _CIR_SEPARATORS.split(cell)], CIR_CREDIT)
    if not path.is_file():
        raise UserError(f"--watchlist {source}: no such file; pass a file with one term per line, or cir")
    if path.suffix.lower() in _WORKBOOK_SUFFIXES:
        cells = _select_term_column(_read_sheets(path))
    else:
        with path.open("rb") as stream, open_text(stream, path.name) as text:
            cells = [line for line in iter_lines(text, path.name) if line.strip() and not _is_comment(line)]
        if cells and path.suffix.lower() in (".csv", ".tsv"):
            delimiter = max(",;\t", key=cells[-1].count)
            cells = _select_term_column([list(csv.reader(cells, delimiter=delimiter))])
        elif cells and _TERM_HEADER.fullmatch(cells[0].strip()):
            del cells[0]
    if any(re.fullmatch(r"\s*\?{2,}[?\s]*", cell) for cell in cells):
        raise UserError(
            f'the Amharic letters in {path.name} were replaced by "?"; save the original as UTF-8'
        )
    watchlist = Watchlist(term for cell in cells for term in _TERM_SEPARATORS.split(cell))
    if not watchlist.terms:
        raise UserError(f"{path.name} has no terms; write one word, phrase or emoji per line")
    return watchlist


def _is_comment(line: str) -> bool:
    """A hashtag has no space after its #."""
    return line.split()[0].strip("#") == ""


def _read_sheets(path: Path) -> list[list[list[str]]]:
    try:
        with CalamineWorkbook.from_path(str(path)) as workbook:
            sheets = [
                workbook.get_sheet_by_name(name, load_merged_cells=False).to_python()
                for name in workbook.sheet_names
            ]
    except CalamineError as error:
        raise UserError(f"cannot read {path.name} as a workbook ({error}); save it again") from error
    return [[[str(cell).removesuffix(".0") for cell in row] for row in rows] for rows in sheets if rows]


def _select_term_column(sheets: list[list[list[str]]]) -> list[str]:
    """Return the cells below the first header that names terms, or else the first sheet's first column."""
    for rows in sheets:
        for row_index, header in enumerate(rows[:MAX_TITLE_ROWS]):
            for column, name in enumerate(header):
                if _TERM_HEADER.fullmatch(name.strip()):
                    return [row[column] for row in rows[row_index + 1 :] if column < len(row)]
            if re.search("[ሀ-ፚ]", "".join(header)):  # a term, so a later "word" is not a header
                break
    return [row[0] for rows in sheets[:1] for row in rows if row]
