"""The result of one check, as a table."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from amharic_hate.reporting.tables import Rows


class Percentage(float):
    """A proportion that is displayed as a percentage."""


def compute_rate(mask: Any) -> Percentage | None:
    """Return the proportion of true values in `mask`, or None if it is empty."""
    return Percentage(np.mean(mask)) if len(mask) else None


@dataclass(frozen=True)
class Finding:
    """A titled table, with `rows` as {row name: {column name: value}}."""

    title: str
    method: str
    rows: dict[str, dict[str, Any]]

    @property
    def table(self) -> Rows:
        columns = list(dict.fromkeys(column for row in self.rows.values() for column in row))
        body = [
            [name, *(_format_cell(row.get(column)) for column in columns)] for name, row in self.rows.items()
        ]
        return [["", *columns], *body]


def _format_cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.1%}" if isinstance(value, Percentage) else f"{value:.3f}"
    return f"{value:,}" if isinstance(value, int) else value or ""
