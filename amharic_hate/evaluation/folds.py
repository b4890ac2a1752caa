"""Training and scoring of folds, with checkpoints from which an interrupted run resumes."""

import hashlib
import shutil
import time
from collections.abc import Iterable, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone

from amharic_hate.console.progress import print_notice, show_progress
from amharic_hate.errors import UserError
from amharic_hate.io.atomic import write_directory_atomically
from amharic_hate.io.paths import get_cache_directory
from amharic_hate.models import Model, export_model, iter_models
from amharic_hate.models.base import LearningCurves
from amharic_hate.models.dataset import Dataset
from amharic_hate.models.fit_cache import cache_scope
from amharic_hate.parallel.workers import get_max_workers, run_tasks
from amharic_hate.predict.saved_model import SavedModel
from amharic_hate.serialization.model_directory import read_components, write_components
from amharic_hate.serialization.serializable import Serializable, serialized_field
from amharic_hate.vectors.sources import VectorSource


class FoldResult(Serializable, serialized_name="FoldResult"):
    """The result of one model on one fold.

    Attributes:
        probabilities: Test set probabilities, shape (n_posts, n_classes), of the whole model (key "")
            and of each member. Empty if the fold has no test set.
        decision_weights: The multipliers of the probabilities when a label is selected, shape (n_classes,).
        learning_curves: The values of each epoch, by name.
        fit_seconds: The wall time of the fit.
        saved_model: The fitted model, if `Fold.exports_model` is set.
    """

    probabilities: dict[str, np.ndarray] = serialized_field("probabilities")
    decision_weights: np.ndarray = serialized_field("decision_weights")
    learning_curves: LearningCurves = serialized_field("learning_curves")
    fit_seconds: float = serialized_field("fit_seconds")
    saved_model: SavedModel | None = serialized_field("saved_model", default=None)


class FoldCheckpoint(Serializable, serialized_name="FoldCheckpoint"):
    """The stored results of a fold, one for each of its models."""

    results: list[FoldResult] = serialized_field("results")


@dataclass(frozen=True, eq=False)
class Fold:
    """Models to fit on the same training set. Models with equal vectors or networks compute them once."""

    models: Sequence[Model]
    training_set: Dataset
    test_set: Dataset | None
    exports_model: bool = False

    @property
    def checkpoint_path(self) -> Path:
        """A cache directory named after everything that determines the results."""
        fingerprints = self.training_set.fingerprint, self.test_set and self.test_set.fingerprint
        key = version("amharic-hate"), serialize_params(self.models), fingerprints, self.exports_model
        return get_cache_directory() / "folds" / hashlib.sha256(repr(key).encode()).hexdigest()[:24]


def run_fold(fold: Fold) -> list[FoldResult]:
    """Fit and score a clone of each model of `fold`."""
    with cache_scope():
        return [_fit_and_score(clone(model), fold) for model in fold.models]


def run_folds(folds: Sequence[Fold], jobs: int | None, cluster: str | None = None) -> list[list[FoldResult]]:
    """Run the folds that have no checkpoint. Checkpoints remain in the cache until `delete_checkpoints`.

    Args:
        folds: The folds to run.
        jobs: The number of local processes. None selects `get_default_jobs`.
        cluster: The address of a Dask scheduler to use instead.

    Returns:
        The results, indexed by fold and then by model.
    """
    paths = [fold.checkpoint_path for fold in folds]
    results: dict[int, list[FoldResult]] = {}
    for index, path in enumerate(paths):
        with suppress(UserError, OSError):  # the checkpoint is missing, unreadable or corrupt
            results[index] = read_components(path).results
    if results:
        print_notice(f"Resuming an earlier run: {len(results)} of {len(folds)} fits are complete.")
    pending = [index for index in range(len(folds)) if index not in results]
    jobs = jobs or get_default_jobs(model for fold in folds for model in fold.models)
    # A single fit displays the progress of its epochs instead.
    progress = show_progress("fits", len(pending)) if len(pending) > 1 else nullcontext(lambda steps: None)
    is_cache_writable = True
    with progress as advance:
        for task_index, fold_results in run_tasks(
            run_fold, [folds[index] for index in pending], jobs, cluster
        ):
            index = pending[task_index]
            results[index] = fold_results
            is_cache_writable = is_cache_writable and _write_checkpoint(fold_results, paths[index])
            advance(1)
    return [results[index] for index in range(len(folds))]


def get_default_jobs(models: Iterable[Model]) -> int:
    """Return how many processes can fit the most memory-intensive of `models` at once."""
    return get_max_workers(
        max(submodel.memory_gigabytes for model in models for submodel in iter_models(model))
    )


def delete_checkpoints(folds: Sequence[Fold]) -> None:
    """Remove the checkpoints of `folds` from the cache."""
    for fold in folds:
        shutil.rmtree(fold.checkpoint_path, ignore_errors=True)


def serialize_params(value: Any) -> Any:
    """Return nested containers whose `repr` identifies the hyperparameters and vectors of the models."""
    if isinstance(value, Model):
        params = value.get_params(deep=False)
        return type(value).__name__, {name: serialize_params(param) for name, param in params.items()}
    if isinstance(value, list | tuple):
        return [serialize_params(item) for item in value]
    return value.key if isinstance(value, VectorSource) else value


def _write_checkpoint(results: list[FoldResult], path: Path) -> bool:
    """Return whether the checkpoint was written. A run completes without checkpoints too."""
    try:
        with write_directory_atomically(path) as temporary_path:
            write_components(FoldCheckpoint(results), temporary_path)
    except (UserError, OSError):
        print_notice(
            f"Cannot write in the cache {path.parent}, so this run cannot resume if it is interrupted. "
            "Set AMHARIC_HATE_CACHE to a writable directory."
        )
        return False
    return True


def _fit_and_score(model: Model, fold: Fold) -> FoldResult:
    start_time = time.perf_counter()
    model.fit_dataset(fold.training_set)
    fit_seconds = time.perf_counter() - start_time
    result = FoldResult({}, model.get_decision_weights(), model.get_learning_curves(), fit_seconds)
    if fold.test_set is not None:
        batch = model.get_preprocessor().encode_texts(fold.test_set.texts)
        scorers = {"": model.build_scorer(), **model.get_member_scorers()}
        result.probabilities = {name: scorer.score(batch)["label"] for name, scorer in scorers.items()}
    if fold.exports_model:
        result.saved_model = export_model(model)
    return result
