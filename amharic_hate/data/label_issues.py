"""Detection of probable label errors by cross-validation."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

FOLD_COUNT = 5
_MAX_ISSUES = 100


@dataclass(frozen=True)
class LabelIssue:
    """A post whose label differs from a confident held-out prediction."""

    row: int
    label: str
    predicted_label: str
    confidence: float
    text: str

    def to_dict(self) -> dict[str, Any]:
        """Return an item of `suspects` in `corpus check --json`."""
        return {
            "row": self.row,
            "label": self.label,
            "likely": self.predicted_label,
            "confidence": self.confidence,
            "text": self.text,
        }


def find_label_issues(
    rows: Sequence[int], texts: Sequence[str], labels: Sequence[str], duplicate_keys: Sequence[str]
) -> list[LabelIssue] | None:
    """Return the most confident disagreements of a model that saw neither the post nor its duplicates.

    Returns None unless two classes have `FOLD_COUNT` distinct posts each. Requires scikit-learn.
    """
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import StratifiedKFold, cross_val_predict

    # The first copy of each post is trained on, and every copy gets its prediction.
    first_labels = dict(zip(reversed(duplicate_keys), reversed(labels), strict=True))
    class_sizes = Counter(first_labels.values())
    training_labels = {key: label for key, label in first_labels.items() if class_sizes[label] >= FOLD_COUNT}
    classes = sorted(set(training_labels.values()))
    if len(classes) < 2:
        return None
    vectorizer = TfidfVectorizer(
        analyzer="char_wb", ngram_range=(2, 4), sublinear_tf=True, max_features=50_000, dtype=np.float32
    )
    probabilities = cross_val_predict(
        LogisticRegression(C=3, class_weight="balanced", solver="newton-cg", tol=1e-3),
        vectorizer.fit_transform(training_labels),
        list(training_labels.values()),
        cv=StratifiedKFold(FOLD_COUNT, shuffle=True, random_state=0),
        method="predict_proba",
    )
    predictions = {
        key: (classes[scores.argmax()], round(float(scores.max()), 3))
        for key, scores in zip(training_labels, probabilities, strict=True)
    }
    issues = [
        LabelIssue(row, label, *predictions[key], text)
        for row, text, label, key in zip(rows, texts, labels, duplicate_keys, strict=True)
        if key in predictions and label in classes and predictions[key][0] != label
    ]
    return sorted(issues, key=lambda issue: -issue.confidence)[:_MAX_ISSUES]
