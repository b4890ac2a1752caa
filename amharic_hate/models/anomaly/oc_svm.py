"""A one-class SVM on mean word vectors."""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from pydantic import Field
from sklearn.svm import OneClassSVM

from amharic_hate.models.anomaly.detector import Detector
from amharic_hate.models.dataset import Dataset
from amharic_hate.models.heads import MAX_KERNEL_SAMPLES
from amharic_hate.models.mean_pooling import MeanPoolingModel


@dataclass(repr=False, eq=False)
class OcSvm(Detector, MeanPoolingModel):
    """A one-class SVM with an RBF kernel, fitted on the normal posts."""

    name = "oc-svm"
    score_sign = -1

    nu: Annotated[float, Field(gt=0, le=1)] = 0.1
    """Upper bound on the proportion of training posts outside the boundary."""

    def fit_head(self, mean_vectors: np.ndarray, dataset: Dataset) -> Any:
        sample = np.random.default_rng(self.seed).permutation(mean_vectors)[:MAX_KERNEL_SAMPLES]
        return OneClassSVM(nu=self.nu).fit(sample)
