"""The append-only history of decisions, and the verdict on a text that follows from it.

A decision belongs to a text, not to an upload. It covers every copy, outlives its upload, and applies
when the text arrives again in another file.
"""

import sqlite3
from collections.abc import Sequence
from itertools import groupby
from typing import Any, Literal, NamedTuple

from amharic_hate.constants import NORMAL
from amharic_hate.serve.review.database import format_insert, get_timestamp

UNNAMED_REVIEWER = ""  # format 1 had no names, so any reviewer may replace or clear these decisions
SIMILAR_QUEUE = "similar"  # marks a decision that was applied through a near-duplicate


class Decision(NamedTuple):
    """A row of the table `decisions`."""

    id: int
    kind: Literal["label", "clear", "undo"]
    # These two identify a reviewer's action, which makes a retry idempotent. An undo repeats the pair.
    session_id: str
    sequence: int
    text_id: int
    reviewer: str
    label: str | None = None
    is_threat: bool = False
    queue: str = ""
    sample_id: str = ""  # set only in the random sample's queue
    seen_decision_id: int = 0  # the newest decision that the card showed
    seen_upload_sequence: int = 0  # the newest upload whose copies the card showed
    # The prediction and the copy that the card showed.
    predicted_label: str | None = None
    source: str | None = None
    source_row: int | None = None
    source_id: str | None = None
    chat: str | None = None
    date: str | None = None
    decided_at: str = ""

    @property
    def action_id(self) -> tuple[str, int]:
        """Equal for all rows of one action, and for its undo."""
        return self.session_id, self.sequence


class Verdict(NamedTuple):
    """The decisions in force on a text."""

    decisions: tuple[Decision, ...]  # at most one for each reviewer, oldest first, without overruled ones
    sample_decisions: tuple[Decision, ...]  # kept for the estimate even if replaced or overruled
    independent_labels: dict[str, str | None]  # by reviewer, made without seeing anyone else's
    is_resolved: bool  # whether a disagreement was settled

    @property
    def is_disputed(self) -> bool:
        """Whether the decisions have different labels."""
        return len({decision.label for decision in self.decisions}) > 1

    @property
    def label(self) -> str | None:
        """The agreed label, or None if it is disputed."""
        return None if self.is_disputed else self.decisions[-1].label

    @property
    def is_threat(self) -> bool:
        """Whether any reviewer marked a threat."""
        return any(decision.is_threat for decision in self.decisions)

    @property
    def seen_upload_sequence(self) -> int:
        """The newest upload whose copies a reviewer has seen."""
        return max(decision.seen_upload_sequence for decision in self.decisions)

    @property
    def sole_reviewer(self) -> str | None:
        """The reviewer's name if exactly one named reviewer has decided."""
        if len(self.decisions) > 1 or self.is_resolved:
            return None
        return self.decisions[0].reviewer or None


def compute_verdict(history: Sequence[Decision]) -> Verdict | None:
    """Replay the history of one text, oldest first. Return None if no decision is in force."""
    undone_actions = {decision.action_id for decision in history if decision.kind == "undo"}
    latest: dict[str, Decision] = {}
    sample_decisions: dict[str, Decision] = {}
    independent_labels: dict[str, str | None] = {}
    resolutions: dict[str, Decision] = {}
    for decision in history:
        if decision.action_id in undone_actions:
            continue
        reviewer = decision.reviewer
        latest.pop(UNNAMED_REVIEWER, None)
        replaced = latest.pop(reviewer, None)
        if decision.kind == "clear":
            independent_labels.pop(reviewer, None)
            resolutions.pop(reviewer, None)
            sample_decisions = {
                key: other for key, other in sample_decisions.items() if other.reviewer != reviewer
            }
            continue
        has_seen_others = any(other.id <= decision.seen_decision_id for other in latest.values())
        if reviewer and not has_seen_others and decision.queue != SIMILAR_QUEUE:
            independent_labels[reviewer] = decision.label
        if decision.queue == "disagreements":
            resolutions[reviewer] = decision
        if decision.sample_id:
            # The blind card did not show the reviewer's earlier threat mark, so they did not remove it.
            if replaced and replaced.is_threat and not replaced.sample_id and decision.label != NORMAL:
                decision = decision._replace(is_threat=True)
            sample_decisions[decision.sample_id] = decision
        latest[reviewer] = decision
    overruled_id = max((decision.seen_decision_id for decision in resolutions.values()), default=0)
    decisions = tuple(decision for decision in latest.values() if decision.id > overruled_id)
    if not decisions:
        return None
    return Verdict(decisions, tuple(sample_decisions.values()), independent_labels, bool(resolutions))


def read_history(connection: sqlite3.Connection, text_id: int) -> list[Decision]:
    """Return the decisions on one text, oldest first."""
    rows = connection.execute("SELECT * FROM decisions WHERE text_id = ? ORDER BY id", [text_id])
    return [Decision(**row) for row in rows]


def read_verdicts(connection: sqlite3.Connection) -> dict[int, Verdict]:
    """Return the verdict of every decided text, by text id."""
    rows = connection.execute("SELECT * FROM decisions ORDER BY text_id, id")
    histories = groupby((Decision(**row) for row in rows), lambda decision: decision.text_id)
    return {text_id: verdict for text_id, history in histories if (verdict := compute_verdict(list(history)))}


def append_decision(
    connection: sqlite3.Connection, values: dict[str, Any], post_id: int | None = None
) -> bool:
    """Append a row with `values`, the current prediction and the source of the copy `post_id`.

    A repeated request is ignored, and so is one that arrives after a later one from the same session.

    Returns:
        False if the text is no longer stored.
    """
    context = connection.execute(
        "SELECT label AS predicted_label, source, source_row, source_id, chat, date "
        "FROM texts LEFT JOIN posts ON text_id = texts.id WHERE texts.id = ? "
        "ORDER BY posts.id IS NOT ?, posts.id LIMIT 1",
        [values["text_id"], post_id],
    ).fetchone()
    if context is None:
        return False
    is_stale = any(
        decision.session_id == values["session_id"] and decision.sequence >= values["sequence"]
        for decision in read_history(connection, values["text_id"])
    )
    if not is_stale:
        row = {**values, **context, "decided_at": get_timestamp()}
        connection.execute(format_insert("decisions", row), row)
    return True


def append_undo(connection: sqlite3.Connection, reviewer: str, session_id: str, sequence: int) -> list[int]:
    """Undo one of `reviewer`'s actions, and return its text ids. The list is empty for anyone else's."""
    condition = "session_id = ? AND sequence = ? AND reviewer = ? AND kind != 'undo'"
    action = [session_id, sequence, reviewer]
    connection.execute(
        "INSERT OR IGNORE INTO decisions (kind, session_id, sequence, text_id, reviewer, decided_at) "
        f"SELECT 'undo', session_id, sequence, text_id, reviewer, ? FROM decisions WHERE {condition}",
        [get_timestamp(), *action],
    )
    rows = connection.execute(f"SELECT text_id FROM decisions WHERE {condition} ORDER BY id", action)
    return [text_id for (text_id,) in rows]
