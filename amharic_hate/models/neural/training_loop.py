"""The training loop that Keras and PyTorch models share."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from amharic_hate.console.progress import show_progress
from amharic_hate.errors import UserError
from amharic_hate.models.base import LearningCurves
from amharic_hate.models.dataset import Dataset
from amharic_hate.predict.network import NetworkInputs

MAX_TRAINING_TOKENS = 1024  # per post; bounds the memory of a step. Prediction uses all tokens.

TrainStep = Callable[..., tuple[np.ndarray, float]]  # (*inputs, targets) -> (scores, mean loss)
ValidationFunction = Callable[[], tuple[np.ndarray, np.ndarray]]  # () -> (probabilities, label indices)


class Checkpoint(Protocol):
    """Storage for the training state between epochs."""

    def restore_state(self) -> LearningCurves:
        """Load the saved state, if any, and return the curves of its completed epochs."""

    def save_state(self, curves: LearningCurves) -> None:
        """Save the current state."""


def build_network_targets(dataset: Dataset, use_votes: bool, has_threat_output: bool) -> np.ndarray:
    """Return weighted class targets, followed by the two threat columns if `has_threat_output`."""
    targets = dataset.build_weighted_targets(use_votes)
    return np.hstack([targets, dataset.build_threat_targets()]) if has_threat_output else targets


@dataclass(frozen=True, eq=False)
class TrainingLoop:
    """Shuffled minibatches of `inputs` and `targets`, whose first `class_count` columns are the classes."""

    inputs: NetworkInputs
    targets: np.ndarray
    class_count: int
    epochs: int
    batch_size: int
    seed: int

    @property
    def step_count(self) -> int:
        """The number of gradient updates in all epochs."""
        return -(-len(self.targets) // self.batch_size) * self.epochs

    def run_epochs(
        self,
        train_step: TrainStep,
        model_name: str,
        validate: ValidationFunction | None = None,
        checkpoint: Checkpoint | None = None,
    ) -> LearningCurves:
        """Call `train_step` on every batch and `validate` after every epoch, and return the metrics."""
        rng = np.random.default_rng(self.seed)
        curves = checkpoint.restore_state() if checkpoint else {}
        with show_progress("network, steps", self.step_count) as advance:
            for epoch in range(self.epochs):
                batches = list(self._iter_batches(rng))
                if epoch < len(curves.get("training loss", ())):  # completed before an interruption
                    advance(len(batches))
                    continue
                epoch_loss, is_correct = 0.0, []
                for post_indices, width in batches:
                    targets = self.targets[post_indices]
                    scores, loss = train_step(*self.inputs.build_arrays(post_indices, width), targets)
                    if not np.isfinite(loss):
                        raise UserError(f"training diverged; lower {model_name}.learning_rate")
                    epoch_loss += loss * len(post_indices) / len(self.targets)
                    if scores.shape[1] > 1:  # an anomaly detector has one column, and no accuracy
                        class_columns = np.s_[:, : self.class_count]
                        is_correct.extend(scores[class_columns].argmax(1) == targets[class_columns].argmax(1))
                    advance(1)
                metrics = {"training loss": epoch_loss}
                if is_correct:
                    metrics["training accuracy"] = float(np.mean(is_correct))
                if validate:
                    metrics |= _compute_validation_metrics(*validate())
                for name, value in metrics.items():
                    curves.setdefault(name, []).append(value)
                if checkpoint and epoch + 1 < self.epochs:
                    checkpoint.save_state(curves)
        return curves

    def _iter_batches(self, rng: np.random.Generator) -> Iterator[tuple[np.ndarray, int]]:
        """Yield post indices and a padded width: `inputs.max_words`, or else that of a length bucket."""
        lengths, fixed_width = self.inputs.tokens.lengths, self.inputs.max_words
        order = np.argsort(rng.random(len(lengths)) * 2 + (0 if fixed_width else lengths))
        for start in rng.permutation(range(0, len(order), self.batch_size)):
            post_indices = order[start : start + self.batch_size]
            yield (
                post_indices,
                fixed_width or int(np.clip(lengths[post_indices].max(), 1, MAX_TRAINING_TOKENS)),
            )


def _compute_validation_metrics(probabilities: np.ndarray, label_indices: np.ndarray) -> dict[str, float]:
    label_probabilities = probabilities[np.arange(len(label_indices)), label_indices]
    return {
        "validation loss": float(-np.log(label_probabilities + 1e-7).mean()),
        "validation accuracy": float((probabilities.argmax(axis=1) == label_indices).mean()),
    }
