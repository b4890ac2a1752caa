"""The monitoring report and its random sample, for the stored posts."""

import io
import json

import pandas as pd

from amharic_hate import monitoring
from amharic_hate.errors import UserError
from amharic_hate.features.watchlist import Watchlist
from amharic_hate.serve.review.database import ReviewDatabase, begin_transaction

_POST_QUERY = """
SELECT text, source_id AS id, date, chat, author, forwarded_from, url, reply_to, source,
    coalesce(source_row, 0) AS row, coalesce(label, '') AS label, hate_score, threat_score,
    coalesce(target, '') AS target, upload_id, text_id, copy_count
FROM posts JOIN texts ON texts.id = text_id
WHERE upload_id IN (SELECT id FROM uploads WHERE status = 'ready') ORDER BY posts.id"""


def _read_posts(database: ReviewDatabase) -> tuple[pd.DataFrame, list[monitoring.SampleDesign]]:
    with database.open_connection() as connection:
        connection.row_factory = None
        score_types = {"hate_score": "float64", "threat_score": "float64"}
        posts = pd.concat(
            pd.read_sql(_POST_QUERY, connection, dtype=score_types, chunksize=50_000), ignore_index=True
        )
        blobs = connection.execute("SELECT design FROM sample_designs ORDER BY id").fetchall()
    if posts.empty:
        raise UserError("there are no posts yet; upload an export first")
    # Weekly exports often have one name, but dates and repeated messages are resolved file by file.
    is_ambiguous = posts.groupby("source")["upload_id"].transform("nunique") > 1
    posts["source"] = posts["source"].mask(
        is_ambiguous, posts["source"] + " #" + posts["upload_id"].astype(str)
    )
    # Format 1 kept only the number of a post's further copies, so they have no id.
    posts = posts.loc[posts.index.repeat(posts["copy_count"])]
    posts = posts.assign(id=posts["id"].mask(posts.index.duplicated(), "")).reset_index(drop=True)
    return monitoring.prepare_posts(posts), [monitoring.SampleDesign.from_bytes(blob) for (blob,) in blobs]


def draw_sample(database: ReviewDatabase) -> int:
    """Add a random sample of the posts that no earlier sample covers, and return its size."""
    posts, designs = _read_posts(database)
    design = monitoring.draw_sample(posts, seed=len(designs), earlier=designs)
    if design is None:
        return 0
    monitoring.cache_design(design)  # for `amharic-hate report --decisions` with this page's export
    sample = design.select_posts(posts).drop_duplicates("text_id")
    rows = zip(sample["sample_id"].tolist(), sample["text_id"].tolist(), strict=True)
    with database.open_connection() as connection, begin_transaction(connection):
        connection.execute("INSERT INTO sample_designs (design) VALUES (?)", [design.to_bytes()])
        connection.executemany(
            "INSERT INTO sample_posts (sample_id, key) SELECT ?, key FROM texts WHERE id = ?", rows
        )
    return len(sample)


def build_report_files(
    database: ReviewDatabase, decisions: pd.DataFrame, watchlist: Watchlist | None, period: str | None
) -> dict[str, bytes]:
    """Return the contents of report.html, report.xlsx and report.json, by suffix."""
    posts, designs = _read_posts(database)
    report = monitoring.build_report(
        posts, decisions=decisions, designs=designs, watchlist=watchlist, period=period
    )
    workbook = io.BytesIO()
    monitoring.write_report_workbook(report, workbook)
    return {
        "html": monitoring.render_report(report).encode(),
        "xlsx": workbook.getvalue(),
        "json": json.dumps(report, ensure_ascii=False, indent=2).encode(),
    }
