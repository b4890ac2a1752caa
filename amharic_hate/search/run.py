"""A search: split off a test set, run the trials on the other posts, and score the winner on the test set."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import numpy as np

from amharic_hate.config import Config
from amharic_hate.config.pipeline import build_model
from amharic_hate.config.usage import check_keys_used, check_labels_occur
from amharic_hate.console.progress import print_notice
from amharic_hate.errors import UserError
from amharic_hate.evaluation.class_mapping import align_predictions
from amharic_hate.evaluation.experiment import Experiment, count_distinct_posts, get_input_paths
from amharic_hate.evaluation.folds import (
    Fold,
    delete_checkpoints,
    get_default_jobs,
    run_folds,
    serialize_params,
)
from amharic_hate.evaluation.predictions import HoldoutPredictions
from amharic_hate.io.output import RUNS_DIRECTORY, OutputDirectory
from amharic_hate.models.dataset import Dataset
from amharic_hate.models.splits import assign_folds
from amharic_hate.parallel.workers import open_worker_pool
from amharic_hate.reporting.figures import get_figure_patterns
from amharic_hate.reporting.report import describe_exclusions
from amharic_hate.search.checkpoint import CHECKPOINT_NAME, SearchCheckpoint
from amharic_hate.search.identity import SearchIdentity
from amharic_hate.search.migration import get_format_1_directory_name
from amharic_hate.search.report import SEARCH_FILES, SearchResult
from amharic_hate.search.space import Space
from amharic_hate.search.study import Study
from amharic_hate.search.trials import TrialEvaluator, find_best_trial
from amharic_hate.text.duplicates import compute_duplicate_keys

TEST_SPLIT_FOLDS = 5  # without --test, one of this many folds is the test set


def search(
    space: Space,
    config: Config | None = None,
    *,
    overwrite: bool = False,
    explicit_keys: Collection[str] = (),
) -> tuple[SearchResult, Path]:
    """Run or resume a hyperparameter search.

    Args:
        space: The parameters to vary, and the search method.
        config: The initial settings.
        overwrite: Whether to discard an earlier search in the output directory instead of resuming it.
        explicit_keys: The keys of `config` that are an error if they have no effect.

    Returns:
        The result, and the directory that it was written to.
    """
    config = config or Config()
    space.check_parameters(config)
    check_keys_used(config, explicit_keys, {}, [config, *space.list_variants(config)])
    experiment = Experiment.from_config(config)
    if "labels" in explicit_keys:
        check_labels_occur(config.labels, experiment.corpora)
    if "votes" not in experiment.training.rows and any(key.endswith(".votes") for key in space.parameters):
        raise UserError("the space varies votes, which has no effect, because the corpus has none; remove it")
    inner_experiment, test_set = split_test_set(experiment, config)
    search_set = inner_experiment.training
    config = experiment.with_default_corpus(config)
    output, checkpoint = _open_output(SearchIdentity(space, config, search_set, test_set), overwrite)
    notes = [*experiment.notes, *describe_exclusions(experiment.exclusion_counts)]
    resume_notice = f" Resuming from {len(checkpoint.fits):,} completed fits." if checkpoint.fits else ""
    for line in (*notes, f"Results are saved in {output.path}.{resume_notice}"):
        print_notice(line)

    with open_worker_pool(config.jobs or get_default_jobs([build_model(config)]), config.cluster) as pool:
        trials = Study(space, config, TrialEvaluator(inner_experiment, config, checkpoint, pool)).run_trials()
    winner = find_best_trial(trials)
    if winner is None:
        raise UserError(f"every trial failed; the first with: {trials[0].error}")

    print_notice(f"Scoring trial {winner.number} and the starting config on {len(test_set):,} unseen posts.")
    best_model, best_config = inner_experiment.build_model(config.with_overrides(winner.values))
    initial_model, _ = inner_experiment.build_model(config)
    folds = [Fold([best_model], search_set, test_set)]
    best_predictions, mapping_notes = _predict_test_set(folds[0], config)
    predictions = [best_predictions]
    notes += mapping_notes
    if serialize_params(initial_model) != serialize_params(best_model):
        folds.append(Fold([initial_model], search_set, test_set))
        try:
            predictions.append(_predict_test_set(folds[1], config)[0])
        except UserError as error:  # it may fail, as a trial may
            print_notice(f"The starting config was not scored: {error}.")

    test_suffix = f" of {experiment.test.name}" if experiment.test else ""
    method = (
        f"A {space.method} search by {config.folds}-fold cross-validation on {len(search_set):,} posts "
        f"of {experiment.corpus.name}, seed {config.seed}. The winner was then trained on those, and scored "
        f"on {len(test_set):,} posts{test_suffix} that the search never saw."
    )
    result = SearchResult(space, trials, winner, best_config, predictions, method, notes, experiment.credits)
    with output.write_atomically() as directory:
        checkpoint.write_file(directory)
        result.write_files(directory)
    delete_checkpoints(folds)
    return result, output.path


def split_test_set(experiment: Experiment, config: Config) -> tuple[Experiment, Dataset]:
    """Return the trials' experiment, and a test set that neither the trials nor their vectors see."""
    search_set, test_set = experiment.training, experiment.evaluated
    if experiment.test is None:
        _check_class_sizes(search_set, max(TEST_SPLIT_FOLDS, config.folds + 1))
        test_mask = assign_folds(search_set, TEST_SPLIT_FOLDS, config.seed) == 0
        search_set, test_set = search_set[~test_mask], search_set[test_mask]
    _check_class_sizes(search_set, config.folds)
    inner_experiment = replace(
        experiment,
        corpus=replace(experiment.corpus, public=experiment.has_public_corpus),
        test=None,
        training=search_set,
        evaluated=search_set,
        folds=assign_folds(search_set, config.folds, config.seed),
        excluded_keys=experiment.excluded_keys | set(compute_duplicate_keys(test_set.texts)),
    )
    return inner_experiment, test_set


def _check_class_sizes(dataset: Dataset, min_count: int) -> None:
    counts = count_distinct_posts(dataset)
    if counts.min() < min_count:
        raise UserError(
            f"there are too few distinct {dataset.classes[counts.argmin()]} posts for the folds and a final "
            "test; lower --folds, add posts, or merge classes with --labels"
        )


def _open_output(identity: SearchIdentity, overwrite: bool) -> tuple[OutputDirectory, SearchCheckpoint]:
    path = identity.config.out or RUNS_DIRECTORY / get_format_1_directory_name(identity)
    if not identity.config.out and not Path(path).exists():
        path = RUNS_DIRECTORY / identity.directory_name
    # A killed search may leave a staging directory of its checkpoint.
    file_patterns = [*SEARCH_FILES, CHECKPOINT_NAME, f".{CHECKPOINT_NAME}.*"]
    file_patterns += get_figure_patterns({*identity.config.to_flat_dict(), *identity.space.parameters})
    input_paths = get_input_paths(identity.config)
    output = OutputDirectory(path, "search", file_patterns, overwrite, input_paths, CHECKPOINT_NAME)
    checkpoint = SearchCheckpoint(output.path, identity)
    if not overwrite:
        checkpoint.load_fits()
    return output, checkpoint


def _predict_test_set(fold: Fold, config: Config) -> tuple[HoldoutPredictions, list[str]]:
    assert fold.test_set is not None
    [results] = run_folds([fold], config.jobs, config.cluster)
    fold_indices = np.zeros(len(fold.test_set), int)
    return align_predictions(HoldoutPredictions.from_fold_results(fold.test_set, fold_indices, results))
