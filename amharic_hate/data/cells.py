"""Conversion of cells to strings, and inference of cell and column types."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import date, time
from enum import Enum, auto

import pandas as pd

from amharic_hate.data.labels import KNOWN_LABELS, normalize_label
from amharic_hate.text.language import why_unreadable

ETHIOPIC = re.compile("[\u1200-\u135a]")
_NUMBER = re.compile(r"[-+]?\d[\d.,:/eETZ +-]*")
_MAX_TYPED_LENGTH = 40
_MIN_AMHARIC_PROPORTION = 0.2
_LANGUAGE_SAMPLE_SIZE = 50


class CellType(Enum):
    """The content of a cell that cannot be a post."""

    LABEL = auto()
    NUMBER = auto()  # includes numeric dates and times


def is_missing(cell: object) -> bool:
    """Return whether `cell` is None, NA, NaT or NaN."""
    return cell is None or cell is pd.NA or cell is pd.NaT or (isinstance(cell, float) and cell != cell)


def format_cell(cell: object) -> str:
    """Return `cell` as a string: "" if missing, ISO 8601 for a date, and JSON for a list or a dict."""
    if isinstance(cell, str):
        return cell
    if is_missing(cell):
        return ""
    if isinstance(cell, date | time):
        return cell.isoformat()
    if isinstance(cell, list | tuple | dict):
        return json.dumps(cell, ensure_ascii=False, default=format_cell)
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    return str(cell)


def format_cells(cells: Iterable[object]) -> list[str]:
    """Apply `format_cell` to each cell."""
    return [cell if type(cell) is str else "" if cell is None else format_cell(cell) for cell in cells]


def format_scalar_cells(cells: Iterable[object]) -> list[str]:
    """Like `format_cells`, but return "" for a list or a dict, which is never a post or a label."""
    return [
        cell if type(cell) is str else "" if isinstance(cell, dict | list) else format_cell(cell)
        for cell in cells
    ]


def infer_cell_type(cell: str) -> CellType | None:
    """Return the type of `cell`, or None for free text."""
    if len(cell) > _MAX_TYPED_LENGTH:
        return None
    if _NUMBER.fullmatch(cell.strip()):
        return CellType.NUMBER
    return CellType.LABEL if "__label__" in cell or normalize_label(cell) in KNOWN_LABELS else None


def infer_column_type(cells: Iterable[str]) -> CellType | None:
    """Return the type of over 60% of the non-blank cells, or None if there is no such type."""
    counts = Counter(infer_cell_type(cell) for cell in cells if cell.strip())
    return next((cell_type for cell_type, count in counts.items() if count > 0.6 * counts.total()), None)


def count_nonblank(cells: Iterable[str]) -> int:
    """Return the number of cells that contain more than whitespace."""
    return sum(1 for cell in cells if cell.strip())


def is_ethiopic_column(cells: Sequence[str]) -> bool:
    """Return whether over 20% of the non-blank cells contain an Ethiopic letter."""
    ethiopic_count = sum(1 for cell in cells if ETHIOPIC.search(cell))
    return ethiopic_count > _MIN_AMHARIC_PROPORTION * count_nonblank(cells)


def contains_amharic(cells: Sequence[str]) -> bool:
    """Return whether any cell has an Ethiopic letter, or over 20% of a sample is Latin-script Amharic."""
    if any(map(ETHIOPIC.search, cells)):
        return True
    sample = [cell[:500] for cell in cells if cell.strip()][:_LANGUAGE_SAMPLE_SIZE]
    return bool(sample) and why_unreadable(sample).count(None) > _MIN_AMHARIC_PROPORTION * len(sample)
