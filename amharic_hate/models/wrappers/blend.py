"""Ensembles of models."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from sklearn.base import clone

from amharic_hate.models.base import Model
from amharic_hate.models.dataset import Dataset
from amharic_hate.models.neural.cnn_gru import CnnGru
from amharic_hate.models.ngram import Ngram
from amharic_hate.predict.scorers import EnsembleScorer, Scorer


class Ensemble(Model):
    """The geometric mean of `submodels_`, which must share a preprocessor. `Calibrated` fits its weights."""

    def build_scorer(self, portable: bool = False) -> Scorer:
        members = list(self.get_member_scorers(portable).values())
        return EnsembleScorer(members, [1 / len(members)] * len(members), np.zeros(len(self.classes_)))

    def get_member_scorers(self, portable: bool = False) -> dict[str, Scorer]:
        return {name: model.build_scorer(portable) for name, model in self.submodels_.items()}


@dataclass(repr=False, eq=False)
class Blend(Ensemble):
    """An ensemble of any models. Members of one type are named "ngram", "ngram 2" and so on."""

    name = "blend"

    models: tuple[Model, ...] = (CnnGru(), Ngram())
    """The members of the ensemble."""

    def _fit(self, dataset: Dataset, validation_set: Dataset | None) -> None:
        self.submodels_ = {}
        name_counts: Counter[str] = Counter()
        for model in self.models:
            base_name = getattr(model, "name", type(model).__name__.lower())  # `Calibrated` has no name
            name_counts[base_name] += 1
            name = base_name if name_counts[base_name] == 1 else f"{base_name} {name_counts[base_name]}"
            self.submodels_[name] = clone(model).fit_dataset(dataset, validation_set)
