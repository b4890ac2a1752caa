"""Training and scoring of all candidates on one experiment."""

from collections.abc import Sequence

from amharic_hate.comparison.candidates import (
    Candidate,
    Grid,
    build_candidates,
    group_by_embedding,
)
from amharic_hate.comparison.group import ComparisonGroup
from amharic_hate.comparison.saved_models import SavedCandidates
from amharic_hate.config import Config
from amharic_hate.console.progress import print_notice
from amharic_hate.evaluation.breakdown import PostColumns
from amharic_hate.evaluation.class_mapping import align_predictions
from amharic_hate.evaluation.experiment import Experiment
from amharic_hate.evaluation.folds import Fold, FoldResult, run_folds
from amharic_hate.evaluation.predictions import HoldoutPredictions
from amharic_hate.predict import Classifier
from amharic_hate.reporting.report import describe_exclusions


class GroupRunner:
    """Produces the `ComparisonGroup` of one experiment. The constructor validates its inputs.

    Args:
        experiment: The data.
        config: The settings that the candidates share.
        classifiers: The saved models to include, by name.
        group_by: The columns by which to break down the errors.

    Attributes:
        folds: The folds that were run, whose checkpoints the caller deletes.
    """

    def __init__(
        self,
        experiment: Experiment,
        config: Config,
        classifiers: dict[str, Classifier],
        group_by: Sequence[str],
    ) -> None:
        self._experiment, self._config = experiment, config
        self._scored_corpus = experiment.test or experiment.corpus
        self._saved = SavedCandidates(classifiers, experiment, config.labels)
        self._post_columns = PostColumns.from_corpus(self._scored_corpus, experiment.evaluated, group_by)
        self.folds: list[Fold] = []

    def run_group(self, grid: Grid) -> ComparisonGroup:
        """Train the candidates of `grid`, and score them and the saved models on the same posts."""
        experiment, corpus, mask = self._experiment, self._experiment.corpus, self._saved.unseen_mask
        suffix = f", scored on {experiment.test.name}" if experiment.test else ""
        print_notice(
            f"{corpus.name}, {len(corpus.classes)} classes{suffix}: {len(experiment.training):,} posts."
        )
        remarks = [*experiment.notes, *describe_exclusions(experiment.exclusion_counts)]

        saved_predictions, saved_notes = self._saved.predict_posts()
        choices = [dict.fromkeys(grid, "") | {"model": name} for name in saved_predictions]
        predictions = list(saved_predictions.values())
        candidates = build_candidates(experiment, self._config, grid)
        for candidate, results in zip(candidates, self._run_candidates(candidates), strict=True):
            all_predictions = HoldoutPredictions.from_fold_results(
                experiment.evaluated, experiment.folds, results
            )
            aligned_predictions, mapping_notes = align_predictions(all_predictions)
            choices.append(candidate.choices)
            predictions.append(aligned_predictions.select_posts(mask))
            remarks += mapping_notes

        # A saved model may predict a class that the others lack.
        classes = {label for model in predictions for label in model.dataset.classes}
        predictions = [
            model.merge_classes({label: label for label in model.dataset.classes}, classes)
            for model in predictions
        ]
        return ComparisonGroup(
            corpus.name,
            self._scored_corpus.name,
            len(corpus.classes),
            choices,
            predictions,
            self._post_columns.select_posts(mask),
            list(dict.fromkeys([*saved_notes, *remarks])),
        )

    def _run_candidates(self, candidates: Sequence[Candidate]) -> list[list[FoldResult]]:
        """Return the results, indexed by candidate and then by fold."""
        if not candidates:
            return []
        splits = self._experiment.build_splits()
        tasks = [(indices, split) for indices in group_by_embedding(candidates) for split in splits]
        self.folds = [
            Fold([candidates[index].model for index in indices], *split) for indices, split in tasks
        ]
        results_by_task = run_folds(self.folds, self._config.jobs, self._config.cluster)
        results_by_candidate: list[list[FoldResult]] = [[] for _ in candidates]
        for (indices, _), results in zip(tasks, results_by_task, strict=True):
            for index, result in zip(indices, results, strict=True):
                results_by_candidate[index].append(result)
        return results_by_candidate
