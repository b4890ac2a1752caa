"""The columns of `texts` that are computed from the text: predictions, matches and the search text."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from typing import Any

import numpy as np
from pydantic_core import to_json

from amharic_hate.console.progress import show_progress
from amharic_hate.constants import MAX_POST_CHARS, NORMAL, is_hate
from amharic_hate.exports.columns import DECIMALS
from amharic_hate.features.named_groups import find_named_groups
from amharic_hate.features.watchlist import Watchlist
from amharic_hate.monitoring import compute_signatures
from amharic_hate.predict import Classifier, PredictionBatch
from amharic_hate.serve.review.database import ReviewDatabase, iter_transactions, update_texts
from amharic_hate.serve.review.history import read_verdicts
from amharic_hate.text import normalize

CHUNK_ROWS = 4_000
INSERT_SEARCH_TEXT = "REPLACE INTO search_texts (text_id, normalized_text) VALUES (?, ?)"
# Each tier is above every score of the tier below it.
_HATE_TIER, _OTHER_TIER, _NORMAL_TIER = 4, 2, 0


def normalize_for_search(text: str) -> str:
    """Return `text` without the differences of spelling, spacing and case that a search ignores."""
    return " ".join(normalize(text).casefold().split())


def compute_harm(predictions: PredictionBatch) -> np.ndarray:
    """Return the sort key of the worst-first queue, shape (n_posts,), NaN where not judged.

    Posts labeled hate rank highest, by their hate score. Other labels and then normal follow, by the
    probability of not being normal.
    """
    classes = predictions.classes
    hate_mask = np.array([is_hate(label) for label in classes])
    harmful_mask = np.array([label != NORMAL for label in classes])
    tier_by_label = {label: _HATE_TIER if is_hate(label) else _OTHER_TIER for label in classes}
    tier_by_label[NORMAL] = _NORMAL_TIER
    tiers = np.array([tier_by_label[label] if label else np.nan for label in predictions.labels])
    other_scores = predictions.scores.max(axis=1) if harmful_mask.all() else predictions.scores @ harmful_mask
    return tiers + np.where(tiers == _HATE_TIER, predictions.scores @ hate_mask, other_scores)


def build_prediction_columns(predictions: PredictionBatch) -> dict[str, list[Any]]:
    """Return the prediction columns. SQLite stores NaN as NULL."""
    hate_scores = predictions.scores @ np.array([is_hate(label) for label in predictions.classes])
    sorted_scores = np.sort(predictions.scores, axis=1)
    harm = compute_harm(predictions)
    predictions.scores = predictions.scores.round(DECIMALS)
    return {
        "label": predictions.labels,
        "hate_score": hate_scores.tolist(),
        "threat_score": predictions.threats.tolist(),
        "harm": harm.tolist(),
        "margin": (sorted_scores[:, -1] - sorted_scores[:, -2]).tolist(),
        "target": predictions.targets,
        "intensity": predictions.intensities.round(1).tolist(),
        "reason": predictions.reasons,
        "scores": [to_json(prediction.scores).decode() for prediction in predictions],
    }


def compute_match_columns(
    texts: Sequence[str], chats: Sequence[str], watchlist: Watchlist | None
) -> dict[str, list[Any]]:
    """Return the columns that do not depend on the model."""
    matches = watchlist.match(texts) if watchlist else [[]] * len(texts)
    return {
        "groups_named": [to_json(groups).decode() for groups in find_named_groups(texts)],
        "watchlist_matches": [to_json(terms).decode() for terms in matches],
        "signature": [signature.tobytes() for signature in compute_signatures(texts, chats)],
    }


def transpose_columns(columns: dict[str, list[Any]]) -> list[dict[str, Any]]:
    """Convert a dict of columns to a list of rows."""
    return [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]


def rescore_undecided_texts(database: ReviewDatabase, classifier: Classifier) -> int:
    """Replace the prediction of every undecided text, and return their number."""
    rescored_count = 0
    with database.open_connection() as connection:
        verdicts = read_verdicts(connection)
        for chunk in _iter_text_chunks(connection):
            # A text at the limit was cut for storage, and stays not judged.
            rows = [row for row in chunk if row["id"] not in verdicts and len(row["text"]) < MAX_POST_CHARS]
            columns = build_prediction_columns(classifier.columns([row["text"] for row in rows]))
            update_texts(connection, transpose_columns({"id": [row["id"] for row in rows], **columns}))
            rescored_count += sum(label is not None for label in columns["label"])
    return rescored_count


def refresh_matches(database: ReviewDatabase, watchlist: Watchlist | None) -> None:
    """Recompute the matches and search texts if the watchlist or the package version has changed."""
    fingerprint = json.dumps([version("amharic-hate"), list(watchlist.terms) if watchlist else []])
    if database.get_setting("matches_fingerprint") == fingerprint:
        return
    database.set_setting("matches_fingerprint", None)  # an interrupted refresh must start again
    with database.open_connection() as connection:
        (text_count,) = connection.execute("SELECT count(*) FROM texts").fetchone()
        with show_progress("Stored posts indexed", text_count) as advance:
            for chunk in _iter_text_chunks(connection):
                text_ids, texts, chats = map(list, zip(*chunk, strict=True))
                columns = compute_match_columns(texts, chats, watchlist)
                update_texts(connection, transpose_columns({"id": text_ids, **columns}))
                search_rows = list(zip(text_ids, map(normalize_for_search, texts), strict=True))
                for batch in iter_transactions(connection, search_rows):
                    connection.executemany(INSERT_SEARCH_TEXT, batch)
                advance(len(chunk))
    database.set_setting("matches_fingerprint", fingerprint)


def _iter_text_chunks(connection: sqlite3.Connection) -> Iterator[list[sqlite3.Row]]:
    """Yield (id, text, chat) rows, with no read transaction open between chunks."""
    query = (
        "SELECT id, text, coalesce((SELECT chat FROM posts WHERE text_id = texts.id), '') "
        "FROM texts WHERE id > ? ORDER BY id LIMIT ?"
    )
    last_id = 0
    while chunk := connection.execute(query, [last_id, CHUNK_ROWS]).fetchall():
        yield chunk
        last_id = chunk[-1]["id"]
