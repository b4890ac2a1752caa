"""The scorer of an adapted model: a base scorer and a linear correction to its class probabilities."""

import numpy as np

from amharic_hate.features import Batch, WordVectors
from amharic_hate.predict.scorers import (
    LinearScorer,
    Scorer,
    Scores,
    compute_inverse_norms,
    compute_log_probabilities,
    softmax,
)
from amharic_hate.serialization.serializable import Serializable, serialized_field


class PostEmbedding(Serializable, serialized_name="PostEmbedding", since_format=2):
    """The mean of a post's word vectors, minus `center`, scaled to unit length."""

    vectors: WordVectors = serialized_field("vectors")
    center: np.ndarray = serialized_field("center")

    def embed_posts(self, batch: Batch) -> np.ndarray:
        """Return shape (n_posts, n_dimensions)."""
        offsets = self.vectors.compute_mean_vectors(batch) - self.center
        return offsets * compute_inverse_norms((offsets**2).sum(axis=1, keepdims=True))


class Correction(Serializable, serialized_name="Correction", since_format=2):
    """Adds linear terms to weighted log probabilities.

    Attributes:
        base_weight: The factor of the base model's log probabilities.
        ngrams: The n-gram term, with the class biases.
        embedding: The features of the optional word vector term.
        embedding_weights: Their weights, shape (n_dimensions, n_classes).
    """

    base_weight: float = serialized_field("base_weight")
    ngrams: LinearScorer = serialized_field("ngrams")
    embedding: PostEmbedding | None = serialized_field("embedding")
    embedding_weights: np.ndarray = serialized_field("embedding_weights")

    def correct_probabilities(self, batch: Batch, base_probabilities: np.ndarray) -> np.ndarray:
        """Return the corrected `base_probabilities` of `batch`, shape (n_posts, n_classes)."""
        logits = self.base_weight * compute_log_probabilities(base_probabilities)
        logits = logits + compute_log_probabilities(self.ngrams.score(batch)["label"])
        if self.embedding is not None:
            logits += self.embedding.embed_posts(batch) @ self.embedding_weights
        return softmax(logits)


class AdaptedScorer(Scorer, serialized_name="Adapted", since_format=2):
    """Applies `correction` to the "label" output of `base`. The other outputs are unchanged."""

    base: Scorer = serialized_field("base")
    correction: Correction = serialized_field("correction")

    def score(self, batch: Batch) -> Scores:
        scores = self.base.score(batch)
        return {**scores, "label": self.correction.correct_probabilities(batch, scores["label"])}
