"""A paired significance test of the difference in macro F1 between models."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.stats import norm

from amharic_hate.evaluation.metrics import compute_cell_indices, compute_scores
from amharic_hate.evaluation.predictions import HoldoutPredictions
from amharic_hate.models.splits import group_duplicates

SIGNIFICANCE_LEVEL = 0.05
MIN_PERMUTATIONS = 10_000
PERMUTATIONS_PER_TEST = 100  # keeps the smallest corrected p-value well below SIGNIFICANCE_LEVEL
PERMUTATIONS_PER_BATCH = 250  # bounds memory

IndexPairs = Sequence[tuple[int, int]]


@dataclass(frozen=True)
class Difference:
    """The result of a paired test."""

    score_difference: float  # the first model's macro F1 minus the second's
    standard_error: float
    p_value: float  # two-sided, and corrected for multiple comparisons

    @property
    def is_significant(self) -> bool:
        return self.p_value < SIGNIFICANCE_LEVEL

    def to_dict(self) -> dict[str, float]:
        """Return the values under their keys in metrics.json."""
        return {"lead": self.score_difference, "error": self.standard_error, "p": self.p_value}


class PairedTest:
    """A permutation test that swaps two models' predictions on random posts.

    Permutation captures the variance due to the posts, but not the variance of training, which shifts a
    whole fold. So the difference is also z-tested across the folds, and the larger p-value is used.

    Args:
        predictions: The predictions of each model, on the same posts and folds.
    """

    def __init__(self, predictions: Sequence[HoldoutPredictions]) -> None:
        dataset = predictions[0].dataset
        class_count = len(dataset.classes)
        self._matrix_shape = class_count, class_count + 1
        duplicate_groups, _ = group_duplicates(dataset)  # duplicates are not independent: they swap together
        _, folds = np.unique(predictions[0].folds, return_inverse=True)
        cells_by_model = [
            compute_cell_indices(dataset.label_indices, model.predicted_indices, class_count)
            for model in predictions
        ]
        self._post_counts = [self._count_cells(cells, duplicate_groups) for cells in cells_by_model]
        self._fold_counts = np.stack(
            [self._count_cells(cells, folds).toarray().T for cells in cells_by_model]
        )
        self._total_counts = self._fold_counts.sum(axis=1)

    def compare_pairs(self, tests: Sequence[IndexPairs]) -> list[Difference]:
        """Run a family of tests, and correct their p-values by Holm's method.

        Args:
            tests: For each test, the pairs of model indices whose mean difference is tested.
        """
        if not tests:
            return []
        swapped_counts = self._sample_swaps(max(MIN_PERMUTATIONS, PERMUTATIONS_PER_TEST * len(tests)))
        differences, errors, p_values = zip(
            *(self._run_test(pairs, swapped_counts) for pairs in tests), strict=True
        )
        return list(map(Difference, differences, errors, apply_holm_correction(p_values)))

    def _run_test(self, pairs: IndexPairs, swapped_counts: np.ndarray) -> tuple[float, float, float]:
        first, second = np.transpose(pairs)
        totals = self._total_counts
        observed = float(self._compute_difference(totals[first], totals[second]))
        shift = swapped_counts[second] - swapped_counts[first]
        null_samples = self._compute_difference(totals[first, None] + shift, totals[second, None] - shift)
        extreme_count = (np.abs(null_samples) >= abs(observed) - 1e-12).sum()
        p_value = (1 + extreme_count) / (1 + len(null_samples))
        by_fold = self._compute_difference(self._fold_counts[first], self._fold_counts[second])
        fold_error = by_fold.std(ddof=1) / np.sqrt(len(by_fold)) if len(by_fold) > 1 else 0
        if fold_error > 0:
            p_value = max(p_value, 2 * norm.sf(abs(observed) / fold_error))
        return observed, float(max(null_samples.std(), fold_error)), float(p_value)

    def _compute_difference(self, first_counts: np.ndarray, second_counts: np.ndarray) -> np.ndarray:
        """Return the mean macro F1 difference of flat confusion matrices, shape (n_pairs, ..., n_cells)."""
        first_scores, second_scores = (
            compute_scores(counts.reshape(*counts.shape[:-1], *self._matrix_shape))["macro_f1"]
            for counts in (first_counts, second_counts)
        )
        return (first_scores - second_scores).mean(axis=0)

    def _sample_swaps(self, permutation_count: int) -> np.ndarray:
        """Return the confusion matrices of random halves of the posts, shape (n_models, n_swaps, n_cells)."""
        rng = np.random.default_rng(0)
        mask_shape = self._post_counts[0].shape[1], PERMUTATIONS_PER_BATCH
        batches = []
        for _ in range(math.ceil(permutation_count / PERMUTATIONS_PER_BATCH)):
            masks = rng.integers(2, size=mask_shape, dtype=bool).astype(np.int32)
            batches.append([(counts @ masks).T for counts in self._post_counts])
        return np.concatenate(batches, axis=1)

    def _count_cells(self, cells: np.ndarray, groups: np.ndarray) -> csr_array:
        """Return the flat confusion matrix of each group of posts, shape (n_cells, n_groups)."""
        shape = math.prod(self._matrix_shape), groups.max() + 1
        return csr_array((np.ones(len(cells), np.int32), (cells, groups)), shape)


def apply_holm_correction(p_values: Sequence[float]) -> list[float]:
    """Return the Holm-adjusted p-values, in the same order."""
    order = np.argsort(p_values)
    multipliers = np.arange(len(p_values), 0, -1)
    adjusted = np.empty(len(p_values))
    adjusted[order] = np.maximum.accumulate(np.array(p_values)[order] * multipliers)
    return list(adjusted.clip(max=1).tolist())


def format_p_value(p_value: float) -> str:
    """Format with three decimals, and never as less than 0.001."""
    return f"{max(p_value, 0.001):.3f}"
