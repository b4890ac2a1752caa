"""Divide posts into calendar periods."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from amharic_hate.data.timeline import PERIOD_STARTS
from amharic_hate.errors import UserError

# The default is the shortest unit that gives at most this many periods, so that each gets enough labels.
MAX_DEFAULT_PERIODS = {"day": 7, "week": 10, "month": np.inf}
NO_PERIOD = -1


@dataclass(eq=False)
class Periods:
    """The periods that have posts, in chronological order. Weeks start on Monday."""

    unit: str
    starts: list[str]  # ISO dates
    indices: np.ndarray  # shape (n_posts,); an index into `starts`, or NO_PERIOD

    def count_posts(self, post_indices: np.ndarray) -> list[int]:
        """Return how many of `post_indices` are in each period."""
        indices = self.indices[post_indices]
        return np.bincount(indices[indices != NO_PERIOD], minlength=len(self.starts)).tolist()


def validate_period(unit: str | None) -> None:
    """Raise UserError unless `unit` is a valid argument of `assign_periods`."""
    if unit not in (None, *MAX_DEFAULT_PERIODS):
        raise UserError(f"--period must be day, week or month, got {unit!r}")


def assign_periods(days: pd.Series, unit: str | None) -> Periods:
    """Group `days`, which may contain NaT, by `unit`: "day", "week", "month" or None for the default."""
    validate_period(unit)
    day_indices, distinct_days = pd.factorize(days)
    for candidate in [unit] if unit else MAX_DEFAULT_PERIODS:
        day_starts = [PERIOD_STARTS[candidate](day.date()).isoformat() for day in distinct_days]
        starts, period_indices = np.unique(np.array(day_starts, str), return_inverse=True)
        if len(starts) <= MAX_DEFAULT_PERIODS[candidate]:
            break
    return Periods(candidate, starts.tolist(), np.append(period_indices, NO_PERIOD)[day_indices])
