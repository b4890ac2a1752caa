"""Fitting of a `Correction` by penalized maximum likelihood, with SciPy alone."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array, diags_array, vstack

from amharic_hate.features import Batch, NgramIndex
from amharic_hate.predict.adapted import Correction, PostEmbedding
from amharic_hate.predict.scorers import (
    LinearScorer,
    compute_inverse_norms,
    compute_log_probabilities,
    softmax,
)

NGRAM_RANGE = (2, 4)
MIN_POSTS_PER_NGRAM = 2  # a rarer n-gram could reveal a single post
EMBEDDING_SCALE = 0.7  # the norm of the word vector features, beside at most 1 for the n-gram features
# L2 penalties, relative to the summed log loss. They are fixed, so no choice biases the cross-validation.
WEIGHT_PENALTY = 0.5
BASE_WEIGHT_PENALTY = 30.0  # on the difference between the base model's weight and 1
REPLAY_PENALTY = 2e-4  # on a replay text's logit shift toward the wrong side, per labeled post
MIN_REPLAY_PENALTY = 0.05
REPLAY_MARGIN = 0.3  # the logit shift toward the right side from which the penalty is zero
SOLVER_OPTIONS = {"maxiter": 200, "ftol": 1e-5, "maxcor": 5}


@dataclass(frozen=True, eq=False)
class ReplaySet:
    """Texts that a correction must not move toward the wrong side of the normal class.

    Attributes:
        batch: The encoded texts.
        normal_mask: True for a normal text and false for a harmful one, shape (n_texts,).
        normal_index: The index of the normal class.
    """

    batch: Batch
    normal_mask: np.ndarray
    normal_index: int

    def compute_penalty(self, logits: np.ndarray, post_count: int) -> tuple[float, np.ndarray]:
        """Return the squared hinge loss of a correction's `logits` (n_texts, n_classes), and its gradient."""
        strength = max(REPLAY_PENALTY * post_count, MIN_REPLAY_PENALTY)
        shifts = logits - logits[:, [self.normal_index]]
        violations = np.where(
            self.normal_mask[:, None],
            np.maximum(shifts + REPLAY_MARGIN, 0),
            np.minimum(shifts - REPLAY_MARGIN, 0),
        )
        violations[:, self.normal_index] = 0
        gradient = strength * violations
        gradient[:, self.normal_index] = -gradient.sum(axis=1)
        return strength * float(np.vdot(violations, violations)) / 2, gradient


def fit_correction(
    batch: Batch,
    base_probabilities: np.ndarray,
    label_masks: np.ndarray,
    embedding: PostEmbedding | None,
    replay: ReplaySet | None,
) -> Correction:
    """Return the correction that best fits the labeled posts `batch`.

    Args:
        batch: The labeled posts.
        base_probabilities: The base model's output for them, shape (n_posts, n_classes).
        label_masks: True for each class that a post's label includes, shape (n_posts, n_classes).
        embedding: Adds a word vector term, if set.
        replay: Limits forgetting, if set.
    """
    index, idf = _fit_ngram_index(batch)
    batches = [batch] if replay is None else [batch, replay.batch]
    ngram_features = vstack([_build_ngram_features(texts, index, idf) for texts in batches], format="csr")
    dense_features = np.vstack([_build_dense_features(texts, embedding) for texts in batches])
    base_logits = compute_log_probabilities(base_probabilities.astype(float))
    post_count, class_count = label_masks.shape
    # The first parameter is scaled so that its curvature resembles the others', which speeds up L-BFGS.
    base_step = post_count**-0.5

    def unpack_params(params: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        weights = params[1:].reshape(-1, class_count)
        return params[0] * base_step, weights[: len(index)], weights[len(index) :]

    def compute_loss_and_gradient(params: np.ndarray) -> tuple[float, np.ndarray]:
        base_change, ngram_weights, dense_weights = unpack_params(params)
        logits = ngram_features @ ngram_weights + dense_features @ dense_weights
        probabilities = softmax((1 + base_change) * base_logits + logits[:post_count]) + 1e-12
        likelihoods = (probabilities * label_masks).sum(axis=1, keepdims=True)
        residuals = probabilities - probabilities * label_masks / likelihoods
        base_gradient = np.vdot(residuals, base_logits) + BASE_WEIGHT_PENALTY * base_change
        penalty = BASE_WEIGHT_PENALTY * base_change**2 + WEIGHT_PENALTY * params[1:] @ params[1:]
        loss = -np.log(likelihoods).sum() + penalty / 2
        if replay is not None:
            replay_penalty, replay_gradient = replay.compute_penalty(logits[post_count:], post_count)
            loss, residuals = loss + replay_penalty, np.vstack([residuals, replay_gradient])
        weight_gradient = np.vstack([ngram_features.T @ residuals, dense_features.T @ residuals]).ravel()
        return loss, np.r_[base_gradient * base_step, weight_gradient + WEIGHT_PENALTY * params[1:]]

    initial_params = np.zeros(1 + class_count * (len(index) + dense_features.shape[1]))
    result = minimize(
        compute_loss_and_gradient, initial_params, jac=True, method="L-BFGS-B", options=SOLVER_OPTIONS
    )
    base_change, ngram_weights, dense_weights = unpack_params(result.x)
    table = np.column_stack([idf**2, np.pad(ngram_weights, ((0, 1), (0, 0))) * idf[:, None]])
    ngrams = LinearScorer(index, table.astype(np.float32), dense_weights[0], {"label": class_count})
    return Correction(float(1 + base_change), ngrams, embedding, dense_weights[1:] * EMBEDDING_SCALE)


def _fit_ngram_index(batch: Batch) -> tuple[NgramIndex, np.ndarray]:
    """Return the frequent n-grams of `batch` and their idf, whose last entry is for all other n-grams."""
    keys = np.unique(batch.vocabulary.hash_ngrams(NGRAM_RANGE)[0])
    counts = batch.build_count_matrix() @ NgramIndex(keys, *NGRAM_RANGE).build_count_matrix(batch.vocabulary)
    post_counts = np.bincount(counts.indices, minlength=len(keys))
    frequent_mask = post_counts >= MIN_POSTS_PER_NGRAM
    idf = np.log((1 + len(batch)) / (1 + np.append(post_counts[frequent_mask], 1))) + 1
    return NgramIndex(keys[frequent_mask], *NGRAM_RANGE), idf


def _build_ngram_features(batch: Batch, index: NgramIndex, idf: np.ndarray) -> csr_array:
    """Return tf-idf features with the normalization of `LinearScorer`, shape (n_posts, len(index))."""
    counts = batch.build_count_matrix() @ index.build_count_matrix(batch.vocabulary)
    return (diags_array(compute_inverse_norms(counts @ idf**2)) @ counts @ diags_array(idf))[:, :-1]


def _build_dense_features(batch: Batch, embedding: PostEmbedding | None) -> np.ndarray:
    """Return a column of ones for the bias, followed by the scaled `embedding`."""
    ones = np.ones((len(batch), 1))
    return ones if embedding is None else np.hstack([ones, embedding.embed_posts(batch) * EMBEDDING_SCALE])
