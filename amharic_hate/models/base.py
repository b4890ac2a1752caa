"""The base classes of all models, their config fields, and traversal of nested models."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar, Self

import numpy as np
import pandas as pd
from pydantic import Field
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils.validation import check_is_fitted

from amharic_hate.features import Preprocessor
from amharic_hate.models.dataset import Dataset
from amharic_hate.predict.decision import select_labels
from amharic_hate.predict.scorers import Scorer

Proportion = Annotated[float, Field(ge=0, lt=1)]
LearningCurves = dict[str, list[float]]  # metric name -> one value per epoch


def shared_field(default: Any) -> Any:
    """Declare a field that the run sets for all models, and that is not in the model's config section."""
    return field(default=default, metadata={"shared": True})


class Model(ClassifierMixin, BaseEstimator):
    """A classifier of raw texts.

    A subclass is a dataclass whose fields are its config section, with their docstrings as the reference.
    It implements `_fit` and `build_scorer`, and stores any nested models that it fits in `submodels_`.
    """

    name: ClassVar[str]
    is_fast: ClassVar[bool] = False  # whether `load(fast=True)` may run this model alone
    is_detector: ClassVar[bool] = False  # whether it trains on normal posts alone and sets its threshold
    memory_gigabytes: ClassVar[float] = 1.3  # peak memory of one fit
    preprocessor: Preprocessor | None = None
    submodels_: dict[str, "Model"]

    def validate_params(self) -> None:
        """Raise `UserError` for invalid parameters, before any training starts."""

    def _fit(self, dataset: Dataset, validation_set: Dataset | None) -> None:
        raise NotImplementedError

    def build_scorer(self, portable: bool = False) -> Scorer:
        """Return the fitted scorer. With `portable`, it can be saved and needs no training library."""
        raise NotImplementedError

    def get_member_scorers(self, portable: bool = False) -> dict[str, Scorer]:
        """Return the scorer of each ensemble member by name, or {} if the model is not an ensemble."""
        return {}

    def get_submodels(self) -> list["Model"]:
        """Return the directly nested models: fitted ones after `fit`, and unfitted parameters before it."""
        if hasattr(self, "submodels_"):
            return list(self.submodels_.values())
        params = self.get_params(deep=False)
        return [params["model"]] if "model" in params else list(params.get("models", ()))

    def get_learning_curves(self) -> LearningCurves:
        """Return the per-epoch metrics of the last fit, or {} if the model has no epochs."""
        curves: LearningCurves = {}
        for submodel in self.get_submodels():
            curves |= submodel.get_learning_curves()
        return curves

    def get_preprocessor(self) -> Preprocessor:
        """Return the preprocessor that encodes this model's input texts."""
        if submodels := self.get_submodels():
            return submodels[0].get_preprocessor()
        return self.preprocessor or Preprocessor.from_options()

    def get_decision_weights(self) -> np.ndarray:
        """Return the factors applied to the probabilities before the argmax, shape (n_classes,)."""
        submodels = self.get_submodels()
        return submodels[0].get_decision_weights() if len(submodels) == 1 else np.ones(len(self.classes_))

    def fit_dataset(self, dataset: Dataset, validation_set: Dataset | None = None) -> Self:
        """Fit the model and return it.

        Args:
            dataset: The training posts.
            validation_set: Posts for the learning curves. They never affect the fitted model.
        """
        self.validate_params()
        self.classes_ = np.array(dataset.classes)
        self.class_priors_ = dataset.class_priors
        self._fit(dataset, validation_set)
        return self

    def fit(self, X: Iterable[str], y: Iterable[Any]) -> Self:
        """Fit the model on the texts `X` and their labels `y`, and return it."""
        rows = pd.DataFrame({"text": list(X), "label": list(y)})
        classes = tuple(np.unique(list(rows["label"])).tolist())
        return self.fit_dataset(Dataset(rows, classes))

    def predict_proba(self, X: Iterable[str]) -> np.ndarray:
        """Return the class probabilities of the texts `X`, shape (n_posts, n_classes)."""
        check_is_fitted(self)
        batch = self.get_preprocessor().encode_texts(list(X))
        return self.build_scorer().score(batch)["label"]

    def predict(self, X: Iterable[str]) -> np.ndarray:
        """Return the labels of the texts `X`, shape (n_posts,)."""
        predicted_indices = select_labels(self.predict_proba(X), self.get_decision_weights())
        return self.classes_[predicted_indices]


@dataclass(repr=False, eq=False)
class Wrapper(Model):
    """A meta-estimator that fits a clone of `model` and delegates to it."""

    model: Model

    @property
    def model_(self) -> Model:
        """The fitted clone of `model`."""
        return self.submodels_["model"]

    def _fit(self, dataset: Dataset, validation_set: Dataset | None) -> None:
        self.submodels_ = {"model": clone(self.model).fit_dataset(dataset, validation_set)}

    def build_scorer(self, portable: bool = False) -> Scorer:
        return self.model_.build_scorer(portable)

    def get_member_scorers(self, portable: bool = False) -> dict[str, Scorer]:
        return self.model_.get_member_scorers(portable)


def iter_models(model: Model) -> Iterator[Model]:
    """Yield `model` and all models nested in it, depth first."""
    yield model
    for submodel in model.get_submodels():
        yield from iter_models(submodel)


def get_leaf_models(model: Model) -> list[Model]:
    """Return the models in `model` that have no submodels."""
    return [nested_model for nested_model in iter_models(model) if not nested_model.get_submodels()]


def is_detector_only(model: Model) -> bool:
    """Return whether every leaf of `model` is an anomaly detector."""
    return all(leaf.is_detector for leaf in get_leaf_models(model))
