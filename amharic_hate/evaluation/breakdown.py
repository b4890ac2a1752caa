"""Errors by post length and by the values of a column, and the source columns of evaluated posts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from amharic_hate.constants import NORMAL
from amharic_hate.data import Corpus
from amharic_hate.errors import UserError
from amharic_hate.evaluation.metrics import compute_confusion_matrix, compute_scores
from amharic_hate.evaluation.predictions import HoldoutPredictions
from amharic_hate.models.dataset import Dataset

Breakdown = dict[str, dict[str, Any]]  # the counts and rates of each group of posts

MAX_GROUPS = 30
QUANTILE_COUNT = 5
LENGTH_BINS = {"1-5": 5, "6-10": 10, "11-20": 20, "21-50": 50, "51 or more": np.inf}  # upper bounds, in words
_CORPUS_COLUMNS = ("label", "target", "intensity", "agreed", "threat")


@dataclass(frozen=True, eq=False)
class PostColumns:
    """The columns of evaluated posts besides their text and label, with one row per post.

    Attributes:
        source_columns: `source_file`, `source_row` and the file's columns. Empty for a public corpus.
        group_columns: The columns by which errors are broken down.
    """

    source_columns: pd.DataFrame
    group_columns: pd.DataFrame

    @classmethod
    def from_corpus(cls, corpus: Corpus, dataset: Dataset, group_by: Sequence[str] = ()) -> "PostColumns":
        """Look up the posts of `dataset`, a subset of `corpus`. `group_by` names the group columns."""
        source_columns = _get_source_columns(corpus, dataset)
        return cls(source_columns, _select_group_columns(source_columns, dataset, group_by))

    def select_posts(self, mask: np.ndarray) -> "PostColumns":
        """Return the rows where `mask`, shape (n_posts,), is true."""
        return PostColumns(self.source_columns[mask], self.group_columns[mask])


def _get_source_columns(corpus: Corpus, dataset: Dataset) -> pd.DataFrame:
    rows = dataset.rows.reset_index(drop=True)
    if "source" not in rows or rows["source"].isna().all():
        return rows[[]]
    frames = []
    for name, row_numbers in rows.groupby("source")["row"]:
        table = corpus.source_tables[str(name)].loc[row_numbers.astype(int)]
        frames.append(table.astype(object).set_axis(row_numbers.index))
    origins = pd.DataFrame({"source_file": rows["source"], "source_row": rows["row"].astype("Int64")})
    return append_columns(origins, pd.concat(frames).reindex(rows.index))


def append_columns(table: pd.DataFrame, columns: pd.DataFrame) -> pd.DataFrame:
    """Return `table` followed by `columns`. If a name is in use, drop an equal column and rename another."""
    table = table.reset_index(drop=True)
    new_columns = {}
    for name, values in columns.reset_index(drop=True).items():
        if name in table and _format_cells(values).equals(_format_cells(table[name])):
            continue
        while name in table or name in new_columns:
            name = f"source_{name}"
        new_columns[name] = values
    return pd.concat([table, pd.DataFrame(new_columns, table.index)], axis=1)


def _select_group_columns(
    source_columns: pd.DataFrame, dataset: Dataset, names: Sequence[str]
) -> pd.DataFrame:
    """Return the columns of --by, from `source_columns` or else from `dataset`, ignoring case."""
    corpus_columns = dataset.rows.filter(_CORPUS_COLUMNS).reset_index(drop=True)
    available = dict(corpus_columns.items()) | dict(source_columns.items())
    names_by_key = {str(name).strip().casefold(): name for name in available}
    selected = {}
    for name in names:
        column = name if name in available else names_by_key.get(name.strip().casefold())
        if column is None:
            raise UserError(
                f"--by: there is no column {name!r}; choose from: {', '.join(map(str, available))}"
            )
        selected[column] = available[column]
    return pd.DataFrame(selected, source_columns.index)


def group_by_length(dataset: Dataset) -> pd.Categorical:
    """Return the key of `LENGTH_BINS` of each post."""
    word_counts = [len(text.replace("፡", " ").split()) for text in dataset.texts]
    return pd.cut(word_counts, [-1, *LENGTH_BINS.values()], labels=list(LENGTH_BINS))


def group_by_value(column: pd.Series) -> pd.Categorical:
    """Return each post's value, the most frequent first.

    If there are more than `MAX_GROUPS` values, numbers form quantile ranges, and rare strings one group.
    """
    cells = _format_cells(column).replace("", "(empty)")
    counts = cells.value_counts()
    categories = counts.index.tolist()
    if len(counts) > MAX_GROUPS:
        numbers = pd.to_numeric(cells, errors="coerce")
        is_numeric = np.isfinite(numbers[cells != "(empty)"]).all()
        if is_numeric and numbers.nunique() > 1:
            quantiles = pd.qcut(numbers, QUANTILE_COUNT, labels=False, duplicates="drop")
            names = {
                quantile: f"{cells[values.idxmin()]} to {cells[values.idxmax()]}"
                for quantile, values in numbers.groupby(quantiles)
            }
            categories = [*names.values(), "(empty)"]
            cells = quantiles.map(names).astype(object).where(quantiles.notna(), "(empty)")
        else:
            categories = [*categories[:MAX_GROUPS], f"({len(counts) - MAX_GROUPS:,} other values)"]
            cells = cells.where(cells.isin(categories), categories[-1])
    return pd.Categorical(cells, categories)


def compute_breakdown(predictions: HoldoutPredictions, groups: pd.Categorical) -> Breakdown:
    """Return the errors of each non-empty group.

    Args:
        predictions: The predictions to analyze.
        groups: The group of each post.

    Returns:
        By group: `n`, `errors`, `error_rate` and `macro_f1`; and if there is a class `normal`,
        `false_alarms` (normal posts given another class) and `misses` (other posts not given one).
    """
    classes, true_indices = predictions.dataset.classes, predictions.dataset.label_indices
    breakdown = {}
    for code, name in enumerate(groups.categories):
        if not (mask := groups.codes == code).any():
            continue
        matrix = compute_confusion_matrix(
            true_indices[mask], predictions.predicted_indices[mask], len(classes)
        )
        post_count, error_count = int(matrix.sum()), int(matrix.sum() - matrix.trace())
        breakdown[name] = {
            "n": post_count,
            "errors": error_count,
            "error_rate": error_count / post_count,
            "macro_f1": float(compute_scores(matrix)["macro_f1"]),
        }
        if NORMAL in classes:
            is_harmful = np.array(classes) != NORMAL
            is_flagged = np.append(is_harmful, False)  # the last column counts declined posts
            breakdown[name]["false_alarms"] = int(matrix[~is_harmful][:, is_flagged].sum())
            breakdown[name]["misses"] = int(matrix[is_harmful][:, ~is_flagged].sum())
    return breakdown


def compute_breakdowns(predictions: HoldoutPredictions, group_columns: pd.DataFrame) -> dict[str, Any]:
    """Return `by_length` and `by_column` of metrics.json. `group_columns` has one row per post."""
    by_column = {
        name: compute_breakdown(predictions, group_by_value(column)) for name, column in group_columns.items()
    }
    return {
        "by_length": compute_breakdown(predictions, group_by_length(predictions.dataset)),
        "by_column": by_column,
    }


def _format_cells(column: pd.Series) -> pd.Series:
    return pd.Series(
        [str(cell).strip() for cell in column.astype(object).where(column.notna(), "")], dtype=object
    )
