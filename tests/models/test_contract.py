"""The behavior that every model and head shares."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

from amharic_hate import Config, load
from amharic_hate.config.pipeline import build_model
from amharic_hate.evaluation.experiment import Experiment
from amharic_hate.features import Batch
from amharic_hate.models import MODELS, Ngram, export_model, iter_models
from amharic_hate.models.fit_cache import cache_scope
from amharic_hate.models.neural import keras_training
from amharic_hate.models.neural.encoders import EncoderModel
from amharic_hate.models.neural.keras_backend import keras, tf
from amharic_hate.predict.network import NetworkInputs

VARIANTS = {name: {"model": name} for name in MODELS} | {
    "svm": {"model": "cnn-gru", "head": "svm"},
    "rf": {"model": "cnn-gru", "head": "rf"},
    "svm, two classes": {"head": "svm", "classes": 2},
    "rf, two classes": {"head": "rf", "classes": 2},
    "thesis": {"preset": "thesis"},
    "lstm": {"model": "rnn", "rnn.cell": "lstm", "rnn.bidirectional": False, "rnn.lexicon": ["ሠላም", "ክፉ"]},
    "transformer in a blend": {"blend.models": ["transformer", "ngram"]},
}
EDGE_CASE_TEXTS = ["", "😀", "ሰላም", "ሰላም ነው", "ዛሬ ቀኑ ጥሩ ነው", "ሰላም ለሁሉም ሰው ይሁን " * 40]


@pytest.fixture(scope="module", params=VARIANTS)
def model_and_texts(request, tiny_settings):
    """A fitted model, and 40 holdout texts followed by `EDGE_CASE_TEXTS`."""
    config = Config.read(None, tiny_settings | VARIANTS[request.param])
    if any(isinstance(model, EncoderModel) for model in iter_models(build_model(config, lambda: None))):
        config = config.with_overrides({"base": request.getfixturevalue("encoder_directory")})
    experiment = Experiment.from_config(config)
    training_set, test_set = experiment.build_splits()[0]
    model, _ = experiment.build_model(config)
    return model.fit_dataset(training_set), [*test_set.texts[:40], *EDGE_CASE_TEXTS]


def test_predict_proba_returns_a_distribution(model_and_texts):
    model, texts = model_and_texts
    probabilities = model.predict_proba(texts)
    assert probabilities.shape == (len(texts), len(model.classes_))
    assert probabilities.min() >= 0 and np.allclose(probabilities.sum(axis=1), 1, atol=1e-5)
    assert probabilities.std(axis=0).min() > 0
    assert set(model.predict(texts)) <= set(model.classes_)
    assert not hasattr(clone(model), "classes_")


def test_scores_are_independent_of_the_batch(model_and_texts):
    model, texts = model_and_texts
    single_post_scores = np.concatenate([model.predict_proba([text]) for text in texts])
    assert np.allclose(model.predict_proba(texts), single_post_scores, atol=1e-4)


def test_saved_model_matches_the_fitted_model(model_and_texts, tmp_path):
    model, texts = model_and_texts
    export_model(model).save_model(tmp_path / "model")
    classifier = load(tmp_path / "model")
    assert np.allclose(classifier.compute_scores(texts)["label"], model.predict_proba(texts), atol=1e-4)
    assert [result.label for result in classifier.classify(texts[:40])] == model.predict(texts[:40]).tolist()
    assert {path.suffix for path in (tmp_path / "model").iterdir()} <= {".json", ".onnx", ".safetensors"}
    if any(isinstance(submodel, MODELS["cnn-gru"]) for submodel in iter_models(model)):
        assert not any(b"Loop" in path.read_bytes() for path in tmp_path.glob("model/*.onnx"))


@pytest.mark.parametrize("pool_size", [1, 2, 3])
@pytest.mark.parametrize("summary", ["max", "last"])
def test_cnn_gru_ignores_padding(pool_size, summary):
    vectors, mask = np.random.default_rng(0).normal(1, 1, (5, 3)).astype("f"), np.ones((5, 1), "f")
    model = MODELS["cnn-gru"](
        filters=4, gru_units=2, kernel_size=4, activation="tanh", pool_size=pool_size, summary=summary
    )
    network = model.build_network(NetworkInputs(vectors, Batch.from_lengths(np.array([5]))), 2)
    features = [
        network([np.pad(array, ((0, padding_length), (0, 0)))[None] for array in (vectors, mask)])[1]
        for padding_length in (0, 1, 6)
    ]
    assert np.allclose(features[0], features[1:], atol=1e-6)


def test_heads_share_one_network_and_training_is_deterministic(tiny_settings, monkeypatch):
    calls, build_train_step = [], keras_training.build_train_step
    monkeypatch.setattr(
        keras_training, "build_train_step", lambda *args: calls.append(args) or build_train_step(*args)
    )
    config = Config(**tiny_settings, model="cnn-gru")
    experiment = Experiment.from_config(config)
    training_set, test_set = experiment.build_splits()[0]

    def fit_and_predict(head):
        model, _ = experiment.build_model(config.with_overrides({"head": head}))
        return model.fit_dataset(training_set).predict_proba(test_set.texts)

    with cache_scope():
        scores = {head: fit_and_predict(head) for head in ("softmax", "svm", "rf")}
    assert len(calls) == 1 and not np.allclose(scores["softmax"], scores["svm"])
    assert np.array_equal(fit_and_predict("rf"), scores["rf"])


def test_model_works_in_grid_search(starter_posts):
    search = GridSearchCV(Ngram(), {"c": [0.001, 3.0]}, cv=2, scoring="neg_log_loss")
    assert search.fit(starter_posts["text"], starter_posts["label"]).best_params_ == {"c": 3.0}


def test_sample_weight_scales_the_gradient():
    logits, targets = tf.Variable([[2.0, 0.0], [2.0, 0.0]]), tf.constant([[1, 0], [0.25, 0]])
    with tf.GradientTape() as tape:
        loss = MODELS["rnn"]().compute_loss(keras.activations.softmax(logits), None, targets, 0)
    full_gradient, quarter_gradient = tape.gradient(loss, logits).numpy()
    assert full_gradient[0] < 0 and np.allclose(quarter_gradient, full_gradient / 4)
