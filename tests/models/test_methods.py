"""The behavior that is specific to one model. test_contract.py has the shared behavior."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from scipy.stats import chi2_contingency

from amharic_hate import Config, UserError
from amharic_hate.evaluation.experiment import Experiment
from amharic_hate.features import Preprocessor
from amharic_hate.features.post_features import SocialFeatures
from amharic_hate.features.word_ngrams import hash_word_ngrams
from amharic_hate.models import MODELS, Blend, Ngram, export_model, hate_swarm
from amharic_hate.models.dataset import Dataset
from amharic_hate.models.neural.hate_detector import compute_likelihood_ratios


@pytest.fixture(scope="module")
def dataset(starter_posts):
    return Dataset(starter_posts, ("religious-hate", "ethnic-hate", "offensive", "normal"))


def test_fasttext_matches_the_native_model(dataset):
    model, texts = MODELS["fasttext"]().fit_dataset(dataset), dataset.texts[::9]
    cleaned_texts = list(map(" ".join, model.get_preprocessor().encode_texts(texts).iter_sentences()))
    native_predictions = zip(*model.train_native_model(dataset).predict(cleaned_texts, k=-1), strict=True)
    expected = [np.array(scores)[np.argsort(labels)] for labels, scores in native_predictions]
    assert np.allclose(model.predict_proba(texts), expected, atol=1e-3)


@pytest.mark.parametrize(("name", "sizes"), [("undersampled", [10, 20]), ("oversampled", [25, 50])])
def test_resampling_reaches_the_ratio(name, sizes):
    model = MODELS[name](model=Ngram(), ratio=2).fit(["ሰላም ነው"] * 60, ["hate"] * 10 + ["normal"] * 50)
    assert np.allclose(model.model_.class_priors_, np.array(sizes) / sum(sizes))


def test_two_step_multiplies_the_probabilities_in_class_order(dataset):
    model, texts = (
        MODELS["two-step"](model=Ngram()).fit(dataset.texts, dataset.rows["label"]),
        dataset.texts[::40],
    )
    first_scores, second_scores = (step.predict_proba(texts) for step in model.get_submodels())
    scores = dict(zip(model.classes_, model.predict_proba(texts).T, strict=True))
    assert np.allclose(scores["normal"], first_scores[:, 1])
    for index, label in enumerate(model.submodels_["second"].classes_):
        assert np.allclose(scores[label], first_scores[:, 0] * second_scores[:, index])
    assert model.score(dataset.texts, dataset.rows["label"]) > 0.9


def test_repeated_offsets_the_seeds_of_nested_models(dataset):
    blend = Blend((MODELS["undersampled"](model=Ngram(), seed=7),))
    repeats = MODELS["repeated"](model=blend, seeds=2).fit_dataset(dataset).get_submodels()
    assert [repeat.models[0].seed for repeat in repeats] == [7, 8]
    assert not np.allclose(*(repeat.predict_proba(dataset.texts) for repeat in repeats))


def test_model_with_only_fast_leaves_is_fast(dataset):
    assert export_model(MODELS["two-step"](model=Ngram()).fit_dataset(dataset)).fast_member == "ngram"


def test_chi2_selects_the_configured_feature_count(dataset):
    model = MODELS["chi2"](features=30).fit(dataset.texts, dataset.rows["label"] == "normal")
    assert np.count_nonzero(model.build_scorer().table[:, 1:3].any(axis=1)) == 30


def test_swarm_selects_informative_features_and_drops_noise(dataset):
    rng = np.random.default_rng(0)
    features = rng.normal(size=(len(dataset), 24)) * 5
    features[:, :4] = dataset.build_targets() + rng.normal(size=(len(dataset), 4)) / 3
    fitness = hate_swarm.build_fisher_fitness(csr_array(features), dataset, np.arange(len(dataset)) % 2 == 0)
    subsets = hate_swarm.run_particle_swarm(fitness, (20, 24), 30, rng)
    feature_mask = hate_swarm.run_genetic_search(fitness, subsets, 20, rng)
    assert feature_mask[:4].all() and feature_mask[4:].sum() <= 4


@given(st.integers(1, 29), st.integers(1, 69))
def test_likelihood_ratio_matches_scipy(in_class_count, out_of_class_count):
    table = [[in_class_count, 30 - in_class_count], [out_of_class_count, 70 - out_of_class_count]]
    statistic = chi2_contingency(table, correction=False, lambda_="log-likelihood")[0]
    expected = np.sign(in_class_count * 70 - out_of_class_count * 30) * statistic
    ratios = compute_likelihood_ratios(np.array([[in_class_count, out_of_class_count]]), np.array([30, 70]))
    assert ratios[0, 0] == pytest.approx(expected, abs=1e-6)


def test_social_features_count_the_raw_text():
    batch = Preprocessor.from_options().encode_texts(["#ሰላም @ab @cd ነው!!! ምን፧ 😀🔥", "ሰላም ነው"])
    assert np.expm1(SocialFeatures()(batch)).round().tolist() == [[1, 2, 3, 1, 2], [0] * 5]
    windows = batch.extract_windows(np.array([1, 0, 0]), np.array([0, 0, 1]), np.array([1, 1, 1]))
    assert np.array_equal(SocialFeatures()(windows), SocialFeatures()(batch)[[1, 0, 0]])


def test_word_ngrams_share_stems_and_do_not_cross_posts():
    batch = Preprocessor.from_options().encode_texts(["የመንግስት ስራ", "", "መንግስቱ ስራ", "መንግስቱ", "ስራ"])
    keys = hash_word_ngrams(batch, 3)
    assert keys[0, 0] != keys[2, 0] and keys[0, 1:].tolist() == keys[2, 1:].tolist()
    assert keys[4, 2] != keys[2, 2]


def test_lexicon_file_is_inlined_in_the_config(tmp_path):
    (tmp_path / "words.txt").write_text("ክፉ\n\nሠላም\n", "utf-8-sig")
    config = Config(model="rnn", rnn={"lexicon": str(tmp_path / "words.txt"), "social": False})
    assert "ሠላም" in config.to_toml() and "[deep-sad]" not in config.to_toml()
    batch = Preprocessor.from_options().encode_texts(["ሰላም ክፉ ቀን", "ቀን"])
    [extractor] = MODELS["rnn"](**config.to_dict()["rnn"]).fit_post_features(batch, Dataset(None, ()))
    assert np.expm1(extractor(batch)).round().tolist() == [[2], [0]]


@pytest.mark.parametrize("model_name", ["transformer", "hate-detector"])
def test_encoder_without_ethiopic_tokens_is_rejected(create_encoder, model_name):
    config = Config(data="starter", model=model_name, base=create_encoder("abcdefghijklmnopqrstuvwxyz"))
    experiment = Experiment.from_config(config)
    with pytest.raises(UserError, match="encodes Ethiopic as the unknown token"):
        experiment.build_model(config)
    experiment.build_model(config.with_overrides({"normalizer.profile": "neutral"}))
    with pytest.raises(UserError, match="cannot load the encoder nobody/nothing: it is not cached"):
        experiment.build_model(config.with_overrides({"base": "nobody/nothing"}))


def test_recursive_model_is_rejected():
    with pytest.raises(UserError, match="two-step inside itself"):
        Experiment.from_config(Config(data="starter", model="two-step", blend={"models": ["two-step"]}))
