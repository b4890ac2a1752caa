from dataclasses import replace

import numpy as np
import pytest

from amharic_hate import load
from amharic_hate.features import Preprocessor
from amharic_hate.predict.saved_model import SavedModel
from amharic_hate.predict.scorers import Scorer, softmax
from amharic_hate.serialization.serializable import serialized_field


class KeywordScorer(Scorer, serialized_name=None):
    """Each output is the maximum over a post's keywords, so that a second keyword adds nothing."""

    logits_by_word: dict = serialized_field("logits")  # hate, offensive, normal, threat

    def score(self, batch):
        baseline = [0.0, 0.0, 2.0, -4.0]
        logits = np.array(
            [
                np.max([baseline, *(self.logits_by_word.get(word, baseline) for word in words)], axis=0)
                for words in batch.iter_sentences()
            ]
        )
        return {"label": softmax(logits[:, :3]), "threat": 1 / (1 + np.exp(-logits[:, 3:]))}


@pytest.fixture(scope="session")
def shipped_classifier():
    return load()


@pytest.fixture(scope="session")
def create_keyword_model():
    """A function that builds a 3-class model from {word: four logits}, with synthetic held-out scores."""

    def create_keyword_model(logits_by_word, **overrides):
        rng = np.random.default_rng(0)
        labels = rng.choice(3, 4000, p=[0.4, 0.2, 0.4])
        probabilities = softmax(2 * (np.eye(3)[labels] * 2 + rng.normal(size=(4000, 3))))
        classes, scorer = ["hate", "offensive", "normal"], KeywordScorer(logits_by_word)
        model = SavedModel(
            classes, Preprocessor.from_options(), scorer, {}, None, np.full(3, 1 / 3), np.ones(3), True
        )
        return replace(
            model, **{"holdout_scores": {"": probabilities}, "holdout_labels": labels, **overrides}
        )

    return create_keyword_model
