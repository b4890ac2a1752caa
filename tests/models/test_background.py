"""Background text, soft labels and the threat output."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from amharic_hate import Config, UserError, train
from amharic_hate.audit.datasets import load_sentences
from amharic_hate.config import pipeline
from amharic_hate.data import background as background_module
from amharic_hate.data.background import is_known_to_teacher, load_background
from amharic_hate.data.post_labels import hash_posts
from amharic_hate.evaluation.experiment import Experiment
from amharic_hate.models import MODELS, Ngram, Windowed, export_model
from amharic_hate.models.background_rows import add_background
from amharic_hate.models.dataset import Dataset
from amharic_hate.models.wrappers.windowed import LONG_POST_FALSE_ALARMS
from amharic_hate.predict import Classifier
from amharic_hate.text.duplicates import compute_duplicate_keys

CLASSES = ("hate", "offensive", "normal")
LABELED, DISTILLED, UNLABELED = "ዞርቦች ሰነፎች ናቸው", "ዞርቦች መጡ አሉ", "ይህ ጽሁፍ መለያ የለውም"
WORDS = ["ዝናብ", "ገበያ", "መንገድ", "ትምህርት", "ቡና", "ስብሰባ", "ውሃ", "ከተማ", "ጨዋታ", "መብራት", "ሰብል", "ባንክ"]
NEWS = [
    f"{first} {second} {third} ተከፈተ" for first in WORDS[:4] for second in WORDS[4:8] for third in WORDS[8:]
]


@pytest.fixture
def small_background(monkeypatch):
    """Replace the public corpora and the label files with a few rows, and sample the sentences."""
    corpora = {"enh": NEWS, "facebook": [LABELED, DISTILLED, UNLABELED]}
    sentences = background_module.read_asset_table(background_module.SENTENCES)
    tables = {
        background_module.SENTENCES: sentences.iloc[::10],
        background_module.MODEL_LABELS: pd.DataFrame(
            {"sha256": hash_posts([LABELED]), "label": "hate", "threat": 0}
        ),
        background_module.TEACHER_LABELS: pd.DataFrame(
            {
                "sha256": hash_posts([LABELED, DISTILLED, "የኮርፐሱ ጽሁፍ"]),
                "hate": [60, 30, None],
                "offensive": [0, 10, None],
                "threat": [90, 20, 70],
            }
        ),
    }
    monkeypatch.setattr(background_module, "SOURCES", tuple(corpora))
    monkeypatch.setattr(background_module, "HOLDOUT_PROPORTION", 0.4)
    monkeypatch.setattr(
        background_module, "read_public_corpus", lambda name: pd.DataFrame({"text": corpora[name]})
    )
    monkeypatch.setattr(background_module, "read_asset_table", lambda name: tables[name].copy())


def test_labels_combine_the_model_label_the_teacher_and_the_source(small_background):
    posts = load_background().posts.set_index("text")
    assert posts.loc[LABELED, [*CLASSES, "threat"]].tolist() == pytest.approx([0.8, 0, 0.2, 0])
    assert posts.loc[DISTILLED, [*CLASSES, "threat"]].tolist() == pytest.approx([0.3, 0.1, 0.6, 0.2])
    assert (posts["normal"][posts.index.isin(NEWS)] == 1).all()
    assert UNLABELED not in posts.index
    assert DISTILLED not in set(load_background(use_teacher=False).posts["text"])


def test_holdout_and_excluded_posts_are_not_trained_on(small_background):
    background = load_background(compute_duplicate_keys([f"{LABELED}!! 😀"]))
    training_texts = set(background.posts["text"])
    assert LABELED not in training_texts
    assert background.holdout_texts
    assert set(background.holdout_texts) == set(NEWS) - training_texts


def test_teacher_is_not_used_when_it_read_an_evaluated_post(small_background, tmp_path, starter_posts):
    assert not is_known_to_teacher(pd.Series([LABELED, UNLABELED]))
    posts = starter_posts[["text", "label"]]
    for extra_texts, uses_teacher in (([], True), (["የኮርፐሱ ጽሁፍ"], False)):
        pd.concat([posts, pd.DataFrame({"text": extra_texts, "label": "normal"})]).to_csv(
            tmp_path / "posts.csv", index=False
        )
        background = Experiment.from_config(Config(data=tmp_path / "posts.csv", model="ngram")).background
        assert (DISTILLED in set(background.posts["text"])) == uses_teacher


@pytest.mark.parametrize("classes", [2, 3, 4])
def test_background_rows_have_only_the_classes_of_the_corpus(classes, small_background):
    experiment = Experiment.from_config(Config(data="starter", classes=classes, model="ngram"))
    dataset = add_background(experiment.training, experiment.background, seed=0)
    assert set(dataset.rows["label"][dataset.is_synthetic]) == set(dataset.classes)
    assert np.allclose(dataset.build_targets().sum(axis=1), 1)
    assert not dataset.rows["text"].str.contains("{", regex=False).any()


def test_background_adds_a_threat_output_and_is_never_scored(small_background, ngram_run, tmp_path):
    run = train(ngram_run.config.with_overrides({"background": True, "folds": 2, "out": tmp_path / "run"}))
    assert run.metrics["n"] == ngram_run.metrics["n"]
    cases = load_sentences("dev").query("kind in ('threat', 'chat')")
    assert roc_auc_score(cases["kind"] == "threat", run.classifier().columns(cases["text"]).threats) > 0.85
    assert ngram_run.classifier().classify(["ዞርቦችን ግደሉ"])[0].threat is None
    assert set(run.classifier().model.background_scores[""]) == {"label", "threat"}
    assert "model-labeled" in (run.folder / "model" / "README.md").read_text("utf-8")


def test_background_requires_a_normal_class(small_background):
    config = Config(data="starter", labels={"normal": "skip"}, model="ngram", background=True)
    with pytest.raises(UserError, match="requires the class normal"):
        train(config)


def test_length_penalty_is_fitted_to_the_false_alarm_rate(small_background, starter_posts):
    harmful_texts = starter_posts["text"][starter_posts["label"] != "normal"].tolist()
    normal_texts = starter_posts["text"][starter_posts["label"] == "normal"].tolist()
    texts = normal_texts + harmful_texts[::8]  # some windows look harmful
    background = background_module.Background(pd.DataFrame(), pd.DataFrame(), texts, pd.DataFrame())
    rng = np.random.default_rng(1)
    long_posts = [" ".join(rng.choice(texts, 12)) for _ in range(200)]
    flag_rates = []
    for model in (Windowed(Ngram()), Windowed(Ngram(), background=background)):
        model.fit(starter_posts["text"], starter_posts["label"])
        flag_rates.append(np.mean(model.predict(long_posts) != "normal"))
    assert flag_rates[0] > 0.2
    assert flag_rates[1] <= 2.5 * LONG_POST_FALSE_ALARMS


@given(st.lists(st.floats(0.01, 1), min_size=3, max_size=3))
def test_merging_classes_sums_soft_labels(weights):
    soft_label = {
        f"probability_{label}": [weight, np.nan] for label, weight in zip(CLASSES, weights, strict=True)
    }
    dataset = Dataset(pd.DataFrame({"text": ["ሀ", "ለ"], "label": "offensive", **soft_label}), CLASSES)
    merged = dataset.merge_classes({"hate": "hate", "offensive": "hate", "normal": "normal"})
    harmful = sum(weights[:2]) / sum(weights)
    assert np.allclose(merged.build_targets(), [[harmful, 1 - harmful], [1, 0]], atol=1e-6)


@pytest.mark.parametrize("overrides", [{"model": "ngram"}, {"model": "cnn-gru", "head": "svm"}])
def test_threat_column_is_learned_apart_from_the_label(overrides, starter_posts, tiny_settings):
    is_threat = np.arange(len(starter_posts)) % 2
    rows = starter_posts.assign(
        text=starter_posts["text"] + np.where(is_threat, " ግደሉ", ""), threat=is_threat
    )
    rows.loc[::5, "threat"] = np.nan
    network = {"filters": 32, "gru_units": 4, "epochs": 10}
    config = Config(
        **tiny_settings | {"cnn-gru": network, "emb": "pretrained", "text": None, "vectors": {}} | overrides
    )
    model = pipeline.build_model(config).fit_dataset(Dataset(rows, tuple(rows["label"].unique())))
    batch = Classifier(export_model(model)).columns(rows["text"])
    assert batch.scores.shape[1] == 4
    assert np.mean((batch.threats > np.median(batch.threats)) == is_threat) > 0.9


def test_interrupted_fine_tuning_resumes_with_frozen_layers(create_encoder, starter_posts, monkeypatch):
    base = create_encoder([chr(code) for code in range(0x1200, 0x135B)], layer_count=2)
    from amharic_hate.models.neural.torch_backend import ModuleTrainer

    texts, labels = starter_posts["text"][::8], starter_posts["label"][::8]

    def fit_model():
        return MODELS["transformer"](base=base, epochs=3, frozen_layers=1, learning_rate=0.01).fit(
            texts, labels
        )

    expected = fit_model()
    steps, train_step = [], ModuleTrainer.train_step

    def count_steps(trainer, *arrays):
        steps.append(1)
        if len(steps) == 4:  # in the second epoch of two steps
            raise KeyboardInterrupt
        return train_step(trainer, *arrays)

    monkeypatch.setattr(ModuleTrainer, "train_step", count_steps)
    with pytest.raises(KeyboardInterrupt):
        fit_model()
    resumed = fit_model()
    assert len(steps) == 4 + 4
    assert np.allclose(resumed.predict_proba(texts), expected.predict_proba(texts), atol=1e-5)
    original_layers = resumed.load_encoder().layers.encoder.layer
    is_unchanged = [
        bool((layer.output.dense.weight == original.output.dense.weight).all())
        for layer, original in zip(resumed.module_.encoder.layers.encoder.layer, original_layers, strict=True)
    ]
    assert is_unchanged == [True, False]
