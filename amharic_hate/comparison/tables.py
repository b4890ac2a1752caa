"""The tables of a comparison: rows of strings for display, and DataFrames for CSV files."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import product

import pandas as pd

from amharic_hate.comparison.group import ComparisonGroup
from amharic_hate.evaluation.breakdown import append_columns
from amharic_hate.evaluation.paired import Difference, format_p_value
from amharic_hate.reporting.tables import (
    CLASS_METRICS,
    MAX_GROUP_NAME_CHARS,
    CaptionedTable,
    Rows,
    format_with_interval,
)

_FACTOR_TITLES = {"emb": "vectors"}
_METRIC_TITLES = {"accuracy": "accuracy", "macro_precision": "precision", "macro_recall": "recall"}


def build_score_table(group: ComparisonGroup) -> Rows:
    """Return one row per candidate, with its scores and its gap to the best candidate."""
    factor_titles = [_FACTOR_TITLES.get(key, key) for key in group.choices[0]]
    rows = [[*factor_titles, *_METRIC_TITLES.values(), "macro F1", "behind the best", "p"]]
    for index, (choices, metrics) in enumerate(zip(group.choices, group.metrics, strict=True)):
        scores = [f"{metrics[key]:.3f}" for key in _METRIC_TITLES]
        gap = group.get_gap_to_best(index)
        gap_cells = ["best", ""] if gap is None else _format_difference(gap)
        rows.append([*choices.values(), *scores, format_with_interval(metrics, "macro_f1"), *gap_cells])
    return rows


def build_effect_table(group: ComparisonGroup) -> Rows:
    """Return one row per contrast, with the better value first."""
    rows = [["choice", "ahead", "behind", "pairs", "mean lead", "p"]]
    for contrast, difference in group.effects:
        values = contrast.values if difference.score_difference >= 0 else contrast.values[::-1]
        factor_title = _FACTOR_TITLES.get(contrast.factor, contrast.factor)
        rows.append([factor_title, *values, str(len(contrast.pairs)), *_format_difference(difference)])
    return rows


def build_class_table(group: ComparisonGroup) -> Rows:
    """Return one row per candidate and class, with precision, recall and F1."""
    rows = [["model", "class", "posts", "precision", "recall", "F1"]]
    for name, metrics in zip(group.candidate_names, group.metrics, strict=True):
        for label, scores in metrics["by_class"].items():
            rows.append([name, label, f"{scores['n']:,}", *(f"{scores[key]:.3f}" for key in CLASS_METRICS)])
    return rows


def build_error_tables(group: ComparisonGroup) -> list[CaptionedTable]:
    """Return each candidate's error rate by length, and by each group column."""
    breakdowns = [("length in words", [metrics["by_length"] for metrics in group.metrics])]
    for column in group.metrics[0]["by_column"]:
        breakdowns.append((column, [metrics["by_column"][column] for metrics in group.metrics]))
    tables = []
    for title, by_candidate in breakdowns:
        rows = [[title, "posts", *group.candidate_names]]
        for name, counts in by_candidate[0].items():
            rates = [f"{breakdown[name]['error_rate']:.0%}" for breakdown in by_candidate]
            rows.append([name[:MAX_GROUP_NAME_CHARS], f"{counts['n']:,}", *rates])
        tables.append((f"{group.title}: error rate by {title}", rows))
    return tables


def build_cross_corpus_table(
    groups: Sequence[ComparisonGroup], cross_corpus_groups: Sequence[ComparisonGroup]
) -> Rows:
    """Return macro F1, with a row per candidate and training corpus, and a column per test corpus."""
    corpus_names = list(dict.fromkeys(group.trained_on for group in groups))
    cells: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for group in (*groups, *cross_corpus_groups):
        if group.class_count == cross_corpus_groups[0].class_count:
            for name, metrics in zip(group.candidate_names, group.metrics, strict=True):
                cells[name, group.trained_on][group.scored_on] = format_with_interval(metrics, "macro_f1")
    rows = [["model", "trained on", *corpus_names]]
    for key in product(dict.fromkeys(name for name, _ in cells), corpus_names):
        if len(cells[key]) == len(corpus_names):
            rows.append([*key, *(cells[key][scored_on] for scored_on in corpus_names)])
    return rows


def build_score_dataframe(groups: Sequence[ComparisonGroup]) -> pd.DataFrame:
    """Return the content of table.csv: one row per group and candidate."""
    rows = []
    for group in groups:
        for index, (choices, metrics) in enumerate(zip(group.choices, group.metrics, strict=True)):
            row = group.identifiers | choices
            row |= {key: metrics[key] for key in ("n", *_METRIC_TITLES, "weighted_f1", "macro_f1")}
            row["macro_f1_low"], row["macro_f1_high"] = metrics["intervals"]["macro_f1"]
            gap = group.get_gap_to_best(index)
            rows.append(row | {"behind_best": gap and gap.score_difference, "p": gap and gap.p_value})
    return pd.DataFrame(rows)


def build_prediction_dataframe(group: ComparisonGroup) -> pd.DataFrame:
    """Return one row per post, with a column of predicted labels per candidate, and the source's columns."""
    posts = group.predictions[0].to_dataframe().filter(["id", "text", "label", "fold"])
    predicted_labels = {
        f"predicted: {name}": predictions.to_dataframe()["predicted_label"]
        for name, predictions in zip(group.candidate_names, group.predictions, strict=True)
    }
    return append_columns(
        posts.assign(**group.identifiers, **predicted_labels), group.post_columns.source_columns
    )


def _format_difference(difference: Difference) -> list[str]:
    return [
        f"{abs(difference.score_difference):.3f} ± {difference.standard_error:.3f}",
        format_p_value(difference.p_value) + (" *" if difference.is_significant else ""),
    ]
