"""The scikit-learn classifiers that can replace a network's softmax layer."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from sklearn.base import is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC, LinearSVC

from amharic_hate.models.dataset import Dataset
from amharic_hate.predict.graph import OnnxGraph
from amharic_hate.predict.scorers import PredictFunction

Head = Literal["softmax", "svm", "rf"]
Kernel = Literal["linear", "rbf"]

MARGIN_TO_LOGIT_SCALE = 2.5
MAX_KERNEL_SAMPLES = 10_000  # the training time of a kernel SVM is quadratic, so larger inputs are sampled


def fit_linear_svm(features: np.ndarray, dataset: Dataset, c: float) -> LogisticRegression:
    """Fit a linear SVM with penalty parameter `c` on `features`, shape (n_posts, n_features).

    Returns:
        A classifier whose probabilities are the softmax of the scaled margins. `Calibrated` corrects them
        on holdout posts.
    """
    mean = features.mean(axis=0)  # without centering, the penalty would shrink the intercept
    svm = LinearSVC(C=c, class_weight="balanced", dual=False)
    svm.fit(features - mean, dataset.label_indices, dataset.sample_weights)
    classifier = LogisticRegression()  # never fitted: it stores the SVM's weights
    classifier.classes_, classifier.n_features_in_ = svm.classes_, svm.n_features_in_
    classifier.coef_ = svm.coef_ * MARGIN_TO_LOGIT_SCALE
    classifier.intercept_ = (svm.intercept_ - svm.coef_ @ mean) * MARGIN_TO_LOGIT_SCALE
    return classifier


def fit_rbf_svm(features: np.ndarray, dataset: Dataset, c: float, seed: int) -> CalibratedClassifierCV:
    """Fit an RBF-kernel SVM with Platt scaling on `features`, shape (n_posts, n_features)."""
    labels = dataset.label_indices
    random_indices = np.random.default_rng(seed).permutation(len(labels))[:MAX_KERNEL_SAMPLES]
    first_index_per_class = np.unique(labels, return_index=True)[1]
    indices = np.union1d(random_indices, first_index_per_class)
    all_rows = np.arange(len(indices))
    classifier = CalibratedClassifierCV(SVC(C=c), cv=[(all_rows, all_rows)])
    return classifier.fit(features[indices], labels[indices], dataset.sample_weights[indices])


def fit_forest(
    features: np.ndarray, dataset: Dataset, tree_count: int, min_leaf_size: int, seed: int
) -> RandomForestClassifier:
    """Fit a random forest on `features`, shape (n_posts, n_features)."""
    forest = RandomForestClassifier(tree_count, min_samples_leaf=min_leaf_size, random_state=seed)
    return forest.fit(features, dataset.label_indices, dataset.sample_weights)


@dataclass(eq=False)
class FittedHead:
    """A fitted scikit-learn classifier, or an outlier detector with one column of scores."""

    estimator: Any

    def build_predict_function(self, portable: bool) -> PredictFunction:
        """Return a function from features to scores: an ONNX graph if `portable`, else the estimator's."""
        if portable:
            return self._graph
        if is_classifier(self.estimator):
            return lambda features: [self.estimator.predict_proba(features)]
        return lambda features: [self.estimator.decision_function(features)[:, None]]

    @cached_property
    def _graph(self) -> OnnxGraph:
        from skl2onnx import to_onnx

        example_input = np.zeros((1, self.estimator.n_features_in_), np.float32)
        options = {id(self.estimator): {"zipmap": False}} if is_classifier(self.estimator) else None
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            return OnnxGraph(to_onnx(self.estimator, example_input, options=options).SerializeToString())
