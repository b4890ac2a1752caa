"""Hierarchical classification: normal against the rest, then among the other classes."""

from dataclasses import dataclass

from sklearn.base import clone

from amharic_hate.constants import NORMAL
from amharic_hate.models.base import Model
from amharic_hate.models.dataset import Dataset
from amharic_hate.models.wrappers.blend import Blend
from amharic_hate.predict.scorers import HierarchicalScorer, Scorer


@dataclass(repr=False, eq=False)
class TwoStep(Model):
    """Fits a clone of `model` for each step. With two classes there is only the first step."""

    name = "two-step"

    model: Model = Blend()  # noqa: RUF009  (it is cloned, never mutated)
    """The model of both steps."""

    def _fit(self, dataset: Dataset, validation_set: Dataset | None) -> None:
        dataset.get_class_index(NORMAL, self.name)
        subclasses = tuple(label for label in dataset.classes if label != NORMAL)
        datasets = {"first": dataset}
        if len(subclasses) > 1:
            datasets["first"], datasets["second"], self.column_order_ = dataset.split_hierarchy(subclasses)
        self.submodels_ = {step: clone(self.model).fit_dataset(datasets[step]) for step in datasets}

    def build_scorer(self, portable: bool = False) -> Scorer:
        scorers = [model.build_scorer(portable) for model in self.get_submodels()]
        if len(scorers) == 1:
            return scorers[0]
        return HierarchicalScorer(scorers[0], scorers[1], self.column_order_)
