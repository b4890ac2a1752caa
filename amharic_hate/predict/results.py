"""The return types of `Classifier`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from itertools import chain, repeat
from typing import Any, NamedTuple

import numpy as np

from amharic_hate.predict.explain import WordAttribution


class Prediction(NamedTuple):
    """The result for one post.

    Attributes:
        label: The predicted class, or None if the post was not judged.
        scores: The probability of each class. Empty if the post was not judged.
        reason: Why the post was not judged.
        target: For hate, one of `constants.TARGETS`.
        intensity: From 0 to 10.
        words: With `explain=True`, the words that contributed most to the label, by descending weight.
        threat: The probability that the post calls for, threatens or wishes violence or expulsion.

    `target`, `intensity` and `threat` are None if the post was not judged or the model did not learn them.
    """

    label: str | None
    scores: dict[str, float]
    reason: str | None = None
    target: str | None = None
    intensity: float | None = None
    words: tuple[WordAttribution, ...] = ()
    threat: float | None = None

    def to_dict(self) -> dict[str, Any]:
        """Return the fields as JSON-serializable data."""
        words = [word._asdict() for word in self.words]
        return {**self._asdict(), "scores": dict(self.scores), "words": words}


@dataclass(eq=False)
class PredictionBatch:
    """The results for many posts, with one column per field of `Prediction`. Iterating yields the rows.

    `scores` has shape (n_posts, n_classes), and `intensities` and `threats` have shape (n_posts,). Missing
    values are None in lists and NaN in arrays.
    """

    classes: Sequence[str]
    labels: list[str | None]
    scores: np.ndarray
    reasons: list[str | None]
    targets: list[str | None]
    intensities: np.ndarray
    words: list[tuple[WordAttribution, ...]]
    threats: np.ndarray

    @classmethod
    def from_reasons(cls, classes: Sequence[str], reasons: list[str | None]) -> "PredictionBatch":
        """Return a batch that has `reasons`, and missing values in all other columns."""
        post_count = len(reasons)
        scores = np.full((post_count, len(classes)), np.nan)
        intensities, threats = np.full((2, post_count), np.nan)
        return cls(
            classes,
            [None] * post_count,
            scores,
            reasons,
            [None] * post_count,
            intensities,
            [()] * post_count,
            threats,
        )

    @classmethod
    def concatenate(cls, batches: Sequence["PredictionBatch"]) -> "PredictionBatch":
        """Return the rows of one or more `batches` of the same classes, in order."""
        columns: dict[str, Any] = {}
        for field in fields(cls)[1:]:
            parts = [getattr(batch, field.name) for batch in batches]
            columns[field.name] = (
                np.concatenate(parts) if isinstance(parts[0], np.ndarray) else list(chain(*parts))
            )
        return cls(batches[0].classes, **columns)

    def set_rows(self, rows: list[int], source: "PredictionBatch") -> None:
        """Overwrite the posts at the indices `rows` with those of `source`."""
        for field in fields(self)[1:]:
            column, values = getattr(self, field.name), getattr(source, field.name)
            if isinstance(column, np.ndarray):
                column[rows] = values
            else:
                for row, value in zip(rows, values, strict=True):
                    column[row] = value

    def __len__(self) -> int:
        return len(self.labels)

    def __iter__(self) -> Iterator[Prediction]:
        score_dicts = map(dict, map(zip, repeat(self.classes), self.scores.tolist()))
        scores = [row if label else {} for label, row in zip(self.labels, score_dicts, strict=True)]
        intensities, threats = _replace_nan(self.intensities), _replace_nan(self.threats)
        columns = self.labels, scores, self.reasons, self.targets, intensities, self.words, threats
        # tuple.__new__ is Prediction._make without a Python call per row.
        return map(tuple.__new__, repeat(Prediction), zip(*columns, strict=True))


def _replace_nan(values: np.ndarray) -> list[float | None]:
    return [value if value == value else None for value in values.tolist()]
