"""The experiments of a comparison: one per corpus and class scheme, and one per pair of corpora."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import permutations

from amharic_hate.config import Config
from amharic_hate.constants import SCHEMES
from amharic_hate.errors import UserError
from amharic_hate.evaluation.experiment import Experiment


@dataclass
class CorpusExperiments:
    """The experiments that train on one corpus.

    Attributes:
        sources: The corpus's files or names.
        by_scheme: One experiment per class scheme, the finest first.
        cross_corpus: One experiment per other corpus, which is its test set.
    """

    sources: Sequence[str]
    by_scheme: list[Experiment]
    cross_corpus: list[Experiment] = field(default_factory=list)


def load_experiments(
    config: Config,
    class_counts: Sequence[int],
    include_coarser: bool,
    max_class_count: int,
    needs_training: bool,
) -> list[CorpusExperiments]:
    """Load and validate the data of a comparison.

    Args:
        config: The shared settings. With a test set, `data` is pooled; otherwise each source is a corpus.
        class_counts: The class schemes. If empty, the scheme of `config`.
        include_coarser: Whether to add all coarser schemes if no scheme is specified.
        max_class_count: The finest scheme to select if no scheme is specified.
        needs_training: Whether any candidate is trained. If not, there are no folds and no pairs of corpora.
    """
    is_pooled = config.test or not config.data
    corpora = []
    for sources in [config.data] if is_pooled else [(name,) for name in dict.fromkeys(config.data)]:
        by_scheme = _load_schemes(
            config.with_overrides({"data": sources}),
            class_counts,
            include_coarser,
            max_class_count,
            needs_training,
        )
        corpora.append(CorpusExperiments(sources, by_scheme))
    if len(corpora) > 1 and needs_training:
        _add_cross_corpus_experiments(config, corpora)
    return corpora


def _load_schemes(
    config: Config,
    class_counts: Sequence[int],
    include_coarser: bool,
    max_class_count: int,
    needs_training: bool,
) -> list[Experiment]:
    experiments = []
    if not class_counts:
        finest = _load_experiment(config, needs_training)
        has_default_scheme = not config.classes and finest.training.classes in SCHEMES.values()
        if has_default_scheme and len(finest.training.classes) > max_class_count:
            class_counts = [max_class_count]
        else:
            experiments.append(finest)
            class_counts = (
                range(2, len(finest.training.classes)) if has_default_scheme and include_coarser else ()
            )
    for class_count in sorted(set(class_counts), reverse=True):
        experiments.append(_load_experiment(config.with_overrides({"classes": class_count}), needs_training))
    return experiments


def _add_cross_corpus_experiments(config: Config, corpora: list[CorpusExperiments]) -> None:
    """Add a test of each corpus on each other corpus, in the finest scheme that all of them have."""
    classes = min((corpus.by_scheme[0].training.classes for corpus in corpora), key=len)
    config = config.with_overrides({"classes": len(classes) if classes in SCHEMES.values() else None})
    for corpus in corpora:
        if all(len(experiment.training.classes) != len(classes) for experiment in corpus.by_scheme):
            # The diagonal of the cross-corpus table.
            corpus.by_scheme.append(_load_experiment(config.with_overrides({"data": corpus.sources})))
        if all(experiment.training.classes != classes for experiment in corpus.by_scheme):
            raise UserError(
                f"{corpus.sources[0]} does not have the classes {', '.join(classes)}; "
                "give the corpora the same classes with --classes or --labels"
            )
    for corpus, test_corpus in permutations(corpora, 2):
        overrides = {"data": corpus.sources, "test": test_corpus.sources}
        corpus.cross_corpus.append(_load_experiment(config.with_overrides(overrides)))


def _load_experiment(config: Config, needs_training: bool = True) -> Experiment:
    """Name the corpora by their full paths, because files in different directories may share a name."""
    experiment = Experiment.from_config(config, needs_training)
    corpus = replace(experiment.corpus, name=" + ".join(config.data) or experiment.corpus.name)
    test = experiment.test and replace(experiment.test, name=" + ".join(config.test))
    return replace(experiment, corpus=corpus, test=test)
