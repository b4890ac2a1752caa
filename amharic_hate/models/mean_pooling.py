"""The base class of models whose input is the mean of a post's word vectors."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from amharic_hate.features import Preprocessor
from amharic_hate.models.base import Model, shared_field
from amharic_hate.models.dataset import Dataset
from amharic_hate.models.heads import FittedHead
from amharic_hate.models.neural.base import get_word_vectors
from amharic_hate.predict.scorers import MeanPoolingScorer, Scorer
from amharic_hate.vectors.sources import VectorSource


@dataclass(repr=False, eq=False)
class MeanPoolingModel(Model):
    """A scikit-learn estimator on mean word vectors. A subclass implements `fit_head`."""

    vectors: VectorSource | None = shared_field(None)
    preprocessor: Preprocessor | None = shared_field(None)
    seed: int = shared_field(0)

    def fit_head(self, mean_vectors: np.ndarray, dataset: Dataset) -> Any:
        """Return a scikit-learn estimator fitted on `mean_vectors`, shape (n_posts, n_dimensions)."""
        raise NotImplementedError

    def _fit(self, dataset: Dataset, validation_set: Dataset | None) -> None:
        batch = self.get_preprocessor().encode_texts(dataset.texts)
        self.vectors_ = get_word_vectors(self.vectors, batch, dataset, self.get_preprocessor())
        self.head_ = FittedHead(self.fit_head(self.vectors_.compute_mean_vectors(batch), dataset))

    def build_scorer(self, portable: bool = False) -> Scorer:
        return MeanPoolingScorer(self.vectors_, self.head_.build_predict_function(portable))
