"""Parallel evaluation of trials on folds. Fits in the checkpoint are not repeated."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from statistics import fmean

import numpy as np

from amharic_hate.config import Config
from amharic_hate.config.sources import compute_source_digests
from amharic_hate.config.usage import explain_unused_key
from amharic_hate.errors import MissingExtraError, UserError
from amharic_hate.evaluation.experiment import Experiment
from amharic_hate.evaluation.folds import Fold, run_fold
from amharic_hate.evaluation.metrics import compute_confusion_matrix, compute_scores
from amharic_hate.parallel.cluster import WorkerDiedError
from amharic_hate.parallel.workers import WorkerPool, iter_completed
from amharic_hate.predict.decision import select_labels
from amharic_hate.search.checkpoint import FitRecord, SearchCheckpoint
from amharic_hate.search.identity import compute_digest
from amharic_hate.search.space import TrialValues
from amharic_hate.vectors.settings import PRETRAINED, SHIPPED_TEXT, TRAINERS
from amharic_hate.vectors.sources import load_pretrained_source

MAX_CACHED_VECTOR_SOURCES = 4  # a search over vector settings creates one per trial


@dataclass(eq=False)
class Trial:
    """One combination of values, with its fits by fold index."""

    number: int
    values: TrialValues
    fits: dict[int, FitRecord] = field(default_factory=dict)
    state: str = "running"  # then "complete", "pruned" or "failed"

    @property
    def error(self) -> str | None:
        return next((fit.error for _, fit in sorted(self.fits.items()) if fit.error), None)

    @property
    def scores(self) -> list[float]:
        return [fit.score for _, fit in sorted(self.fits.items()) if fit.score is not None]

    @property
    def score(self) -> float:
        return fmean(self.scores)


def find_best_trial(trials: Sequence[Trial]) -> Trial | None:
    """Return the first complete trial with the highest score, or None if no trial is complete."""
    complete_trials = [trial for trial in trials if trial.state == "complete"]
    return max(complete_trials, key=lambda trial: trial.score, default=None)


class TrialEvaluator:
    """Fits trials of `config` on the folds of `experiment`, in `pool`, and records them in `checkpoint`."""

    def __init__(
        self, experiment: Experiment, config: Config, checkpoint: SearchCheckpoint, pool: WorkerPool
    ) -> None:
        self._experiment, self._config, self._checkpoint, self._pool = experiment, config, checkpoint, pool
        self._splits = experiment.build_splits()
        self._compute_vector_digest = cache(_compute_vector_digest)

    def evaluate_trials(self, trials: Sequence[Trial], fold_indices: range) -> None:
        """Add the fits on `fold_indices` to each trial."""
        self._experiment.evict_vector_sources(MAX_CACHED_VECTOR_SOURCES)
        pending: dict[str, tuple[Fold, FitRecord]] = {}
        requested: list[tuple[Trial, int, str]] = []
        for trial in trials if fold_indices else ():
            try:
                model, config = self._experiment.build_model(self._config.with_overrides(trial.values))
            except UserError as error:  # an invalid combination of values
                trial.fits[fold_indices[0]] = FitRecord(trial.values, fold_indices[0], error=str(error))
                continue
            has_vectors = not explain_unused_key(config, "emb")
            vector_digest = (
                self._compute_vector_digest(config.emb, config.text, config.text_column)
                if has_vectors
                else ""
            )
            for index in fold_indices:
                key = self._checkpoint.identity.compute_fit_key(trial.values, index)
                requested.append((trial, index, key))
                if not self._checkpoint.has_fit(key, vector_digest):
                    fit = FitRecord(trial.values, index, vector_digest=vector_digest)
                    pending[key] = Fold([model], *self._splits[index]), fit
        crashed_fits = self._run_fits(pending)
        for trial, index, key in requested:
            trial.fits[index] = crashed_fits.get(key) or self._checkpoint.fits[key]

    def _run_fits(self, tasks: dict[str, tuple[Fold, FitRecord]]) -> dict[str, FitRecord]:
        """Return the fits whose worker died. They are not recorded, so a resumed search retries them."""
        keys, crashed_fits = list(tasks), {}
        for index, get_result in iter_completed(self._pool, _run_fit, list(tasks.values())):
            key = keys[index]
            try:
                self._checkpoint.add_fit(key, get_result())
            except WorkerDiedError as error:
                crashed_fits[key] = replace(tasks[key][1], error=str(error))
        return crashed_fits


def _compute_vector_digest(emb: str, text_sources: tuple[str, ...], text_column: str | None) -> str:
    if emb == PRETRAINED or text_sources == SHIPPED_TEXT:
        return compute_digest(load_pretrained_source().key)
    if emb in TRAINERS:
        return compute_digest(compute_source_digests(text_sources, text_column))
    with Path(emb).expanduser().open("rb") as file:
        return compute_digest(hashlib.file_digest(file, "sha256").hexdigest())


def _run_fit(task: tuple[Fold, FitRecord]) -> FitRecord:
    fold, fit = task
    assert fold.test_set is not None
    try:
        [result] = run_fold(fold)
    except MissingExtraError:
        raise
    except Exception as error:
        cause = str(error) if isinstance(error, UserError) else f"{type(error).__name__}: {error}"
        return replace(fit, error=" ".join(cause.split())[:200])
    probabilities = result.probabilities[""]
    if not np.isfinite(probabilities).all():
        return replace(fit, error="training diverged")
    predicted_indices = select_labels(probabilities, result.decision_weights)
    matrix = compute_confusion_matrix(
        fold.test_set.label_indices, predicted_indices, len(fold.test_set.classes)
    )
    return replace(fit, score=float(compute_scores(matrix)["macro_f1"]), seconds=round(result.fit_seconds, 2))
