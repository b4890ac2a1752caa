"""Databases written by release 0.1.0, and files that are not ours."""

import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

from amharic_hate import UserError
from amharic_hate.serve.review.database import ReviewDatabase

FIXTURES = Path(__file__).parent / "fixtures"
# Ends the process without cleanup at the migration's last statement, after the cache has spilled to disk.
KILLED_MIGRATION_SCRIPT = """
import os, pathlib, sys
from amharic_hate.serve.review import database

def migrate_and_exit(connection, migrate=database.migrate_format_1):
    connection.execute("PRAGMA cache_size = 1")
    connection.set_trace_callback(lambda statement: "DROP TABLE old_uploads" in statement and os._exit(9))
    migrate(connection)

database.migrate_format_1 = migrate_and_exit
database.ReviewDatabase(pathlib.Path(sys.argv[1]))
"""


@pytest.fixture
def database_path(tmp_path):
    return shutil.copy(FIXTURES / "review-format-1.sqlite", tmp_path / "review.sqlite")


def dump_database(path):
    with closing(sqlite3.connect(path)) as connection:
        return [*connection.iterdump(), connection.execute("PRAGMA user_version").fetchone()]


def test_format_1_migrates_whole(database_path, open_client, create_reviewer):
    reviewer = create_reviewer(open_client(), "Abebe")
    expected = pd.read_csv(FIXTURES / "decisions-format-1.csv", dtype=str, keep_default_na=False)
    assert reviewer.download_table().iloc[:, : expected.shape[1]].equals(expected)
    assert reviewer.list_texts("decided") == expected["text"].tolist()[::-1]
    assert [(upload["name"], upload["post_count"]) for upload in reviewer.list_uploads()] == [
        ("week2.csv", 4),
        ("week1.csv", 10),
    ]

    totals = reviewer.request_json("POST", "totals", json={"upload": 1})
    assert (totals["labels"], totals["targets"]) == (
        {"hate": 1, "offensive": 4, "normal": 3, "": 2},
        {"political": 1},
    )
    cards = reviewer.list_cards()
    assert [(card["copies"][0]["source"], card["copies"][0]["source_row"]) for card in cards] == [
        ("week1.csv", 5),
        ("week2.csv", 4),
        ("week1.csv", 7),
        ("week1.csv", 6),
        ("week2.csv", 5),
    ]
    assert cards[0]["prediction"]["scores"] == {"hate": 0.4725, "offensive": 0.1428, "normal": 0.3848}
    assert reviewer.list_texts(text="ገንዘቤን") == [cards[2]["text"]]
    assert reviewer.list_cards("decided")[-1]["copy_count"] == 3
    assert reviewer.list_cards("copies") == []
    reviewer.run_job("POST", "report")
    assert reviewer.request_json("GET", "report.json")["post_count"] == 14


def test_anyone_may_change_or_clear_a_format_1_decision(database_path, open_client, create_reviewer):
    reviewer = create_reviewer(open_client(), "Abebe")
    from_removed_upload, other, *_ = reviewer.list_cards("decided")
    assert reviewer.decide_card(from_removed_upload, None, "decided")["decisions"] == []
    assert [
        decision["reviewer"] for decision in reviewer.decide_card(other, "normal", "decided")["decisions"]
    ] == ["Abebe"]


def test_a_kill_during_migration_loses_nothing(database_path, open_client, create_reviewer):
    expected_dump = dump_database(database_path)
    assert subprocess.run([sys.executable, "-c", KILLED_MIGRATION_SCRIPT, database_path]).returncode == 9
    assert Path(f"{database_path}-wal").stat().st_size > 0
    assert dump_database(database_path) == expected_dump
    assert len(create_reviewer(open_client(), "Abebe").download_table()) == 6


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("PRAGMA user_version = 99", "format 99"),
        ("PRAGMA application_id = 0", "another program"),
        (None, "--db"),
    ],
)
def test_an_unknown_file_is_rejected_and_left_unchanged(database_path, statement, message):
    if statement:
        with closing(sqlite3.connect(database_path)) as connection:
            connection.execute(statement)
    else:
        database_path.write_bytes(b"text,label\n" * 100)
    content = database_path.read_bytes()
    with pytest.raises(UserError, match=message):
        ReviewDatabase(database_path)
    assert database_path.read_bytes() == content
