"""The report's lists and counts. Each takes the post frame with the columns is_flagged and cluster."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from amharic_hate.monitoring.emerging import find_emerging_terms
from amharic_hate.monitoring.near_duplicates import (
    NO_CLUSTER,
    SIGNATURE_LENGTH,
    cluster_signatures,
    compute_minhashes,
    remove_boilerplate,
)
from amharic_hate.monitoring.periods import Periods
from amharic_hate.monitoring.posts import filter_rows, iter_chunks, select_rows
from amharic_hate.monitoring.privacy import describe_post, quote_post

Record = dict[str, Any]
ChunkMapper = Callable[[Callable[[list[str]], Any], Iterable[list[str]]], Iterable[Any]]  # like `map`

MAX_THREATS = 100
MIN_CLUSTER_POSTS = 3
MAX_CLUSTERS = 1_000
UNFLAGGED_POST_WEIGHT = 0.1  # in the ranking of clusters, relative to a flagged post
MAX_LISTED_CLUSTER_POSTS = 20_000  # over all clusters
MAX_PERIOD_POSTS = 25_000  # distinct flagged posts per period in which emerging terms are counted
MAX_COMPARISONS = 3


def list_threats(posts: pd.DataFrame, show_names: bool) -> list[Record]:
    """Return the distinct texts with the highest threat scores."""
    candidates = posts.loc[posts["threat_score"] > 0, ["threat_score", "text_key", "day"]]
    ranked = candidates.sort_values(["threat_score", "day"], ascending=False).drop_duplicates("text_key")
    threats = select_rows(posts, ranked.index[:MAX_THREATS].to_numpy())
    copy_counts = candidates["text_key"][candidates["text_key"].isin(threats["text_key"])].value_counts()
    return [
        {
            "threat_score": round(post.threat_score, 4),
            "post_count": int(copy_counts[post.text_key]),
            **quote_post(post, show_names),
        }
        for post in threats.itertuples()
    ]


def find_matching_posts(
    texts: pd.Series, match: Callable[[list[str]], list[list[str]]], map_chunks: ChunkMapper
) -> dict[str, np.ndarray]:
    """Apply `match` to `texts`, and return the post indices for each name that it gives."""
    indices_by_name = defaultdict(list)
    for index, names in zip(
        texts.index, chain.from_iterable(map_chunks(match, iter_chunks(texts))), strict=True
    ):
        for name in names:
            indices_by_name[name].append(index)
    return {name: np.array(indices) for name, indices in indices_by_name.items()}


def count_by_period(indices_by_name: dict[str, np.ndarray], periods: Periods) -> list[Record]:
    """Return each name's post count, in total and per period, largest first."""
    records = [
        {"name": name, "post_count": len(indices), "period_counts": periods.count_posts(indices)}
        for name, indices in indices_by_name.items()
    ]
    return sorted(records, key=lambda record: (-record["post_count"], record["name"]))


def cluster_posts(posts: pd.DataFrame, map_chunks: ChunkMapper) -> np.ndarray:
    """Return each post's near-duplicate cluster, or `NO_CLUSTER`."""
    chunks = map(remove_boilerplate, iter_chunks(posts["text"]), iter_chunks(posts["chat"]))
    signatures, start = np.empty((len(posts), SIGNATURE_LENGTH), np.uint8), 0
    for chunk_signatures in map_chunks(compute_minhashes, chunks):
        signatures[start : start + len(chunk_signatures)] = chunk_signatures
        start += len(chunk_signatures)
    return cluster_signatures(signatures)


def list_clusters(posts: pd.DataFrame, show_names: bool) -> tuple[list[Record], int]:
    """Return the clusters, most flagged posts first, and their number before the limit."""
    statistics = posts.groupby("cluster")["is_flagged"]
    totals = statistics.agg(post_count="size", flagged_count="sum").drop(NO_CLUSTER, errors="ignore")
    totals = totals[totals["post_count"] >= MIN_CLUSTER_POSTS]
    priorities = totals["flagged_count"] + UNFLAGGED_POST_WEIGHT * totals["post_count"]
    ranked = totals.loc[priorities.nlargest(MAX_CLUSTERS).index]
    if ranked.empty:
        return [], 0
    members = filter_rows(posts, posts["cluster"].isin(ranked.index).to_numpy())
    grouped = members.assign(
        is_forward=members["forwarded_from"] != "",
        **{f"named_{name}": members[name].mask(members[name] == "") for name in ("chat", "author")},
    ).groupby("cluster")
    details = grouped.agg(
        channel_count=("named_chat", "nunique"),
        author_count=("named_author", "nunique"),
        forward_count=("is_forward", "sum"),
    )
    # Every cluster lists its earliest posts; the largest ones are truncated first.
    limits = np.arange(1, min(ranked["post_count"].max(), MAX_LISTED_CLUSTER_POSTS) + 1)
    listed_counts = (len(ranked) - np.sort(ranked["post_count"]).searchsorted(limits)).cumsum()
    limit = limits[listed_counts <= MAX_LISTED_CLUSTER_POSTS][-1]
    earliest = members[["cluster", "day"]].sort_values("day", kind="stable").groupby("cluster").head(limit)
    posts_by_cluster = defaultdict(list)
    for post in select_rows(posts, earliest.index.to_numpy()).itertuples():
        posts_by_cluster[post.cluster].append(post)
    channels, last_days = grouped["chat"].unique(), grouped["day"].max()
    clusters = []
    for cluster, counts in ranked.join(details).astype(int).to_dict("index").items():
        first_post = quote_post(posts_by_cluster[cluster][0], show_names)
        clusters.append(
            {
                **counts,
                "pasted_count": counts["post_count"] - counts["forward_count"],
                "first_date": first_post["date"],
                "last_date": last_days[cluster].date().isoformat() if first_post["date"] else None,
                "channels": sorted(filter(None, channels[cluster])),
                "text": first_post["text"],
                "posts": [
                    describe_post(post, show_names) | {"is_forward": bool(post.forwarded_from)}
                    for post in posts_by_cluster[cluster]
                ],
            }
        )
    return clusters, len(totals)


def list_emerging_terms(posts: pd.DataFrame, periods: Periods, show_names: bool) -> list[Record]:
    """Compare each of the last periods with the one before it, latest first. A cluster counts once."""
    if len(periods.starts) < 2:
        return []
    flagged = posts.loc[posts["is_flagged"], ["key", "text_key", "cluster"]].sort_values("key")
    flagged["period"] = periods.indices[flagged.index]
    flagged = flagged.drop_duplicates(["period", "text_key"])
    flagged = flagged[(flagged["cluster"] == NO_CLUSTER) | ~flagged.duplicated(["period", "cluster"])]
    records = []
    for period in range(len(periods.starts) - 1, 0, -1)[:MAX_COMPARISONS]:
        # Keys are hashes, so the first rows in key order are a random sample.
        before, after = (
            select_rows(posts, flagged.index[flagged["period"] == index][:MAX_PERIOD_POSTS].to_numpy())
            for index in (period - 1, period)
        )
        for term in find_emerging_terms(before["text"].tolist(), after["text"].tolist()):
            example = quote_post(after.iloc[term.pop("example_index")], show_names)["text"]
            totals = {"previous_total": len(before), "total": len(after)}
            records.append({"period": periods.starts[period], **term, **totals, "example": example})
    return records
