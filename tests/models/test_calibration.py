"""The holdout split, the decision weights and the options of the wrappers and heads."""

import numpy as np
import pandas as pd
import pytest

from amharic_hate import UserError
from amharic_hate.models import MODELS, Blend, Calibrated, Ngram
from amharic_hate.models.dataset import Dataset
from amharic_hate.models.heads import fit_forest, fit_linear_svm, fit_rbf_svm
from amharic_hate.models.splits import select_holdout

LETTERS = list("ለመረሰሸቀበተቸነከወዘደገ")
WORDS = [first + second + third for first in LETTERS for second in LETTERS for third in "ሉሙሩ"]


def generate_dataset(hate_count, normal_count, seed=0):
    """Random posts with a weak signal: hate draws 30% of its words from a subset of the vocabulary."""
    rng = np.random.default_rng(seed)
    word_indices = rng.integers(len(WORDS), size=(hate_count + normal_count, 8))
    word_indices[:hate_count][rng.random((hate_count, 8)) < 0.3] %= 90
    texts = list(map(" ".join, np.take(WORDS, word_indices)))
    labels = ["hate"] * hate_count + ["normal"] * normal_count
    return Dataset(pd.DataFrame({"text": texts, "label": labels}), ("hate", "normal"))


@pytest.mark.parametrize("share", [0.1, 0.15, 0.237, 0.3, 0.4, 0.45, 0.5])
def test_holdout_has_the_configured_share_of_each_class(share):
    holdout_mask = select_holdout(generate_dataset(60, 940), share, seed=0)
    assert holdout_mask[:60].sum() == pytest.approx(60 * share, abs=2)
    assert holdout_mask.sum() == pytest.approx(1000 * share, abs=2)


def test_calibrated_trains_on_the_posts_outside_the_holdout(monkeypatch):
    sizes, fit = [], Ngram._fit
    monkeypatch.setattr(Ngram, "_fit", lambda self, *args: sizes.append(len(args[0])) or fit(self, *args))
    Calibrated(Ngram(), share=0.4).fit_dataset(generate_dataset(100, 100))
    assert sizes == [120]


@pytest.mark.parametrize(("hate_count", "normal_count"), [(10, 90), (100, 3000)])
def test_rare_class_is_flagged_at_about_its_prior(hate_count, normal_count):
    model = Calibrated(Ngram()).fit_dataset(generate_dataset(hate_count, normal_count))
    test_set = generate_dataset(200, 200 * normal_count // hate_count, seed=1)
    flagged_count = np.sum(model.predict(test_set.texts) == "hate")
    assert 100 < flagged_count < 400


def test_zero_balance_selects_the_most_probable_class():
    model = Calibrated(Ngram(), balance=0).fit_dataset(generate_dataset(10, 90))
    assert model.get_decision_weights().tolist() == [1, 1]


def test_blend_keeps_every_member_of_one_type():
    dataset, members = generate_dataset(50, 50), (Ngram(c=0.1), Ngram(c=30))
    blend = Blend(members).fit_dataset(dataset)
    assert list(blend.get_member_scorers()) == ["ngram", "ngram 2"]
    first_scores, second_scores = (
        member.fit_dataset(dataset).predict_proba(dataset.texts) for member in members
    )
    expected = np.sqrt(first_scores * second_scores)
    assert np.allclose(
        blend.predict_proba(dataset.texts), expected / expected.sum(1, keepdims=True), atol=0.01
    )


@pytest.mark.parametrize("name", ["ngram", "chi2", "hate-swarm", "fasttext"])
def test_shortest_above_longest_is_rejected(name):
    with pytest.raises(UserError, match=rf"{name}.shortest must be from 1 to {name}.longest \(4\), got 5"):
        MODELS[name](shortest=5).fit_dataset(generate_dataset(5, 5))


@pytest.mark.parametrize(
    "fit_head",
    [
        lambda features, dataset: fit_linear_svm(features, dataset, c=1),
        lambda features, dataset: fit_rbf_svm(features, dataset, c=1, seed=0),
        lambda features, dataset: fit_forest(features, dataset, tree_count=20, min_leaf_size=5, seed=0),
    ],
    ids=["linear", "rbf", "forest"],
)
def test_head_uses_sample_weights(fit_head):
    """At feature value 1, 20 real hate posts outweigh 40 synthetic normal posts of weight 0.25."""
    dataset = generate_dataset(20, 40).append_synthetic(
        pd.DataFrame({"text": ["ሰላም"] * 40, "label": "normal"})
    )
    features = np.r_[np.ones(20), np.zeros(40), np.ones(40)][:, None]
    unweighted_dataset = Dataset(dataset.rows[["text", "label"]], dataset.classes)
    weighted, unweighted = (
        fit_head(features, data).predict_proba([[1]])[0, 0] for data in (dataset, unweighted_dataset)
    )
    assert weighted > max(unweighted + 0.05, 0.5)
