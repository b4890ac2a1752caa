"""The rule that turns class probabilities and a threat score into a label."""

from collections.abc import Sequence

import numpy as np

from amharic_hate.constants import NORMAL, is_hate

LIKELY_THREAT = 0.5  # a post with this threat score or more is never labeled normal


def select_labels(probabilities: np.ndarray, decision_weights: np.ndarray) -> np.ndarray:
    """Return the index of each row's highest weighted probability, shape (n_posts,)."""
    return (probabilities * decision_weights).argmax(axis=1)


class DecisionRule:
    """Selects labels. A threshold decides whether a post is flagged, but not its harmful class.

    Args:
        classes: The class labels, in column order.
        decision_weights: Multiplied with the probabilities before an argmax, shape (n_classes,).
        prefers_hate: Whether a hate score that reaches the threshold overrides a more probable harmful
            class. A high recall of hate is not attainable otherwise.

    Attributes:
        threshold: The minimum probability of a flagged post's class, with the hate classes summed. If None,
            the label is the weighted argmax.
    """

    def __init__(
        self, classes: Sequence[str], decision_weights: np.ndarray, prefers_hate: bool = False
    ) -> None:
        self.threshold: float | None = None
        self.hate_mask = np.array([is_hate(label) for label in classes])
        self.harmful_mask = np.array(classes) != NORMAL if NORMAL in classes else self.hate_mask
        self._decision_weights = decision_weights
        self._prefers_hate = prefers_hate

    def select_labels(self, probabilities: np.ndarray, threats: np.ndarray | None = None) -> np.ndarray:
        """Return class indices for `probabilities` (n_posts, n_classes) and `threats` (n_posts, 1)."""
        indices = select_labels(probabilities, self._decision_weights)
        if self.threshold is not None:
            # Other harmful classes are flagged only where the default rule flags them too.
            is_flagged = self.harmful_mask[indices] & ~self.hate_mask[indices]
            is_flagged &= probabilities[np.arange(len(indices)), indices] >= self.threshold
            indices = np.where(is_flagged, indices, self._select_among(probabilities, ~self.harmful_mask))
            is_hateful = self.compute_hate_scores(probabilities) >= self.threshold
            indices = np.where(is_hateful, self._select_among(probabilities, self.hate_mask), indices)
        if threats is not None and threats.max() >= LIKELY_THREAT and self.harmful_mask.any():
            is_missed = (threats[:, 0] >= LIKELY_THREAT) & ~self.harmful_mask[indices]
            indices = np.where(is_missed, self._select_among(probabilities, self.harmful_mask), indices)
        return indices

    def compute_hate_scores(self, probabilities: np.ndarray, threats: np.ndarray | None = None) -> np.ndarray:
        """Return the highest threshold at which each post is labeled hate: -inf for none, inf for any."""
        scores = probabilities @ self.hate_mask
        is_hateful = self.hate_mask[self._select_among(probabilities, self.harmful_mask)]
        if not self._prefers_hate:
            scores = np.where(is_hateful, scores, -np.inf)
        if threats is not None:
            scores = np.where(is_hateful & (threats[:, 0] >= LIKELY_THREAT), np.inf, scores)
        return scores

    def _select_among(self, probabilities: np.ndarray, class_mask: np.ndarray) -> np.ndarray:
        return select_labels(np.where(class_mask, probabilities, -1), self._decision_weights)
