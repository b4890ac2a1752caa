"""Validation of a user's labeled posts, and their alignment with a model's classes."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from amharic_hate.constants import CLASSES, HATE, MAX_POST_CHARS, is_hate, sort_labels
from amharic_hate.data.schemes import map_model_classes
from amharic_hate.errors import UserError
from amharic_hate.evaluation.overlap import find_training_posts
from amharic_hate.predict.saved_model import SavedModel
from amharic_hate.text.duplicates import compute_duplicate_keys
from amharic_hate.text.language import extract_amharic

MIN_POSTS_PER_CLASS = 5  # a smaller class is trained on, but not scored


@dataclass(frozen=True, eq=False)
class LabeledPosts:
    """Distinct posts that the model can score.

    Attributes:
        texts: The part of each post that the model reads.
        labels: Each post's label, shape (n_posts,).
        class_labels: The label that each class of the model counts as, shape (n_classes,).
        new_mask: True for each post that the model was not trained on, shape (n_posts,).
        scored_labels: The labels with at least `MIN_POSTS_PER_CLASS` new posts.
        notes: Sentences about excluded posts and merged classes.
    """

    texts: list[str]
    labels: np.ndarray
    class_labels: np.ndarray
    new_mask: np.ndarray
    scored_labels: tuple[str, ...]
    notes: list[str]

    @property
    def label_masks(self) -> np.ndarray:
        """True for each class that a post's label includes, shape (n_posts, n_classes)."""
        return self.labels[:, None] == self.class_labels


def prepare_posts(model: SavedModel, posts: pd.DataFrame) -> LabeledPosts:
    """Return the usable rows of `posts`, with the columns `text` and `label`, or raise `UserError`."""
    if not {"text", "label"} <= set(getattr(posts, "columns", ())):
        raise UserError(
            "posts must be a DataFrame with the columns text and label, as in load_corpus().posts"
        )
    posts = posts[["text", "label"]].dropna().astype(str)
    if unknown_labels := sorted(set(posts["label"]) - {*model.classes, *CLASSES}):
        raise UserError(
            f"the model has no class {unknown_labels[0]!r}; map it to one of {', '.join(model.classes)} "
            "with --labels, or train a new model without --from"
        )
    if HATE in {*model.classes, *posts["label"]}:
        posts["label"] = [HATE if is_hate(label) else label for label in posts["label"]]
    posts = posts.assign(key=compute_duplicate_keys(posts["text"].str[:MAX_POST_CHARS]))
    exclusion_counts = Counter({"duplicates, of which the last counts": int(posts["key"].duplicated().sum())})
    posts = posts.drop_duplicates("key", keep="last")

    readable_mask = posts["text"].str.strip().str.len().between(1, MAX_POST_CHARS)
    if model.checks_language and len(posts):
        texts, reasons = extract_amharic(posts["text"].where(readable_mask, "").tolist())
        posts["readable_text"], readable_mask = list(texts), pd.isna(np.array(reasons, object))
    exclusion_counts["that the model does not score"] = int((~readable_mask).sum())
    posts = posts[readable_mask]

    label_by_class = map_model_classes(model.classes, set(posts["label"]))
    mapped_mask = posts["label"].isin(label_by_class.values())
    exclusion_counts.update(
        f"labeled {label}, which the model has no class for" for label in posts["label"][~mapped_mask]
    )
    posts = posts[mapped_mask]

    new_mask = ~find_training_posts(model.training_filters, posts["text"].tolist())
    notes = [f"Posts left out: {count:,} {reason}." for reason, count in exclusion_counts.items() if count]
    notes += [
        f"Predicted {name} counts as {label}." for name, label in label_by_class.items() if name != label
    ]
    if not new_mask.all():
        notes.append(
            f"The model was already trained on {(~new_mask).sum():,} of the posts, so they are not scored."
        )
    return LabeledPosts(
        posts.get("readable_text", posts["text"]).tolist(),
        posts["label"].to_numpy(str),
        np.array(list(label_by_class.values())),
        new_mask,
        _select_scored_labels(Counter(posts["label"][new_mask]), notes),
        notes,
    )


def _select_scored_labels(label_counts: Counter[str], notes: list[str]) -> tuple[str, ...]:
    labels = sort_labels(label for label, count in label_counts.items() if count >= MIN_POSTS_PER_CLASS)
    if len(labels) < 2:
        counts = ", ".join(f"{count:,} {label}" for label, count in label_counts.items()) or "none"
        problem = f"adaptation requires {MIN_POSTS_PER_CLASS} new posts in each of two classes, got {counts}"
        raise UserError(" ".join([f"{problem}; label more posts.", *notes]))
    return labels
