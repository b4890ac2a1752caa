"""The comparison of a model before and after adaptation."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.stats import rankdata

from amharic_hate.console.escaping import escape_multiline_text
from amharic_hate.predict.decision import DecisionRule
from amharic_hate.predict.saved_model import SavedModel
from amharic_hate.predict.scorers import Scores
from amharic_hate.training.adaptation.labeled_posts import LabeledPosts

BOOTSTRAP_SAMPLES = 500
INTERVAL_PERCENTILES = (10, 90)  # with a 95% interval, most real gains from 300 labels would be rejected
MIN_GAIN = 0.002  # in ROC AUC


@dataclass(frozen=True, eq=False)
class AdaptationResult:
    """An adapted model and its cross-validated scores.

    Attributes:
        model: The adapted model. `model.save_model(directory)` writes it.
        metrics: `n`, `folds`, `notes`, `improved`, `gain` and `gain_interval` (of ROC AUC), and `before` and
            `after`, each with `roc_auc`, `macro_f1` and `by_class`.
    """

    model: SavedModel
    metrics: dict[str, Any]

    @property
    def improved(self) -> bool:
        """Whether the gain in ROC AUC is larger than noise would explain."""
        return bool(self.metrics["improved"])

    @property
    def summary(self) -> str:
        """The verdict, the scores and the notes, one sentence or two per line."""
        before, after = self.metrics["before"], self.metrics["after"]

        def format_change(name: str, key: str, old: dict[str, Any], new: dict[str, Any]) -> str:
            return f"{name} {old[key]:.3f} before, {new[key]:.3f} after"

        verdict = "No gain: the adapted model does not rank these posts measurably better. "
        verdict += "Keep the starting model, or label more posts."
        lines = [
            "The adapted model ranks these posts better than the starting model."
            if self.improved
            else verdict,
            f"By {self.metrics['folds']}-fold cross-validation on {self.metrics['n']:,} posts: "
            f"{format_change('ROC AUC', 'roc_auc', before, after)}; "
            f"{format_change('macro F1', 'macro_f1', before, after)}.",
            "The change in ROC AUC is {:+.3f} (80% interval: {:+.3f} to {:+.3f}).".format(
                self.metrics["gain"], *self.metrics["gain_interval"]
            ),
        ]
        for label, old in before["by_class"].items():
            new = after["by_class"][label]
            changes = format_change("ROC AUC", "roc_auc", old, new), format_change("F1", "f1", old, new)
            lines.append(f"{label}, {old['n']:,} posts: {'; '.join(changes)}.")
        caveat = "If the posts were selected by score, these figures do not describe the whole feed."
        return "\n".join([*lines, *self.metrics["notes"], caveat])

    def __str__(self) -> str:
        return escape_multiline_text(self.summary)


def compare_scores(
    model: SavedModel, posts: LabeledPosts, before: Scores, after: Scores, seed: int
) -> dict[str, Any]:
    """Return the metrics of `AdaptationResult`, from both models' held-out scores of the new `posts`."""
    labels, scored_labels = posts.labels[posts.new_mask], np.array(posts.scored_labels)
    truth = labels[:, None] == scored_labels
    rule = DecisionRule(model.classes, model.decision_weights)
    metrics: dict[str, Any] = {"n": len(labels), "notes": posts.notes}
    label_scores = {}
    for name, scores in {"before": before, "after": after}.items():
        label_scores[name] = scores["label"] @ (posts.class_labels[:, None] == scored_labels)
        predicted_labels = posts.class_labels[rule.select_labels(scores["label"], scores.get("threat"))]
        predicted = predicted_labels[:, None] == scored_labels
        aucs = _compute_aucs(truth, label_scores[name])
        f1_scores = 2 * (predicted & truth).sum(axis=0) / (predicted.sum(axis=0) + truth.sum(axis=0))
        by_class = {
            label: {"n": int(count), "roc_auc": float(auc), "f1": float(f1)}
            for label, count, auc, f1 in zip(
                posts.scored_labels, truth.sum(axis=0), aucs, f1_scores, strict=True
            )
        }
        metrics[name] = {
            "roc_auc": float(aucs.mean()),
            "macro_f1": float(f1_scores.mean()),
            "by_class": by_class,
        }

    rng = np.random.default_rng(seed)
    indices_by_label = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    gains = []
    for _ in range(BOOTSTRAP_SAMPLES):
        sample = np.concatenate([rng.choice(indices, len(indices)) for indices in indices_by_label])
        old_aucs, new_aucs = (
            _compute_aucs(truth[sample], values[sample]) for values in label_scores.values()
        )
        gains.append(np.mean(new_aucs - old_aucs))
    gain = metrics["after"]["roc_auc"] - metrics["before"]["roc_auc"]
    low, high = np.percentile(gains, INTERVAL_PERCENTILES).tolist()
    return metrics | {"gain": gain, "gain_interval": [low, high], "improved": low > 0 and gain >= MIN_GAIN}


def _compute_aucs(truth: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Return the ROC AUC of each column, from ranks. scikit-learn is not in the base install."""
    positive_counts = truth.sum(axis=0)
    mean_ranks = (rankdata(scores, axis=0) * truth).sum(axis=0) / positive_counts
    return (mean_ranks - (positive_counts + 1) / 2) / (len(truth) - positive_counts)
