"""A training run: validate the data, score the model on held-out posts, fit it on all posts, and save it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from amharic_hate.config import Config
from amharic_hate.config.usage import (
    check_keys_used,
    check_labels_occur,
    explain_unused_key,
    get_unused_fold_keys,
)
from amharic_hate.console.progress import print_notice
from amharic_hate.data.background import get_background_credits
from amharic_hate.evaluation.breakdown import PostColumns
from amharic_hate.evaluation.class_mapping import align_predictions
from amharic_hate.evaluation.experiment import Experiment, get_input_paths
from amharic_hate.evaluation.folds import Fold, delete_checkpoints, run_folds
from amharic_hate.evaluation.overlap import build_training_filter
from amharic_hate.evaluation.predictions import HoldoutPredictions
from amharic_hate.features import Batch
from amharic_hate.io.output import OutputDirectory
from amharic_hate.predict import Classifier, load
from amharic_hate.predict.saved_model import SavedModel
from amharic_hate.predict.scorers import Scorer, Scores
from amharic_hate.reporting.rendering import render_template
from amharic_hate.reporting.report import REPORT_FILES, Report, describe_exclusions
from amharic_hate.training.model_files import MODEL_CARD_NAME, MODEL_FILE_PATTERNS
from amharic_hate.vectors.settings import SHIPPED_TEXT, TRAINERS

RUN_FILES = (*REPORT_FILES, "config.toml", *MODEL_FILE_PATTERNS)


@dataclass(frozen=True, eq=False)
class Run:
    """A finished training run: its resolved config, its output directory (`folder`) and its report."""

    config: Config
    folder: Path
    report: Report

    @property
    def metrics(self) -> dict[str, Any]:
        """The content of metrics.json."""
        return self.report.metrics

    def classifier(self) -> Classifier:
        """Load the saved model."""
        return load(self.folder / "model")


def train(
    config: Config | None = None,
    *,
    overwrite: bool = False,
    group_by: Sequence[str] = (),
    explicit_keys: Collection[str] = (),
) -> Run:
    """Score the model of `config` by cross-validation or on its test set, and save it with a report.

    Args:
        config: The run's settings. None selects the defaults.
        overwrite: Whether an earlier run in `config.out` may be replaced.
        group_by: The columns by which the report breaks down the errors.
        explicit_keys: The keys of `config` that are an error if they have no effect.
    """
    config = config or Config()
    check_keys_used(config, explicit_keys, get_unused_fold_keys(config))
    experiment = Experiment.from_config(config)
    if "labels" in explicit_keys:
        check_labels_occur(config.labels, experiment.corpora)
    post_columns = PostColumns.from_corpus(
        experiment.test or experiment.corpus, experiment.evaluated, group_by
    )
    default_name = f"{_strip_directories(experiment.corpus.name)}-{config.model}"
    output = OutputDirectory(config.out, default_name, RUN_FILES, overwrite, get_input_paths(config))
    _print_data_summary(experiment)

    model, config = experiment.build_model(experiment.with_default_corpus(config))
    notes = experiment.notes
    if config.emb in TRAINERS and config.text is not None:
        sources = ", ".join(["the training posts", *map(_strip_directories, config.text)])
        tuning_note = "Vectors start from the shipped vectors, and are trained further on the training posts."
        notes.append(tuning_note if config.text == SHIPPED_TEXT else f"Vectors are trained on {sources}.")
        print_notice(notes[-1])

    # With a test set, the scored model is saved. Cross-validation needs one more fit, on all posts.
    has_test_set = experiment.test is not None
    scored_folds = [Fold([model], *split, exports_model=has_test_set) for split in experiment.build_splits()]
    final_folds = [] if has_test_set else [Fold([model], experiment.training, None, exports_model=True)]
    folds = final_folds + scored_folds
    results = [result for [result] in run_folds(folds, config.jobs, config.cluster)]
    saved_model = results[0].saved_model
    assert saved_model is not None

    scored_results = results[len(final_folds) :]
    predictions = HoldoutPredictions.from_fold_results(experiment.evaluated, experiment.folds, scored_results)
    saved_model = _add_run_details(saved_model, experiment, config, predictions)
    predictions, mapping_notes = align_predictions(predictions)
    report = Report(
        config.model,
        _describe_method(experiment, config),
        predictions,
        experiment.exclusion_counts,
        [*notes, *mapping_notes],
        [*experiment.credits, *(get_background_credits() if config.background else ())],
        post_columns,
    )
    with output.write_atomically() as directory:
        (directory / "config.toml").write_text(config.to_toml(), encoding="utf-8")
        report.write_files(directory)
        saved_model.save_model(directory / "model")
        card_path = directory / "model" / MODEL_CARD_NAME
        render_template("card.md", card_path, report=report, model=saved_model, guards=config.guards)
    delete_checkpoints(folds)
    return Run(config, output.path, report)


def _print_data_summary(experiment: Experiment) -> None:
    class_counts = experiment.training.rows["label"].value_counts()
    sizes = ", ".join(f"{label} {count:,}" for label, count in class_counts.items())
    print_notice(f"{experiment.corpus.name}: {sizes}.")
    for remark in (*experiment.notes, *describe_exclusions(experiment.exclusion_counts)):
        print_notice(remark)


def _add_run_details(
    model: SavedModel, experiment: Experiment, config: Config, predictions: HoldoutPredictions
) -> SavedModel:
    """Return `model` with its held-out scores, its filter of training posts and its metadata."""
    predictions_by_member = {"": predictions, **predictions.members}
    training_texts = experiment.training.texts
    if config.background:
        training_texts += experiment.background.posts["text"].tolist()
        batch = model.preprocessor.encode_texts(experiment.background.holdout_texts)
        scorers = {"": model.scorer, **model.members}
        model = replace(
            model,
            background_scores={name: _score_compactly(scorer, batch) for name, scorer in scorers.items()},
        )
    return replace(
        model,
        checks_language=model.checks_language and config.guards.decline,
        holdout_scores={
            name: member.probabilities.astype(np.float32) for name, member in predictions_by_member.items()
        },
        holdout_labels=predictions.dataset.label_indices.astype(np.int16),
        training_filters=[build_training_filter(training_texts)],
        metadata={
            "data": _strip_directories(experiment.corpus.name).split(" + "),
            "name": config.model,
            "method": _describe_method(experiment, config),
            "version": version("amharic-hate"),
        },
    )


def _score_compactly(scorer: Scorer, batch: Batch) -> Scores:
    scores = scorer.score(batch)
    return {name: scores[name].astype(np.float32) for name in ("label", "threat") if name in scores}


def _describe_method(experiment: Experiment, config: Config) -> str:
    """Return one sentence about the run. It is stored in the model, so it omits the files' directories."""
    components = {"head": config.head, "vectors": str(config.emb), "base": config.base}
    used = [
        f"{_strip_directories(value)} {key}"
        for key, value in components.items()
        if not explain_unused_key(config, "emb" if key == "vectors" else key)
    ]
    recipe = config.model
    if used:
        recipe += f" ({', '.join(used)})"
    if config.background:
        recipe += ", with background text"
    if config.preset:
        recipe += f", preset {config.preset}"
    data = f"{len(experiment.training):,} posts of {_strip_directories(experiment.corpus.name)}"
    if experiment.test is None:
        return f"{recipe}: {config.folds}-fold cross-validation on {data}, seed {config.seed}."
    test_name = _strip_directories(experiment.test.name)
    return f"{recipe}: trained on {data} and scored on {test_name}, seed {config.seed}."


def _strip_directories(name: str) -> str:
    """Reduce each path in a " + "-separated name to its last component."""
    return " + ".join(Path(part).name for part in name.split(" + "))
