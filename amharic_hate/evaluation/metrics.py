"""Metrics of held-out predictions. A declined post counts as a false negative."""

from typing import Any

import numpy as np
from sklearn.metrics import average_precision_score, roc_auc_score

from amharic_hate.evaluation.predictions import DECLINED, HoldoutPredictions

BOOTSTRAP_SAMPLES = 2000
CALIBRATION_BINS = 15
SUMMARY_METRICS = ("accuracy", "macro_f1", "weighted_f1")


def compute_confusion_matrix(
    true_indices: np.ndarray, predicted_indices: np.ndarray, class_count: int
) -> np.ndarray:
    """Return counts by true and predicted class, shape (n_classes, n_classes + 1).

    The last column counts the posts whose predicted index is `DECLINED`.
    """
    cells = compute_cell_indices(true_indices, predicted_indices, class_count)
    return np.bincount(cells, minlength=class_count * (class_count + 1)).reshape(class_count, -1)


def compute_cell_indices(
    true_indices: np.ndarray, predicted_indices: np.ndarray, class_count: int
) -> np.ndarray:
    """Return each post's index in the flattened confusion matrix, shape (n_posts,)."""
    column_count = class_count + 1
    return true_indices * column_count + predicted_indices % column_count


def compute_scores(matrix: np.ndarray) -> dict[str, np.ndarray]:
    """Compute accuracy, precision, recall and F1.

    Args:
        matrix: One confusion matrix or a stack of them, shape (..., n_classes, n_classes + 1).

    Returns:
        `precision`, `recall` and `f1`, shape (..., n_classes); their `macro_` and `weighted_` averages
        and `accuracy`, shape (...). Macro averages omit classes that have no posts.
    """
    true_positives = np.diagonal(matrix, axis1=-2, axis2=-1)
    support, predicted_counts = matrix.sum(axis=-1), matrix.sum(axis=-2)[..., :-1]
    class_scores = {
        "precision": true_positives / np.maximum(predicted_counts, 1),
        "recall": true_positives / np.maximum(support, 1),
        "f1": 2 * true_positives / np.maximum(support + predicted_counts, 1),
    }
    post_count = support.sum(axis=-1)
    averages = {"accuracy": true_positives.sum(axis=-1) / post_count}
    for name, values in class_scores.items():
        averages[f"macro_{name}"] = values.sum(axis=-1) / (support > 0).sum(axis=-1)
        averages[f"weighted_{name}"] = (values * support).sum(axis=-1) / post_count
    return averages | class_scores


def bootstrap_intervals(matrix: np.ndarray) -> dict[str, list[float]]:
    """Return the 95% bootstrap interval of each of `SUMMARY_METRICS`, given one confusion matrix."""
    # Resampling the posts is equivalent to a multinomial draw of the cells.
    cell_probabilities = (matrix / matrix.sum()).ravel()
    samples = np.random.default_rng(0).multinomial(matrix.sum(), cell_probabilities, BOOTSTRAP_SAMPLES)
    scores = compute_scores(samples.reshape(-1, *matrix.shape))
    return {name: np.percentile(scores[name], [2.5, 97.5]).tolist() for name in SUMMARY_METRICS}


def compute_calibration_error(probabilities: np.ndarray, true_indices: np.ndarray) -> float:
    """Return the expected calibration error of `probabilities`, shape (n_posts, n_classes), in equal bins."""
    confidence = probabilities.max(axis=1)
    is_correct = probabilities.argmax(axis=1) == true_indices
    bins = np.minimum((confidence * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    return float(np.abs(np.bincount(bins, confidence - is_correct)).sum() / len(true_indices))


def compute_metrics(predictions: HoldoutPredictions) -> dict[str, Any]:
    """Return the scores of metrics.json. The top-level values pool the held-out posts of all folds."""
    dataset, predicted_indices = predictions.dataset, predictions.predicted_indices
    true_indices, classes = dataset.label_indices, dataset.classes

    def count_cells(mask: np.ndarray | slice) -> np.ndarray:
        return compute_confusion_matrix(true_indices[mask], predicted_indices[mask], len(classes))

    matrix = count_cells(slice(None))
    metrics = {
        **_summarize_matrix(matrix, classes),
        "intervals": bootstrap_intervals(matrix),
        "confusion": matrix[:, :-1].tolist(),
        "declined": int(matrix[:, -1].sum()),
    }
    is_judged = predicted_indices != DECLINED
    if is_judged.any():
        probabilities = predictions.probabilities[is_judged]
        metrics["calibration_error"] = compute_calibration_error(probabilities, true_indices[is_judged])
    if len(classes) == len(set(true_indices)) == 2:
        positive_scores = np.nan_to_num(predictions.probabilities[:, 0])
        metrics["roc_auc"] = float(roc_auc_score(true_indices == 0, positive_scores))
        metrics["average_precision"] = float(average_precision_score(true_indices == 0, positive_scores))
    if len(folds := np.unique(predictions.folds)) > 1:
        fold_matrices = np.stack([count_cells(predictions.folds == fold) for fold in folds])
        fold_scores = compute_scores(fold_matrices)
        deviations = {name: np.std(values, axis=0, ddof=1) for name, values in fold_scores.items()}
        metrics["folds"] = [_summarize_matrix(fold_matrix, classes) for fold_matrix in fold_matrices]
        metrics["spread"] = _serialize_scores(deviations, classes)
    is_agreed = dataset.get_column("agreed").eq(True).fillna(False).to_numpy(bool)
    if is_agreed.any():
        metrics["agreed"] = _summarize_matrix(count_cells(is_agreed), classes)
    if predictions.members:
        metrics["members"] = {name: compute_metrics(member) for name, member in predictions.members.items()}
    return metrics


def _summarize_matrix(matrix: np.ndarray, classes: tuple[str, ...]) -> dict[str, Any]:
    summary = {"n": int(matrix.sum()), **_serialize_scores(compute_scores(matrix), classes)}
    for label, row in zip(classes, matrix, strict=True):
        summary["by_class"][label]["n"] = int(row.sum())
    return summary


def _serialize_scores(scores: dict[str, np.ndarray], classes: tuple[str, ...]) -> dict[str, Any]:
    averages = {name: float(value) for name, value in scores.items() if not np.ndim(value)}
    by_class = {
        label: {name: float(values[index]) for name, values in scores.items() if np.ndim(values)}
        for index, label in enumerate(classes)
    }
    return {**averages, "by_class": by_class}
