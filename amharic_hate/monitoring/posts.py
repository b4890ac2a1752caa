"""The post frame: one row per post, with the standard columns, the predictions and a stable key."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from hashlib import blake2b

import numpy as np
import pandas as pd

from amharic_hate.constants import is_hate
from amharic_hate.data import Table
from amharic_hate.data.timeline import parse_days
from amharic_hate.features.ngrams import hash_pairs
from amharic_hate.predict import PredictionBatch

STRING_COLUMNS = (
    "text",
    "id",
    "date",
    "chat",
    "author",
    "forwarded_from",
    "url",
    "source",
    "label",
    "target",
)
CHUNK_ROWS = 10_000
MAX_HASHED_CHARS = 16_000  # a workbook cell holds this many characters even if all are surrogate pairs
EMPTY_TEXT_KEY = np.frombuffer(blake2b(digest_size=8).digest(), "<u8")[0]
_AMBIGUOUS_DATE = "01/02/2000"
_UNAMBIGUOUS_DATES = {"2000-02-01": "13/01/2000", "2000-01-02": "01/13/2000"}  # by the reading of the above


def build_post_frame(table: Table, predictions: PredictionBatch) -> pd.DataFrame:
    """Return the input of `prepare_posts` for one chunk of a file."""
    return build_source_frame(table).assign(**build_prediction_columns(predictions))


def build_source_frame(table: Table) -> pd.DataFrame:
    """Return the standard columns of `table`, with each post's file name and row number."""
    # Arrow strings take less than half the memory of Python strings.
    return table.get_standard_columns().astype(str).assign(source=table.name, row=table.rows.index)


def build_prediction_columns(predictions: PredictionBatch) -> dict[str, np.ndarray]:
    """Return label, target, hate_score and threat_score, with "" and NaN for posts that were not judged."""
    hate_mask = np.array([is_hate(name) for name in predictions.classes], float)
    return {
        "label": np.array([label or "" for label in predictions.labels], str),
        "target": np.array([target or "" for target in predictions.targets], str),
        "hate_score": predictions.scores @ hate_mask,
        "threat_score": predictions.threats,
    }


def prepare_posts(frame: pd.DataFrame) -> pd.DataFrame:
    """Add the columns day, text_key and key, and drop the posts that overlapping exports repeat.

    A key does not depend on file names or row order, so it identifies a post in later runs.

    Args:
        frame: One row per post, with `text`, `hate_score` and any of `STRING_COLUMNS`, `row` and
            `threat_score`. Other columns are kept.

    Returns:
        A frame with a RangeIndex.
    """
    posts = frame.reset_index(drop=True)
    for name in STRING_COLUMNS:
        column = posts[name] if name in posts else pd.Series("", posts.index)
        posts[name] = (column.fillna("") if column.hasnans else column).astype(str)
    for name in ("hate_score", "threat_score"):
        posts[name] = posts[name].astype(float) if name in posts else np.nan
    if "row" not in posts:
        posts["row"] = posts.index + 1
    days = np.empty(len(posts), "datetime64[D]")
    for indices in posts.groupby("source").indices.values():
        days[indices] = parse_days(posts["date"].iloc[indices].tolist())
    posts["day"] = inferred_days = _infer_ambiguous_days(posts, days)
    posts["text_key"] = hash_texts(iter_cells(posts["text"]))
    # A key must not change when a later export resolves an ambiguous date: samples refer to it.
    posts["key"] = _compute_keys(posts, days)
    is_repeated = posts["key"].duplicated().to_numpy()
    if (np.isnat(days) != np.isnat(inferred_days)).any():
        is_repeated = is_repeated | pd.Index(_compute_keys(posts, inferred_days)).duplicated()
    return filter_rows(posts, ~is_repeated).reset_index(drop=True) if is_repeated.any() else posts


def _infer_ambiguous_days(posts: pd.DataFrame, days: np.ndarray) -> np.ndarray:
    """Parse files that could be day first or month first in the order of their channels' other files."""
    files = list(posts.groupby("source").indices.values())
    has_date = (posts["date"] != "").to_numpy()
    ambiguous_files = [rows for rows in files if np.isnat(days[rows]).all() and has_date[rows].any()]
    if not ambiguous_files:
        return days
    days = days.copy()
    chats_by_reading = defaultdict(set)
    for rows in files:
        # The appended cell is parsed only if the file's other cells establish an order.
        reading = str(parse_days([*posts["date"].iloc[rows].unique(), _AMBIGUOUS_DATE])[-1])
        chats_by_reading[reading].update(posts["chat"].iloc[rows].unique())
    for rows in ambiguous_files:
        chats = set(posts["chat"].iloc[rows].unique())
        hints = [hint for reading, hint in _UNAMBIGUOUS_DATES.items() if chats & chats_by_reading[reading]]
        if len(hints) == 1:
            days[rows] = parse_days([*posts["date"].iloc[rows].tolist(), *hints])[:-1]
    return days


def _compute_keys(posts: pd.DataFrame, days: np.ndarray) -> np.ndarray:
    keys = hash_pairs(posts["text_key"].to_numpy(), days.view(np.uint64))
    keys = hash_pairs(keys, _hash_strings(iter_cells(posts["chat"] + "\n" + posts["id"])))
    # Equal rows of two files are one post only if the row identifies it. Otherwise they are two copies.
    is_identified = (posts["id"] != "") | ((posts["chat"] != "") & ~np.isnat(days))
    scopes = np.where(is_identified, pd.factorize(posts["source"])[0], -1)
    occurrences = posts.groupby([keys, scopes], sort=False).cumcount()
    return hash_pairs(keys, occurrences.to_numpy(np.uint64))


def hash_texts(texts: Iterable[str]) -> np.ndarray:
    """Return uint64 keys that ignore what spreadsheets change: whitespace and a leading apostrophe."""
    return _hash_strings(
        "".join(text.replace("_x000D_", "").split()).lstrip("'")[:MAX_HASHED_CHARS] for text in texts
    )


def iter_chunks(column: pd.Series) -> Iterator[list[str]]:
    """Yield `column` as lists of `CHUNK_ROWS` strings. One list would take more memory than the column."""
    for start in range(0, len(column), CHUNK_ROWS):
        yield column.iloc[start : start + CHUNK_ROWS].tolist()


def iter_cells(column: pd.Series) -> Iterator[str]:
    """Yield the strings of `column`, several times faster than iterating over an Arrow column."""
    return (cell for chunk in iter_chunks(column) for cell in chunk)


def filter_rows(posts: pd.DataFrame, mask: np.ndarray) -> pd.DataFrame:
    """Return `posts[mask]`, which itself would first copy each chunked Arrow column whole."""
    return pd.DataFrame({name: column[mask] for name, column in posts.items()}, copy=False)


def select_rows(posts: pd.DataFrame, indices: np.ndarray) -> pd.DataFrame:
    """Return the rows at the distinct `indices`. See `filter_rows`."""
    mask = np.zeros(len(posts), bool)
    mask[indices] = True
    return filter_rows(posts, mask).loc[indices]


def _hash_strings(strings: Iterable[str]) -> np.ndarray:
    digests = bytearray()
    for string in strings:
        digests += blake2b(string.encode(errors="replace"), digest_size=8).digest()
    return np.frombuffer(digests, "<u8")
