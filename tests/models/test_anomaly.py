"""The anomaly detectors: thresholds, training without labels, and the effect of a few labels."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from amharic_hate import Config, UserError, load, train
from amharic_hate.data import write_table
from amharic_hate.models import MODELS
from amharic_hate.models.dataset import Dataset


@pytest.fixture(scope="module")
def normal_texts(starter_posts):
    """Distinct normal posts, each the start of one starter post and the end of another."""
    sentences = [text.split() for text in starter_posts["text"][starter_posts["label"] == "normal"]]
    index_pairs = np.random.default_rng(0).integers(len(sentences), size=(3000, 2))
    texts = (" ".join(sentences[first][:4] + sentences[second][4:]) for first, second in index_pairs)
    return list(dict.fromkeys(texts))


def fit_detector(model, hate_texts, normal_texts):
    labels = ["hate"] * len(hate_texts) + ["normal"] * len(normal_texts)
    rows = pd.DataFrame({"text": hate_texts + normal_texts, "label": labels})
    return model.fit_dataset(Dataset(rows, ("hate", "normal")))


def compute_auc(model, hate_texts, normal_texts):
    is_hate = [True] * len(hate_texts) + [False] * len(normal_texts)
    return roc_auc_score(is_hate, model.predict_proba(hate_texts + normal_texts)[:, 0])


@pytest.mark.parametrize("rate", [0.05, 0.3])
def test_threshold_gives_the_configured_false_positive_rate(normal_texts, rate):
    # One threshold comes from 300 posts, so a single fit has a relative error of 30% at the lower rate.
    models = [MODELS["oc-svm"](false_alarms=rate, seed=seed) for seed in range(5)]
    labels = [
        fit_detector(model, ["ክፉ"], normal_texts[:2000]).predict(normal_texts[2000:]) for model in models
    ]
    assert np.mean(np.array(labels) == "hate") == pytest.approx(rate, rel=0.5)


def test_deep_sad_trains_on_unlabeled_posts_alone(normal_texts, tiny_settings, tmp_path):
    (tmp_path / "feed.txt").write_text("\n".join(normal_texts[:200]), "utf-8")
    settings = tiny_settings | {"data": (), "unlabelled": tmp_path / "feed.txt", "model": "deep-sad"}
    run = train(Config(**settings, out=tmp_path / "run"))
    assert run.metrics["classes"] == ["hate", "normal"] and run.metrics["accuracy"] > 0.7
    assert "posts count as normal" in str(run.report)
    assert len({result.scores["hate"] for result in run.classifier().classify(normal_texts[:50])}) > 40
    with pytest.raises(UserError, match="need held-out posts of hate"):
        load(run.folder, hate_share=0.1)
    with pytest.raises(UserError, match="at least two classes"):
        train(Config(**settings | {"model": "blend"}))


def test_deep_sad_reaches_auc_90_with_30_labels(normal_texts, starter_posts):
    hate_rows = starter_posts[starter_posts["label"] == "ethnic-hate"]
    hate_texts = list(hate_rows["text"].sample(frac=1, random_state=0))
    aucs = {}
    for label_count in (0, 30):
        model = fit_detector(MODELS["deep-sad"](widest=2), hate_texts[:label_count], normal_texts[:400])
        aucs[label_count] = compute_auc(model, hate_texts[30:], normal_texts[400:600])
    assert aucs[30] > max(aucs[0], 0.9)
    assert not [weight for weight in model.network_.keras_model.weights if weight.name == "bias"]


def test_unlabeled_duplicates_of_labeled_posts_are_excluded(normal_texts, starter_posts, tmp_path):
    """There are also fewer labeled posts than folds."""
    labeled_rows = starter_posts[starter_posts["label"] == "ethnic-hate"].head(2).assign(label="hate")
    write_table(labeled_rows[["text", "label"]], tmp_path / "labeled.csv")
    (tmp_path / "feed.txt").write_text("\n".join([*normal_texts[:90], *labeled_rows["text"]]), "utf-8")
    paths = {"data": tmp_path / "labeled.csv", "unlabelled": tmp_path / "feed.txt", "out": tmp_path / "run"}
    metrics = train(Config(model="oc-svm", folds=3, jobs=1, **paths)).metrics
    assert metrics["left_out"] == {"unlabelled copies of labelled posts": 2} and metrics["n"] == 92
    assert 0 <= metrics["roc_auc"] <= 1 and 0 < metrics["average_precision"] <= 1


def test_too_few_normal_posts_are_rejected(normal_texts):
    with pytest.raises(UserError, match="requires 20 distinct normal training posts, got 9"):
        fit_detector(MODELS["oc-svm"](), ["ክፉ"], normal_texts[:9])


def test_collapse_is_rejected():
    wordless_texts = ["😀" * count for count in range(1, 60)]
    with pytest.raises(UserError, match="collapsed"):
        fit_detector(MODELS["oc-svm"](), ["ክፉ"], wordless_texts)
