"""The result of a comparison, and its files."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from amharic_hate.comparison import tables
from amharic_hate.comparison.group import ComparisonGroup
from amharic_hate.config import Config
from amharic_hate.data import write_table
from amharic_hate.evaluation.paired import SIGNIFICANCE_LEVEL
from amharic_hate.reporting.figures import COLORS, create_figure, get_figure_patterns, transliterate_label
from amharic_hate.reporting.rendering import encode_data_url, render_template, write_json
from amharic_hate.reporting.tables import CaptionedTable, format_document, format_latex_file

COMPARISON_FILES = (
    *("table.md", "table.csv", "table.tex", "metrics.json", "predictions.csv"),
    *("config.toml", "report.html"),
    *get_figure_patterns(["macro-f1-[0-9]", "macro-f1-[0-9][0-9]"]),
)
LEGEND = (
    "Precision and recall are means over the classes. In brackets: 95% bootstrap interval. Leads are in "
    "macro F1, ± their standard error. p: paired test, corrected by Holm's method; "
    f"* marks p < {SIGNIFICANCE_LEVEL}. A lead without * may be noise."
)
# The legend label, marker and color of the best candidate, of insignificant gaps and of significant gaps.
_POINT_STYLES = (
    ("best", "D", COLORS[0]),
    ("within noise of the best", "o", COLORS[1]),
    ("behind the best", "s", "gray"),
)


@dataclass(frozen=True, eq=False)
class Comparison:
    """The result of `compare`. `str(comparison)` is the text for the terminal.

    Attributes:
        config: The settings that the candidates share.
        groups: One group per corpus and class scheme.
        cross_corpus_groups: The groups trained on one corpus and scored on another.
        credits: The attributions of the corpora.
    """

    config: Config
    groups: Sequence[ComparisonGroup]
    cross_corpus_groups: Sequence[ComparisonGroup]
    credits: Sequence[str]

    @property
    def all_groups(self) -> list[ComparisonGroup]:
        return [*self.groups, *self.cross_corpus_groups]

    @property
    def method(self) -> str:
        prefix = f"Preset {self.config.preset}, seed" if self.config.preset else "Seed"
        return f"{prefix} {self.config.seed}. The models of a table were scored on the same held-out posts."

    @property
    def summary_tables(self) -> list[CaptionedTable]:
        """The scores, the effects of each choice and the cross-corpus table."""
        captioned_tables = []
        for group in self.groups:
            captioned_tables.append((group.title, tables.build_score_table(group)))
            if group.effects:
                caption = f"{group.title}: each choice, over the pairs that differ in it alone"
                captioned_tables.append((caption, tables.build_effect_table(group)))
        if self.cross_corpus_groups:
            caption = (
                f"Macro F1 with {self.cross_corpus_groups[0].class_count} classes, trained on one corpus and "
                f"scored on another; {self.config.folds} folds where the two are the same"
            )
            rows = tables.build_cross_corpus_table(self.groups, self.cross_corpus_groups)
            captioned_tables.append((caption, rows))
        return captioned_tables

    @property
    def tables(self) -> list[CaptionedTable]:
        """`summary_tables`, followed by the per-class and error tables of each group."""
        captioned_tables = self.summary_tables
        for group in self.groups:
            captioned_tables.append((f"{group.title}: scores by class", tables.build_class_table(group)))
            captioned_tables += tables.build_error_tables(group)
        return captioned_tables

    @property
    def remarks(self) -> list[str]:
        return [f"{group.title}: {' '.join(group.remarks)}" for group in self.all_groups if group.remarks]

    def __str__(self) -> str:
        # The tables by length and by class are long, so only those that --by requested are printed.
        column_tables = [table for group in self.groups for table in tables.build_error_tables(group)[1:]]
        return format_document([self.method, *self.summary_tables, LEGEND, *column_tables, *self.remarks])

    def write_files(self, output_directory: Path) -> None:
        """Write `COMPARISON_FILES` into an existing directory."""
        texts = {
            "table.md": format_document([self.method, *self.tables, LEGEND, *self.remarks]) + "\n",
            "table.tex": format_latex_file(self.tables, LEGEND),
            "config.toml": self.config.to_toml(),
        }
        for name, text in texts.items():
            (output_directory / name).write_text(text, encoding="utf-8")
        write_table(tables.build_score_dataframe(self.all_groups), output_directory / "table.csv")
        predictions = pd.concat(map(tables.build_prediction_dataframe, self.all_groups), ignore_index=True)
        write_table(predictions, output_directory / "predictions.csv")
        metrics = {"method": self.method, "contests": [_serialize_group(group) for group in self.all_groups]}
        write_json(metrics, output_directory / "metrics.json")
        images = {}
        for number, group in enumerate(self.groups, 1):
            figure_path = output_directory / "figures" / f"macro-f1-{number}"
            _plot_scores(group, figure_path)
            images[group.title] = encode_data_url(figure_path.with_suffix(".png"))
        values = {"title": "Comparison", "result": self, "legend": LEGEND, "images": images}
        render_template("tables.html", output_directory / "report.html", **values)


def _serialize_group(group: ComparisonGroup) -> dict[str, Any]:
    names = group.candidate_names
    pairs = [
        {"first": names[first], "second": names[second], **difference.to_dict()}
        for (first, second), difference in group.pair_differences.items()
    ]
    effects = [
        {"choice": contrast.factor, "first": contrast.values[0], "second": contrast.values[1]}
        | difference.to_dict()
        for contrast, difference in group.effects
    ]
    models = [choices | metrics for choices, metrics in zip(group.choices, group.metrics, strict=True)]
    return {**group.identifiers, "models": models, "pairs": pairs, "effects": effects}


def _plot_scores(group: ComparisonGroup, path: Path) -> None:
    candidate_count = len(group.choices)
    gaps = [group.get_gap_to_best(index) for index in range(candidate_count)]
    style_indices = np.array([0 if gap is None else 1 + gap.is_significant for gap in gaps])
    scores = np.array([metrics["macro_f1"] for metrics in group.metrics])
    low, high = np.transpose([metrics["intervals"]["macro_f1"] for metrics in group.metrics])
    with create_figure(path, (6.5, 1.4 + 0.26 * candidate_count)) as axes:
        for style_index, (label, marker, color) in enumerate(_POINT_STYLES):
            if len(rows := np.flatnonzero(style_indices == style_index)):
                axes.hlines(rows, low[rows], high[rows], color=color)
                axes.plot(scores[rows], rows, marker, color=color, label=label)
        tick_labels = [transliterate_label(name)[-60:] for name in group.candidate_names]
        axes.set_yticks(range(candidate_count), tick_labels)
        axes.set(xlabel="Macro F1, with its 95% interval", ylim=(candidate_count - 0.5, -0.5))
        axes.figure.suptitle(transliterate_label(group.title)[-90:])
        axes.figure.legend(loc="outside lower center", ncols=3)
