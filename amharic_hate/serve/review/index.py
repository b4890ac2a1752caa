"""An immutable, columnar snapshot of the stored posts, without their texts.

No set of SQL indexes serves every queue under every combination of filters, while a boolean mask over
a million rows takes about a millisecond. A `position` is a row number in the per-text arrays.
"""

import json
import sqlite3
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from amharic_hate.data.timeline import parse_days
from amharic_hate.monitoring import cluster_signatures
from amharic_hate.predict.decision import LIKELY_THREAT
from amharic_hate.serve.review.database import ReviewDatabase
from amharic_hate.serve.review.schema import EMPTY_TEXT_KEY

_READ_CHUNK_ROWS = 50_000
_MISSING_UPLOAD = {"id": -1, "sequence": 0, "status": "ready"}  # gives empty arrays of the right types
_TEXT_QUERY = f"""
SELECT id, coalesce(label, '') AS label, coalesce(target, '') AS target, groups_named, threat_score,
    harm, margin, watchlist_matches != '[]' AS has_match, key = '{EMPTY_TEXT_KEY}' AS is_empty
FROM texts ORDER BY id"""
_SAMPLE_QUERY = "SELECT sample_id, id AS text_id FROM sample_posts JOIN texts USING (key) ORDER BY position"
_COPY_QUERY = "SELECT id, text_id, source, source_id, date, chat, copy_count FROM posts WHERE upload_id = ?"


@dataclass(frozen=True)
class Copies:
    """Arrays of shape (n_posts,), one item for each row of an uploaded file."""

    post_ids: np.ndarray
    positions: np.ndarray
    upload_ids: np.ndarray
    chats: pd.Categorical
    days: np.ndarray  # datetime64[D]
    counts: np.ndarray
    is_listed: np.ndarray  # False in a removed upload
    is_repeat: np.ndarray  # whether an overlapping export has the same message
    first_sequences: np.ndarray  # of the first upload that had the message


@dataclass(frozen=True)
class PostIndex:
    """Arrays of shape (n_texts,), ordered by text id, and the uploads, copies and sample."""

    uploads: list[dict[str, Any]]
    copies: Copies
    text_ids: np.ndarray
    labels: pd.Categorical  # "" where not judged
    targets: pd.Categorical
    groups: pd.Categorical  # JSON lists
    cluster_ids: np.ndarray  # -1 without near-duplicates
    is_reviewable: np.ndarray  # not empty, and in an upload that is not removed
    newest_sequences: np.ndarray  # of the upload that brought the newest copy
    orders: dict[str, np.ndarray]  # by queue: its members' positions, first to last
    sample: list[tuple[str, int]]  # (sample_id, position), in labeling order

    @property
    def upload_sequence(self) -> int:
        """The sequence number of the newest upload, or 0."""
        return max((upload["sequence"] for upload in self.uploads), default=0)

    def find_positions(self, text_ids: Any) -> np.ndarray:
        """Return the position of each of `text_ids`, omitting those that are not in the index."""
        text_ids = np.asarray(text_ids, dtype=np.int64)
        positions = np.searchsorted(self.text_ids, text_ids)
        in_range = positions < len(self.text_ids)
        return positions[in_range][self.text_ids[positions[in_range]] == text_ids[in_range]]


def build_index(database: ReviewDatabase) -> PostIndex:
    """Read the uploads that are ready or removed. No other job may write meanwhile."""
    with database.open_connection() as connection:
        uploads = [
            {**row, "notes": json.loads(row["notes"])}
            for row in connection.execute(
                "SELECT id, name, status, sequence, post_count, notes, added_at FROM uploads "
                "WHERE status IN ('ready', 'removed') ORDER BY id DESC"
            )
        ]
        sample_rows = connection.execute(_SAMPLE_QUERY).fetchall()
        connection.row_factory = None
        texts = _read_frame(connection, _TEXT_QUERY, [], _convert_texts)
        text_ids = texts["id"].to_numpy(np.int64)
        copies = _read_copies(connection, uploads, text_ids)
        cluster_ids = _find_clusters(connection)

    is_reviewable = np.zeros(len(texts), dtype=bool)
    is_reviewable[copies.positions[copies.is_listed]] = True
    is_reviewable &= ~texts["is_empty"].to_numpy(bool)
    newest_sequences = np.zeros(len(texts), dtype=np.int64)
    np.maximum.at(
        newest_sequences, copies.positions[copies.is_listed], copies.first_sequences[copies.is_listed]
    )
    sample_positions = np.searchsorted(text_ids, [row["text_id"] for row in sample_rows]).tolist()
    return PostIndex(
        uploads=[upload for upload in uploads if upload["status"] == "ready"],
        copies=copies,
        text_ids=text_ids,
        labels=texts["label"].array,
        targets=texts["target"].array,
        groups=texts["groups_named"].array,
        cluster_ids=cluster_ids,
        is_reviewable=is_reviewable,
        newest_sequences=newest_sequences,
        orders=_compute_orders(texts, is_reviewable),
        sample=[
            (row["sample_id"], position)
            for row, position in zip(sample_rows, sample_positions, strict=True)
            if is_reviewable[position]
        ],
    )


def _compute_orders(texts: pd.DataFrame, is_reviewable: np.ndarray) -> dict[str, np.ndarray]:
    threats, harm, margins = (texts[name].to_numpy(float) for name in ("threat_score", "harm", "margin"))
    is_judged = ~np.isnan(harm)
    members_and_keys = {
        "threats": (threats >= LIKELY_THREAT, -threats),
        "worst": (is_judged, -harm),
        "watchlist": (texts["has_match"].to_numpy(bool), -harm),
        "uncertain": (is_judged, margins),
        "unjudged": (~is_judged, np.zeros(len(texts))),
    }
    orders = {}
    for queue, (member_mask, sort_keys) in members_and_keys.items():
        positions = np.flatnonzero(member_mask & is_reviewable)
        orders[queue] = positions[np.argsort(sort_keys[positions], kind="stable")]
    return orders


def _read_copies(
    connection: sqlite3.Connection, uploads: list[dict[str, Any]], text_ids: np.ndarray
) -> Copies:
    # Of a message that is in several exports, the copy in the oldest listed upload is the one that counts.
    uploads = sorted(uploads, key=lambda upload: (upload["status"] != "ready", upload["id"]))
    frames = [_read_upload(connection, upload) for upload in uploads or [_MISSING_UPLOAD]]
    posts = _concatenate_frames(frames)
    first_sequences = posts.groupby("message_key", sort=False)["sequence"].transform("min")
    return Copies(
        post_ids=posts["id"].to_numpy(np.int64),
        positions=np.searchsorted(text_ids, posts["text_id"].to_numpy(np.int64)),
        upload_ids=posts["upload_id"].to_numpy(np.int32),
        chats=posts["chat"].array,
        days=posts["day"].to_numpy(np.int64).astype("datetime64[D]"),
        counts=posts["copy_count"].to_numpy(np.int32),
        is_listed=posts["is_listed"].to_numpy(bool),
        is_repeat=posts["message_key"].duplicated().to_numpy(),
        first_sequences=first_sequences.to_numpy(np.int64),
    )


def _convert_texts(rows: pd.DataFrame) -> pd.DataFrame:
    categories = dict.fromkeys(["label", "target", "groups_named"], "category")
    return rows.astype(categories | dict.fromkeys(["threat_score", "harm", "margin"], "float64"))


def _read_upload(connection: sqlite3.Connection, upload: dict[str, Any]) -> pd.DataFrame:
    """Read an upload's posts, with a `message_key` that identifies them as `prepare_posts` does."""
    categories = {"chat": "category", "source": "category"}
    posts = _read_frame(connection, _COPY_QUERY, [upload["id"]], lambda rows: rows.astype(categories))
    days = np.empty(len(posts), dtype="datetime64[D]")
    for indices in posts.groupby("source", observed=True).indices.values():
        days[indices] = parse_days(posts["date"].iloc[indices].tolist())
    posts["day"] = days.view(np.int64)
    is_identified = (posts["source_id"] != "") | ((posts["chat"] != "") & ~np.isnat(days))
    identity = posts[["text_id", "chat", "source_id", "day"]].assign(id=posts["id"].mask(is_identified, 0))
    keys = pd.util.hash_pandas_object(identity, index=False).to_numpy()
    occurrences = posts.groupby(["source", keys], observed=True, sort=False).cumcount().to_numpy(np.uint64)
    return posts.drop(columns=["source", "source_id", "date"]).assign(
        message_key=keys + occurrences,
        upload_id=upload["id"],
        sequence=upload["sequence"],
        is_listed=upload["status"] == "ready",
    )


def _read_frame(
    connection: sqlite3.Connection,
    query: str,
    parameters: list[Any],
    convert: Callable[[pd.DataFrame], pd.DataFrame],
) -> pd.DataFrame:
    chunks = pd.read_sql(query, connection, params=parameters, chunksize=_READ_CHUNK_ROWS)
    return _concatenate_frames(list(map(convert, chunks)))


def _concatenate_frames(frames: list[pd.DataFrame]) -> pd.DataFrame:
    """Like `pd.concat`, which would turn columns with different categories into strings."""
    frames = [frame for frame in frames if len(frame)] or frames[:1]
    names = list(frames[0].select_dtypes("category"))
    categoricals = {name: union_categoricals([frame[name] for frame in frames]) for name in names}
    return pd.concat([frame.drop(columns=names) for frame in frames], ignore_index=True).assign(
        **categoricals
    )


def _find_clusters(connection: sqlite3.Connection) -> np.ndarray:
    signatures, text_count = bytearray(), 0
    for (signature,) in connection.execute("SELECT signature FROM texts ORDER BY id"):
        signatures += signature
        text_count += 1
    if not text_count:
        return np.zeros(0, dtype=np.int64)
    return cluster_signatures(np.frombuffer(signatures, dtype=np.uint8).reshape(text_count, -1))
