import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from sklearn.metrics import f1_score

from amharic_hate.evaluation import paired
from amharic_hate.evaluation.paired import PairedTest, apply_holm_correction
from amharic_hate.evaluation.predictions import HoldoutPredictions
from amharic_hate.models.dataset import Dataset

LETTERS = "ለመረበተነከወዘደገጠፈ"
POST_INDICES = np.arange(600)
LABELS = POST_INDICES % 2
SINGLE_FOLD = np.zeros(600, int)


def run_paired_test(predicted_by_model, folds=SINGLE_FOLD, text_ids=POST_INDICES):
    texts = ["".join(LETTERS[int(digit)] + "ሙ" for digit in str(text_id)) for text_id in text_ids]
    rows = pd.DataFrame({"text": texts, "label": np.array(["hate", "normal"])[LABELS]})
    dataset = Dataset(rows, ("hate", "normal"))
    predictions = [
        HoldoutPredictions(dataset, folds, np.eye(2)[indices], indices) for indices in predicted_by_model
    ]
    return PairedTest(predictions).compare_pairs([[(0, 1)]])[0]


def flip_labels(indices):
    return LABELS ^ np.isin(POST_INDICES, indices)


def test_p_value_matches_mcnemar_where_f1_equals_accuracy():
    first, second = flip_labels(range(10)), flip_labels(range(10, 32))
    difference = run_paired_test([first, second])
    expected = f1_score(LABELS, first, average="macro") - f1_score(LABELS, second, average="macro")
    assert difference.score_difference == pytest.approx(expected)
    assert difference.p_value == pytest.approx(binomtest(10, 32).pvalue, abs=0.02)


def test_identical_predictions_have_zero_difference():
    difference = run_paired_test([flip_labels(range(50))] * 2, POST_INDICES % 5)
    assert difference.to_dict() == {"lead": 0, "error": 0, "p": 1}


def test_false_positive_rate_is_near_significance_level(monkeypatch):
    monkeypatch.setattr(paired, "MIN_PERMUTATIONS", 500)
    rng = np.random.default_rng(1)
    differences = [run_paired_test([LABELS ^ (rng.random(600) < 0.3) for _ in range(2)]) for _ in range(100)]
    assert 1 <= sum(difference.is_significant for difference in differences) <= 10


def test_duplicates_count_once():
    predicted = [LABELS, flip_labels(range(0, 40, 2))]
    assert run_paired_test(predicted).is_significant
    assert not run_paired_test(predicted, text_ids=[0] * 40 + list(range(40, 600))).is_significant


def test_difference_in_a_single_fold_is_not_significant():
    predicted = [LABELS, flip_labels(range(60))]
    assert run_paired_test(predicted, POST_INDICES % 5).is_significant
    assert not run_paired_test(predicted, POST_INDICES // 120).is_significant


def test_holm_correction():
    assert apply_holm_correction([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])
