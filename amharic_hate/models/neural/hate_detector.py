"""HateDetector (Anjum, 2024, chapter 4)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import PositiveFloat, PositiveInt
from scipy.special import xlogy

from amharic_hate.features import Batch, NgramIndex
from amharic_hate.features.ngrams import NO_NGRAMS
from amharic_hate.features.post_features import LexiconFeatures, PostFeature
from amharic_hate.models.base import Proportion
from amharic_hate.models.dataset import Dataset
from amharic_hate.models.neural.encoders import FrozenEncoderModel
from amharic_hate.predict.network import NetworkInputs


@dataclass(repr=False, eq=False)
class HateDetector(FrozenEncoderModel):
    """An MLP on a frozen encoder's mean state and on a lexicon that is fitted to the training posts."""

    name = "hate-detector"

    hidden_units: PositiveInt = 256
    """Size of the hidden layer."""
    dropout: Proportion = 0.3
    """Dropout rate of the hidden layer."""
    least_ratio: PositiveFloat = 10.83
    """Minimum log-likelihood ratio of a lexicon word. The default is p < 0.001."""
    learning_rate: PositiveFloat = 0.001
    epochs: PositiveInt = 6

    def fit_post_features(self, batch: Batch, dataset: Dataset) -> list[PostFeature]:
        """Return a lexicon of the words that are significantly more frequent in a class than outside it."""
        keys = np.unique(batch.vocabulary.keys)
        word_counts = NgramIndex(keys, *NO_NGRAMS).build_count_matrix(batch.vocabulary)
        occurrences = (batch.build_count_matrix() @ word_counts).sign()
        targets = dataset.build_targets(use_votes=False)
        ratios = compute_likelihood_ratios((occurrences.T @ targets)[:-1], targets.sum(axis=0))
        weights = np.where(ratios >= self.least_ratio, np.sqrt(np.abs(ratios) / self.least_ratio), 0)
        lexicon_mask = weights.any(axis=1)
        table = np.pad(weights[lexicon_mask], ((0, 1), (0, 0))).astype(np.float32)
        return [LexiconFeatures(NgramIndex(keys[lexicon_mask], *NO_NGRAMS), table)]

    def build_outputs(self, inputs: list[Any], training_inputs: NetworkInputs, class_count: int) -> list[Any]:
        from amharic_hate.models.neural.layers import (
            MaskedMeanPooling,
            add_output_layers,
            standardize_vectors,
        )

        states, mask, lexicon_features = inputs
        mean_state = MaskedMeanPooling()(standardize_vectors(states, mask, training_inputs.table), mask)
        return add_output_layers([mean_state, lexicon_features], class_count, self.dropout, self.hidden_units)


def compute_likelihood_ratios(post_counts: np.ndarray, class_sizes: np.ndarray) -> np.ndarray:
    """Return Dunning's G² of each word for each class against the rest, negative if it is rarer there.

    Args:
        post_counts: The number of posts of each class that contain each word, shape (n_words, n_classes).
        class_sizes: The number of posts in each class, shape (n_classes,).
    """
    post_counts, class_sizes = post_counts.astype(float), class_sizes.astype(float)
    word_totals, total_size = post_counts.sum(axis=1, keepdims=True), class_sizes.sum()
    in_class = _compute_log_likelihood(post_counts, class_sizes)
    out_of_class = _compute_log_likelihood(word_totals - post_counts, total_size - class_sizes)
    log_ratios = in_class + out_of_class - _compute_log_likelihood(word_totals, total_size)
    return 2 * log_ratios * np.sign(post_counts * total_size - word_totals * class_sizes)


def _compute_log_likelihood(successes: np.ndarray, trials: np.ndarray) -> np.ndarray:
    rate = successes / np.maximum(trials, 1)
    return xlogy(successes, rate) + xlogy(trials - successes, 1 - rate)
