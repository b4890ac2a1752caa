"""Every model must learn a separable task, so that a fault in its targets or loss fails a test."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from amharic_hate.features import HashedVocabulary, Preprocessor, WordVectors
from amharic_hate.features.ngrams import NO_NGRAMS
from amharic_hate.models import MODELS, Augmented, Calibrated, Ngram, Windowed
from amharic_hate.models.dataset import Dataset
from amharic_hate.models.fit_cache import cache_scope
from amharic_hate.vectors.sources import FixedVectorSource

CLASSES = ("hate", "offensive", "normal")
LETTERS_BY_CLASS = ("ለመረ", "ቀበተ", "ከዘገ")  # each class has its own words, and its own letters
WORDS_BY_CLASS = [[first + second for first in letters for second in letters] for letters in LETTERS_BY_CLASS]
PREPROCESSOR = Preprocessor.from_options(undisguise=False)

KERAS_PARAMS = {"epochs": 2, "learning_rate": 0.03}
CNN_GRU_PARAMS = {"filters": 8, "gru_units": 4, "trees": 10, **KERAS_PARAMS}
PARAMS = {
    "blend": {"models": (Ngram(preprocessor=PREPROCESSOR), MODELS["chi2"](preprocessor=PREPROCESSOR))},
    "cnn-gru": CNN_GRU_PARAMS,
    "rnn": {"units": 4, "hidden_units": 16, "bidirectional": False, **KERAS_PARAMS},
    "ngram-mlp": {"hidden_units": 16, **KERAS_PARAMS},
    "hate-swarm": {"particles": 4, "iterations": 2, "generations": 1},
    "transformer": {"epochs": 8, "learning_rate": 0.01, "batch_size": 16},
    "hate-detector": {"hidden_units": 16, "least_ratio": 1000, **KERAS_PARAMS},
    "encoder-cnn-lstm": {"filters": 16, "lstm_units": 8, **KERAS_PARAMS},
    "repeated": {"seeds": 2},
    "deep-sad": {"widest": 1, "filters": 64, "word_dropout": 0, "dropout": 0.2, "epochs": 5},
    "cvdd": {"contexts": 2, "attention_units": 4, "epochs": 1},
}


def generate_dataset(post_count, seed):
    rng = np.random.default_rng(seed)
    label_indices = rng.integers(len(CLASSES), size=post_count)
    texts = [" ".join(rng.choice(WORDS_BY_CLASS[index], rng.integers(4, 8))) for index in label_indices]
    return Dataset(pd.DataFrame({"text": texts, "label": np.take(CLASSES, label_indices)}), CLASSES)


@pytest.fixture(scope="module")
def vectors():
    """Word vectors in one cluster per class."""
    class_vectors = np.eye(len(CLASSES), 8).repeat(len(WORDS_BY_CLASS[0]), axis=0)
    table = class_vectors + np.random.default_rng(0).normal(0, 0.2, class_vectors.shape)
    keys = HashedVocabulary(np.ravel(WORDS_BY_CLASS).tolist()).keys
    return FixedVectorSource(WordVectors.from_blocks(keys, NO_NGRAMS, [table]))


def assert_model_learns(model):
    test_set = generate_dataset(150, seed=1)
    probabilities = model.fit_dataset(generate_dataset(300, seed=0)).predict_proba(test_set.texts)
    assert roc_auc_score(test_set.rows["label"] == "normal", probabilities[:, -1]) > 0.98
    if not model.is_detector:
        assert np.mean(probabilities.argmax(axis=1) == test_set.label_indices) > 0.95


@pytest.mark.parametrize("name", MODELS)
def test_model_learns(name, vectors, request):
    model = MODELS[name](**PARAMS.get(name, {}))
    param_names = model.get_params(deep=False)
    shared_params = {
        "vectors": vectors,
        "preprocessor": PREPROCESSOR,
        "model": Ngram(preprocessor=PREPROCESSOR),
    }
    if "base" in param_names:
        shared_params["base"] = request.getfixturevalue("encoder_directory")
    assert_model_learns(
        model.set_params(**{key: shared_params[key] for key in shared_params.keys() & param_names})
    )


def test_every_head_learns(vectors):
    with cache_scope():
        for head_params in (
            {"head": "rf"},
            {"head": "svm", "svm_c": 1},
            {"head": "svm", "svm_kernel": "rbf", "svm_c": 1},
        ):
            params = CNN_GRU_PARAMS | head_params
            assert_model_learns(MODELS["cnn-gru"](vectors=vectors, preprocessor=PREPROCESSOR, **params))


@pytest.mark.parametrize("wrapper_class", [Augmented, Calibrated, Windowed])
def test_wrapper_learns(wrapper_class):
    assert_model_learns(wrapper_class(Ngram(preprocessor=PREPROCESSOR)))


def test_calibration_corrects_an_underconfident_model():
    training_set, test_set = generate_dataset(300, seed=0), generate_dataset(150, seed=1)
    model = Ngram(c=0.1, preprocessor=PREPROCESSOR)
    confidences = [
        candidate.fit_dataset(training_set).predict_proba(test_set.texts).max(axis=1).mean()
        for candidate in (model, Calibrated(model))
    ]
    assert confidences[1] > confidences[0] + 0.1


def test_augmentation_adds_synthetic_posts_with_reduced_weight(monkeypatch):
    datasets = []
    monkeypatch.setattr(Ngram, "_fit", lambda self, dataset, validation_set: datasets.append(dataset))
    Augmented(Ngram()).fit_dataset(generate_dataset(300, seed=0))
    [dataset] = datasets
    assert set(dataset.rows["label"][dataset.is_synthetic]) == {"hate", "normal"}
    assert set(dataset.sample_weights[300:]) == {0.25} and set(dataset.sample_weights[:300]) == {1}
