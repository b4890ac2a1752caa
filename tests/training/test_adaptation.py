"""Adaptation of a saved model to a user's labels."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score, roc_auc_score

from amharic_hate import UserError, adapt_classifier, load
from amharic_hate.features import NgramIndex
from amharic_hate.features.ngrams import NO_NGRAMS
from amharic_hate.models import Ngram, export_model
from amharic_hate.models.dataset import Dataset
from amharic_hate.predict import Classifier
from amharic_hate.predict.scorers import EnsembleScorer, LinearScorer
from amharic_hate.training.adaptation import replay

CODE_WORD = "ዥንጉርጉሮች"  # harmful in the user's posts, and unknown to the base model
CLASSES = ("hate", "offensive", "normal")


@pytest.fixture(autouse=True)
def _shrink_replay_set(monkeypatch):
    monkeypatch.setattr(replay, "SENTENCE_COUNT", 300)
    monkeypatch.setattr(replay, "PSEUDO_NEWS_COUNT", 100)


@pytest.fixture(scope="module")
def base(starter_posts):
    """An n-gram model of the starter corpus, with constant threat, target and intensity outputs."""
    rows = starter_posts.assign(label=starter_posts["label"].str.replace(r".*-hate", "hate", regex=True))
    model = export_model(Ngram(c=10).fit_dataset(Dataset(rows[["text", "label"]], CLASSES)))
    outputs = {"label": 3, "target": 4, "intensity": 1, "threat": 1}
    index, bias = NgramIndex(np.zeros(0, np.uint64), *NO_NGRAMS), np.r_[np.zeros(4), 1, 0, 0, 7, -2]
    auxiliary_scorer = LinearScorer(index, np.zeros((1, 10), np.float32), bias, outputs)
    return Classifier(
        replace(model, scorer=EnsembleScorer([auxiliary_scorer, model.scorer], [0, 1], np.zeros(3)))
    )


@pytest.fixture(scope="module")
def generate_posts(starter_posts):
    """A function that returns distinct posts of ordinary words, in which `code_word` marks hate."""
    words = " ".join(starter_posts["text"][starter_posts["label"] == "normal"]).split()

    def generate_posts(count, seed=0, code_word=CODE_WORD):
        rng = np.random.default_rng(seed)
        is_hate = np.arange(count) % 2 == 0
        texts = [" ".join([*rng.choice(words, 6), *[code_word] * int(flag)]) for flag in is_hate]
        return pd.DataFrame({"text": texts, "label": np.where(is_hate, "hate", "normal")})

    return generate_posts


@pytest.fixture(scope="module")
def result(base, generate_posts):
    return adapt_classifier(base, generate_posts(120), folds=3)


def compute_auc(classifier, posts):
    return roc_auc_score(
        posts["label"] == "normal", classifier.compute_scores(list(posts["text"]))["label"][:, -1]
    )


@pytest.mark.parametrize("fast", [False, True])
def test_saved_model_learns_the_labels_and_keeps_the_other_outputs(
    base, result, generate_posts, tmp_path, fast
):
    result.model.save_model(tmp_path / "model")
    adapted, test_posts = load(tmp_path / "model", fast=fast), generate_posts(100, seed=1)
    assert compute_auc(base, test_posts) < 0.7 and compute_auc(adapted, test_posts) > 0.9
    expected, actual = (classifier.compute_scores(list(test_posts["text"])) for classifier in (base, adapted))
    assert all(np.array_equal(actual[name], expected[name]) for name in ("threat", "target", "intensity"))
    assert load(tmp_path / "model", fast=fast, recall=0.8).operating_point.recall >= 0.8


def test_metrics_match_scikit_learn(base, result, generate_posts):
    posts, before = generate_posts(120), result.metrics["before"]
    predicted = [prediction.label != "normal" for prediction in base.classify(posts["text"])]
    assert before["roc_auc"] == pytest.approx(compute_auc(base, posts), abs=1e-3)
    assert before["macro_f1"] == pytest.approx(f1_score(posts["label"] == "hate", predicted, average="macro"))
    assert result.improved and result.metrics["after"]["roc_auc"] > 0.9
    assert "Predicted offensive counts as hate" in result.summary and "No gain" not in result.summary


def test_random_labels_give_no_gain(base, generate_posts):
    """A leak of a held-out post into its fold's correction would show a gain."""
    result = adapt_classifier(base, generate_posts(200, code_word=""), folds=3)
    assert not result.improved and result.summary.startswith("No gain")


def test_two_class_labels_do_not_relabel_offensive_posts(base, starter_posts):
    posts = starter_posts.assign(label=np.where(starter_posts["label"] == "normal", "normal", "hate"))
    adapted = Classifier(adapt_classifier(base, posts, folds=2).model)
    offensive_texts = starter_posts["text"][starter_posts["label"] == "offensive"]
    assert np.mean(np.array(adapted.columns(offensive_texts).labels) == "offensive") > 0.9


@pytest.mark.parametrize(("majority_label", "kept_label"), [("hate", "normal"), ("normal", "hate")])
def test_skewed_labels_do_not_erase_the_other_class(
    base, generate_posts, starter_posts, majority_label, kept_label
):
    """Decisions that are picked worst first are nearly all of one class, whatever their words."""
    posts = generate_posts(300, code_word="").assign(label=majority_label)
    posts["text"] = [" ".join(word[::-1] for word in text.split()) for text in posts["text"]]
    posts.loc[:9, "label"] = kept_label
    adapted = Classifier(adapt_classifier(base, posts, folds=2).model)
    texts = starter_posts["text"][starter_posts["label"].str.endswith(kept_label)]
    assert np.mean(np.array(adapted.columns(texts).labels) == kept_label) > 0.95


def test_adapted_model_is_adapted_again_without_scoring_its_training_posts(result, generate_posts):
    new_posts = generate_posts(120, seed=2, code_word="ጨፈቃዎች")
    second = adapt_classifier(Classifier(result.model), pd.concat([generate_posts(120), new_posts]), folds=2)
    assert second.metrics["n"] == 120 and "already trained on 120" in second.summary
    for code_word in (CODE_WORD, "ጨፈቃዎች"):
        assert compute_auc(Classifier(second.model), generate_posts(100, seed=3, code_word=code_word)) > 0.9
    with pytest.raises(UserError, match=r"got none; label more posts.*already trained on 120"):
        adapt_classifier(Classifier(result.model), generate_posts(120))


def test_duplicates_and_unreadable_posts_are_left_out(base, generate_posts):
    unreadable = pd.DataFrame({"text": ["only English words here", " ", "ሰላም " * 30_000], "label": "hate"})
    result = adapt_classifier(base, pd.concat([generate_posts(20), generate_posts(20), unreadable]), folds=2)
    assert result.metrics["n"] == 20
    assert "20 duplicates" in result.summary and "3 that the model does not score" in result.summary


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["hate"] * 20, "got 20 hate"),
        (["hate"] * 16 + ["normal"] * 4, "4 normal"),
        (["spam"] * 20, "no class 'spam'"),
        ([], "got none"),
    ],
)
def test_unusable_labels_are_rejected(base, generate_posts, labels, message):
    with pytest.raises(UserError, match=message):
        adapt_classifier(base, generate_posts(20).head(len(labels)).assign(label=labels))


def test_command_writes_a_run_that_can_be_adapted(result, generate_posts, run_cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result.model.save_model("start")
    generate_posts(30, seed=4).replace("normal", "<b>fine").to_csv("decisions.csv", index=False)
    command = ["train", "--from", "start", "--data", "decisions.csv", "--labels", "<b>fine=normal"]
    assert "before" in run_cli(*command, "--folds", 2, "--out", "run").stdout
    assert json.loads((tmp_path / "run/metrics.json").read_text("utf-8"))["folds"] == 2
    assert load("run").model.metadata["data"] == ["decisions.csv"]
    for flags, message in {
        "--out run": "earlier result",
        "--out start --overwrite": "contains the input",
        "--head svm": "--head has no effect",
        "--set seed=1": "--set has no effect",
        "--folds 1": "--folds must be",
    }.items():
        assert message in run_cli(*command, *flags.split(), expected_code=2).stderr
    assert "requires --data" in run_cli("train", "--from", "shipped", expected_code=2).stderr


def test_shipped_model_is_adapted_without_training_libraries(generate_posts, tmp_path):
    generate_posts(20).to_csv(tmp_path / "decisions.csv", index=False)
    code = (
        "import sys; sys.modules.update(dict.fromkeys(['sklearn', 'gensim', 'keras', 'jinja2']));"
        "from amharic_hate.cli import main; main()"
    )
    flags = [
        "--from",
        "shipped",
        "--data",
        tmp_path / "decisions.csv",
        "--folds",
        "2",
        "--out",
        tmp_path / "run",
    ]
    subprocess.run([sys.executable, "-c", code, "train", *flags], check=True)
    assert load(tmp_path / "run", fast=True).classify(["ሰላም ነው"])[0].label in CLASSES
