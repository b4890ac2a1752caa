"""Design-based estimates of the prevalence of hate, for all posts or any subset of them."""

from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv

# Values of `strata` for posts that are in no stratum.
UNSAMPLED = -1  # in no labeled sample's frame
NO_TEXT = -2  # known not to be hate speech
# Values of `outcomes`; NaN means no label.
NOT_HATE, UNSURE, HATE = 0.0, 0.5, 1.0

QUANTILES = (0.025, 0.975)
MIN_LABELS = 15
MIN_CELL_LABELS = 5  # adjacent strata are collapsed until each cell has this many
MAX_UNSAMPLED_PROPORTION = 0.02
MAX_UNLABELED_PROPORTION = 0.25  # of posts that are unsampled or in a stratum without any label
PSEUDOCOUNT = 0.5  # per outcome, as in the Jeffreys interval
MID_P_OFFSET = 0.7  # with no positive label, the upper bound is 3 / n; 0.5 is Jeffreys and 1 Clopper-Pearson


class Estimate(NamedTuple):
    """A point estimate and its 95% confidence interval."""

    estimate: float
    low: float
    high: float


class PrevalenceEstimator:
    """A post-stratified estimator. It assumes that labels are missing at random within a stratum.

    Args:
        strata: Each post's stratum, `UNSAMPLED` or `NO_TEXT`, shape (n_posts,). Consecutive strata should
            have similar scores.
        outcomes: `NOT_HATE`, `UNSURE`, `HATE` or NaN, shape (n_posts,).
    """

    def __init__(self, strata: np.ndarray, outcomes: np.ndarray) -> None:
        self.strata, self.outcomes = strata, outcomes
        post_counts = np.bincount(strata[strata >= 0])
        label_counts = np.bincount(strata[np.isfinite(outcomes)], minlength=len(post_counts))
        self._has_labels = label_counts > 0
        self._weights = post_counts / np.maximum(label_counts, 1)

    def estimate_prevalence(self, indices: np.ndarray | slice = slice(None)) -> Estimate | None:
        """Return the proportion of hate among the posts at `indices`, or None if labels are too few.

        Posts that no label represents, and labels that are `UNSURE`, count as not hate for the lower bound
        and as hate for the upper bound.
        """
        strata, outcomes = self.strata[indices], self.outcomes[indices]
        is_labeled = np.isfinite(outcomes)
        text_count = np.count_nonzero(strata != NO_TEXT)
        if not is_labeled.any() or is_labeled.sum() < min(MIN_LABELS, text_count):
            return None
        post_counts = np.bincount(strata[strata >= 0], minlength=len(self._weights)) * self._has_labels
        unknown_count = text_count - post_counts.sum()
        if (
            np.count_nonzero(strata == UNSAMPLED) > MAX_UNSAMPLED_PROPORTION * text_count
            or unknown_count > MAX_UNLABELED_PROPORTION * text_count
        ):
            return None
        label_strata, outcomes = strata[is_labeled], outcomes[is_labeled]
        cells = _collapse_strata(np.bincount(label_strata, minlength=len(post_counts)))
        sample = np.bincount(cells, post_counts), cells[label_strata], self._weights[label_strata]
        hate = lower = upper = _estimate_proportion(*sample, outcomes == HATE)
        if (outcomes == UNSURE).any():
            upper = _estimate_proportion(*sample, outcomes != NOT_HATE)
        certain_proportion = 1 - (upper.estimate - lower.estimate)
        if certain_proportion < 1 - MAX_UNLABELED_PROPORTION:
            return None
        low = lower.low * post_counts.sum()
        high = upper.high * post_counts.sum() + unknown_count
        estimate = hate.estimate / certain_proportion * text_count
        return Estimate(*(float(count / len(strata)) for count in (estimate, low, high)))


def estimate_change(before: Estimate, after: Estimate) -> Estimate:
    """Return `after` minus `before`, for disjoint sets of posts, with Newcombe's (MOVER) interval."""
    difference = after.estimate - before.estimate
    lower_margin = np.hypot(after.estimate - after.low, before.high - before.estimate)
    upper_margin = np.hypot(after.high - after.estimate, before.estimate - before.low)
    return Estimate(difference, float(difference - lower_margin), float(difference + upper_margin))


def _collapse_strata(label_counts: np.ndarray) -> np.ndarray:
    """Return each stratum's cell. The result depends on the number of labels, never on their values."""
    cells = np.zeros(len(label_counts), int)
    cell, cell_count, remaining_count = 0, 0, label_counts.sum()
    for stratum, label_count in enumerate(label_counts):
        if min(cell_count, remaining_count) >= MIN_CELL_LABELS:
            cell, cell_count = cell + 1, 0
        cells[stratum] = cell
        cell_count += label_count
        remaining_count -= label_count
    return cells


def _estimate_proportion(
    post_counts: np.ndarray, cells: np.ndarray, weights: np.ndarray, is_positive: np.ndarray
) -> Estimate:
    """Return the stratified mean, with the quantiles of a beta distribution as its interval.

    A normal interval undercovers at low prevalence: a large stratum with no positive label has an estimated
    variance of zero. So the mean and variance of the beta distribution include one pseudocount per outcome,
    split over the cells by the number of posts that each label represents. That is too little if a bad
    model leaves the hate in one sparsely sampled cell, so no margin is smaller than any single cell's.

    Args:
        post_counts: Posts per cell, shape (n_cells,).
        cells: Each label's cell, shape (n_labels,).
        weights: Each label's inverse inclusion probability, shape (n_labels,).
        is_positive: Shape (n_labels,).
    """
    cell_weights = post_counts / post_counts.sum()
    weight_sums = np.bincount(cells, weights)
    proportions = np.bincount(cells, weights * is_positive) / weight_sums
    estimate = min(cell_weights @ proportions, 1)
    unlabeled_fractions = 1 - np.bincount(cells) / post_counts  # the finite population correction
    if not unlabeled_fractions.any():
        return Estimate(estimate, estimate, estimate)
    effective_sizes = weight_sums**2 / np.bincount(cells, weights**2)  # Kish
    label_weights = cell_weights * unlabeled_fractions / effective_sizes
    pseudocounts = PSEUDOCOUNT * label_weights / label_weights.sum()
    smoothed = (proportions * effective_sizes + pseudocounts) / (effective_sizes + 2 * pseudocounts)
    degrees_of_freedom = np.maximum(effective_sizes - 1, 1) + 2 * pseudocounts
    mean = cell_weights @ smoothed
    variance = cell_weights**2 @ (unlabeled_fractions * smoothed * (1 - smoothed) / degrees_of_freedom)
    concentration = mean * (1 - mean) / variance - 1
    low, high = betaincinv(mean * concentration, (1 - mean) * concentration, QUANTILES)
    cell_scales = cell_weights * np.sqrt(unlabeled_fractions)
    low = min(low, estimate - (cell_scales * _compute_upper_margins(1 - proportions, effective_sizes)).max())
    high = max(high, estimate + (cell_scales * _compute_upper_margins(proportions, effective_sizes)).max())
    return Estimate(estimate, max(low, 0), min(high, 1))


def _compute_upper_margins(proportions: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Return the distance from each binomial proportion to its approximate mid-p upper bound."""
    positives = proportions * sizes
    bounds = betaincinv(positives + MID_P_OFFSET, sizes - positives + 1 - MID_P_OFFSET, QUANTILES[1])
    return (bounds - proportions).clip(min=0)
