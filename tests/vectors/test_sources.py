"""Which vectors a config selects."""

import numpy as np
import pytest

from amharic_hate import Config, UserError
from amharic_hate.comparison.candidates import expand_grid
from amharic_hate.config import pipeline
from amharic_hate.features import HashedVocabulary, Preprocessor
from amharic_hate.vectors.sources import load_pretrained_source


def resolve_config(overrides):
    return pipeline.resolve_vector_settings(Config().with_overrides(overrides), public=True)


@pytest.mark.parametrize(
    ("overrides", "is_shipped"),
    [
        ({}, True),
        ({"emb": "fasttext-sg", "classes": 2, "vectors.tuning_epochs": 1}, True),
        ({"text": "none"}, False),
        ({"text": "starter"}, False),
        ({"vectors.dimensions": 50}, False),
        ({"emb": "fasttext-cbow"}, False),
        ({"normalizer.profile": "neutral"}, False),
        ({"preset": "thesis", "text": "none"}, False),
    ],
)
def test_only_default_fasttext_starts_from_the_shipped_vectors(overrides, is_shipped):
    config = resolve_config(overrides)
    assert (config.text == ("shipped",)) == is_shipped
    assert resolve_config(config.to_dict()) == config


@pytest.mark.parametrize(
    "overrides", [{"emb": "word2vec-sg"}, {"vectors.epochs": 1}, {"text": ["shipped", "enh"]}]
)
def test_shipped_text_with_other_settings_is_rejected(overrides):
    with pytest.raises(UserError, match="--text shipped requires"):
        resolve_config({"text": "shipped"} | overrides)


def test_shipped_vectors_are_trained_further_by_seed(starter_posts):
    batch = Preprocessor.from_options().encode_texts(list(starter_posts["text"]) * 3)
    vocabulary = HashedVocabulary(batch.vocabulary.words[:200])
    shipped_table = load_pretrained_source()(batch).lookup_vectors(vocabulary)
    first, repeated, other = (
        pipeline.build_vector_source(resolve_config({"seed": seed}), ())(batch).lookup_vectors(vocabulary)
        for seed in (0, 0, 1)
    )
    assert np.array_equal(first, repeated) and not np.array_equal(first, other)
    relative_change = np.linalg.norm(first - shipped_table) / np.linalg.norm(shipped_table)
    assert 0.02 < relative_change < 0.7


def test_compared_trainers_use_the_same_text():
    cells = expand_grid(Config(), {"emb": ["fasttext-sg", "word2vec-sg"]})
    assert len({resolve_config(config.to_dict()).text for _, config in cells}) == 1
