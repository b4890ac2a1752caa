"""Adding and removing uploads. Each is a series of short transactions, made atomic by `uploads.status`."""

import json
import sqlite3
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from amharic_hate.constants import MAX_POST_CHARS
from amharic_hate.data import Table, stream_tables
from amharic_hate.errors import UserError
from amharic_hate.exports.totals import Totals
from amharic_hate.features.watchlist import Watchlist
from amharic_hate.predict import Classifier
from amharic_hate.serve.review import analysis
from amharic_hate.serve.review.database import (
    IN_JSON_LIST,
    ReviewDatabase,
    begin_transaction,
    format_insert,
    get_timestamp,
    iter_transactions,
)
from amharic_hate.serve.review.history import read_verdicts
from amharic_hate.serve.review.schema import hash_text

_NAMED_CHAT_COUNT = 3
_STANDARD_COLUMNS = ("date", "chat", "author", "forwarded_from", "url", "reply_to")


@dataclass(frozen=True)
class UploadedFile:
    """A received file or archive, and the user's choices for reading it."""

    path: Path
    sha256: str
    text_column: str | None = None
    sheet: str | None = None

    @property
    def digest(self) -> str:
        """Equal for uploads that replace each other. Without a sheet, this is the digest of format 1."""
        return f"{self.sha256} {self.text_column or ''}" + (f"\n{self.sheet}" if self.sheet else "")


@dataclass
class _PendingUpload:
    upload_id: int
    file_name: str
    chat_counts: Counter[str] = field(default_factory=Counter)

    @property
    def name(self) -> str:
        chats = [chat for chat, _ in self.chat_counts.most_common() if chat]
        suffix = f" +{len(chats) - _NAMED_CHAT_COUNT}" if len(chats) > _NAMED_CHAT_COUNT else ""
        return ", ".join(chats[:_NAMED_CHAT_COUNT]) + suffix or self.file_name


def add_uploads(
    database: ReviewDatabase, classifier: Classifier, watchlist: Watchlist | None, file: UploadedFile
) -> dict[str, Any]:
    """Score and store a file, whole or not at all, in place of an earlier upload of the same file.

    An archive becomes one upload for each channel's export in it.

    Returns:
        {"upload_ids", "post_count", "notes"}, where the notes name the skipped members of an archive.
    """
    totals = Totals()
    uploads_by_file: dict[str, _PendingUpload] = {}
    uploads_by_chat: dict[str, _PendingUpload] = {}
    try:
        with database.open_connection() as connection:
            connection.execute("PRAGMA synchronous = NORMAL")  # the last commit synchronizes the others
            tables = stream_tables(
                [file.path],
                text_column=file.text_column,
                sheet=file.sheet,
                chunk_rows=analysis.CHUNK_ROWS,
            )
            for table in filter(len, tables):
                posts = _get_post_columns(table)
                if table.name not in uploads_by_file:
                    first_chat = posts["chat"][0] or table.name  # joins messages.html and messages2.html
                    if first_chat not in uploads_by_chat:
                        uploads_by_chat[first_chat] = _insert_upload(connection, table.name, file.digest)
                    uploads_by_file[table.name] = uploads_by_chat[first_chat]
                upload = uploads_by_file[table.name]
                upload.chat_counts.update(posts["chat"])
                texts = table.texts
                rows_by_text = _analyze_texts(texts, posts["chat"], classifier, watchlist)
                text_rows = [rows_by_text[text] for text in texts]
                totals.labels.update(row["label"] for row in text_rows if row["label"])
                totals.not_judged.update(row["reason"] for row in text_rows if row["reason"])
                _insert_posts(connection, upload.upload_id, text_rows, posts)
        uploads = list(uploads_by_chat.values())
        if not uploads:
            raise UserError(f"{file.path.name} has a header but no posts")
        notes = [*table.notes, *filter(None, [totals.describe_declined()])]  # complete after the last chunk
        _publish_uploads(database, uploads, file.digest, notes)
    finally:
        delete_unused_posts(database)
    return {
        "upload_ids": [upload.upload_id for upload in uploads],
        "post_count": totals.posts,
        "notes": notes,
    }


def _get_post_columns(table: Table) -> dict[str, list[Any]]:
    columns = table.get_standard_columns()
    return {
        "source": [table.name] * len(table),
        "source_row": columns.index.tolist(),
        "source_id": columns["id"].tolist(),
        **{name: columns[name].tolist() for name in _STANDARD_COLUMNS},
    }


def _insert_upload(connection: sqlite3.Connection, file_name: str, digest: str) -> _PendingUpload:
    row = {
        "name": file_name,
        "digest": digest,
        "status": "pending",
        "sequence": 0,
        "added_at": get_timestamp(),
    }
    return _PendingUpload(connection.execute(format_insert("uploads", row), row).lastrowid or 0, file_name)


def _analyze_texts(
    texts: list[str], chats: list[str], classifier: Classifier, watchlist: Watchlist | None
) -> dict[str, dict[str, Any]]:
    """Return the row of the table `texts`, with `search_text`, for each distinct text."""
    chat_by_text = dict(zip(texts, chats, strict=True))
    distinct_texts = list(chat_by_text)
    stored_texts = [text[:MAX_POST_CHARS] for text in distinct_texts]  # training would refuse a longer one
    columns = {
        "key": list(map(hash_text, distinct_texts)),
        "text": stored_texts,
        "search_text": list(map(analysis.normalize_for_search, stored_texts)),
        **analysis.build_prediction_columns(classifier.columns(distinct_texts)),
        **analysis.compute_match_columns(stored_texts, list(chat_by_text.values()), watchlist),
    }
    return dict(zip(distinct_texts, analysis.transpose_columns(columns), strict=True))


def _insert_posts(
    connection: sqlite3.Connection,
    upload_id: int,
    text_rows: list[dict[str, Any]],
    post_columns: dict[str, list[Any]],
) -> None:
    """Insert each post with its item of `text_rows`. A text that is already stored is updated."""
    text_columns = [name for name in text_rows[0] if name != "search_text"]
    updates = ", ".join(f"{name} = excluded.{name}" for name in text_columns if name not in ("key", "text"))
    upsert_text = (
        f"{format_insert('texts', text_columns)} ON CONFLICT (key) DO UPDATE SET {updates} RETURNING id"
    )
    insert_post = format_insert("posts", ["upload_id", "text_id", *post_columns])
    rows = list(zip(text_rows, analysis.transpose_columns(post_columns), strict=True))
    text_ids: dict[str, int] = {}
    for batch in iter_transactions(connection, rows):
        for text_row, post_row in batch:
            key = text_row["key"]
            if key not in text_ids:
                (text_ids[key],) = connection.execute(upsert_text, text_row).fetchone()
                connection.execute(analysis.INSERT_SEARCH_TEXT, [text_ids[key], text_row["search_text"]])
            connection.execute(insert_post, {"upload_id": upload_id, "text_id": text_ids[key], **post_row})
        connection.execute(
            "UPDATE uploads SET post_count = post_count + ? WHERE id = ?", [len(batch), upload_id]
        )


def _publish_uploads(
    database: ReviewDatabase, uploads: list[_PendingUpload], digest: str, notes: list[str]
) -> None:
    with database.open_connection() as connection, begin_transaction(connection):
        replaced = "digest = ? AND status IN ('ready', 'removed')"
        (sequence,) = connection.execute(
            f"SELECT min(sequence) FROM uploads WHERE {replaced}", [digest]
        ).fetchone()
        connection.execute(f"UPDATE uploads SET status = 'discarded' WHERE {replaced}", [digest])
        for upload in uploads:
            connection.execute(
                "UPDATE uploads SET status = 'ready', name = ?, notes = ?, sequence = ? WHERE id = ?",
                [upload.name, json.dumps(notes), sequence or upload.upload_id, upload.upload_id],
            )


def remove_upload(database: ReviewDatabase, upload_id: int) -> None:
    """Erase an upload's posts, except those whose text is decided."""
    with database.open_connection() as connection:
        connection.execute(
            "UPDATE uploads SET status = 'removed' WHERE id = ? AND status = 'ready'", [upload_id]
        )
    delete_unused_posts(database)


def delete_unused_posts(database: ReviewDatabase) -> None:
    """Erase unfinished and replaced uploads, and the undecided posts of removed ones."""
    with database.open_connection() as connection:
        (last_decision_id,) = connection.execute("SELECT coalesce(max(id), 0) FROM decisions").fetchone()
        uploads = connection.execute("SELECT id, status FROM uploads WHERE status != 'ready'").fetchall()
        verdicts = read_verdicts(connection) if uploads else {}
        for upload_id, status in uploads:
            rows = connection.execute("SELECT DISTINCT text_id FROM posts WHERE upload_id = ?", [upload_id])
            text_ids = [text_id for (text_id,) in rows if status != "removed" or text_id not in verdicts]
            for batch in iter_transactions(connection, text_ids):
                # Reviewers keep working meanwhile, so later decisions are read under the write lock.
                rows = connection.execute("SELECT text_id FROM decisions WHERE id > ?", [last_decision_id])
                undecided_ids = set(batch).difference(verdicts, (text_id for (text_id,) in rows))
                _delete_posts(connection, upload_id, undecided_ids if status == "removed" else set(batch))
                _delete_texts_without_posts(connection, undecided_ids)
            # A removed upload that keeps no post also keeps no name.
            connection.execute(
                "DELETE FROM uploads WHERE id = ? "
                "AND NOT EXISTS (SELECT 1 FROM posts WHERE upload_id = uploads.id)",
                [upload_id],
            )


def _delete_posts(connection: sqlite3.Connection, upload_id: int, text_ids: set[int]) -> None:
    connection.execute(
        f"DELETE FROM posts INDEXED BY posts_by_text WHERE upload_id = ? AND text_id {IN_JSON_LIST}",
        [upload_id, json.dumps(list(text_ids))],
    )


def _delete_texts_without_posts(connection: sqlite3.Connection, text_ids: set[int]) -> None:
    deleted = connection.execute(
        f"DELETE FROM texts WHERE id {IN_JSON_LIST} "
        "AND NOT EXISTS (SELECT 1 FROM posts WHERE text_id = texts.id) RETURNING id",
        [json.dumps(list(text_ids))],
    ).fetchall()
    connection.executemany("DELETE FROM search_texts WHERE text_id = ?", map(tuple, deleted))


def count_pending_posts(database: ReviewDatabase) -> int:
    """Return how many posts the running upload has stored."""
    with database.open_connection() as connection:
        query = "SELECT coalesce(sum(post_count), 0) FROM uploads WHERE status = 'pending'"
        return connection.execute(query).fetchone()[0]
