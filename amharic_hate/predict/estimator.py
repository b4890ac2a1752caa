"""scikit-learn's classifier protocol for a trained model. Imports scikit-learn only when called by it."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np

from amharic_hate.predict.results import PredictionBatch

NOT_JUDGED = "not judged"  # scikit-learn's metrics reject None among strings


class FrozenEstimatorMixin:
    """Makes a class with `classes` and `columns` usable as the last step of a pipeline."""

    classes: tuple[str, ...]

    def columns(self, posts: Iterable[str], *, explain: bool = False) -> PredictionBatch:
        """Return the predictions for `posts` as columns."""
        raise NotImplementedError

    @property
    def classes_(self) -> np.ndarray:
        """The columns of `predict_proba`: the classes in sorted order, as scikit-learn's metrics assume."""
        return np.sort(self.classes)

    def fit(self, X: Iterable[str], y: object = None) -> Self:
        """Return the classifier unchanged: it is already trained."""
        return self

    def predict(self, X: Iterable[str]) -> np.ndarray:
        """Return each post's label, or "not judged": shape (n_posts,)."""
        return np.array([label or NOT_JUDGED for label in self.columns(X).labels], object)

    def predict_proba(self, X: Iterable[str]) -> np.ndarray:
        """Return probabilities of shape (n_posts, n_classes), with NaN for a post that is not judged."""
        return self.columns(X).scores[:, np.argsort(self.classes)]

    def score(self, X: Iterable[str], y: Iterable[str]) -> float:
        """Return the accuracy of `predict(X)` against the labels `y`."""
        return float(np.mean(self.predict(X) == np.array(list(y), object)))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return no parameters: the options are fixed by `load`."""
        return {}

    def __sklearn_clone__(self) -> Self:
        return self

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, Tags, TargetTags

        return Tags("classifier", TargetTags(False), classifier_tags=ClassifierTags(), requires_fit=False)
