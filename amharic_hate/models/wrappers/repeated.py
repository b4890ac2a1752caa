"""An ensemble of one model fitted with several seeds."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field
from sklearn.base import clone

from amharic_hate.models.base import Model, iter_models
from amharic_hate.models.dataset import Dataset
from amharic_hate.models.wrappers.blend import Blend, Ensemble


@dataclass(repr=False, eq=False)
class Repeated(Ensemble):
    """Each seed is a member, so a report shows the variation between seeds as well as their ensemble."""

    name = "repeated"

    model: Model = Blend()  # noqa: RUF009  (it is cloned, never mutated)
    """The model to repeat."""
    seeds: Annotated[int, Field(ge=2)] = 3
    """Number of seeds."""

    def _fit(self, dataset: Dataset, validation_set: Dataset | None) -> None:
        self.submodels_ = {}
        for seed_offset in range(self.seeds):
            model = clone(self.model)
            for nested_model in iter_models(model):
                if hasattr(nested_model, "seed"):
                    nested_model.seed = (nested_model.seed + seed_offset) % 2**32
            self.submodels_[f"repeat {seed_offset + 1}"] = model.fit_dataset(dataset, validation_set)
