"""Compute the content of the monitoring report: the dictionary that report.json stores."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd

from amharic_hate.constants import NORMAL, TARGET_OF_CLASS, is_hate
from amharic_hate.data.labels import UNSURE
from amharic_hate.features.named_groups import find_named_groups
from amharic_hate.features.watchlist import Watchlist
from amharic_hate.monitoring import sections
from amharic_hate.monitoring.design import SampleDesign
from amharic_hate.monitoring.estimation import (
    NO_TEXT,
    UNSAMPLED,
    Estimate,
    PrevalenceEstimator,
    estimate_change,
)
from amharic_hate.monitoring.periods import NO_PERIOD, Periods, assign_periods
from amharic_hate.monitoring.posts import EMPTY_TEXT_KEY, hash_texts
from amharic_hate.monitoring.privacy import anonymize_private_chats
from amharic_hate.monitoring.responses import build_estimator
from amharic_hate.monitoring.sections import ChunkMapper, Record
from amharic_hate.monitoring.summary import summarize_report
from amharic_hate.predict.decision import LIKELY_THREAT

FORMAT_VERSION = 1
DECISION_COLUMNS = ("text", "label", "sample_id", "status", "threat")
DECIMALS = 6
MAX_NOT_JUDGED_PROPORTION = 0.5  # above it, the report has a note


def build_report(
    posts: pd.DataFrame,
    decisions: pd.DataFrame | None = None,
    designs: Sequence[SampleDesign] = (),
    watchlist: Watchlist | None = None,
    period: str | None = None,
    show_names: bool = False,
    map_chunks: ChunkMapper = map,
) -> dict[str, Any]:
    """Return the report as JSON-serializable data. docs/monitoring.md lists the keys.

    Args:
        posts: The result of `prepare_posts`.
        decisions: People's labels, oldest first, with the columns text and label (a class name or "unsure").
            Rows with a sample_id enter the estimate. Rows whose status is empty or "final" correct the label
            of every post with that text. A true `threat` marks it as a threat, even if the label is disputed.
        designs: The designs that the sample ids refer to.
        watchlist: Terms to count.
        period: "day", "week" or "month". Default: chosen from the dates.
        show_names: Whether to include authors, and to leave handles and phone numbers unmasked.
        map_chunks: Applies a picklable function to chunks of texts, in order. It may use other processes.
    """
    decisions = (
        pd.DataFrame(decisions).reindex(columns=DECISION_COLUMNS).astype(object).fillna("").astype(str)
    )
    periods = assign_periods(posts["day"], period)
    estimator, sample_notes = build_estimator(posts, decisions, designs)
    has_threat_scores = bool(posts["threat_score"].notna().any())
    posts, channel_notes = _name_channels(posts)
    posts = posts if show_names else anonymize_private_chats(posts)
    posts = _apply_corrections(posts, decisions).assign(cluster=sections.cluster_posts(posts, map_chunks))
    is_hate_post = posts["is_hate"].to_numpy()

    def describe_subset(indices: np.ndarray) -> Record:
        return _describe_subset(posts, estimator, indices)

    period_groups = pd.Series(periods.indices).groupby(periods.indices).indices
    period_records = [
        {"start": start, **describe_subset(period_groups[index])}
        for index, start in enumerate(periods.starts)
    ]
    channel_groups = posts.groupby("chat").indices if (posts["chat"] != "").any() else {}
    channels = [{"name": name, **describe_subset(indices)} for name, indices in channel_groups.items()]
    targets = posts["target"].where(posts["target"] != "", "unknown").where(is_hate_post)
    clusters, cluster_count = sections.list_clusters(posts, show_names)
    days = posts["day"].dropna()
    threat_count = int((posts["threat_score"] >= LIKELY_THREAT).sum())
    report: Record = {
        "format": FORMAT_VERSION,
        "summary": [],
        **describe_subset(np.arange(len(posts))),
        "sampled_posts": describe_subset(np.flatnonzero(estimator.strata >= 0)),
        "not_judged_count": int((posts["hate_score"].isna() & (estimator.strata != NO_TEXT)).sum()),
        "no_text_count": int((estimator.strata == NO_TEXT).sum()),
        "decided_count": int(posts["is_decided"].sum()),
        "author_count": int(posts["author"][posts["author"] != ""].nunique()),
        "first_date": days.min().date().isoformat() if len(days) else None,
        "last_date": days.max().date().isoformat() if len(days) else None,
        "period": periods.unit if periods.starts else None,
        "periods": period_records,
        "changes": _list_changes(period_records),
        "channels": sorted(channels, key=_rank_channel),
        "likely_threat_count": threat_count if has_threat_scores or threat_count else None,
        "threats": sections.list_threats(posts, show_names),
        "targets": sections.count_by_period(targets.groupby(targets).indices, periods),
        "groups": sections.count_by_period(
            sections.find_matching_posts(posts["text"][is_hate_post], find_named_groups, map_chunks), periods
        ),
        "cluster_count": cluster_count,
        "clusters": clusters,
        "watchlist": _describe_watchlist(posts, periods, watchlist, map_chunks) if watchlist else None,
        "emerging_terms": sections.list_emerging_terms(posts, periods, show_names),
        "shows_names": show_names,
        "notes": [*sample_notes, *channel_notes, *_get_date_notes(posts, periods)],
    }
    if report["not_judged_count"] > MAX_NOT_JUDGED_PROPORTION * len(posts):
        report["notes"].append(
            f"The model could not read {report['not_judged_count']:,} of the posts, so it flags none of "
            "those. If they are in Amharic, check the text column (--text-column)."
        )
    return report | {"summary": summarize_report(report)}


def _name_channels(posts: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Use file names as channels, if several differently named files have no channel."""
    has_channel = (posts["chat"] != "").groupby(posts["source"]).any()
    names = {source: PurePath(source).stem for source in has_channel.index[~has_channel]}
    if len(set(names.values())) < 2:
        return posts, []
    chats = posts["chat"].mask(posts["source"].isin(names), posts["source"].map(names))
    return posts.assign(chat=chats), ["Files without a channel column count as one channel per file name."]


def _apply_corrections(posts: pd.DataFrame, decisions: pd.DataFrame) -> pd.DataFrame:
    """Replace predictions by final decisions, and add the columns is_decided, is_flagged and is_hate."""
    final = decisions[decisions["status"].isin(["", "final"]) & ~decisions["label"].isin(["", UNSURE])]
    final = final.set_index(hash_texts(final["text"])).drop(EMPTY_TEXT_KEY, errors="ignore")
    final = final[~final.index.duplicated(keep="last")]
    indices = final.index.get_indexer(posts["text_key"])
    is_decided = indices >= 0
    decided = final.iloc[indices[is_decided]].set_index(posts.index[is_decided])
    labels = posts["label"].mask(is_decided, decided["label"])
    threat_scores = posts["threat_score"].copy()
    threat_scores[decided.index[decided["label"] == NORMAL]] = 0
    threat_scores[posts["text_key"].isin(_find_marked_threats(decisions))] = 1
    return posts.assign(
        label=labels,
        target=posts["target"].mask(labels.isin(TARGET_OF_CLASS), labels.map(TARGET_OF_CLASS)),
        threat_score=threat_scores,
        is_decided=is_decided,
        is_flagged=~labels.isin(["", NORMAL]),
        is_hate=labels.isin([label for label in labels.unique() if is_hate(label)]),
    )


def _find_marked_threats(decisions: pd.DataFrame) -> np.ndarray:
    """Return the keys of the texts with a threat mark, disputed or not, that no later decision removed."""
    is_marked = decisions["threat"].str.strip().str.lower().isin(["1", "1.0", "true", "yes"])
    is_removal = (decisions["label"] == NORMAL) & decisions["status"].isin(["", "final"])
    is_relevant = (is_marked & (decisions["status"] != "superseded")) | is_removal
    marks = is_marked[is_relevant].groupby(hash_texts(decisions["text"][is_relevant])).last()
    return marks.index[marks & (marks.index != EMPTY_TEXT_KEY)].to_numpy()


def _describe_subset(posts: pd.DataFrame, estimator: PrevalenceEstimator, indices: np.ndarray) -> Record:
    return {
        "post_count": len(indices),
        "flagged_count": int(posts["is_flagged"].to_numpy()[indices].sum()),
        "flagged_hate_count": int(posts["is_hate"].to_numpy()[indices].sum()),
        "label_count": int(np.isfinite(estimator.outcomes[indices]).sum()),
        "unsampled_count": int((estimator.strata[indices] == UNSAMPLED).sum()),
        "prevalence": _serialize_estimate(estimator.estimate_prevalence(indices)),
    }


def _serialize_estimate(estimate: Estimate | None) -> dict[str, float] | None:
    return {name: round(value, DECIMALS) for name, value in estimate._asdict().items()} if estimate else None


def _list_changes(period_records: list[Record]) -> list[Record]:
    """Return the change between each two consecutive periods of those that have an estimate."""
    changes = []
    for before, after in pairwise(record for record in period_records if record["prevalence"]):
        change = estimate_change(Estimate(**before["prevalence"]), Estimate(**after["prevalence"]))
        changes.append({"from": before["start"], "to": after["start"], **(_serialize_estimate(change) or {})})
    return changes


def _rank_channel(channel: Record) -> tuple[float, int]:
    """Sort by estimate, then by size. Sorting by flags would suggest a ranking that they do not support."""
    return -channel["prevalence"]["estimate"] if channel["prevalence"] else 1, -channel["post_count"]


def _describe_watchlist(
    posts: pd.DataFrame, periods: Periods, watchlist: Watchlist, map_chunks: ChunkMapper
) -> Record:
    indices_by_term = sections.find_matching_posts(posts["text"], watchlist.match, map_chunks)
    is_flagged = posts["is_flagged"].to_numpy()
    return {
        "term_count": len(watchlist.terms),
        "post_count": len(np.unique(np.concatenate([[], *indices_by_term.values()]))),
        "credit": watchlist.credit,
        "terms": [
            record | {"flagged_count": int(is_flagged[indices_by_term[record["name"]]].sum())}
            for record in sections.count_by_period(indices_by_term, periods)
        ],
    }


def _get_date_notes(posts: pd.DataFrame, periods: Periods) -> list[str]:
    is_undated = periods.indices == NO_PERIOD
    if unreadable_count := (is_undated & (posts["date"] != "")).sum():
        return [
            f"{unreadable_count:,} posts have a date that is unreadable, or could be day first or month "
            "first. They are in the totals but in no period. Write dates as 2024-01-31."
        ]
    if periods.starts and is_undated.any():
        return [f"{is_undated.sum():,} posts have no date. They are in the totals but in no period."]
    return []
