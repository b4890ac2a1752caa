"""The tables of the review database. A change here needs a new FORMAT_VERSION and a migration."""

import hashlib
import sqlite3

FORMAT_VERSION = 2
APPLICATION_ID = int.from_bytes(b"amha")

_STATEMENTS = (
    """CREATE TABLE uploads (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        name TEXT NOT NULL,
        digest TEXT NOT NULL,  -- of the uploaded file, shared by the members of an archive
        status TEXT NOT NULL,  -- pending, ready, removed (keeps its decided posts) or discarded
        sequence INTEGER NOT NULL,  -- order of arrival; a file that is uploaded again keeps its number
        post_count INTEGER NOT NULL DEFAULT 0,
        notes TEXT NOT NULL DEFAULT '[]',  -- JSON list
        added_at TEXT NOT NULL
    )""",
    """CREATE TABLE texts (  -- one row for each distinct text: the unit of review
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        key TEXT NOT NULL UNIQUE,  -- hash_text
        label TEXT,  -- the prediction, in this column and the next eight
        hate_score REAL,
        threat_score REAL,
        harm REAL,
        margin REAL,
        target TEXT,
        intensity REAL,
        reason TEXT,
        scores TEXT NOT NULL DEFAULT '{}',  -- JSON object
        groups_named TEXT NOT NULL DEFAULT '[]',  -- JSON list
        watchlist_matches TEXT NOT NULL DEFAULT '[]',  -- JSON list
        signature BLOB,  -- MinHash
        text TEXT NOT NULL
    )""",
    # A separate, narrow table, because a search scans all of it.
    "CREATE TABLE search_texts (text_id INTEGER PRIMARY KEY, normalized_text TEXT NOT NULL)",
    """CREATE TABLE posts (  -- one row for each row of an uploaded file
        id INTEGER PRIMARY KEY,
        upload_id INTEGER NOT NULL,
        text_id INTEGER NOT NULL,
        source TEXT NOT NULL,
        source_row INTEGER,
        source_id TEXT NOT NULL DEFAULT '',
        date TEXT NOT NULL DEFAULT '',
        chat TEXT NOT NULL DEFAULT '',
        author TEXT NOT NULL DEFAULT '',
        forwarded_from TEXT NOT NULL DEFAULT '',
        url TEXT NOT NULL DEFAULT '',
        reply_to TEXT NOT NULL DEFAULT '',
        copy_count INTEGER NOT NULL DEFAULT 1  -- format 1 stored the first copy and a count
    )""",
    "CREATE INDEX posts_by_upload ON posts (upload_id)",
    "CREATE INDEX posts_by_text ON posts (text_id)",
    "CREATE INDEX posts_by_source_id ON posts (source_id, chat) WHERE source_id != ''",
    """CREATE TABLE decisions (  -- append-only; history.Decision describes the columns
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        kind TEXT NOT NULL,
        session_id TEXT NOT NULL,
        sequence INTEGER NOT NULL,
        text_id INTEGER NOT NULL,
        reviewer TEXT NOT NULL,
        label TEXT,
        is_threat INTEGER NOT NULL DEFAULT 0,
        queue TEXT NOT NULL DEFAULT '',
        sample_id TEXT NOT NULL DEFAULT '',
        seen_decision_id INTEGER NOT NULL DEFAULT 0,
        seen_upload_sequence INTEGER NOT NULL DEFAULT 0,
        predicted_label TEXT,
        source TEXT,
        source_row INTEGER,
        source_id TEXT,
        chat TEXT,
        date TEXT,
        decided_at TEXT NOT NULL,
        UNIQUE (session_id, sequence, text_id, kind)
    )""",
    "CREATE INDEX decisions_by_text ON decisions (text_id)",
    "CREATE TABLE sample_designs (id INTEGER PRIMARY KEY, design BLOB NOT NULL)",
    "CREATE TABLE sample_posts (position INTEGER PRIMARY KEY, sample_id TEXT NOT NULL, key TEXT NOT NULL)",
    "CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL)",  # JSON values
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)


def create_tables(connection: sqlite3.Connection) -> None:
    """Create the schema in the current transaction, which `executescript` would commit."""
    for statement in _STATEMENTS:
        connection.execute(statement)


def hash_text(text: str) -> str:
    """Return the stored key of `text`, which ignores line endings and surrounding whitespace."""
    return hashlib.blake2b(text.replace("\r\n", "\n").strip().encode(), digest_size=16).hexdigest()


EMPTY_TEXT_KEY = hash_text("")
