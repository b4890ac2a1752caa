"""Class balancing by random undersampling or oversampling."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from amharic_hate.models.base import Model, Wrapper, shared_field
from amharic_hate.models.dataset import Dataset
from amharic_hate.models.wrappers.blend import Blend


@dataclass(repr=False, eq=False)
class Undersampled(Wrapper):
    """Drops posts until no class is more than `ratio` times as large as another."""

    name = "undersampled"

    model: Model = Blend()  # noqa: RUF009  (it is cloned, never mutated)
    """The model to fit on the resampled posts."""
    ratio: Annotated[float, Field(ge=1)] = 1.0
    """Maximum ratio between two class sizes."""
    seed: int = shared_field(0)

    def compute_class_sizes(self, class_counts: np.ndarray) -> np.ndarray:
        """Return the size of each class after resampling, shape (n_classes,)."""
        return np.minimum(class_counts, int(class_counts.min() * self.ratio))

    def _fit(self, dataset: Dataset, validation_set: Dataset | None) -> None:
        rng = np.random.default_rng(self.seed)
        labels, class_counts = np.unique(dataset.label_indices, return_counts=True)
        indices_by_class = [
            np.resize(rng.permutation(np.flatnonzero(dataset.label_indices == label)), size)
            for label, size in zip(labels, self.compute_class_sizes(class_counts), strict=True)
        ]
        super()._fit(dataset[np.sort(np.concatenate(indices_by_class))], validation_set)


@dataclass(repr=False, eq=False)
class Oversampled(Undersampled):
    """Repeats posts until no class is more than `ratio` times as large as another."""

    name = "oversampled"

    def compute_class_sizes(self, class_counts: np.ndarray) -> np.ndarray:
        return np.maximum(class_counts, int(np.ceil(class_counts.max() / self.ratio)))
