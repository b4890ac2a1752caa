"""Inference with a saved model."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise, repeat
from pathlib import Path

import numpy as np

from amharic_hate.console.progress import print_notice
from amharic_hate.constants import MAX_POST_CHARS, TARGET_OF_CLASS, TARGETS, is_hate
from amharic_hate.errors import UserError
from amharic_hate.features import Batch
from amharic_hate.predict.decision import DecisionRule
from amharic_hate.predict.estimator import FrozenEstimatorMixin
from amharic_hate.predict.explain import Explainer, WordAttribution
from amharic_hate.predict.inputs import convert_posts
from amharic_hate.predict.network import MAX_THREADS, get_thread_count
from amharic_hate.predict.operating_point import OperatingPoint, find_operating_point
from amharic_hate.predict.results import Prediction, PredictionBatch
from amharic_hate.predict.saved_model import SHIPPED_MODEL_DIRECTORY, SavedModel
from amharic_hate.predict.scorers import Scores
from amharic_hate.serialization.model_directory import translate_corruption_errors
from amharic_hate.text.language import extract_amharic

MAX_BATCH_CHARS = 150_000  # bounds memory; larger batches are no faster
TOO_LONG_REASON = f"over the limit of {MAX_POST_CHARS:,} characters"

BatchCallback = Callable[[Batch], None]


def load(
    folder: str | Path | None = None,
    *,
    fast: bool = False,
    hate_share: float | None = None,
    precision: float | None = None,
    recall: float | None = None,
) -> "Classifier":
    """Load a saved model.

    With `hate_share`, `precision` or `recall`, prints the precision and recall to expect to standard error.
    These options change labels, never scores.

    Args:
        folder: A model directory or a run directory. By default, the shipped model.
        fast: Whether to run only the n-gram member.
        hate_share: The expected proportion of hate in the posts. Without `precision` or `recall`, selects
            the threshold with the best F1 at that proportion.
        precision: The minimum precision of the hate label.
        recall: The minimum recall of the hate label.
    """
    model = SavedModel.load_model(folder)
    if fast and model.fast_member is None:
        raise UserError("fast mode needs an n-gram member, and this model has none; omit --fast")
    member = model.fast_member if fast and model.fast_member in model.members else ""
    classifier = Classifier(model, member or "", hate_share, precision, recall)
    with translate_corruption_errors(Path(folder or SHIPPED_MODEL_DIRECTORY)):
        classifier.classify(["ሰላም ነው"])  # inconsistent components fail here, not in the middle of a job
    if point := classifier.operating_point:
        if precision is not None and point.precision < precision:
            print_notice(f"No threshold reaches a precision of {precision}; using the most precise one.")
        print_notice(str(point))
    return classifier


class Classifier(FrozenEstimatorMixin):
    """Runs `model`, or only its `member`. See `load` for the other arguments.

    Attributes:
        classes: The class labels, in the order of the score columns.
        operating_point: With `hate_share`, `precision` or `recall`: the threshold, and the precision and
            recall to expect. Otherwise None.
    """

    def __init__(
        self,
        model: SavedModel,
        member: str = "",
        hate_share: float | None = None,
        precision: float | None = None,
        recall: float | None = None,
    ) -> None:
        self.model = model
        self.name: str = member or model.metadata.get("name", "model")
        self.classes = tuple(model.classes)
        self._member, self._hate_share = member, hate_share
        self._scorer = model.members[member] if member else model.scorer
        self._word_cache = model.preprocessor.create_word_cache()
        self._rule = DecisionRule(self.classes, model.decision_weights, prefers_hate=recall is not None)
        self._explainer = Explainer(self._scorer, model.preprocessor, self._rule.harmful_mask)
        self.operating_point: OperatingPoint | None = None
        if (hate_share, precision, recall) != (None, None, None):
            self.operating_point = find_operating_point(
                model, member, self._rule, hate_share, precision, recall
            )
            self._rule.threshold = self.operating_point.threshold
        # Indexed by class, then by the most probable target; the last column is for models without targets.
        self._target_table = np.array([_list_targets(label) for label in self.classes], object)
        self._label_table = np.array(self.classes, object)

    def __repr__(self) -> str:
        return f"Classifier(name={self.name!r}, classes={self.classes})"

    @property
    def threshold(self) -> float | None:
        """The minimum score of a flagged post, or None under the default decision rule."""
        return self._rule.threshold

    def get_member_classifiers(self) -> dict[str, "Classifier"]:
        """Return a classifier for each member of a blend. They inherit `hate_share` only."""
        names = () if self._member else self.model.members
        return {name: Classifier(self.model, name, self._hate_share) for name in names}

    def classify(self, posts: Iterable[str], *, explain: bool = False) -> list[Prediction]:
        """Return a prediction for each post, in order.

        Args:
            posts: Strings, or a NumPy, pandas, Polars or Arrow column. None and NaN count as empty posts.
            explain: Whether to fill in `Prediction.words`.
        """
        return list(self.columns(posts, explain=explain))

    def columns(
        self, posts: Iterable[str], *, explain: bool = False, on_batch: BatchCallback | None = None
    ) -> PredictionBatch:
        """Return the same results as `classify`, as lists and arrays.

        `on_batch` is called with each tokenized batch, possibly in another thread, so that it can be reused.
        """
        batches = _split_batches(convert_posts(posts))
        if len(batches) == 1:
            return self._predict_batch(batches[0], explain, on_batch)
        # NumPy and ONNX Runtime release the GIL. Ctrl-C cancels the batches that have not started.
        with ThreadPoolExecutor(get_thread_count(MAX_THREADS)) as pool:
            results = pool.map(self._predict_batch, batches, repeat(explain), repeat(on_batch))
            return PredictionBatch.concatenate(list(results))

    def compute_scores(self, posts: Sequence[str]) -> Scores:
        """Return the model's raw outputs for one or more posts, without the language and length checks."""
        batch_scores = [
            self._scorer.score(self._encode_texts(texts)) for texts in _split_batches(list(posts))
        ]
        return {name: np.concatenate([scores[name] for scores in batch_scores]) for name in batch_scores[0]}

    def select_labels(self, probabilities: np.ndarray, threats: np.ndarray | None = None) -> np.ndarray:
        """Return class indices for the "label" and "threat" outputs of `compute_scores`."""
        return self._rule.select_labels(probabilities, threats)

    def _predict_batch(
        self, posts: list[str], explain: bool, on_batch: BatchCallback | None
    ) -> PredictionBatch:
        texts, reasons = self._extract_readable_texts(posts)
        if posts and not any(reasons):
            return self._predict_readable(posts, texts, explain, on_batch)
        predictions = PredictionBatch.from_reasons(self.classes, reasons)
        if rows := [index for index, reason in enumerate(reasons) if reason is None]:
            posts, texts = [posts[row] for row in rows], [texts[row] for row in rows]
            predictions.set_rows(rows, self._predict_readable(posts, texts, explain, on_batch))
        return predictions

    def _predict_readable(
        self, posts: list[str], texts: Sequence[str], explain: bool, on_batch: BatchCallback | None
    ) -> PredictionBatch:
        """Score `texts`, the readable parts of `posts`."""
        batch, post_count = self._encode_texts(texts), len(posts)
        if on_batch:
            on_batch(batch)
        scores = self._scorer.score(batch)
        class_indices = self._rule.select_labels(scores["label"], scores.get("threat"))
        target_indices = scores["target"].argmax(axis=1) if "target" in scores else -1
        words: list[tuple[WordAttribution, ...]] = [()] * post_count
        if explain:
            words = self._explainer.explain_batch(posts, batch, class_indices, scores.get("threat"))
        return PredictionBatch(
            classes=self.classes,
            labels=self._label_table.take(class_indices).tolist(),
            scores=scores["label"].astype(float),
            reasons=[None] * post_count,
            targets=self._target_table[class_indices, target_indices].tolist(),
            intensities=_get_column(scores, "intensity").clip(0, 10).round(1),
            words=words,
            threats=_get_column(scores, "threat"),
        )

    def _extract_readable_texts(self, posts: list[str]) -> tuple[Sequence[str], list[str | None]]:
        """Return the part of each post to score, and the reason if there is none. Offsets are preserved."""
        if max(map(len, posts), default=0) > MAX_POST_CHARS:
            texts, reasons = self._extract_readable_texts(
                ["" if len(post) > MAX_POST_CHARS else post for post in posts]
            )
            pairs = zip(posts, reasons, strict=True)
            return texts, [
                TOO_LONG_REASON if len(post) > MAX_POST_CHARS else reason for post, reason in pairs
            ]
        if self.model.checks_language:
            return extract_amharic(posts)
        return posts, [None if post.strip() else "empty" for post in posts]

    def _encode_texts(self, texts: Sequence[str]) -> Batch:
        return self.model.preprocessor.encode_texts(texts, self._word_cache)


def _get_column(scores: Scores, name: str) -> np.ndarray:
    """Return a one-column output as float64, shape (n_posts,), or NaN if the model lacks it."""
    return scores[name][:, 0].astype(float) if name in scores else np.full(len(scores["label"]), np.nan)


def _list_targets(label: str) -> list[str | None]:
    return [TARGET_OF_CLASS.get(label, target) if is_hate(label) else None for target in (*TARGETS, None)]


def _split_batches(posts: list[str]) -> list[list[str]]:
    """Return consecutive slices of `posts` with about `MAX_BATCH_CHARS` characters each."""
    if sum(map(len, posts)) <= MAX_BATCH_CHARS:
        return [posts]
    batch_numbers = np.cumsum(list(map(len, posts))) // MAX_BATCH_CHARS
    boundaries = [0, *(np.flatnonzero(np.diff(batch_numbers)) + 1).tolist(), len(posts)]
    return [posts[start:end] for start, end in pairwise(boundaries)]
