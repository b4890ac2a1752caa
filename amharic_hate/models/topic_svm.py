"""An SVM on topic similarities (Anjum, 2024, chapter 6)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import PositiveFloat
from sklearn.decomposition import TruncatedSVD
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, StandardScaler, normalize

from amharic_hate.errors import UserError
from amharic_hate.models.dataset import Dataset
from amharic_hate.models.heads import fit_linear_svm
from amharic_hate.models.mean_pooling import MeanPoolingModel
from amharic_hate.vectors.clusters import find_topics


@dataclass(repr=False, eq=False)
class TopicSvm(MeanPoolingModel):
    """A linear SVM on the cosine similarity between a post and each topic centroid of the training set."""

    name = "topic-svm"

    c: PositiveFloat = 1.0
    """Inverse strength of the SVM's penalty."""

    def fit_head(self, mean_vectors: np.ndarray, dataset: Dataset) -> Any:
        topics = find_topics(mean_vectors, self.seed)
        if topics.max() < 0:
            raise UserError(f"topic-svm found no topics in {len(dataset):,} training posts; add more posts")
        scaler = make_pipeline(StandardScaler(with_std=False), Normalizer())
        unit_vectors = scaler.fit_transform(mean_vectors)
        topic_count = topics.max() + 1
        centroids = np.array([unit_vectors[topics == topic].mean(axis=0) for topic in range(topic_count)])
        projection = TruncatedSVD(len(centroids))  # never fitted: it multiplies by the centroids
        projection.components_, projection.n_features_in_ = normalize(centroids), unit_vectors.shape[1]
        svm = fit_linear_svm(projection.transform(unit_vectors), dataset, self.c)
        return make_pipeline(*scaler, projection, svm)
