"""Scoring of long posts in overlapping windows."""

import numpy as np

from amharic_hate.features import Batch
from amharic_hate.features.ngrams import compute_offsets, expand_ranges
from amharic_hate.predict.scorers import Scorer, Scores, compute_log_probabilities, softmax
from amharic_hate.serialization.serializable import serialized_field


class SlidingWindowScorer(Scorer, serialized_name="Passages"):
    """Gives a long post the scores of its most severe window, and the highest threat of any window.

    Attributes:
        inner: Scores each window, and each short post in full.
        normal_index: The index of the normal class.
        severity: The weight of each class in a window's expected severity, shape (n_classes,).
        max_unsplit_length: The token count above which a post is split into windows.
        window_size: Tokens per window.
        stride: Tokens between the starts of consecutive windows.
        length_penalty: The odds of normal, and of no threat, are multiplied by the post's relative length
            to this power, because the maximum over more windows is higher by chance.
        max_penalized_length: If set, the penalty stops growing here, so that padding cannot hide any post.
    """

    inner: Scorer = serialized_field("inner")
    normal_index: int = serialized_field("harmless")
    severity: np.ndarray = serialized_field("severity")
    max_unsplit_length: int = serialized_field("longest")
    window_size: int = serialized_field("width")
    stride: int = serialized_field("stride")
    length_penalty: float = serialized_field("allowance")
    max_penalized_length: int | None = serialized_field("max_penalized_length", since_format=2, default=None)

    def compute_penalty_units(self, lengths: np.ndarray) -> np.ndarray:
        """Return the factor of `length_penalty` for posts of these `lengths`."""
        return np.log(np.minimum(lengths, self.max_penalized_length or np.inf) / self.max_unsplit_length)

    def score(self, batch: Batch) -> Scores:
        if batch.lengths.max() <= self.max_unsplit_length:
            return self.inner.score(batch)
        long_mask = batch.lengths > self.max_unsplit_length
        last_starts = np.where(long_mask, batch.lengths - self.window_size, 0)
        window_counts = -(-last_starts // self.stride) + 1  # ceiling division
        post_indices = np.arange(len(batch)).repeat(window_counts)
        window_numbers = expand_ranges(np.zeros_like(window_counts), window_counts)
        starts = np.minimum(window_numbers * self.stride, last_starts[post_indices])
        lengths = (batch.lengths - last_starts)[post_indices]
        window_scores = self.inner.score(batch.extract_windows(post_indices, starts, lengths))

        first_windows = compute_offsets(window_counts)[:-1]
        severities = window_scores["label"] @ self.severity
        most_severe_windows = np.lexsort((-severities, post_indices))[first_windows]
        scores = {name: values[most_severe_windows] for name, values in window_scores.items()}

        logits = compute_log_probabilities(scores["label"][long_mask])
        penalties = self.length_penalty * self.compute_penalty_units(batch.lengths[long_mask])
        logits[:, self.normal_index] += penalties
        scores["label"][long_mask] = softmax(logits)
        if "threat" in scores:
            threats = np.maximum.reduceat(window_scores["threat"][:, 0], first_windows)[long_mask]
            threat_odds = threats * np.exp(-penalties)
            scores["threat"][long_mask, 0] = threat_odds / (threat_odds + 1 - threats)
        return scores
