"""Every config key either changes the model or is reported as unused."""

from types import SimpleNamespace

import pytest

from amharic_hate import Config
from amharic_hate.config.pipeline import build_model
from amharic_hate.config.usage import check_keys_used, explain_unused_key
from amharic_hate.evaluation.folds import serialize_params
from amharic_hate.models import MODELS

OTHER_VALUES = {"head": "svm", "base": "other", "emb": "word2vec-sg", "text": "starter", "vectors.epochs": 1}
SAMPLE_KEYS = {"ngram.c": 2.0, "cnn-gru.filters": 3, "rnn.units": 3, "chi2.features": 9, "repeated.seeds": 2}


def describe_model(config):
    vectors = SimpleNamespace(emb=config.emb, text=config.text, settings=config.vectors)
    return repr(serialize_params(build_model(config, lambda: vectors)))


@pytest.mark.parametrize("model", MODELS)
def test_key_is_unused_exactly_if_it_does_not_reach_the_model(model):
    config = Config(model=model)
    for key, value in (OTHER_VALUES | SAMPLE_KEYS).items():
        has_effect = describe_model(config.with_overrides({key: value})) != describe_model(config)
        assert has_effect == (explain_unused_key(config, key) is None), key


@pytest.mark.parametrize(
    ("settings", "key"),
    [
        ({"head": "rf"}, "cnn-gru.svm_c"),
        ({"emb": "pretrained"}, "vectors.max_words"),
        ({"emb": "words.vec"}, "vectors.dimensions"),
        ({"emb": "word2vec-sg"}, "vectors.longest_ngram"),
        ({"emb": "fasttext-cbow"}, "vectors.sg_window"),
        ({"text": "none"}, "vectors.tuning_epochs"),
        ({"normalizer": {"profile": "neutral"}}, "guards.mask_groups"),
        ({"model": "oc-svm"}, "calibration.share"),
        ({"calibration": {"share": 0}}, "calibration.refit"),
    ],
)
def test_key_is_unused_under_another_setting(settings, key):
    assert explain_unused_key(Config(**settings), key)
    assert not explain_unused_key(Config(head="svm"), key)


def test_unused_key_of_a_config_file_is_listed(capsys):
    check_keys_used(Config(model="ngram", base="other", preset="thesis", ngram={"c": 2}), [], {})
    assert capsys.readouterr().err == "These settings of the config do not apply here: base.\n"
