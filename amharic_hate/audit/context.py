"""The model under audit, and the predictions that several checks share."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from amharic_hate.audit.datasets import FeedSplit, build_behavior_cases, load_ordinary_posts, load_sentences
from amharic_hate.constants import NORMAL, is_hate
from amharic_hate.data import Corpus
from amharic_hate.errors import UserError
from amharic_hate.predict import Classifier


@dataclass(eq=False)
class AuditContext:
    """A classifier and labeled corpora. Each frame property has the columns of `predict_posts` added."""

    classifier: Classifier
    corpora: Sequence[Corpus]

    def __post_init__(self) -> None:
        classes = self.classifier.classes
        if NORMAL not in classes or not any(map(is_hate, classes)):
            raise UserError(f"an audit requires hate and normal classes; this model has {', '.join(classes)}")

    def predict_posts(self, texts: Iterable[str]) -> pd.DataFrame:
        """Return a row per text: the hate `score`, and whether it is `declined`, `hate` or `flagged`."""
        batch = self.classifier.columns(texts)
        return pd.DataFrame(
            {
                "score": np.nan_to_num(batch.scores) @ [is_hate(label) for label in batch.classes],
                "declined": np.array([label is None for label in batch.labels], bool),
                "hate": np.array([is_hate(label) for label in batch.labels], bool),
                "flagged": np.array([label not in (None, NORMAL) for label in batch.labels], bool),
                "threat_score": batch.threats,
                "predicted_target": batch.targets,
                "predicted_intensity": batch.intensities,
            }
        )

    def sample_true_positives(self, max_count: int) -> list[str]:
        """Return up to `max_count` labeled hate posts that the model labels hate."""
        texts = self.posts["text"][self.posts["is_hate"] & self.posts["hate"]]
        return list(texts.sample(min(max_count, len(texts)), random_state=0))

    @property
    def feed_split(self) -> FeedSplit:
        return "dev" if all(corpus.name.endswith(":dev") for corpus in self.corpora) else "test"

    @cached_property
    def posts(self) -> pd.DataFrame:
        """The posts of all corpora, with `is_hate` for the true label."""
        posts = pd.concat([corpus.posts for corpus in self.corpora])
        return self._add_predictions(posts.assign(is_hate=posts["label"].map(is_hate)))

    @cached_property
    def ordinary_posts(self) -> pd.DataFrame:
        return self._add_predictions(load_ordinary_posts(self.feed_split))

    @cached_property
    def sentences(self) -> pd.DataFrame:
        return self._add_predictions(load_sentences(self.feed_split))

    @cached_property
    def behavior_cases(self) -> pd.DataFrame:
        return self._add_predictions(build_behavior_cases())

    def _add_predictions(self, rows: pd.DataFrame) -> pd.DataFrame:
        return rows.reset_index(drop=True).join(self.predict_posts(rows["text"].tolist()))
