"""The threshold for `hate_share`, `precision` or `recall`, measured on a model's held-out scores."""

from typing import NamedTuple

import numpy as np

from amharic_hate.errors import UserError
from amharic_hate.predict.decision import DecisionRule
from amharic_hate.predict.saved_model import SavedModel

DEFAULT_HATE_SHARE = 0.05  # assumed for a model that has held-out scores of ordinary text
MIN_FLAGGED_POSTS = 20  # a precision measured on fewer held-out posts is too noisy


class OperatingPoint(NamedTuple):
    """A threshold, and the precision and recall of the hate label to expect on a feed with `hate_share`."""

    threshold: float
    hate_share: float
    precision: float
    recall: float

    def __str__(self) -> str:
        return (
            f"The threshold is {self.threshold:.2f}. If {self.hate_share * 100:.3g}% of the posts are "
            f"hate, expect a precision of {self.precision:.2f} and a recall of {self.recall:.2f} for hate."
        )


def find_operating_point(
    model: SavedModel,
    member: str,
    rule: DecisionRule,
    hate_share: float | None,
    precision: float | None,
    recall: float | None,
) -> OperatingPoint:
    """Select a threshold on a simulated feed of the model's held-out posts.

    The feed is the labeled held-out posts, diluted with held-out ordinary text until it has `hate_share`. If
    the model has no ordinary text, or `hate_share` is above that of the labeled posts, their classes are
    reweighted instead.

    Args:
        model: Provides the held-out scores.
        member: The member whose scores to use, or "" for the full model.
        rule: The rule that will apply the threshold.
        hate_share: The feed's proportion of hate. By default `DEFAULT_HATE_SHARE` if the model has ordinary
            text, otherwise that of the labeled posts.
        precision: See `select_threshold`.
        recall: See `select_threshold`.
    """
    _validate_options(hate_share, precision, recall)
    if model.holdout_labels is None:
        raise UserError("this model has no held-out scores to measure a threshold on; train it again")
    hate_mask = rule.hate_mask[model.holdout_labels]
    if hate_mask.all() or not hate_mask.any():
        raise UserError(
            "hate_share, precision and recall need held-out posts of hate and of another class; "
            f"this model's classes are {', '.join(model.classes)}"
        )
    scores = rule.compute_hate_scores(model.holdout_scores[member], model.holdout_threats.get(member))
    background, labeled_share = model.background_scores.get(member), float(hate_mask.mean())
    # A precision that is unattainable only on an assumed feed is not the caller's mistake.
    is_strict = hate_share is not None or background is None
    if hate_share is None:
        hate_share = labeled_share if background is None else DEFAULT_HATE_SHARE

    if background is None or hate_share >= labeled_share:
        weights = np.where(hate_mask, hate_share / labeled_share, (1 - hate_share) / (1 - labeled_share))
    else:
        background_scores = rule.compute_hate_scores(background["label"], background.get("threat"))
        background_count = len(background_scores)
        background_weight = len(scores) * (labeled_share / hate_share - 1) / background_count
        weights = np.r_[np.ones(len(scores)), np.full(background_count, background_weight)]
        scores, hate_mask = np.r_[scores, background_scores], np.pad(hate_mask, (0, background_count))
    return select_threshold(scores, hate_mask, weights, precision, recall, is_strict)


def select_threshold(
    scores: np.ndarray,
    hate_mask: np.ndarray,
    weights: np.ndarray,
    precision: float | None = None,
    recall: float | None = None,
    is_strict: bool = True,
) -> OperatingPoint:
    """Return the lowest threshold with `precision`, the highest with `recall`, or else that with the best F1.

    Args:
        scores: From `DecisionRule.compute_hate_scores`, shape (n_posts,).
        hate_mask: Whether each post is hate, shape (n_posts,).
        weights: Sample weights, shape (n_posts,).
        precision: The minimum precision.
        recall: The minimum recall.
        is_strict: Whether an unattainable `precision` is an error. Otherwise the highest is selected.
    """
    order = np.argsort(-scores, kind="stable")
    thresholds = scores[order].clip(None, 1)
    # Equal scores are flagged together, and a score of -inf is never flagged.
    cuts = np.flatnonzero(thresholds > np.append(thresholds[1:], -np.inf))
    if not len(cuts):
        raise UserError("this model labels none of its held-out posts as hate; specify a recall instead")
    true_positives = np.cumsum((weights * hate_mask)[order])
    recalls = true_positives[cuts] / true_positives[-1]
    # One held-out negative may stand for many posts of the feed, so seeing none above a threshold does not
    # mean that the feed has none. Half of its excess weight is added to the false positives.
    pseudocount = max(weights[~hate_mask].max() - weights[hate_mask].max(), 0) / 2
    precisions = true_positives[cuts] / (np.cumsum(weights[order])[cuts] + pseudocount)
    hate_share = float(true_positives[-1] / weights.sum())

    if recall is not None:
        index = np.argmax(recalls >= recall)
    elif precision is None:
        index = np.argmax(precisions * recalls / (precisions + recalls + 1e-12))
    else:
        reliable_precisions = np.where(cuts + 1 >= MIN_FLAGGED_POSTS, precisions, 0)
        if is_strict and reliable_precisions.max() < precision:
            raise UserError(
                f"no threshold gives a precision of {precision} if {hate_share * 100:.3g}% of the posts are "
                f"hate; the highest is {np.floor(reliable_precisions.max() * 100) / 100:.2f}"
            )
        index = np.flatnonzero(reliable_precisions >= min(precision, reliable_precisions.max()))[-1]
    threshold = float(thresholds[cuts[index]])
    return OperatingPoint(threshold, hate_share, float(precisions[index]), float(recalls[index]))


def _validate_options(hate_share: float | None, precision: float | None, recall: float | None) -> None:
    if hate_share is not None and not 0 < hate_share < 1:
        raise UserError(f"hate_share must be between 0 and 1, as in 0.05, got {hate_share}")
    if precision is not None and recall is not None:
        raise UserError("specify precision or recall, not both: one threshold cannot guarantee both")
    for name, value in {"precision": precision, "recall": recall}.items():
        if value is not None and not 0 < value <= 1:
            raise UserError(f"{name} must be between 0 and 1, as in 0.9, got {value}")
