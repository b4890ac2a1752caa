"""The training and evaluation sets of a run."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from amharic_hate.config import Config, pipeline
from amharic_hate.config.sources import read_excluded_keys, read_posts
from amharic_hate.constants import HATE, NORMAL, SCHEMES, TARGET_OF_CLASS
from amharic_hate.data import (
    Corpus,
    apply_scheme,
    load_corpus,
    load_default_corpus,
    map_to_classes,
)
from amharic_hate.data.background import Background, is_known_to_teacher, load_background
from amharic_hate.data.corpus import concatenate_corpora
from amharic_hate.data.load import is_named_corpus
from amharic_hate.errors import UserError
from amharic_hate.models import Model, is_detector_only, iter_models
from amharic_hate.models.dataset import Dataset
from amharic_hate.models.splits import assign_folds, group_duplicates
from amharic_hate.text import clean
from amharic_hate.text.duplicates import compute_duplicate_keys
from amharic_hate.vectors.sources import VectorSource

LANGUAGE_SAMPLE_SIZE = 5000


@dataclass(eq=False)
class Experiment:
    """The validated data of a run.

    Attributes:
        corpus: The labeled corpus, in the run's class scheme.
        test: The test corpus, or None for cross-validation.
        training: `corpus` without excluded and test posts.
        evaluated: The test set or, for cross-validation, `training`.
        folds: The fold index of each post of `evaluated`, shape (n_posts,).
        excluded_keys: Duplicate keys of the posts that nothing may train on.
        exclusion_counts: The number of posts left out, by reason.
    """

    corpus: Corpus
    test: Corpus | None
    training: Dataset
    evaluated: Dataset
    folds: np.ndarray
    excluded_keys: set[str]
    exclusion_counts: dict[str, int]
    _vector_sources: dict[str, VectorSource] = field(default_factory=dict)

    @classmethod
    def from_config(cls, config: Config, needs_training: bool = True) -> "Experiment":
        """Load the data of `config`. Every check of the data happens here, before any training.

        Args:
            config: The run's settings.
            needs_training: If false, the corpus is only scored, so it is one fold and may lack a class.
        """
        corpora = [_load_labeled_corpus(config, config.data)] if config.data else []
        if config.unlabelled:
            corpora.append(_load_unlabeled_corpus(config, corpora))
        test = _load_labeled_corpus(config, config.test) if config.test else None
        corpus = concatenate_corpora(corpora or [load_default_corpus(config.labels or None)])
        corpus = _apply_shared_scheme(corpus, test, config.classes)
        training, exclusion_counts = Dataset(corpus.posts, corpus.classes), dict(corpus.exclusion_counts)

        keys_by_reason = {"excluded": read_excluded_keys(config)} if config.exclude else {}
        if test is not None:
            # This includes the test posts that the class scheme omits from the scores.
            keys_by_reason["also in the test set"] = set(compute_duplicate_keys(test.posts["text"]))
            test = map_to_classes(test, corpus.classes)
            exclusion_counts |= {f"test set: {reason}": n for reason, n in test.exclusion_counts.items()}
        for reason, keys in keys_by_reason.items():
            is_excluded = np.array([key in keys for key in compute_duplicate_keys(training.texts)], bool)
            if is_excluded.any():
                exclusion_counts[reason] = int(is_excluded.sum())
                training = training[~is_excluded]
        if not len(training):
            reasons = ", ".join(f"{count:,} {reason}" for reason, count in exclusion_counts.items())
            raise UserError(f"no post of {corpus.name} is left to train on ({reasons})")

        evaluated = training if test is None else Dataset(test.posts, corpus.classes)
        folds = np.zeros(len(evaluated), int)
        if needs_training:
            _check_training_set(training, corpus.name, config)
        if needs_training and test is None:
            folds = assign_folds(training, config.folds, config.seed)
        excluded_keys = set().union(*keys_by_reason.values())
        return cls(corpus, test, training, evaluated, folds, excluded_keys, exclusion_counts)

    @property
    def corpora(self) -> list[Corpus]:
        """The training corpus and, if there is one, the test corpus."""
        return [self.corpus] if self.test is None else [self.corpus, self.test]

    @property
    def notes(self) -> list[str]:
        return list(dict.fromkeys(note for corpus in self.corpora for note in corpus.notes))

    @property
    def credits(self) -> list[str]:
        return list(dict.fromkeys(credit for corpus in self.corpora for credit in corpus.credits))

    @property
    def has_public_corpus(self) -> bool:
        return any(corpus.public for corpus in self.corpora)

    def with_default_corpus(self, config: Config) -> Config:
        """Return `config` with `data` set, so that the saved config records which corpus was used."""
        if config.data or config.unlabelled:
            return config
        return config.with_overrides({"data": self.corpus.name})

    def build_splits(self) -> list[tuple[Dataset, Dataset]]:
        """Return the training set and the test set of each fold."""
        if self.test is not None:
            return [(self.training, self.evaluated)]
        masks = [self.folds == fold for fold in range(self.folds.max() + 1)]
        return [(self.training[~mask], self.training[mask]) for mask in masks]

    def build_model(self, config: Config) -> tuple[Model, Config]:
        """Return the unfitted model, and `config` with `emb` and `text` set if the model has vectors."""
        resolved = config

        def get_vectors() -> VectorSource:
            nonlocal resolved
            resolved = pipeline.resolve_vector_settings(resolved, self.has_public_corpus)
            preprocessor = pipeline.build_preprocessor(resolved)
            key = repr((resolved.emb, resolved.text, resolved.vectors, resolved.seed, preprocessor))
            if key not in self._vector_sources:
                # Vectors without tuning read no labeled post, so that any later run can be scored on those.
                excluded_keys = self._holdout_keys if resolved.vectors.tuning_epochs else self.corpus_keys
                self._vector_sources[key] = pipeline.build_vector_source(resolved, excluded_keys)
            return self._vector_sources[key]

        for model in iter_models(pipeline.build_model(config)):  # before the vectors, which are slow to train
            model.validate_params()
        background = self.background if config.background else None
        return pipeline.build_model(config, get_vectors, background), resolved

    def evict_vector_sources(self, max_count: int) -> None:
        """Drop all but the `max_count` newest vector sources from memory."""
        for key in list(self._vector_sources)[:-max_count]:
            del self._vector_sources[key]

    @cached_property
    def background(self) -> Background:
        """The background text, without any post of the run."""
        if NORMAL not in self.training.classes:
            raise UserError(f"background = true requires the class {NORMAL}; name it with --labels")
        # The teacher's labels would carry the labels of its own training posts into their scores.
        use_teacher = not is_known_to_teacher(self.evaluated.rows["text"])
        return load_background(self.corpus_keys, use_teacher=use_teacher)

    @cached_property
    def corpus_keys(self) -> set[str]:
        """The duplicate keys of every training, evaluated and excluded post."""
        return self._holdout_keys | set(compute_duplicate_keys(self.training.texts))

    @cached_property
    def _holdout_keys(self) -> set[str]:
        return self.excluded_keys | set(compute_duplicate_keys(self.evaluated.texts))


def get_input_paths(config: Config) -> list[Path]:
    """Return the existing files and directories that `config` reads."""
    names = [*config.data, *config.unlabelled, *config.test, *config.exclude, *(config.text or ())]
    names += [config.emb or "", config.base]
    return [Path(name) for name in names if name and Path(name).exists()]


def count_distinct_posts(dataset: Dataset) -> np.ndarray:
    """Return the number of posts of each class, with duplicates counted once, shape (n_classes,)."""
    _, group_labels = group_duplicates(dataset)
    return np.bincount(group_labels, minlength=len(dataset.classes))


def _load_labeled_corpus(config: Config, sources: Sequence[str]) -> Corpus:
    return load_corpus(
        sources,
        text_column=config.text_column,
        label_column=config.label_column,
        labels=config.labels or None,
    )


def _load_unlabeled_corpus(config: Config, labeled_corpora: Sequence[Corpus]) -> Corpus:
    """Return the unlabeled posts that have no labeled duplicate, as the class `normal`."""
    labeled_keys = {key for corpus in labeled_corpora for key in compute_duplicate_keys(corpus.posts["text"])}
    all_texts = read_posts(config.unlabelled, config.text_column)
    keys = compute_duplicate_keys(all_texts)
    texts = [text for text, key in zip(all_texts, keys, strict=True) if key not in labeled_keys]
    duplicate_count = len(all_texts) - len(texts)
    return Corpus(
        " + ".join(config.unlabelled),
        pd.DataFrame({"text": texts, "label": NORMAL}),
        (NORMAL,),
        {"unlabelled copies of labelled posts": duplicate_count} if duplicate_count else {},
        public=all(map(is_named_corpus, config.unlabelled)),
        notes=(
            f"{len(texts):,} unlabeled posts count as normal, so hate found among them counts as an error.",
        ),
    )


def _apply_shared_scheme(corpus: Corpus, test: Corpus | None, class_count: int | None) -> Corpus:
    """Relabel `corpus` for `class_count` classes or, if None, the finest scheme that `test` also allows."""
    relabeled = apply_scheme(corpus, class_count)
    if relabeled.classes == (NORMAL,):
        return map_to_classes(corpus, SCHEMES[2])
    other_classes = [label for label in relabeled.classes if label not in TARGET_OF_CLASS]
    has_hate_subtypes = len(other_classes) < len(relabeled.classes)
    if class_count is None and has_hate_subtypes and test and HATE in apply_scheme(test, None).classes:
        return map_to_classes(corpus, [HATE, *other_classes])
    return relabeled


def _check_training_set(training: Dataset, corpus_name: str, config: Config) -> None:
    counts = count_distinct_posts(training)
    rarest_index = int(counts.argmin())
    if is_detector_only(pipeline.build_model(config)):
        rarest_index = training.get_class_index(NORMAL, config.model)
    elif np.count_nonzero(counts) < 2:
        label = training.classes[counts.argmax()]
        raise UserError(f"every post of {corpus_name} is {label}; {config.model} needs at least two classes")
    label, min_count = training.classes[rarest_index], counts[rarest_index]
    if min_count == 0:
        raise UserError(f"{corpus_name} has no {label} posts to train on; add some, or change --classes")
    if min_count < config.folds and not config.test:
        raise UserError(
            f"{corpus_name} has {min_count} distinct {label} posts, fewer than the {config.folds} folds; "
            "lower --folds, add posts, or merge classes with --labels"
        )
    preprocessor = pipeline.build_preprocessor(config)
    words = preprocessor.encode_texts(training.texts[:LANGUAGE_SAMPLE_SIZE]).vocabulary.words
    if preprocessor.is_amharic and not clean(" ".join(words)):
        raise UserError(
            f"the posts of {corpus_name} have no Amharic words; check --text-column, "
            "or use --set normalizer.profile=neutral for another language"
        )
