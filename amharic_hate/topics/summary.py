"""Per-topic statistics, shared by topics.json, topics.html and the terminal output."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from amharic_hate.console.escaping import escape_control_characters
from amharic_hate.constants import is_hate
from amharic_hate.data.timeline import Timeline
from amharic_hate.topics.flagged import FlaggedPosts
from amharic_hate.topics.grouping import Grouping
from amharic_hate.vectors.clusters import NO_TOPIC

TopicSummary = dict[str, Any]

MAX_EXAMPLE_CHARS = 600
MIN_RELIABLE_POSTS = 200
TERMINAL_KEYWORD_COUNT = 5


def summarize_topics(
    flagged: FlaggedPosts, grouping: Grouping, include_normal: bool, seed: int
) -> TopicSummary:
    """Return the content of topics.json, in which topics are numbered from 1."""
    table, topic_ids = flagged.table, grouping.numbers
    texts, hate_mask = table.texts, np.array([is_hate(label) for label in flagged.labels], bool)
    timeline, date_notes = _build_timeline(flagged, grouping) if grouping.topics else (None, [])
    periods = timeline["periods"] if timeline else []
    distinct_counts = Counter(topic_ids[grouping.distinct_indices].tolist())
    topics = [
        {
            "topic": topic_id + 1,
            "keywords": topic.keywords,
            "posts": int((topic_ids == topic_id).sum()),
            "distinct_posts": distinct_counts[topic_id],
            "hate_share": round(float(hate_mask[topic_ids == topic_id].mean()), 4),
            "npmi": _round_score(topic.npmi),
            "examples": [
                {
                    "row": int(table.rows.index[index]),
                    "label": flagged.labels[index],
                    "text": _truncate_text(texts[index]),
                }
                for index in topic.examples
            ],
            "course": [period["labels"][str(topic_id)] for period in periods] or None,
        }
        for topic_id, topic in enumerate(grouping.topics)
    ]
    return {
        "file": table.name,
        "classified": str(flagged.totals),
        "kind": "judged" if include_normal else "flagged",
        "posts": len(topic_ids),
        "without_topic": int((topic_ids == NO_TOPIC).sum()),
        "npmi": _round_score(grouping.npmi),
        "seed": seed,
        "unit": timeline["unit"] if timeline else None,
        "periods": [period["start"] for period in periods] or None,
        "notes": [*table.notes, *_get_warnings(flagged, grouping), *date_notes],
        "topics": topics,
    }


def format_topic_lines(summary: TopicSummary) -> Iterator[str]:
    """Yield the lines of the terminal table; none if there are no topics."""
    if not summary["topics"]:
        return
    yield "topic    posts  hate   NPMI  keywords"
    for topic in summary["topics"]:
        keywords = escape_control_characters(" ".join(topic["keywords"][:TERMINAL_KEYWORD_COUNT]))
        statistics = f"{topic['posts']:7,}  {topic['hate_share']:4.0%}  {_format_score(topic['npmi']):>5}"
        yield f"{topic['topic']:5}  {statistics}  {keywords}"
    yield f" none  {summary['without_topic']:7,}"
    yield f"Mean NPMI: {_format_score(summary['npmi'])}"


def _build_timeline(flagged: FlaggedPosts, grouping: Grouping) -> tuple[dict[str, Any] | None, list[str]]:
    column = flagged.table.date_column
    if column is None:
        return None, ["No column is named like date or created_at, so topics are not shown over time."]
    timeline = Timeline()
    timeline.add(flagged.table.strings(column), map(str, grouping.numbers.tolist()))
    return timeline.summarize()


def _get_warnings(flagged: FlaggedPosts, grouping: Grouping) -> list[str]:
    post_count = len(grouping.distinct_indices)
    if not flagged.totals.labels.total():
        return ["No topics: no post could be judged. Check the text column."]
    if not post_count:
        return ["No topics: the model flagged no post. --all groups the normal posts too."]
    if not grouping.topics:
        return [f"No topics: too few posts are alike (distinct posts: {post_count:,}). All are in posts.csv."]
    if post_count < MIN_RELIABLE_POSTS:
        return [f"With only {post_count} distinct posts, the topics are unreliable."]
    return []


def _truncate_text(text: str) -> str:
    return text if len(text) <= MAX_EXAMPLE_CHARS else text[:MAX_EXAMPLE_CHARS] + "…"


def _round_score(score: float | None) -> float | None:
    return None if score is None else round(score, 4)


def _format_score(score: float | None) -> str:
    return "-" if score is None else f"{score:.2f}"
