"""Scorers: the components that map a batch of posts to scores at prediction time."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from amharic_hate.features import Batch, NgramIndex, WordVectors
from amharic_hate.serialization.serializable import Serializable, serialized_field

# Arrays by output name. "label" is always present: class probabilities, shape (n_posts, n_classes).
# Optional: "target" (probabilities of constants.TARGETS), "intensity" (n_posts, 1) and "threat" (a
# probability, (n_posts, 1)).
Scores = dict[str, np.ndarray]
PredictFunction = Callable[..., Sequence[np.ndarray]]  # an OnnxGraph or, in training, the library's model

# Added before taking logs: a random forest outputs exact zeros, which would override the other members.
PROBABILITY_EPSILON = 1e-4


class Scorer(Serializable, serialized_name=None):
    """The base class of all scorers."""

    def score(self, batch: Batch) -> Scores:
        """Return the outputs for a non-empty `batch`, with one row per post."""
        raise NotImplementedError


def softmax(logits: np.ndarray) -> np.ndarray:
    """Return the row-wise softmax of a 2-D array."""
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def compute_log_probabilities(probabilities: np.ndarray) -> np.ndarray:
    """Return the logarithm of `probabilities`, finite at zero."""
    return np.log(probabilities + PROBABILITY_EPSILON)


def compute_logits(probabilities: np.ndarray) -> np.ndarray:
    """Return the log odds of binary `probabilities`, finite at zero and one."""
    return compute_log_probabilities(probabilities) - compute_log_probabilities(1 - probabilities)


def sigmoid(logits: np.ndarray) -> np.ndarray:
    """Return the probabilities that have these log odds."""
    return (np.tanh(logits / 2) + 1) / 2


def compute_inverse_norms(squared_norms: np.ndarray) -> np.ndarray:
    """Return the factors that scale feature vectors with these squared norms to unit length."""
    return 1 / np.sqrt(squared_norms + 1e-9)


class LinearScorer(Scorer, serialized_name="Linear"):
    """A linear model over n-grams. Weights are summed per distinct word, then per post.

    Attributes:
        index: The n-gram keys.
        table: Shape (len(index) + 1, 1 + n_columns): each n-gram's squared feature value, then its
            contribution to each output column. The last row is for unknown n-grams.
        bias: Shape (n_columns,).
        outputs: The column count of each output. Outputs with several columns go through a softmax,
            and "threat" through a sigmoid.
        norm_offset: Added to a post's squared norm, which shrinks the features of very short posts.
    """

    index: NgramIndex = serialized_field("index")
    table: np.ndarray = serialized_field("table")
    bias: np.ndarray = serialized_field("bias")
    outputs: dict[str, int] = serialized_field("outputs")
    norm_offset: float = serialized_field("norm_offset", since_format=2, default=0.0)

    def score(self, batch: Batch) -> Scores:
        word_sums = batch.compute_word_table(self, partial(self.index.sum_by_word, self.table))
        logits = self._compute_logits(batch.sum_by_post(word_sums))
        scores, start = {}, 0
        for name, column_count in self.outputs.items():
            columns = logits[:, start : start + column_count]
            scores[name] = softmax(columns) if column_count > 1 else columns
            start += column_count
        if "threat" in scores:
            scores["threat"] = sigmoid(scores["threat"])
        return scores

    def _compute_logits(self, sums: np.ndarray) -> np.ndarray:
        return sums[:, 1:] * compute_inverse_norms(sums[:, :1] + self.norm_offset) + self.bias


class FastTextScorer(LinearScorer, serialized_name="Averaged"):
    """As in fastText, averages a post's n-gram rows and one extra row, `bias`. Column 0 counts the rows."""

    def _compute_logits(self, sums: np.ndarray) -> np.ndarray:
        return (sums[:, 1:] + self.bias) / (sums[:, :1] + 1)


class MeanPoolingScorer(Scorer, serialized_name="Pooled"):
    """Applies `head` to the mean of a post's word vectors."""

    vectors: WordVectors = serialized_field("vectors")
    head: PredictFunction = serialized_field("head")

    def score(self, batch: Batch) -> Scores:
        return {"label": self.head(self.vectors.compute_mean_vectors(batch))[-1]}


class EnsembleScorer(Scorer, serialized_name="Mixture"):
    """A weighted geometric mean of its members. With one member, it is temperature scaling with a bias.

    Attributes:
        members: The scorers to combine. The log odds of "threat" are averaged, and other outputs come
            from the last member that has them.
        weights: The weight of each member's log probabilities.
        bias: Added to the logits, shape (n_classes,).
        intensity: Regression weights of each class probability, then of the members' intensity estimate.
    """

    members: list[Scorer] = serialized_field("members")
    weights: list[float] = serialized_field("weights")
    bias: np.ndarray = serialized_field("bias")
    intensity: np.ndarray | None = serialized_field("intensity", default=None)

    def score(self, batch: Batch) -> Scores:
        return self.combine_scores([member.score(batch) for member in self.members])

    def combine_scores(self, member_scores: Sequence[Scores]) -> Scores:
        """Return the ensemble's outputs from the outputs of each member."""
        scores, logits = {}, self.bias
        for weight, outputs in zip(self.weights, member_scores, strict=True):
            scores.update(outputs)
            logits = logits + weight * compute_log_probabilities(outputs["label"])
        scores["label"] = softmax(logits)
        threats = [outputs["threat"] for outputs in member_scores if "threat" in outputs]
        if len(threats) > 1:
            scores["threat"] = sigmoid(sum(map(compute_logits, threats), np.zeros(1)) / len(threats))
        if self.intensity is not None:
            class_term = scores["label"] @ self.intensity[:-1, None]
            scores["intensity"] = class_term + scores["intensity"] * self.intensity[-1]
        return scores


class HierarchicalScorer(Scorer, serialized_name="Steps"):
    """Two-step classification.

    Attributes:
        first: Its class 0 is the union of the classes of `second`.
        second: Divides the probability of that class among its subclasses.
        order: For each output class, its index among the subclasses followed by the other classes of `first`.
    """

    first: Scorer = serialized_field("first")
    second: Scorer = serialized_field("second")
    order: np.ndarray = serialized_field("order")

    def score(self, batch: Batch) -> Scores:
        scores = self.first.score(batch)
        subclass_probabilities = self.second.score(batch)["label"] * scores["label"][:, :1]
        probabilities = np.hstack([subclass_probabilities, scores["label"][:, 1:]])
        return {**scores, "label": probabilities[:, self.order]}


class AnomalyScorer(Scorer, serialized_name="Alarm"):
    """Converts anomaly scores to class probabilities.

    Attributes:
        inner: Its "label" output is one column of anomaly scores.
        threshold: The anomaly score at which the normal class has probability 0.5.
        slope: The scale of the anomaly scores around `threshold`.
        normal_index: The index of the normal class.
        class_proportions: How the other classes divide the remaining probability, shape (n_classes - 1,).
    """

    inner: Scorer = serialized_field("inner")
    threshold: float = serialized_field("threshold")
    slope: float = serialized_field("slope")
    normal_index: int = serialized_field("harmless")
    class_proportions: np.ndarray = serialized_field("shares")

    def score(self, batch: Batch) -> Scores:
        margins = (self.inner.score(batch)["label"] - self.threshold) * self.slope
        # arctan saturates more slowly than the logistic function, so extreme posts keep their order.
        anomaly_probabilities = np.arctan(margins) / np.pi + 0.5
        harmful_columns = anomaly_probabilities * self.class_proportions
        normal_column = 1 - anomaly_probabilities[:, 0]
        return {"label": np.insert(harmful_columns, self.normal_index, normal_column, axis=1)}
