"""The root component of a model directory."""

from pathlib import Path
from typing import Any

import numpy as np

# The unused imports register component classes, which must happen before a model is loaded.
from amharic_hate.features import Preprocessor, WordVectors, subwords, word_ngrams  # noqa: F401
from amharic_hate.io.atomic import write_directory_atomically
from amharic_hate.io.output import check_output_path
from amharic_hate.io.paths import ASSETS_DIRECTORY
from amharic_hate.predict import adapted, cascade, graph, pointwise, sliding_window  # noqa: F401
from amharic_hate.predict.scorers import Scorer, Scores
from amharic_hate.serialization.model_directory import (
    MANIFEST_NAME,
    read_components,
    translate_corruption_errors,
    write_components,
)
from amharic_hate.serialization.serializable import Serializable, serialized_field

SHIPPED_MODEL_DIRECTORY = ASSETS_DIRECTORY / "model"


class SavedModel(Serializable, serialized_name="SavedModel"):
    """Everything that `Classifier` needs to run a trained model.

    Attributes:
        classes: The class labels, in column order.
        preprocessor: Converts raw posts to a `Batch`.
        scorer: The full model.
        members: Each member of a blend by name, calibrated separately.
        fast_member: The name of the member that `load(fast=True)` runs.
        class_priors: Training class proportions, shape (n_classes,).
        decision_weights: Multiplied with the probabilities before the argmax, shape (n_classes,).
        checks_language: Whether posts that are not Amharic are left unjudged.
        holdout_scores: Out-of-sample probabilities, shape (n_posts, n_classes), by member name. The key ""
            is the full model.
        holdout_labels: The true class indices of those posts, shape (n_posts,).
        metadata: The model's name, training data, method and package version.
        holdout_threats: The threat scores of the labeled held-out posts, shape (n_posts, 1), by member name.
        background_scores: The "label" and "threat" outputs for held-out ordinary text, by member name.
            Thresholds for a feed are measured on them.
        training_filters: Bloom filters of the training posts, from `evaluation.overlap`. Empty in format 1.
    """

    classes: list[str] = serialized_field("classes")
    preprocessor: Preprocessor = serialized_field("reading")
    scorer: Scorer = serialized_field("scorer")
    members: dict[str, Scorer] = serialized_field("members")
    fast_member: str | None = serialized_field("fast")
    class_priors: np.ndarray = serialized_field("shares")
    decision_weights: np.ndarray = serialized_field("boosts")
    checks_language: bool = serialized_field("declines")
    holdout_scores: dict[str, np.ndarray] = serialized_field("held_out", default_factory=dict)
    holdout_labels: np.ndarray | None = serialized_field("held_out_labels", default=None)
    metadata: dict[str, Any] = serialized_field("about", default_factory=dict)
    holdout_threats: dict[str, np.ndarray] = serialized_field(
        "holdout_threats", since_format=2, default_factory=dict
    )
    background_scores: dict[str, Scores] = serialized_field(
        "background_scores", since_format=2, default_factory=dict
    )
    training_filters: list[np.ndarray] = serialized_field(
        "training_filters", since_format=2, default_factory=list
    )

    def find_word_vectors(self) -> WordVectors | None:
        """Return the model's word vectors, or None if it has none."""
        return next((part for part in self.iter_components() if isinstance(part, WordVectors)), None)

    def save_model(self, output_directory: str | Path) -> None:
        """Write the manifest, weights and ONNX graphs atomically to a new or empty `output_directory`."""
        check_output_path(output_directory)
        with write_directory_atomically(output_directory) as staging_directory:
            write_components(self, staging_directory)

    @staticmethod
    def load_model(directory: str | Path | None) -> "SavedModel":
        """Read a model directory, or the one inside a run directory. None reads the shipped model."""
        path = SHIPPED_MODEL_DIRECTORY if directory is None else Path(directory).expanduser()
        if (path / "model").is_dir() and not (path / MANIFEST_NAME).exists():
            path /= "model"
        model = read_components(path)
        with translate_corruption_errors(path):
            if not isinstance(model, SavedModel) or not len(model.classes) == len(model.decision_weights) > 1:
                raise ValueError("the root component is not a model with two or more classes")
        return model
