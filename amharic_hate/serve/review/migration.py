"""Migration of a review database from format 1."""

import json
import sqlite3

from amharic_hate.constants import is_hate
from amharic_hate.serve.review.schema import EMPTY_TEXT_KEY, create_tables

_FORMAT_1_TABLES = ("posts", "decisions", "uploads")
_COPY_STATEMENTS = (
    """INSERT INTO uploads (id, name, digest, status, sequence, post_count, notes, added_at)
    SELECT id, name, digest, 'ready', id, json_extract(summary, '$.posts'), json_extract(summary, '$.notes'),
        added_at
    FROM old_uploads""",
    # A text that is in several uploads keeps the prediction of the newest.
    """INSERT OR IGNORE INTO texts (key, text, label, scores, hate_score, harm, margin,
        target, intensity, reason)
    SELECT key, text, label, name_scores(classes, scores), sum_hate_scores(classes, scores), harm, margin,
        target, intensity, reason
    FROM old_posts JOIN (SELECT id, json_extract(summary, '$.classes') AS classes FROM old_uploads)
        ON id = upload
    ORDER BY upload DESC, old_posts.rowid""",
    """INSERT INTO posts (upload_id, text_id, source, source_row, source_id, date, copy_count)
    SELECT upload, texts.id, name, row, source_id, date, copies
    FROM old_posts JOIN texts USING (key) JOIN uploads ON uploads.id = upload
    ORDER BY upload, old_posts.rowid""",
    # Format 1 counted the rows without text, but did not store them.
    f"INSERT INTO texts (key, text, reason) VALUES ('{EMPTY_TEXT_KEY}', '', 'empty')",
    f"""INSERT INTO posts (upload_id, text_id, source, copy_count)
    SELECT id, (SELECT id FROM texts WHERE key = '{EMPTY_TEXT_KEY}'), name,
        post_count - (SELECT coalesce(sum(copies), 0) FROM old_posts WHERE upload = uploads.id) AS empty_count
    FROM uploads WHERE empty_count > 0""",
    # Decisions whose upload was removed get a text, and a post in the removed upload number 0.
    """INSERT INTO uploads (id, name, digest, status, sequence, added_at)
    VALUES (0, '', '', 'removed', 0, '')""",
    "INSERT OR IGNORE INTO texts (key, text, label) SELECT key, text, predicted_label FROM old_decisions",
    """INSERT INTO posts (upload_id, text_id, source, source_row, source_id)
    SELECT 0, texts.id, source, source_row, coalesce(source_id, '') FROM old_decisions JOIN texts USING (key)
    WHERE NOT EXISTS (SELECT 1 FROM posts WHERE text_id = texts.id)""",
    """INSERT INTO decisions (id, kind, session_id, sequence, text_id, reviewer, label, seen_upload_sequence,
        predicted_label, source, source_row, source_id, date, decided_at)
    SELECT old.id, 'label', 'format-1', old.id, texts.id, '', old.label,
        (SELECT max(id) FROM uploads WHERE added_at <= decided_at),
        predicted_label, source, source_row, source_id,
        (SELECT date FROM posts WHERE text_id = texts.id AND source = old.source), decided_at
    FROM old_decisions AS old JOIN texts USING (key)""",
    # The old tables hold a second copy of every text, which `secure_delete` overwrites.
    *(f"DROP TABLE old_{table}" for table in _FORMAT_1_TABLES),
)


def migrate_format_1(connection: sqlite3.Connection) -> None:
    """Convert the database in the current transaction, so that a crash leaves it in format 1."""
    connection.create_function("name_scores", 2, lambda *columns: json.dumps(_name_scores(*columns)))
    connection.create_function("sum_hate_scores", 2, _sum_hate_scores)
    for table in _FORMAT_1_TABLES:
        connection.execute(f"ALTER TABLE {table} RENAME TO old_{table}")
    create_tables(connection)
    for statement in _COPY_STATEMENTS:
        connection.execute(statement)


def _name_scores(classes_json: str, scores_json: str) -> dict[str, float]:
    pairs = zip(json.loads(classes_json), json.loads(scores_json), strict=True)
    return {label: score for label, score in pairs if score is not None}


def _sum_hate_scores(classes_json: str, scores_json: str) -> float | None:
    scores = _name_scores(classes_json, scores_json)
    return sum(score for label, score in scores.items() if is_hate(label)) if scores else None
