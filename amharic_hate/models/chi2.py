"""The n-gram model with chi-squared feature selection."""

from dataclasses import dataclass

import numpy as np
from pydantic import PositiveInt
from scipy.sparse import csr_array, diags_array
from sklearn.feature_selection import chi2

from amharic_hate.models.dataset import Dataset
from amharic_hate.models.ngram import Ngram


@dataclass(repr=False, eq=False)
class Chi2(Ngram):
    """`Ngram` on the features with the highest chi-squared statistic."""

    name = "chi2"

    features: PositiveInt = 20_000
    """Number of features that the chi-squared test selects."""

    def select_columns(self, features: csr_array, dataset: Dataset) -> np.ndarray:
        """Return the indices of the selected columns of `features`, shape (n_posts, n_features)."""
        statistics = np.nan_to_num(chi2(features, dataset.label_indices)[0])
        return np.argsort(-statistics, kind="stable")[: self.features]

    def _mask_features(self, features: csr_array, dataset: Dataset) -> csr_array:
        column_mask = np.zeros(features.shape[1], np.float32)
        column_mask[self.select_columns(features, dataset)] = 1
        return csr_array(features @ diags_array(column_mask))
