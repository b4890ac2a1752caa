"""Tables of the decisions: the corpus export, the full history and the reviewers' agreement."""

import io
import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from amharic_hate.constants import NORMAL
from amharic_hate.data.agreement import measure_agreement
from amharic_hate.data.formats.output import write_csv
from amharic_hate.serve.review.database import IN_JSON_LIST, ReviewDatabase
from amharic_hate.serve.review.history import Decision, Verdict
from amharic_hate.serve.review.index import PostIndex

_DECISION_COLUMNS = [
    "label",
    "predicted_label",
    "source",
    "source_row",
    "source_id",
    "decided_at",
    "chat",
    "date",
]
EXPORT_COLUMNS = [
    "text",
    *_DECISION_COLUMNS,
    "reviewer",
    "threat",
    "status",
    "sample_id",
    "copy_count",
    "copy_ids",
]
_HISTORY_QUERY = f"""
SELECT decided_at, reviewer, kind AS action, text, decisions.label, is_threat AS threat, queue,
    predicted_label, source, source_row, source_id, chat, date, session_id || ':' || sequence AS action_id
FROM decisions LEFT JOIN texts ON texts.id = text_id AND texts.id {IN_JSON_LIST}
ORDER BY decisions.id"""


def build_decision_table(
    database: ReviewDatabase, index: PostIndex, verdicts: Mapping[int, Verdict]
) -> pd.DataFrame:
    """Return the decisions in force as a corpus with `EXPORT_COLUMNS`, oldest first.

    The predicted target is left out, since no reviewer confirmed it.
    """
    copies = index.copies
    copy_mask = np.isin(copies.positions, index.find_positions(list(verdicts))) & ~copies.is_repeat
    copy_ids: dict[int, list[str]] = defaultdict(list)
    copy_counts: Counter[int] = Counter()
    with database.open_connection() as connection:
        query = f"SELECT id, text FROM texts WHERE id {IN_JSON_LIST}"
        texts = dict(map(tuple, connection.execute(query, [json.dumps(list(verdicts))])))
        query = f"SELECT * FROM posts WHERE id {IN_JSON_LIST} ORDER BY id"
        for post in connection.execute(query, [json.dumps(copies.post_ids[copy_mask].tolist())]):
            message_id = post["source_id"] or f"row {post['source_row']}"
            copy_ids[post["text_id"]].append(f"{post['chat'] or post['source']}: {message_id}")
            copy_counts[post["text_id"]] += post["copy_count"]
    rows_by_decision_id = {
        decision.id: {
            "text": text,
            **{name: getattr(decision, name) for name in (*_DECISION_COLUMNS, "sample_id")},
            **_describe_decision(decision, verdicts[text_id]),
            "copy_count": copy_counts[text_id],
            "copy_ids": "; ".join(copy_ids[text_id]),
        }
        for text_id, text in texts.items()
        for decision in _iter_exported_decisions(verdicts[text_id])
    }
    rows = [row for _, row in sorted(rows_by_decision_id.items())]
    return pd.DataFrame(rows, columns=EXPORT_COLUMNS, dtype=object)


def _iter_exported_decisions(verdict: Verdict) -> Iterator[Decision]:
    """Yield the sample's decisions, and one decision for each other label in force."""
    yield from verdict.sample_decisions
    sample_labels = {decision.label for decision in verdict.sample_decisions}
    latest_by_label = {decision.label: decision for decision in verdict.decisions}
    yield from (decision for label, decision in latest_by_label.items() if label not in sample_labels)


def _describe_decision(decision: Decision, verdict: Verdict) -> dict[str, Any]:
    agreeing = [other for other in verdict.decisions if other.label == decision.label]
    status = "superseded" if not agreeing else "disputed" if verdict.is_disputed else "final"
    agreeing = agreeing or [decision]
    # Marking is optional, so an unmarked post is known to be no threat only if it is normal.
    unmarked_threat = 0 if decision.label == NORMAL else None
    return {
        "reviewer": "; ".join(other.reviewer for other in agreeing),
        "threat": 1 if any(other.is_threat for other in agreeing) else unmarked_threat,
        "status": status,
    }


def build_history_table(database: ReviewDatabase, verdicts: Mapping[int, Verdict]) -> pd.DataFrame:
    """Return every label, clear and undo, oldest first. Only posts that are still decided have their text."""
    with database.open_connection() as connection:
        cursor = connection.execute(_HISTORY_QUERY, [json.dumps(list(verdicts))])
        return pd.DataFrame(
            map(tuple, cursor), columns=[column[0] for column in cursor.description], dtype=object
        )


def encode_csv(table: pd.DataFrame) -> bytes:
    """Return `table` as a CSV file that a spreadsheet opens as text."""
    stream = io.BytesIO()
    write_csv(stream, list(table), [table], ",")
    return stream.getvalue()


def compute_team_statistics(verdicts: Mapping[int, Verdict]) -> dict[str, Any]:
    """Return each reviewer's decision count, and each pair's agreement on independently labeled texts."""
    decision_counts = Counter(
        decision.reviewer for verdict in verdicts.values() for decision in verdict.decisions
    )
    labels = [
        verdict.independent_labels for verdict in verdicts.values() if len(verdict.independent_labels) > 1
    ]
    annotations = pd.DataFrame(labels, dtype=object)
    pairs = []
    for reviewers in combinations(sorted(annotations), 2):
        agreement = measure_agreement(annotations[list(reviewers)])
        if agreement.posts:
            (kappa,) = agreement.cohen.values()
            pairs.append(
                {
                    "reviewers": reviewers,
                    "post_count": agreement.posts,
                    "agreed_count": agreement.unanimous,
                    "kappa": kappa,
                }
            )
    return {"decision_counts": decision_counts.most_common(), "pairs": pairs}
