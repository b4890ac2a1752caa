"""Saved models as candidates. They are not trained again, so only posts that they never saw are scored."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from amharic_hate.constants import SCHEMES
from amharic_hate.errors import UserError
from amharic_hate.evaluation.class_mapping import ClassMapping, align_corpus, align_predictions
from amharic_hate.evaluation.experiment import Experiment
from amharic_hate.evaluation.overlap import describe_unchecked_overlap, find_training_posts
from amharic_hate.evaluation.predictions import HoldoutPredictions
from amharic_hate.models import MODELS
from amharic_hate.models.dataset import Dataset
from amharic_hate.predict import Classifier, load

SHIPPED = "shipped"


def load_saved_models(names: Sequence[str]) -> dict[str, Classifier]:
    """Load those of `names` that are `SHIPPED` or a directory. A name in `MODELS` is never a directory."""
    classifiers = {}
    for name in names:
        if name == SHIPPED or (name not in MODELS and Path(name).expanduser().is_dir()):
            classifiers[name] = load(None if name == SHIPPED else name)
        elif name not in MODELS:
            raise UserError(
                f"unknown model {name!r}; give {SHIPPED}, the directory of a saved model, "
                f"or one of: {', '.join(MODELS)}"
            )
    return classifiers


def get_max_class_count(classifiers: Sequence[Classifier]) -> int:
    """Return the number of classes of the finest scheme that all `classifiers` predict."""
    class_counts = [len(model.classes) for model in classifiers if model.classes in SCHEMES.values()]
    return min(class_counts, default=max(SCHEMES))


class SavedCandidates:
    """Saved models on the evaluated posts of one experiment. The constructor validates them.

    Args:
        classifiers: The models, by name.
        experiment: The experiment whose `evaluated` posts they score.
        labels: The value of --labels, which applies to their predictions too.

    Attributes:
        unseen_mask: True for the evaluated posts that no model was trained on, shape (n_posts,).
    """

    def __init__(
        self, classifiers: dict[str, Classifier], experiment: Experiment, labels: dict[str, str]
    ) -> None:
        self._classifiers, self._experiment = classifiers, experiment
        dataset, corpus = experiment.evaluated, experiment.test or experiment.corpus
        # Without `target`, the classes of the experiment cannot be refined further.
        corpus = replace(corpus, posts=dataset.rows[["text", "label"]])
        self._mappings: dict[str, ClassMapping] = {}
        self._notes: list[str] = []
        self.unseen_mask = np.ones(len(dataset), bool)
        for name, classifier in classifiers.items():
            _, self._mappings[name] = align_corpus(corpus, classifier.classes, labels)
            if missing := set(dataset.rows["label"]) - set(self._mappings[name].values()):
                raise UserError(
                    f"{name} does not predict {' or '.join(sorted(missing))}; "
                    "lower --classes, or merge classes with --labels"
                )
            training_mask = find_training_posts(classifier.model.training_filters, dataset.texts)
            self.unseen_mask &= ~training_mask
            if not self.unseen_mask.any():
                raise UserError(
                    f"the saved models were trained on every post of {corpus.name}; "
                    "give other posts with --data or --test"
                )
            if training_mask.any():
                self._notes.append(
                    f"{name} was trained on {training_mask.sum():,} of the {len(dataset):,} posts, "
                    "so no model is scored on those."
                )
            self._notes += [
                f"{name}: {note}" for note in describe_unchecked_overlap(classifier.model, corpus.name)
            ]

    def predict_posts(self) -> tuple[dict[str, HoldoutPredictions], list[str]]:
        """Return each model's predictions of the unseen posts, by name, and the notes about them.

        No post is declined, because the candidates that are trained in the comparison decline none.
        """
        dataset, folds = (
            self._experiment.evaluated[self.unseen_mask],
            self._experiment.folds[self.unseen_mask],
        )
        predictions, notes = {}, list(self._notes)
        for name, classifier in self._classifiers.items():
            scores = classifier.compute_scores(dataset.texts)
            predicted_indices = classifier.select_labels(scores["label"], scores.get("threat"))
            raw_predictions = HoldoutPredictions(
                Dataset(dataset.rows, classifier.classes), folds, scores["label"], predicted_indices
            )
            predictions[name], mapping_notes = align_predictions(raw_predictions, self._mappings[name])
            notes += [f"{name}: {note}" for note in mapping_notes]
        return predictions, notes
