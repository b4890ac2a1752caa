"""Date parsing, and label counts by period."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from datetime import date, datetime, timedelta
from email.utils import parsedate
from typing import Any

import numpy as np

MAX_PERIODS = 62
PERIOD_STARTS: dict[str, Callable[[date], date]] = {
    "day": lambda day: day,
    "week": lambda day: day - timedelta(day.weekday()),
    "month": lambda day: day.replace(day=1),
    "year": lambda day: day.replace(month=1, day=1),
}

_NUMERIC_DATE = re.compile(r"\s*(\d{4}|\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d?)(?!\d)")
_UNIX_TIME = re.compile(r"(\d{10})(\d{3})?(\.\d+)?")
_DATE_FORMATS = ("%Y-%m-%d", "%d-%m-%Y", "%m-%d-%Y")
_VALID_YEARS = range(1990, 2100)


class Timeline:
    """Counts labels by unparsed date, because the day and month order is known only after the last row."""

    def __init__(self) -> None:
        self._counts: Counter[tuple[str, str | None]] = Counter()

    def add(self, dates: Iterable[str], labels: Iterable[str | None]) -> None:
        """Count one post for each pair of date cell and label."""
        self._counts.update(zip(map(_extract_date_fields, dates), labels, strict=True))

    def summarize(self) -> tuple[dict[str, Any] | None, list[str]]:
        """Return {"unit", "periods"}, or None if no date is valid, and notices for the user."""
        days = _resolve_days({fields for fields, _ in self._counts})
        if days is None:
            return None, ["No chart: the dates could be day first or month first. Write them as 2024-01-31."]
        notes = []
        if undated_count := sum(count for (fields, _), count in self._counts.items() if fields not in days):
            notes.append(f"Rows without a date like 2024-01-31, left out of the chart: {undated_count:,}.")
        if not days:
            return None, notes
        first_day, last_day = min(days.values()), max(days.values())
        all_days = [first_day + timedelta(offset) for offset in range((last_day - first_day).days + 1)]
        for unit, get_start in PERIOD_STARTS.items():  # noqa: B007  (the finest unit that fits, else year)
            label_counts: dict[date, Counter[str]] = {get_start(day): Counter() for day in all_days}
            if len(label_counts) <= MAX_PERIODS:
                break
        for (fields, label), count in self._counts.items():
            if fields in days:
                label_counts[get_start(days[fields])][label or ""] += count
        periods = [{"start": start.isoformat(), "labels": labels} for start, labels in label_counts.items()]
        return {"unit": unit, "periods": periods}, notes


def parse_days(dates: Iterable[str]) -> np.ndarray:
    """Return the days of one file's date cells as datetime64[D], with NaT where missing or ambiguous."""
    date_fields = list(map(_extract_date_fields, dates))
    days = _resolve_days(set(date_fields)) or {}
    values = {fields: np.datetime64(day).view(np.int64).item() for fields, day in days.items()}
    missing = np.iinfo(np.int64).min  # the integer representation of NaT
    return np.array([values.get(fields, missing) for fields in date_fields], np.int64).view("datetime64[D]")


def _extract_date_fields(cell: str) -> str:
    """Return the three numbers of the date in `cell`, in source order and joined by "-", or ""."""
    if match := _NUMERIC_DATE.match(cell):
        return "-".join(match.groups())
    if match := _UNIX_TIME.fullmatch(cell):
        return (date(1970, 1, 1) + timedelta(seconds=int(match[1]))).isoformat()
    fields = parsedate(cell[:100])  # RFC 2822 and Twitter dates
    return "-".join(map(str, fields[:3])) if fields else ""


def _resolve_days(date_fields: Collection[str]) -> dict[str, date] | None:
    """Map each valid result of `_extract_date_fields` to its day.

    Returns:
        None if the values are valid both day first and month first, with different results.
    """
    iso, day_first, month_first = (_parse_format(date_fields, date_format) for date_format in _DATE_FORMATS)
    if len(day_first) == len(month_first) and day_first != month_first:
        return None
    return iso | max(day_first, month_first, key=len)


def _parse_format(date_fields: Iterable[str], date_format: str) -> dict[str, date]:
    days = {}
    for fields in date_fields:
        try:
            day = datetime.strptime(fields, date_format).date()
        except ValueError:
            continue
        if day.year in _VALID_YEARS:
            days[fields] = day
    return days
