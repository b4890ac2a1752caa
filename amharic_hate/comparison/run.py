"""A comparison: validate the data, train every candidate on the same folds, and write the tables."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import get_args

from amharic_hate.comparison.candidates import Grid, expand_grid
from amharic_hate.comparison.experiments import load_experiments
from amharic_hate.comparison.group import ComparisonGroup
from amharic_hate.comparison.report import COMPARISON_FILES, Comparison
from amharic_hate.comparison.runner import GroupRunner
from amharic_hate.comparison.saved_models import SHIPPED, get_max_class_count, load_saved_models
from amharic_hate.config import Config
from amharic_hate.config.pipeline import resolve_vector_settings
from amharic_hate.config.usage import (
    check_keys_used,
    check_labels_occur,
    explain_unused_in_all,
    get_unused_fold_keys,
)
from amharic_hate.errors import UserError
from amharic_hate.evaluation.experiment import get_input_paths
from amharic_hate.evaluation.folds import delete_checkpoints
from amharic_hate.io.output import OutputDirectory
from amharic_hate.models.heads import Head
from amharic_hate.vectors.settings import TRAINERS

# The settings that apply if every candidate is a saved model.
_DATA_KEYS = ("data", "unlabelled", "exclude", "classes", "labels", "text_column", "label_column", "out")


def compare(
    config: Config | None = None,
    *,
    models: Sequence[str | Path] = (),
    heads: Sequence[str] = (),
    embs: Sequence[str] = (),
    classes: Sequence[int] = (),
    overwrite: bool = False,
    group_by: Sequence[str] = (),
    explicit_keys: Collection[str] = (),
) -> tuple[Comparison, Path]:
    """Score every combination of `models`, `heads` and `embs` on the same held-out posts.

    If all three are empty, run the thesis's experiments: its Table 5.2 in the finest scheme, then the
    heads with that table's best vectors in each coarser scheme.

    Args:
        config: The settings that the candidates share.
        models: Model names to train, directories of saved models, or "shipped". Default: `config.model`.
        heads: Values of `head`.
        embs: Values of `emb`.
        classes: The class schemes, each of which gets a table.
        overwrite: Whether an earlier comparison in `config.out` may be replaced.
        group_by: The columns by which to break down the errors.
        explicit_keys: The keys of `config` that are an error if they have no effect.

    Returns:
        The comparison, and the directory that it was written to.
    """
    config = config or Config()
    is_thesis_grid = not (models or heads or embs)
    if is_thesis_grid:
        models, heads, embs = [Config(preset="thesis").model], get_args(Head), TRAINERS
    varied = {"model": models, "emb": embs, "head": heads, "classes": classes}
    model_names = [str(name) for name in models or [config.model]]
    classifiers = load_saved_models(model_names)
    grid = {"model": [name for name in dict.fromkeys(model_names) if name not in classifiers]}
    grid |= {key: list(dict.fromkeys(values)) for key, values in (("emb", embs), ("head", heads)) if values}
    input_paths = [*_validate_grid(config, grid), *(Path(name) for name in classifiers if name != SHIPPED)]
    _check_settings_used(config, grid, [key for key, values in varied.items() if values], explicit_keys)
    if not grid["model"] and config.test:
        config = config.with_overrides({"data": config.test, "test": ()})
    max_class_count = get_max_class_count(list(classifiers.values()))
    corpora = load_experiments(config, classes, is_thesis_grid, max_class_count, bool(grid["model"]))
    if "labels" in explicit_keys:
        all_corpora = [corpus for group in corpora for corpus in group.by_scheme[0].corpora]
        model_classes = [label for classifier in classifiers.values() for label in classifier.classes]
        check_labels_occur(config.labels, all_corpora, model_classes)
    name = "-".join(Path(corpus.by_scheme[0].corpus.name).name for corpus in corpora)
    output = OutputDirectory(config.out, f"{name}-comparison", COMPARISON_FILES, overwrite, input_paths)

    # Every group is validated before the first one is trained.
    runners = {
        experiment: GroupRunner(experiment, config, classifiers, group_by)
        for corpus in corpora
        for experiment in corpus.by_scheme
    }
    for corpus in corpora:  # saved models do not depend on the training corpus
        runners |= {
            experiment: GroupRunner(experiment, config, {}, group_by) for experiment in corpus.cross_corpus
        }
    groups: list[ComparisonGroup] = []
    cross_corpus_groups: list[ComparisonGroup] = []
    for corpus in corpora:
        finest = runners[corpus.by_scheme[0]].run_group(grid)
        coarser_grid = {**grid, "emb": [finest.choices[finest.best_index]["emb"]]} if is_thesis_grid else grid
        groups += [
            finest,
            *(runners[experiment].run_group(coarser_grid) for experiment in corpus.by_scheme[1:]),
        ]
        for experiment in corpus.cross_corpus:
            is_finest = len(experiment.training.classes) == finest.class_count
            cross_corpus_groups.append(runners[experiment].run_group(grid if is_finest else coarser_grid))

    credits = dict.fromkeys(credit for experiment in runners for credit in experiment.credits)
    comparison = Comparison(config, groups, cross_corpus_groups, list(credits))
    with output.write_atomically() as directory:
        comparison.write_files(directory)
    delete_checkpoints([fold for runner in runners.values() for fold in runner.folds])
    return comparison, output.path


def _check_settings_used(
    config: Config, grid: Grid, varied_keys: Sequence[str], explicit_keys: Collection[str]
) -> None:
    """Reject the grid axes and explicit settings that affect no candidate."""
    variants = [candidate_config for _, candidate_config in expand_grid(config, grid)]
    unused_keys = get_unused_fold_keys(config)
    if not variants:
        used_keys = (
            "test",
            *(key for key in _DATA_KEYS if key not in ("data", "unlabelled") or not config.test),
        )
        keys = [key for key in config.to_flat_dict() if key not in used_keys]
        unused_keys = dict.fromkeys(keys, "saved models are not trained again")
    for key in ("emb", "head"):
        reason = unused_keys.get(key) or explain_unused_in_all(variants or [config], key)
        if key in varied_keys and reason:
            raise UserError(f"--{key} has no effect, because {reason}; remove it")
    unused_keys |= {key: f"the comparison takes its values from --{key}" for key in varied_keys}
    check_keys_used(config, explicit_keys, unused_keys, variants)


def _validate_grid(config: Config, grid: Grid) -> list[Path]:
    """Reject an invalid grid value before any vectors are trained, and return all input paths."""
    input_paths = get_input_paths(config)
    for key, values in grid.items():
        for value in values:
            candidate_config = config.with_overrides({key: value, "text": ()})
            input_paths += get_input_paths(resolve_vector_settings(candidate_config, public=True))
    return input_paths
