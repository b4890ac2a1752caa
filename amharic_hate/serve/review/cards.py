"""The card of a text: what a reviewer sees about it."""

import json
import sqlite3
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property
from typing import Any

import numpy as np

from amharic_hate.serve.review.database import IN_JSON_LIST
from amharic_hate.serve.review.history import Verdict
from amharic_hate.serve.review.queues import QueueName, Queues

PREVIEW_COUNT = 10  # copies and near-duplicates on a card, until the reviewer asks for the rest
MAX_LISTED_COUNT = 5_000
_EXCERPT_CHARS = 500
_MIN_EDIT_SIMILARITY = 0.5


@dataclass
class CardBuilder:
    """Builds the cards of one request.

    A card in the random sample has no prediction, match or decision of another reviewer or queue, and
    a card that awaits `reviewer` as its second reviewer has no decision, so that labels stay independent.
    """

    connection: sqlite3.Connection
    queues: Queues
    reviewer: str
    queue: QueueName
    copy_mask: np.ndarray  # copies that pass the filters are listed first
    max_listed_count: int = PREVIEW_COUNT

    @cached_property
    def _open_mask(self) -> np.ndarray:
        return self.queues.get_open_mask(self.reviewer)

    @cached_property
    def _open_sample_ids(self) -> dict[int, str]:
        return self.queues.get_open_sample_ids()

    def build_cards(self, text_ids: list[int]) -> list[dict[str, Any]]:
        """Return the card of each text that is still stored, in order."""
        index = self.queues.index
        query = f"SELECT * FROM texts WHERE id {IN_JSON_LIST}"
        rows = {row["id"]: row for row in self.connection.execute(query, [json.dumps(text_ids)])}
        positions = index.find_positions([text_id for text_id in text_ids if text_id in rows]).tolist()
        return [self._build_card(position, rows[index.text_ids[position]]) for position in positions]

    def _build_card(self, position: int, row: sqlite3.Row) -> dict[str, Any]:
        verdict = self._get_visible_verdict(position)
        copies, copy_count = self._read_copies(position, verdict)
        decisions = verdict.decisions if verdict else ()
        card = {
            "id": row["id"],
            "text": row["text"],
            "copies": copies,
            "copy_count": copy_count,
            "upload_sequence": self.queues.index.upload_sequence,
            "reply_to": self._read_parent(copies[0]) if copies else None,
        }
        if self.queue == "sample":
            sample_id = self._open_sample_ids.get(position)
            labeled = verdict.sample_decisions if verdict and not sample_id else ()
            decisions = tuple(decision for decision in labeled if decision.reviewer == self.reviewer)[-1:]
            card["sample_id"] = sample_id or (labeled[-1].sample_id if labeled else "")
        else:
            card |= {
                "prediction": {
                    **{name: row[name] for name in ("label", "target", "intensity", "reason")},
                    "threat": row["threat_score"],
                    "scores": json.loads(row["scores"]),
                },
                "groups": json.loads(row["groups_named"]),
                "watchlist_matches": json.loads(row["watchlist_matches"]),
                "earlier_version": self._read_earlier_version(row, copies),
                **self._read_near_duplicates(position),
            }
        fields = ("id", "reviewer", "label", "is_threat", "decided_at")
        card["decisions"] = [{name: getattr(decision, name) for name in fields} for decision in decisions]
        return card

    def _get_visible_verdict(self, position: int) -> Verdict | None:
        if self._open_mask[position]:
            return None
        return self.queues.verdicts.get(int(self.queues.index.text_ids[position]))

    def _read_copies(self, position: int, verdict: Verdict | None) -> tuple[list[dict[str, Any]], int]:
        copies = self.queues.index.copies
        indices = np.flatnonzero(copies.positions == position)
        indices = indices[~copies.is_repeat[indices]]
        is_new = np.zeros(len(indices), dtype=bool)
        if verdict and self.queue != "sample":
            is_new = copies.first_sequences[indices] > verdict.seen_upload_sequence
        order = np.lexsort((~copies.is_listed[indices], ~is_new, ~self.copy_mask[indices]))[
            : self.max_listed_count
        ]
        post_ids = copies.post_ids[indices[order]].tolist()
        query = f"SELECT * FROM posts WHERE id {IN_JSON_LIST}"
        rows = {row["id"]: row for row in self.connection.execute(query, [json.dumps(post_ids)])}
        listed_copies = [
            {**rows[post_id], "is_new": is_new_copy}
            for post_id, is_new_copy in zip(post_ids, is_new[order].tolist(), strict=True)
            if post_id in rows
        ]
        return listed_copies, int(copies.counts[indices].sum())

    def _read_near_duplicates(self, position: int) -> dict[str, Any]:
        index = self.queues.index
        if index.cluster_ids[position] < 0:
            return {"similar": [], "similar_count": 0}
        positions = np.flatnonzero((index.cluster_ids == index.cluster_ids[position]) & index.is_reviewable)
        positions = positions[positions != position]
        listed_positions = positions[np.argsort(~self._open_mask[positions], kind="stable")][
            : self.max_listed_count
        ]
        rows = self.connection.execute(
            "SELECT id, substr(text, 1, ?) AS text, length(text) > ? AS is_cut, "
            f"(SELECT chat FROM posts WHERE text_id = texts.id) AS chat FROM texts WHERE id {IN_JSON_LIST}",
            [_EXCERPT_CHARS, _EXCERPT_CHARS, json.dumps(index.text_ids[listed_positions].tolist())],
        )
        similar = []
        for row in rows:
            verdict = self._get_visible_verdict(index.find_positions([row["id"]])[0])
            similar.append({**row, "is_decided": verdict is not None, "label": verdict and verdict.label})
        return {"similar": similar, "similar_count": len(positions)}

    def _read_parent(self, copy: dict[str, Any]) -> dict[str, Any] | None:
        """Return the message that `copy` replies to, with `text` None if no upload has it."""
        if not copy["reply_to"]:
            return None
        # Without a channel's name, an id is unique only within its upload.
        parent = self.connection.execute(
            "SELECT text, author FROM posts INDEXED BY posts_by_source_id JOIN texts ON texts.id = text_id "
            "WHERE source_id != '' AND source_id = :reply_to AND chat = :chat "
            "AND (chat != '' OR upload_id = :upload_id) ORDER BY upload_id = :upload_id DESC, posts.id DESC",
            copy,
        ).fetchone()
        return {"id": copy["reply_to"], "text": None, "author": "", **(parent or {})}

    def _read_earlier_version(self, row: sqlite3.Row, copies: list[dict[str, Any]]) -> dict[str, Any] | None:
        """Return a decided text that an earlier upload had under the same channel and message id."""
        query = (
            "SELECT text_id, text FROM posts INDEXED BY posts_by_source_id JOIN texts ON texts.id = text_id "
            "WHERE source_id != '' AND source_id = :source_id AND chat = :chat AND text_id != :text_id "
            "AND upload_id != :upload_id AND EXISTS (SELECT 1 FROM decisions WHERE text_id = texts.id) "
            "ORDER BY posts.id DESC"
        )
        for copy in copies[:PREVIEW_COUNT]:
            for text_id, text in self.connection.execute(query, copy):
                positions = self.queues.index.find_positions([text_id])
                verdict = self._get_visible_verdict(positions[0]) if len(positions) else None
                # Unrelated files without a channel often number their rows alike.
                if verdict and (
                    copy["chat"] or _compute_similarity(text, row["text"]) >= _MIN_EDIT_SIMILARITY
                ):
                    decision = verdict.decisions[-1]
                    return {"text": text, "label": decision.label, "reviewer": decision.reviewer}
        return None


def _compute_similarity(first: str, second: str) -> float:
    return SequenceMatcher(None, first[:_EXCERPT_CHARS], second[:_EXCERPT_CHARS], autojunk=False).ratio()
