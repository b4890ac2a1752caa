"""A model's predictions on held-out posts."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from amharic_hate.constants import sort_labels
from amharic_hate.evaluation.folds import FoldResult
from amharic_hate.models.base import LearningCurves
from amharic_hate.models.dataset import Dataset
from amharic_hate.predict.decision import select_labels

DECLINED = -1


@dataclass(frozen=True, eq=False)
class HoldoutPredictions:
    """Predictions with their posts.

    Attributes:
        dataset: The posts and their true labels.
        folds: Each post's fold index, shape (n_posts,).
        probabilities: Class probabilities, shape (n_posts, n_classes); NaN for a declined post.
        predicted_indices: Each post's predicted class index or `DECLINED`, shape (n_posts,).
        members: The predictions of each member of a blend.
        learning_curves: The learning curves of each fold.
    """

    dataset: Dataset
    folds: np.ndarray
    probabilities: np.ndarray
    predicted_indices: np.ndarray
    members: dict[str, "HoldoutPredictions"] = field(default_factory=dict)
    learning_curves: Sequence[LearningCurves] = ()

    @classmethod
    def from_fold_results(
        cls, dataset: Dataset, folds: np.ndarray, results: Sequence[FoldResult]
    ) -> "HoldoutPredictions":
        """Combine one model's result on each fold, in the order of `dataset`."""
        concatenated_indices = np.argsort(np.argsort(folds, kind="stable"))
        decision_weights = np.stack([result.decision_weights for result in results])[folds]

        def gather_predictions(member_name: str) -> tuple[np.ndarray, np.ndarray]:
            probabilities = np.concatenate([result.probabilities[member_name] for result in results])
            probabilities = probabilities[concatenated_indices]
            return probabilities, select_labels(probabilities, decision_weights)

        member_names = filter(None, results[0].probabilities)
        members = {name: cls(dataset, folds, *gather_predictions(name)) for name in member_names}
        learning_curves = [result.learning_curves for result in results if result.learning_curves]
        return cls(dataset, folds, *gather_predictions(""), members, learning_curves)

    def select_posts(self, mask: np.ndarray) -> "HoldoutPredictions":
        """Return the predictions of the posts where `mask`, shape (n_posts,), is true."""
        return replace(
            self,
            dataset=self.dataset[mask],
            folds=self.folds[mask],
            probabilities=self.probabilities[mask],
            predicted_indices=self.predicted_indices[mask],
            members={name: member.select_posts(mask) for name, member in self.members.items()},
        )

    def merge_classes(
        self, mapping: Mapping[str, str], extra_classes: Iterable[str] = ()
    ) -> "HoldoutPredictions":
        """Rename each predicted class by `mapping`, and sum the probabilities of merged classes.

        The true labels must already be among the values of `mapping`. `extra_classes` are added with a
        probability of 0.
        """
        classes = sort_labels([*mapping.values(), *extra_classes])
        new_indices = [classes.index(mapping[label]) for label in self.dataset.classes]
        return replace(
            self,
            dataset=Dataset(self.dataset.rows, classes),
            probabilities=self.probabilities @ np.eye(len(classes))[new_indices],
            predicted_indices=np.array([*new_indices, DECLINED])[self.predicted_indices],
            members={name: member.merge_classes(mapping, classes) for name, member in self.members.items()},
        )

    def to_dataframe(self) -> pd.DataFrame:
        """Return one row per post, with its label, predicted label, scores and 1-based fold."""
        classes = self.dataset.classes
        table = self.dataset.rows.filter(["id", "text", "label"])
        table["predicted_label"] = np.array([*classes, None], object)[self.predicted_indices]
        for label, scores in zip(classes, self.probabilities.T, strict=True):
            table[f"score_{label}"] = scores.astype(float).round(6)
        return table.assign(fold=self.folds + 1)

    def find_confident_errors(self, max_count: int) -> pd.DataFrame:
        """Return the rows of the misclassified posts with the highest `confidence`, an added column."""
        predicted = self.predicted_indices
        is_error = (predicted != self.dataset.label_indices) & (predicted != DECLINED)
        confidence = self.probabilities[np.arange(len(predicted)), predicted]
        return self.to_dataframe().assign(confidence=confidence)[is_error].nlargest(max_count, "confidence")
