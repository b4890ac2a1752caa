"""Selection and pruning of trials, with Optuna.

The study is in memory. It is deterministic given the seed and the scores, so a search resumes by replaying
it with the scores from the checkpoint.
"""

from collections.abc import Iterable, Iterator
from itertools import islice, product, repeat
from math import prod
from typing import Any

import optuna
from optuna.trial import TrialState

from amharic_hate.config import Config
from amharic_hate.console.progress import print_notice
from amharic_hate.search.space import Range, Space, TrialValues
from amharic_hate.search.trials import Trial, TrialEvaluator, find_best_trial

PRUNER_STARTUP_TRIALS = 4
SAMPLER_STARTUP_TRIALS = 8  # the random trials that start a Bayesian search


class Study:
    """The trials of `space`, starting from `config`, scored by `evaluator`."""

    def __init__(self, space: Space, config: Config, evaluator: TrialEvaluator) -> None:
        self._space, self._evaluator = space, evaluator
        self._initial_values = space.get_initial_values(config)
        pruning_fold = min(space.prune_after or config.folds, config.folds)
        self._early_folds, self._late_folds = range(pruning_fold), range(pruning_fold, config.folds)
        self._trials: list[Trial] = []
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        sampler: optuna.samplers.BaseSampler = optuna.samplers.RandomSampler(config.seed)
        if space.method == "bayesian":
            # `constant_liar` keeps the trials of one batch from sampling the same region.
            sampler = optuna.samplers.TPESampler(
                seed=config.seed, n_startup_trials=SAMPLER_STARTUP_TRIALS, constant_liar=True
            )
        pruner = optuna.pruners.MedianPruner(PRUNER_STARTUP_TRIALS)
        self._study = optuna.create_study(direction="maximize", sampler=sampler, pruner=pruner)

    def run_trials(self) -> list[Trial]:
        """Run the whole search, and return its trials in order."""
        print_notice(f"A {self._space.method} search of up to {self._count_max_trials():,} trials.")
        for stage in self._iter_stages():
            pending = iter(stage)
            while batch := list(islice(pending, self._space.batch)):
                self._run_batch(batch)
        return self._trials

    def _iter_stages(self) -> Iterator[Iterable[TrialValues | None]]:
        """Yield the values of each stage after the previous stage has run. None means sampled values."""
        space = self._space
        if space.method == "grid":
            combinations = product(*map(space.get_values, space.parameters))
            yield (dict(zip(space.parameters, values, strict=True)) for values in combinations)
        elif space.method == "one-at-a-time":
            for key in space.parameters:
                best_trial = find_best_trial(self._trials)
                best_values = best_trial.values if best_trial else self._initial_values
                # The initial values are the first trial, so that they can win too.
                stage: list[TrialValues] = []
                for values in (best_values, *(best_values | {key: value} for value in space.get_values(key))):
                    if values not in stage and not self._find_trial(values):
                        stage.append(values)
                yield stage
        else:
            yield repeat(None, space.trials)

    def _count_max_trials(self) -> int:
        if not self._space.is_exhaustive:
            return self._space.trials
        sizes = [len(self._space.get_values(key)) for key in self._space.parameters]
        return prod(sizes) if self._space.method == "grid" else 1 + sum(sizes)

    def _run_batch(self, batch: list[TrialValues | None]) -> None:
        trial_pairs: list[tuple[optuna.Trial, Trial]] = []
        previous_count = len(self._trials)
        for values in batch:
            optuna_trial = self._study.ask()
            values = values or {key: self._suggest_value(optuna_trial, key) for key in self._space.parameters}
            trial = self._find_trial(values)  # a sampler may draw the same values again
            if trial is None:
                trial = Trial(len(self._trials) + 1, values)
                self._trials.append(trial)
            trial_pairs.append((optuna_trial, trial))
        new_trials = self._trials[previous_count:]

        self._evaluator.evaluate_trials(new_trials, self._early_folds)
        for optuna_trial, trial in trial_pairs:
            if not trial.error:
                optuna_trial.report(sum(trial.scores[: len(self._early_folds)]), 0)
                if trial.state == "running" and self._late_folds and optuna_trial.should_prune():
                    trial.state = "pruned"
        running_trials = [trial for trial in new_trials if trial.state == "running" and not trial.error]
        self._evaluator.evaluate_trials(running_trials, self._late_folds)

        for optuna_trial, trial in trial_pairs:
            if trial.error:
                trial.state = "failed"
            if trial.state in ("failed", "pruned"):  # the sampler avoids PRUNED values, but ignores FAIL
                self._study.tell(optuna_trial, state=TrialState.PRUNED)
            else:
                trial.state = "complete"
                self._study.tell(optuna_trial, trial.score)
        for trial in new_trials:
            outcome = trial.error or f"macro F1 {trial.score:.3f} on {len(trial.fits)} folds"
            print_notice(f"Trial {trial.number}, {trial.state}: {outcome}.")

    def _find_trial(self, values: TrialValues) -> Trial | None:
        return next((trial for trial in self._trials if trial.values == values), None)

    def _suggest_value(self, optuna_trial: optuna.Trial, key: str) -> Any:
        domain = self._space.parameters[key]
        if not isinstance(domain, Range):
            # By index, because Optuna does not accept lists as categorical values.
            return domain[optuna_trial.suggest_categorical(key, range(len(domain)))]
        if domain.is_integer:
            return optuna_trial.suggest_int(key, int(domain.low), int(domain.high), log=domain.log)
        value = optuna_trial.suggest_float(key, domain.low, domain.high, log=domain.log)
        rounded = float(f"{value:.4g}")  # readable in best.toml
        return min(max(rounded, domain.low), domain.high)
