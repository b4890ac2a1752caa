"""Sliding-window scoring of long posts."""

from dataclasses import dataclass

import numpy as np

from amharic_hate.constants import NORMAL, is_hate
from amharic_hate.data.background import Background
from amharic_hate.features import Batch
from amharic_hate.models.base import Wrapper
from amharic_hate.models.dataset import Dataset
from amharic_hate.predict.scorers import Scorer, compute_log_probabilities, compute_logits
from amharic_hate.predict.sliding_window import SlidingWindowScorer

MIN_WINDOW_SIZE = 22  # words
MIN_UNSPLIT_LENGTH = 30  # words; a post up to this length is never split
NON_HATE_SEVERITY = 0.4  # of a class that is neither hate (1) nor normal (0)
LONG_POST_FALSE_ALARMS = 0.065
MAX_PENALIZED_RATIO = 7  # a fitted penalty stops growing at this multiple of the unsplit length
LONG_POST_COUNT = 600  # joined from the background's holdout texts, to fit the length penalty
TEXTS_PER_LONG_POST = (5, 15)


@dataclass(repr=False, eq=False)
class Windowed(Wrapper):
    """Scores a post above the 95th percentile of training lengths in windows of the median length.

    Args:
        model: The model that scores each window.
        length_penalty: Increase of the normal class's logit per unit of log length.
        background: If set, the length penalty is instead the lowest that flags at most
            `LONG_POST_FALSE_ALARMS` of long posts joined from its holdout texts.
    """

    length_penalty: float = 0.3
    background: Background | None = None

    def _fit(self, dataset: Dataset, validation_set: Dataset | None) -> None:
        super()._fit(dataset, validation_set)
        lengths = self.get_preprocessor().encode_texts(dataset.texts).lengths
        median_length, long_length = np.percentile(lengths, [50, 95])
        self.window_size_ = max(int(median_length), MIN_WINDOW_SIZE)
        self.max_unsplit_length_ = max(int(long_length), MIN_UNSPLIT_LENGTH)
        scorers = {"": super().build_scorer(), **super().get_member_scorers()}
        self.length_penalties_ = dict.fromkeys(scorers, self.length_penalty)
        if self.background is not None:
            batch = self.get_preprocessor().encode_texts(_join_texts(self.background.holdout_texts))
            self.length_penalties_ = {
                name: self._fit_penalty(scorer, batch) for name, scorer in scorers.items()
            }

    def build_scorer(self, portable: bool = False) -> Scorer:
        return self._wrap_scorer(super().build_scorer(portable), self.length_penalties_[""])

    def get_member_scorers(self, portable: bool = False) -> dict[str, Scorer]:
        members = super().get_member_scorers(portable)
        return {
            name: self._wrap_scorer(member, self.length_penalties_[name]) for name, member in members.items()
        }

    def _fit_penalty(self, scorer: Scorer, batch: Batch) -> float:
        window_scorer = self._wrap_scorer(scorer, 0)
        assert isinstance(window_scorer, SlidingWindowScorer)
        scores, normal_index = window_scorer.score(batch), window_scorer.normal_index
        logits = compute_log_probabilities(scores["label"]) + np.log(self.get_decision_weights())
        margins = np.delete(logits, normal_index, axis=1).max(axis=1) - logits[:, normal_index]
        if "threat" in scores:
            margins = np.maximum(margins, compute_logits(scores["threat"][:, 0]))
        # The penalty at which each post stops being flagged.
        penalties = margins / np.maximum(window_scorer.compute_penalty_units(batch.lengths), np.log(2))
        return max(float(np.quantile(penalties, 1 - LONG_POST_FALSE_ALARMS)), 0)

    def _wrap_scorer(self, scorer: Scorer, length_penalty: float) -> Scorer:
        classes = self.classes_.tolist()
        if NORMAL not in classes:
            return scorer
        severity = [1.0 if is_hate(label) else NON_HATE_SEVERITY * (label != NORMAL) for label in classes]
        return SlidingWindowScorer(
            scorer,
            normal_index=classes.index(NORMAL),
            severity=np.array(severity),
            max_unsplit_length=self.max_unsplit_length_,
            window_size=self.window_size_,
            stride=self.window_size_ // 4,
            length_penalty=length_penalty,
            max_penalized_length=MAX_PENALIZED_RATIO * self.max_unsplit_length_ if self.background else None,
        )


def _join_texts(texts: list[str]) -> list[str]:
    rng = np.random.default_rng(0)
    text_counts = rng.integers(*TEXTS_PER_LONG_POST, LONG_POST_COUNT)
    return [" ".join(texts[index] for index in rng.integers(len(texts), size=count)) for count in text_counts]
