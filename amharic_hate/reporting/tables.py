"""Metrics as rows of strings, for the terminal, the HTML report and the model card."""

import re
from collections.abc import Iterable
from typing import Any

from amharic_hate.console.escaping import escape_control_characters
from amharic_hate.evaluation.metrics import SUMMARY_METRICS

Rows = list[list[str]]  # the first row is the header
CaptionedTable = tuple[str, Rows]

MAX_GROUP_NAME_CHARS = 60
CLASS_METRICS = ("precision", "recall", "f1")
_LEGEND_METRICS = {
    "roc_auc": "ROC AUC",
    "average_precision": "Average precision",
    "calibration_error": "Calibration error",
}
_LATEX_COMMANDS = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
}


def build_summary_table(metrics_by_name: dict[str, dict[str, Any]]) -> Rows:
    """Return one row of `SUMMARY_METRICS` for each result of `compute_metrics`."""
    rows = [["model", "posts", "accuracy", "macro F1", "weighted F1"]]
    for name, metrics in metrics_by_name.items():
        rows.append(
            [name, f"{metrics['n']:,}", *(format_with_interval(metrics, key) for key in SUMMARY_METRICS)]
        )
    return rows


def build_class_table(metrics: dict[str, Any]) -> Rows:
    """Return precision, recall and F1 by class and on average, with standard deviations across folds."""
    deviations = metrics.get("spread", {})
    post_count = f"{metrics['n']:,}"
    rows = [["class", "posts", "precision", "recall", "F1"]]
    for label, scores in metrics["by_class"].items():
        class_deviations = deviations.get("by_class", {}).get(label, {})
        cells = [_format_with_deviation(scores, class_deviations, key) for key in CLASS_METRICS]
        rows.append([label, f"{scores['n']:,}", *cells])
    for average in ("macro", "weighted"):
        cells = [_format_with_deviation(metrics, deviations, f"{average}_{key}") for key in CLASS_METRICS]
        rows.append([f"{average} mean", post_count, *cells])
    rows.append(["accuracy", post_count, "", "", _format_with_deviation(metrics, deviations, "accuracy")])
    return rows


def build_breakdown_table(title: str, breakdown: dict[str, dict[str, Any]]) -> Rows:
    """Return one row per group of a result of `compute_breakdown`. `title` heads the groups' column."""
    count_keys = [key for key in ("false_alarms", "misses") if key in next(iter(breakdown.values()))]
    rows = [[title, "posts", "errors", *(key.replace("_", " ") for key in count_keys), "macro F1"]]
    for name, group in breakdown.items():
        counts = [f"{group[key]:,}" for key in count_keys]
        errors = f"{group['errors']:,} ({group['error_rate']:.0%})"
        rows.append(
            [name[:MAX_GROUP_NAME_CHARS], f"{group['n']:,}", errors, *counts, f"{group['macro_f1']:.3f}"]
        )
    return rows


def format_legend(metrics: dict[str, Any]) -> str:
    """Return the paragraph below the tables, which includes the threshold-independent metrics."""
    sentences = ["In brackets: 95% bootstrap interval."]
    if "spread" in metrics:
        sentences.append("±: standard deviation across folds.")
    if metrics["declined"]:
        sentences.append(f"{metrics['declined']:,} posts were not judged, and count as errors.")
    sentences += [f"{title}: {metrics[key]:.3f}." for key, title in _LEGEND_METRICS.items() if key in metrics]
    return " ".join(sentences)


def format_with_interval(metrics: dict[str, Any], key: str) -> str:
    """Format `metrics[key]` as "0.700 (0.689-0.710)", or without the interval if it has none."""
    interval = metrics.get("intervals", {}).get(key)
    return f"{metrics[key]:.3f}" + (f" ({interval[0]:.3f}-{interval[1]:.3f})" if interval else "")


def format_markdown(rows: Rows) -> str:
    """Return a Markdown table with aligned columns."""
    cells = [[escape_markdown(" ".join(cell.split())).replace("|", "\\|") for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in cells)


def escape_markdown(text: str) -> str:
    """Return `text` as one line without control characters, HTML tags, links or images."""
    without_tags = re.sub(r"<(?=[\w/!?])", "&lt;", escape_control_characters(text))
    return re.sub(r"\](?=[(:])", r"]\\", without_tags)


def format_document(blocks: Iterable[str | CaptionedTable]) -> str:
    """Return paragraphs and tables as escaped Markdown, which is also safe to print to a terminal."""
    parts = []
    for block in blocks:
        paragraph, rows = (block, None) if isinstance(block, str) else block
        parts += [escape_markdown(paragraph), format_markdown(rows)] if rows else [escape_markdown(paragraph)]
    return "\n\n".join(parts)


def format_latex_file(tables: Iterable[CaptionedTable], legend: str) -> str:
    """Return the content of table.tex: `tables`, after `legend` as a comment."""
    header = f"% Needs \\usepackage{{booktabs}}.\n% {legend}"
    return "\n\n".join([header, *(format_latex(*table) for table in tables)]) + "\n"


def format_latex(caption: str, rows: Rows) -> str:
    """Return a LaTeX table, which requires the booktabs package."""
    header, *body = (" & ".join(map(_escape_latex, row)) + r" \\" for row in rows)
    return "\n".join(
        [
            r"\begin{table}",
            r"\centering\footnotesize",
            rf"\caption{{{_escape_latex(caption)}}}",
            rf"\begin{{tabular}}{{{'l' * len(rows[0])}}}",
            *(r"\toprule", header, r"\midrule", *body, r"\bottomrule"),
            r"\end{tabular}",
            r"\end{table}",
        ]
    )


def _escape_latex(text: str) -> str:
    text = escape_control_characters(text)
    escaped = re.sub(r"[\\~^<>|±&%$#_{}]", lambda match: _LATEX_COMMANDS.get(match[0], rf"\{match[0]}"), text)
    return re.sub(r"^[\[*]", r"{\g<0>}", escaped)  # otherwise the preceding \\ parses it as an argument


def _format_with_deviation(scores: dict[str, Any], deviations: dict[str, Any], key: str) -> str:
    return f"{scores[key]:.3f}" + (f" ± {deviations[key]:.3f}" if deviations else "")
