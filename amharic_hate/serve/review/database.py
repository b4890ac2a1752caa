"""Connections to the review database, an SQLite file."""

import json
import sqlite3
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar

from amharic_hate.console.progress import print_notice
from amharic_hate.errors import UserError
from amharic_hate.serve.responses import DATABASE_ERROR_CODE
from amharic_hate.serve.review.migration import migrate_format_1
from amharic_hate.serve.review.schema import APPLICATION_ID, FORMAT_VERSION, create_tables

IN_JSON_LIST = "IN (SELECT value FROM json_each(?))"  # takes one parameter, whatever the list's length
_BUSY_TIMEOUT_SECONDS = 120
_TRANSACTION_ROWS = 400
_TRANSACTION_PAUSE_SECONDS = 0.012  # longer than the first intervals at which SQLite retries a lock

T = TypeVar("T")


def get_default_database_path() -> Path:
    """Return a path in the user's data directory; a cache directory may be emptied at any time."""
    from platformdirs import user_data_path

    return user_data_path("amharic-hate", appauthor=False) / "review.sqlite"


def get_timestamp() -> str:
    """Return the current UTC time in ISO 8601."""
    return datetime.now(UTC).isoformat(timespec="seconds")


class ReviewDatabase:
    """A database file, which is created or migrated on construction. Instances can be pickled."""

    def __init__(self, path: Path) -> None:
        self.path = path
        if not path.exists():
            path.touch(mode=0o600)
        with self.open_connection() as connection:
            (application_id,) = connection.execute("PRAGMA application_id").fetchone()
            (format_version,) = connection.execute("PRAGMA user_version").fetchone()
            if not application_id and not connection.execute("SELECT 1 FROM sqlite_master").fetchone():
                connection.execute("PRAGMA journal_mode = WAL")  # readers do not wait for an upload
                with begin_transaction(connection):
                    create_tables(connection)
            elif application_id != APPLICATION_ID:
                raise UserError(f"{path} is another program's database; name a new file with --db")
            elif format_version == 1:
                print_notice(f"Migrating {path} to format {FORMAT_VERSION}.")
                with begin_transaction(connection):
                    migrate_format_1(connection)
            elif format_version != FORMAT_VERSION:
                raise UserError(
                    f"{path} is in format {format_version}, and this version reads up to {FORMAT_VERSION}; "
                    "upgrade amharic-hate, or name a new file with --db"
                )

    @contextmanager
    def open_connection(self) -> Iterator[sqlite3.Connection]:
        """Yield a connection in autocommit mode, whose commits are on disk when they return."""
        try:
            with closing(
                sqlite3.connect(self.path, _BUSY_TIMEOUT_SECONDS, isolation_level=None)
            ) as connection:
                connection.row_factory = sqlite3.Row
                connection.execute("PRAGMA synchronous = FULL")
                connection.execute("PRAGMA secure_delete = ON")
                yield connection
        except sqlite3.DatabaseError as error:
            raise UserError(
                f"cannot use {self.path} ({error}); check the file and the disk, or name another with --db",
                DATABASE_ERROR_CODE,
            ) from error

    def get_setting(self, name: str, default: Any = None) -> Any:
        """Return the stored value of `name`, or `default`."""
        with self.open_connection() as connection:
            row = connection.execute("SELECT value FROM settings WHERE name = ?", [name]).fetchone()
        return json.loads(row["value"]) if row else default

    def set_setting(self, name: str, value: Any) -> None:
        """Store a JSON-serializable `value`."""
        with self.open_connection() as connection:
            connection.execute("REPLACE INTO settings (name, value) VALUES (?, ?)", [name, json.dumps(value)])


@contextmanager
def begin_transaction(connection: sqlite3.Connection) -> Iterator[None]:
    """Hold the write lock for the block, then commit, or roll back on an exception."""
    connection.execute("BEGIN IMMEDIATE")
    with connection:
        yield


def iter_transactions(connection: sqlite3.Connection, rows: Sequence[T]) -> Iterator[Sequence[T]]:
    """Yield slices of `rows`, each inside its own short transaction.

    The pause between transactions lets reviewers' decisions take the write lock during a bulk write.
    If the loop's body raises, the caller must close the connection, which rolls the last slice back.
    """
    for start in range(0, len(rows), _TRANSACTION_ROWS):
        if start:
            time.sleep(_TRANSACTION_PAUSE_SECONDS)
        connection.execute("BEGIN IMMEDIATE")
        yield rows[start : start + _TRANSACTION_ROWS]
        connection.commit()


def format_insert(table: str, columns: Iterable[str]) -> str:
    """Return an INSERT statement with a named parameter for each column."""
    columns = list(columns)
    return f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({', '.join(f':{name}' for name in columns)})"


def update_texts(connection: sqlite3.Connection, rows: Sequence[Mapping[str, Any]]) -> None:
    """Update rows of `texts`. Each mapping has `id` and the columns to set."""
    for batch in iter_transactions(connection, rows):
        assignments = ", ".join(f"{name} = :{name}" for name in batch[0] if name != "id")
        connection.executemany(f"UPDATE texts SET {assignments} WHERE id = :id", batch)
