"""Filters over the index, and the totals of the posts that pass them."""

import json
from collections import Counter
from datetime import date
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field

from amharic_hate.data.timeline import MAX_PERIODS, PERIOD_STARTS
from amharic_hate.features.groups import load_groups
from amharic_hate.serve.review.analysis import normalize_for_search
from amharic_hate.serve.review.database import ReviewDatabase
from amharic_hate.serve.review.index import PostIndex


class Filters(BaseModel, frozen=True, extra="forbid"):
    """The reviewer's filters. None matches everything."""

    upload: int | None = None
    chat: str | None = None
    start: date | None = None
    end: date | None = None  # inclusive
    group: str | None = None
    text: str | None = Field(default=None, max_length=1_000)
    target: str | None = None
    label: str | None = None  # the decided label, or else the predicted one; `Queues` applies it


class QueueSelection(NamedTuple):
    """What passes the filters, except for the label."""

    text_mask: np.ndarray  # shape (n_texts,)
    copy_mask: np.ndarray  # shape (n_posts,)


def select_posts(database: ReviewDatabase, index: PostIndex, filters: Filters) -> QueueSelection:
    """Apply `filters`. A text passes if one copy passes the upload, channel and period together."""
    copies = index.copies
    copy_mask = ~copies.is_repeat if filters.upload is None else copies.upload_ids == filters.upload
    if filters.chat is not None:
        copy_mask &= copies.chats == filters.chat
    if filters.start:
        copy_mask &= copies.days >= np.datetime64(filters.start)
    if filters.end:
        copy_mask &= copies.days <= np.datetime64(filters.end)
    filters_copies = (filters.upload, filters.chat, filters.start, filters.end) != (None,) * 4
    text_mask = _build_mask(index, copies.positions[copy_mask] if filters_copies else slice(None))
    if filters.target:
        text_mask &= index.targets == filters.target
    if filters.group:
        has_group = np.array(
            [filters.group in json.loads(groups) for groups in index.groups.categories], bool
        )
        text_mask &= has_group[index.groups.codes]
    if filters.text:
        text_mask &= _build_mask(index, index.find_positions(_search_texts(database, filters.text)))
    return QueueSelection(text_mask, copy_mask & text_mask[copies.positions])


def _build_mask(index: PostIndex, positions: np.ndarray | slice) -> np.ndarray:
    mask = np.zeros(len(index.text_ids), dtype=bool)
    mask[positions] = True
    return mask


def _search_texts(database: ReviewDatabase, query: str) -> np.ndarray:
    # One string of ids, so that SQLite runs the whole scan without taking Python's global lock.
    with database.open_connection() as connection:
        (text_ids,) = connection.execute(
            "SELECT group_concat(text_id) FROM search_texts WHERE instr(normalized_text, ?)",
            [normalize_for_search(query)],
        ).fetchone()
    return np.fromstring(text_ids or "", dtype=np.int64, sep=",")


def list_filter_options(index: PostIndex) -> dict[str, Any]:
    """Return the channels in the index, and the Amharic name of each group that its posts name."""
    groups = {group for groups in index.groups.categories for group in json.loads(groups)}
    names = {key: group["names"][0] for kind in load_groups().values() for key, group in kind.items()}
    return {
        "chats": sorted(filter(None, index.copies.chats.categories)),
        "groups": {key: names[key] for key in sorted(groups)},
    }


def compute_totals(index: PostIndex, selection: QueueSelection) -> dict[str, Any]:
    """Count the selected posts by predicted label ("" if not judged), by target and by period."""
    copy_mask = selection.copy_mask & index.copies.is_listed
    positions, counts = index.copies.positions[copy_mask], index.copies.counts[copy_mask]
    labels, days = index.labels[positions], index.copies.days[copy_mask]
    target_counts = _count_categories(index.targets[positions], counts)
    is_dated = ~np.isnat(days)
    return {
        "post_count": int(counts.sum()),
        "labels": _count_categories(labels, counts),
        "targets": {target: count for target, count in target_counts.items() if target},
        "empty_count": int(counts[~index.is_reviewable[positions]].sum()),
        "undated_count": int(counts[~is_dated].sum()),
        "timeline": _compute_timeline(days[is_dated], labels[is_dated], counts[is_dated]),
    }


def _count_categories(values: pd.Categorical, counts: np.ndarray) -> dict[str, int]:
    totals = np.bincount(values.codes, counts, len(values.categories)).astype(int).tolist()
    return {name: total for name, total in zip(values.categories, totals, strict=True) if total}


def _compute_timeline(days: np.ndarray, labels: pd.Categorical, counts: np.ndarray) -> dict[str, Any] | None:
    if not len(days):
        return None
    first_day, label_count = days.min(), len(labels.categories)
    all_days = np.arange(first_day, days.max() + 1).tolist()
    cells = (days - first_day).astype(np.int64) * label_count + labels.codes
    daily_counts = (
        np.bincount(cells, counts, len(all_days) * label_count).astype(int).reshape(-1, label_count)
    )
    unit = next(
        (
            unit
            for unit, get_start in PERIOD_STARTS.items()
            if len(set(map(get_start, all_days))) <= MAX_PERIODS
        ),
        "year",
    )
    periods: dict[date, Counter[str]] = {}
    for day, row in zip(all_days, daily_counts.tolist(), strict=True):
        period = periods.setdefault(PERIOD_STARTS[unit](day), Counter())
        period.update(dict(zip(labels.categories, row, strict=True)))
    return {
        "unit": unit,
        "periods": [{"start": start, "labels": +period} for start, period in periods.items()],
    }
