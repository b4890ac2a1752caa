"""Inter-annotator agreement. `annotations` has one column per annotator, with NaN for no label."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Agreement:
    """Agreement statistics. A coefficient is None if it is undefined, as when only one label was used.

    Attributes:
        posts: The number of posts with two or more labels.
        unanimous: The number of those on which all annotators agree.
        ties: The number of those without a majority.
        cohen: Cohen's kappa for each pair of annotators, on the posts that both labeled.
        fleiss: Fleiss' kappa, on the posts with the most common number of labels.
        krippendorff: Krippendorff's alpha.
    """

    posts: int
    unanimous: int
    ties: int
    cohen: dict[str, float | None]
    fleiss: float | None
    krippendorff: float | None

    def to_dict(self) -> dict[str, Any]:
        """Return the `agreement` object of `corpus check --json`."""
        return {
            "posts": self.posts,
            "unanimous": self.unanimous,
            "ties": self.ties,
            "cohen": self.cohen,
            "fleiss": self.fleiss,
            "krippendorff": self.krippendorff,
        }


def compute_majority_labels(annotations: pd.DataFrame) -> pd.Series:
    """Return each post's label with the most votes, or "" for a tie or no vote."""
    counts = _count_votes(annotations)
    if counts.columns.empty:
        return pd.Series("", index=annotations.index)
    max_counts = counts.max(axis=1)
    has_single_winner = counts.eq(max_counts, axis=0).sum(axis=1) == 1
    return counts.idxmax(axis=1).where(has_single_winner & (max_counts > 0), "")


def measure_agreement(annotations: pd.DataFrame) -> Agreement:
    """Return the agreement on the posts that have two or more labels."""
    annotations = annotations[annotations.count(axis=1) > 1]
    if annotations.empty:
        return Agreement(0, 0, 0, {}, None, None)
    counts = _count_votes(annotations).to_numpy(dtype=float)
    votes_per_post = counts.sum(axis=1)
    pair_agreement = (counts * (counts - 1)).sum(axis=1) / (votes_per_post * (votes_per_post - 1))

    modal_mask = votes_per_post == np.bincount(votes_per_post.astype(int)).argmax()
    proportions = counts[modal_mask].sum(axis=0) / votes_per_post[modal_mask].sum()
    label_totals, vote_total = counts.sum(axis=0), votes_per_post.sum()
    return Agreement(
        posts=len(counts),
        unanimous=int((pair_agreement == 1).sum()),
        ties=int((compute_majority_labels(annotations) == "").sum()),
        cohen={
            f"{first} and {second}": _compute_cohen_kappa(annotations[[first, second]].dropna())
            for first, second in combinations(annotations, 2)
        },
        fleiss=_correct_for_chance(pair_agreement[modal_mask].mean(), proportions @ proportions),
        krippendorff=_correct_for_chance(
            observed=pair_agreement @ votes_per_post / vote_total,
            expected=label_totals @ (label_totals - 1) / vote_total / (vote_total - 1),
        ),
    )


def _count_votes(annotations: pd.DataFrame) -> pd.DataFrame:
    labels = sorted(set(annotations.melt()["value"].dropna()))
    counts = {label: annotations.eq(label).sum(axis=1) for label in labels}
    return pd.DataFrame(counts, index=annotations.index)


def _compute_cohen_kappa(pair: pd.DataFrame) -> float | None:
    if pair.empty:
        return None
    first, second = pair.iloc[:, 0], pair.iloc[:, 1]
    expected = (first.value_counts(normalize=True) * second.value_counts(normalize=True)).sum()
    return _correct_for_chance((first == second).mean(), expected)


def _correct_for_chance(observed: float, expected: float) -> float | None:
    return None if expected >= 1 else float((observed - expected) / (1 - expected))
