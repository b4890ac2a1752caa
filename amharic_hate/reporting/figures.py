"""Figures, each saved as a 300 dpi PNG and as a PDF."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.ticker import MaxNLocator
from sklearn.metrics import auc, average_precision_score, precision_recall_curve, roc_curve

from amharic_hate.console.escaping import escape_control_characters
from amharic_hate.evaluation.metrics import compute_confusion_matrix
from amharic_hate.evaluation.predictions import HoldoutPredictions
from amharic_hate.models.base import LearningCurves
from amharic_hate.text import to_sera

COLORS = ["#D55E00", "#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#000000"]  # colorblind-safe
CAPTIONS = {
    "confusion": "Confusion matrix, in posts",
    "confusion-normalized": "Confusion matrix, as proportions of each true class",
    "roc": "ROC curves, each class against the rest",
    "precision-recall": "Precision and recall, each class against the rest",
    "learning-curves": "The network's learning curves: the mean and range over folds. "
    "Validation posts are those held out of the training fold for calibration.",
}
_STYLE: Any = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": cycler(color=COLORS),
    "legend.frameon": False,
    "pdf.fonttype": 42,  # journals reject Type 3 fonts
    "text.parse_math": False,
}


@contextmanager
def create_figure(path: Path, size: tuple[float, float] = (4.2, 3.5), panels: int = 1) -> Iterator[Any]:
    """Yield the axes of a new figure, and then save it.

    Args:
        path: The output path, to which ".png" and ".pdf" are appended.
        size: Width and height in inches.
        panels: The number of subplots, in one row. If above 1, an array of axes is yielded.
    """
    with matplotlib.rc_context(_STYLE):
        figure = Figure(size, layout="constrained")
        yield figure.subplots(1, panels)
        path.parent.mkdir(parents=True, exist_ok=True)
        figure.savefig(f"{path}.png", dpi=300)
        figure.savefig(f"{path}.pdf")


def get_figure_patterns(names: Iterable[str]) -> list[str]:
    """Return the paths of the figures `names` in an output directory, for `OutputDirectory`."""
    return [f"figures/{name}.{suffix}" for name in names for suffix in ("png", "pdf")]


def transliterate_label(label: str) -> str:
    """Convert the Ethiopic in `label` to SERA, and escape controls: Matplotlib's font has neither."""
    return re.sub("[ሀ-፼]+", lambda match: to_sera(match[0]), escape_control_characters(label))


def plot_predictions(predictions: HoldoutPredictions, output_directory: Path) -> list[str]:
    """Save the figures of a report, and return their names, which are keys of `CAPTIONS`."""
    class_names = [transliterate_label(label) for label in predictions.dataset.classes]
    true_indices = predictions.dataset.label_indices
    counts = compute_confusion_matrix(true_indices, predictions.predicted_indices, len(class_names))
    proportions = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    _plot_confusion_matrix(output_directory / "confusion", counts[:, :-1], class_names, ",")
    _plot_confusion_matrix(output_directory / "confusion-normalized", proportions[:, :-1], class_names, ".2f")
    _plot_threshold_curves(output_directory, predictions, class_names)
    if not predictions.learning_curves:
        return [name for name in CAPTIONS if name != "learning-curves"]
    _plot_learning_curves(output_directory / "learning-curves", predictions.learning_curves)
    return list(CAPTIONS)


def _plot_confusion_matrix(path: Path, matrix: np.ndarray, class_names: list[str], format_spec: str) -> None:
    with create_figure(path) as axes:
        axes.imshow(matrix, cmap="Blues", vmin=0)
        for (row, column), value in np.ndenumerate(matrix):
            color = "white" if value > 0.6 * matrix.max() else "black"
            axes.text(column, row, format(value, format_spec), ha="center", va="center", color=color)
        axes.set_xticks(range(len(class_names)), class_names, rotation=25, ha="right")
        axes.set_yticks(range(len(class_names)), class_names)
        axes.set(xlabel="Predicted", ylabel="True")


def _plot_threshold_curves(directory: Path, predictions: HoldoutPredictions, class_names: list[str]) -> None:
    with (
        create_figure(directory / "roc") as roc_axes,
        create_figure(directory / "precision-recall") as pr_axes,
    ):
        for index, name in enumerate(class_names):
            is_positive = predictions.dataset.label_indices == index
            if is_positive.all() or not is_positive.any():
                continue
            scores = np.nan_to_num(predictions.probabilities[:, index])
            false_positive_rates, true_positive_rates, _ = roc_curve(is_positive, scores)
            area = auc(false_positive_rates, true_positive_rates)
            roc_axes.plot(false_positive_rates, true_positive_rates, label=f"{name} (AUC {area:.2f})")
            precision, recall, _ = precision_recall_curve(is_positive, scores)
            average_precision = average_precision_score(is_positive, scores)
            pr_axes.plot(recall, precision, label=f"{name} (AP {average_precision:.2f})")
        roc_axes.plot([0, 1], [0, 1], ":", color="gray", linewidth=1)
        roc_axes.set(xlabel="False positive rate", ylabel="True positive rate", xlim=(0, 1), ylim=(0, 1.01))
        pr_axes.set(xlabel="Recall", ylabel="Precision", xlim=(0, 1), ylim=(0, 1.01))
        if pr_axes.lines:
            roc_axes.legend(loc="lower right")
            pr_axes.legend(loc="lower left")


def _plot_learning_curves(path: Path, curves_by_fold: Sequence[LearningCurves]) -> None:
    with create_figure(path, (7, 3), panels=2) as panels:
        for axes, metric in zip(panels, ("loss", "accuracy"), strict=True):
            for split in ("training", "validation"):
                key = f"{split} {metric}"
                values = np.array([curves[key] for curves in curves_by_fold if key in curves])
                if len(values):
                    epochs = np.arange(values.shape[1]) + 1
                    axes.plot(epochs, values.mean(axis=0), marker=".", label=split)
                    axes.fill_between(epochs, values.min(axis=0), values.max(axis=0), alpha=0.15)
            axes.set(xlabel="Epoch", ylabel=metric.capitalize())
            axes.xaxis.set_major_locator(MaxNLocator(integer=True))
            if axes.lines:
                axes.legend()
