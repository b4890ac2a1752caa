"""Relabeling of a corpus for the two-, three- and four-class schemes."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

import pandas as pd

from amharic_hate.constants import (
    CLASSES,
    HATE,
    NORMAL,
    OFFENSIVE,
    SCHEMES,
    TARGET_OF_CLASS,
    is_hate,
    sort_labels,
)
from amharic_hate.data.corpus import Corpus
from amharic_hate.data.exclusions import describe_unmapped_class
from amharic_hate.errors import UserError

_CLASS_OF_TARGET = {target: label for label, target in TARGET_OF_CLASS.items()}


def apply_scheme(corpus: Corpus, classes: int | None) -> Corpus:
    """Relabel `corpus` for 2, 3 or 4 `classes` or, with None, for the finest scheme that its labels allow."""
    if classes is not None and classes not in SCHEMES:
        raise UserError(f"--classes must be 2, 3 or 4, got {classes}")
    if custom_classes := [label for label in corpus.classes if label not in CLASSES]:
        if classes not in (None, len(corpus.classes)):
            raise UserError(
                f"{corpus.name} has classes of its own ({', '.join(custom_classes)}); "
                "omit --classes, and merge classes with --labels"
            )
        return corpus

    targets = _get_targets(corpus.posts)[corpus.posts["label"].map(is_hate)]
    if classes == 4 and len(targets) and not targets.isin(_CLASS_OF_TARGET).any():
        raise UserError(
            f"{corpus.name} does not say which hate is ethnic and which religious, "
            "so it has no four classes; use --classes 3"
        )
    if classes is not None:
        return map_to_classes(corpus, SCHEMES[classes])
    has_all_targets = targets.notna().all() and set(_CLASS_OF_TARGET) <= set(targets)
    class_count = 4 if has_all_targets or HATE not in corpus.classes else 3
    relabeled = map_to_classes(corpus, SCHEMES[class_count])
    return replace(relabeled, classes=sort_labels(relabeled.posts["label"]))


def map_to_classes(corpus: Corpus, classes: Sequence[str]) -> Corpus:
    """Relabel `corpus` for `classes`, such as a model's. Posts that fit no class are excluded and counted."""

    def map_label(label: str, target: object) -> str | None:
        candidates = [label, _CLASS_OF_TARGET.get(str(target)), HATE] if is_hate(label) else [label]
        return next((candidate for candidate in candidates if candidate in classes), None)

    def map_votes(votes: object, target: object) -> tuple[str, ...] | None:
        mapped_votes = [map_label(vote, target) for vote in votes] if isinstance(votes, tuple) else []
        return tuple(filter(None, mapped_votes)) or None

    posts = corpus.posts.copy()
    targets = _get_targets(posts)
    labels = list(map(map_label, posts["label"], targets))
    exclusion_counts = Counter(corpus.exclusion_counts)
    for old_label, target, new_label in zip(posts["label"], targets, labels, strict=True):
        if new_label is None:
            exclusion_counts[describe_unmapped_class(old_label, target, len(classes))] += 1
    if "votes" in posts:
        posts["votes"] = list(map(map_votes, posts["votes"], targets))
    posts = posts.assign(label=labels).dropna(subset="label").reset_index(drop=True)
    if posts.empty:
        raise UserError(
            f"no post of {corpus.name} ({', '.join(corpus.classes)}) is in the classes {', '.join(classes)}; "
            "map its labels with --labels"
        )
    return replace(corpus, posts=posts, classes=tuple(classes), exclusion_counts=dict(exclusion_counts))


def map_model_classes(model_classes: Sequence[str], true_classes: Collection[str]) -> dict[str, str]:
    """Map each class that the labels do not distinguish to the class that includes it.

    Args:
        model_classes: The classes that the model predicts.
        true_classes: The classes that have at least one labeled post.
    """
    mapping = {}
    for label in model_classes:
        mapping[label] = label
        if label in true_classes:
            continue
        # Labels with a normal class and only one harmful class put all harmful posts in that class.
        if HATE in true_classes and (is_hate(label) or (label == OFFENSIVE and NORMAL in true_classes)):
            mapping[label] = HATE
        elif is_hate(label) and set(true_classes) == {OFFENSIVE, NORMAL}:
            mapping[label] = OFFENSIVE
    return mapping


def _get_targets(posts: pd.DataFrame) -> pd.Series:
    return posts["target"] if "target" in posts else posts["label"].map(TARGET_OF_CLASS)
