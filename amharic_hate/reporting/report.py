"""The report of one model: metrics, predictions, figures and an HTML page."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from amharic_hate.data import write_table
from amharic_hate.data.exclusions import has_hate_outside_four_classes
from amharic_hate.evaluation.breakdown import PostColumns, append_columns, compute_breakdowns
from amharic_hate.evaluation.metrics import compute_metrics
from amharic_hate.evaluation.predictions import HoldoutPredictions
from amharic_hate.reporting.figures import CAPTIONS, get_figure_patterns, plot_predictions
from amharic_hate.reporting.rendering import encode_data_url, render_template, write_json
from amharic_hate.reporting.tables import (
    CaptionedTable,
    build_breakdown_table,
    build_class_table,
    build_summary_table,
    format_document,
    format_latex_file,
    format_legend,
)

MAX_ERRORS_SHOWN = 30
REPORT_FILES = ("metrics.json", "predictions.csv", "report.html", "table.tex", *get_figure_patterns(CAPTIONS))


@dataclass(eq=False)
class Report:
    """The evaluation of one model. `str(report)` is the text for the terminal.

    Attributes:
        name: The model's name.
        method: One sentence that states the training and evaluation data.
        predictions: The predictions of all evaluated posts.
        exclusion_counts: The number of posts left out, by reason.
        notes: Caveats to show with the scores.
        credits: The attributions of the corpora.
        post_columns: The posts' other columns.
        training_mask: True for the posts that the model was trained on, shape (n_posts,). The scores omit
            them, unless there are no others.
    """

    name: str
    method: str
    predictions: HoldoutPredictions
    exclusion_counts: dict[str, int]
    notes: Sequence[str]
    credits: Sequence[str]
    post_columns: PostColumns | None = None
    training_mask: np.ndarray | None = None

    @cached_property
    def metrics(self) -> dict[str, Any]:
        """The content of metrics.json."""
        predictions = self.predictions.select_posts(self._scored_mask)
        columns = self.post_columns and self.post_columns.select_posts(self._scored_mask)
        metrics = {
            **compute_metrics(predictions),
            **compute_breakdowns(predictions, columns.group_columns if columns else pd.DataFrame()),
            "classes": list(predictions.dataset.classes),
            "method": self.method,
            "left_out": self.exclusion_counts,
            "notes": list(self.notes),
        }
        if self.training_mask is not None:
            metrics["training_posts"] = int(self.training_mask.sum())
        if not self._scored_mask.all():
            metrics["with_training_posts"] = compute_metrics(replace(self.predictions, members={}))
        return metrics

    @property
    def score_tables(self) -> list[CaptionedTable]:
        """The summary table and the per-class table."""
        is_all_training = self.metrics.get("training_posts") == len(self.predictions.dataset)
        metrics_by_name = {
            f"{self.name}, on its training posts" if is_all_training else self.name: self.metrics
        }
        for member_name, metrics in self.metrics.get("members", {}).items():
            metrics_by_name[f"{member_name} alone"] = metrics
        subset_titles = {
            "agreed": "where annotators agreed",
            "with_training_posts": "with its training posts",
        }
        for key, title in subset_titles.items():
            if key in self.metrics:
                metrics_by_name[f"{self.name}, {title}"] = self.metrics[key]
        return [
            (self.method, build_summary_table(metrics_by_name)),
            ("Scores by class", build_class_table(self.metrics)),
        ]

    @property
    def error_tables(self) -> list[CaptionedTable]:
        """The errors by length and by each group column. The model card omits them: they may name people."""
        tables = [("Errors by length", build_breakdown_table("words", self.metrics["by_length"]))]
        for name, breakdown in self.metrics["by_column"].items():
            tables.append((f"Errors by {name}", build_breakdown_table(name, breakdown)))
        return tables

    @property
    def legend(self) -> str:
        return format_legend(self.metrics)

    @property
    def remarks(self) -> list[str]:
        return [*self.notes, *describe_exclusions(self.exclusion_counts)]

    @cached_property
    def _scored_mask(self) -> np.ndarray:
        if self.training_mask is None or self.training_mask.all():
            return np.ones(len(self.predictions.dataset), bool)
        return ~self.training_mask

    def __str__(self) -> str:
        return format_document([*self.score_tables, self.legend, *self.error_tables, *self.remarks])

    def write_files(self, output_directory: Path) -> None:
        """Write `REPORT_FILES` into an existing directory."""
        write_json(self.metrics, output_directory / "metrics.json")
        latex = format_latex_file([*self.score_tables, *self.error_tables], self.legend)
        (output_directory / "table.tex").write_text(latex, encoding="utf-8")
        table = self.predictions.to_dataframe()
        if self.training_mask is not None:
            table["in_training_set"] = self.training_mask
        if self.post_columns:
            table = append_columns(table, self.post_columns.source_columns)
        write_table(table, output_directory / "predictions.csv")

        predictions = self.predictions.select_posts(self._scored_mask)
        figure_directory = output_directory / "figures"
        figure_names = plot_predictions(predictions, figure_directory)
        images = {CAPTIONS[name]: encode_data_url(figure_directory / f"{name}.png") for name in figure_names}
        errors = predictions.find_confident_errors(MAX_ERRORS_SHOWN).to_dict("records")
        render_template(
            "report.html", output_directory / "report.html", report=self, images=images, errors=errors
        )


def describe_exclusions(exclusion_counts: dict[str, int]) -> list[str]:
    """Return the remarks about the posts that were left out, or an empty list if there are none."""
    if not exclusion_counts:
        return []
    counts = "; ".join(f"{reason}, {count:,}" for reason, count in exclusion_counts.items())
    remarks = [f"Posts left out: {counts}."]
    if has_hate_outside_four_classes(exclusion_counts):
        remarks.append(
            "Four classes leave out all hate but ethnic and religious. For moderation, use --classes 3."
        )
    return remarks
