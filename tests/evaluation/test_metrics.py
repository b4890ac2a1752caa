import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import precision_recall_fscore_support

from amharic_hate.evaluation.metrics import (
    compute_calibration_error,
    compute_confusion_matrix,
    compute_scores,
)


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 2)), min_size=1))
def test_scores_match_scikit_learn(pairs):
    true_indices, predicted_indices = np.array(pairs).T
    scores = compute_scores(compute_confusion_matrix(true_indices, predicted_indices, 3))
    for average in ("macro", "weighted"):
        expected = precision_recall_fscore_support(
            true_indices, predicted_indices, labels=np.unique(true_indices), average=average, zero_division=0
        )
        actual = [scores[f"{average}_{metric}"] for metric in ("precision", "recall", "f1")]
        assert actual == pytest.approx(expected[:3])


def test_calibration_error_is_mean_gap_between_confidence_and_accuracy():
    probabilities = np.array([[0.9, 0.1]] * 10 + [[0.4, 0.6]] * 10)
    true_indices = np.array([0] * 7 + [1] * 9 + [0] * 4)
    assert compute_calibration_error(probabilities, true_indices) == pytest.approx(0.1)
