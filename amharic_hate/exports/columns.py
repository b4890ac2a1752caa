"""The columns that classification adds to a table."""

from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from amharic_hate.features.named_groups import collect_cleaned_texts, find_named_groups
from amharic_hate.features.watchlist import Watchlist
from amharic_hate.predict import Classifier, PredictionBatch

if TYPE_CHECKING:
    import pandas as pd

    from amharic_hate.data import Table

DECIMALS = 4


@dataclass(eq=False)
class AnnotatedBatch(PredictionBatch):
    """Predictions, and one comma-separated string per post for `groups_named` and `watchlist_matches`."""

    annotations: dict[str, list[str]] = field(default_factory=dict)


@dataclass(frozen=True)
class ChunkAnnotator:
    """A picklable function from a chunk of posts to all the results of the classify command."""

    classifier: Classifier
    explain: bool = False
    watchlist: Watchlist | None = None

    def __call__(self, posts: list[str]) -> AnnotatedBatch:
        cleaned_by_text: dict[str, str] = {}
        on_batch = partial(collect_cleaned_texts, cleaned_by_text, self.classifier.model.preprocessor)
        predictions = self.classifier.columns(posts, explain=self.explain, on_batch=on_batch)
        matches = {"groups_named": find_named_groups(posts, cleaned_by_text)}
        if self.watchlist is not None:
            matches["watchlist_matches"] = self.watchlist.match(posts)
        annotations = {name: list(map(", ".join, terms)) for name, terms in matches.items()}
        return AnnotatedBatch(**vars(predictions), annotations=annotations)


def build_result_columns(predictions: PredictionBatch, explain: bool) -> dict[str, np.ndarray]:
    """Return the output columns, each of shape (n_posts,). Their names are never detected as true labels."""
    scores = predictions.scores.round(DECIMALS)
    columns = {
        "predicted_label": np.array(predictions.labels, dtype=object),
        **{f"score_{name}": scores[:, index] for index, name in enumerate(predictions.classes)},
        "predicted_target": np.array(predictions.targets, dtype=object),
        "predicted_intensity": predictions.intensities.round(1),
        "not_judged": np.array(predictions.reasons, dtype=object),
    }
    if explain:
        top_words = [", ".join(word.text for word in words) for words in predictions.words]
        columns["top_words"] = np.array(top_words, dtype=object)
    if isinstance(predictions, AnnotatedBatch):
        columns["threat_score"] = predictions.threats.round(DECIMALS)
        columns |= {name: np.array(cells, dtype=object) for name, cells in predictions.annotations.items()}
    return columns


def build_frame(columns: dict[str, np.ndarray], index: Any) -> "pd.DataFrame":
    """Return `columns` as a DataFrame on `index`."""
    import pandas as pd

    # An explicit dtype stops pandas from converting strings to Arrow, which the writer would convert back.
    return pd.DataFrame({name: pd.Series(cells, index, cells.dtype) for name, cells in columns.items()})


class ResultJoiner:
    """Appends the result columns to each chunk, under names that are unused and the same in every chunk."""

    def __init__(self) -> None:
        self._result_names: dict[str, str] = {}
        self._renamed_inputs: dict[str, str] = {}
        self.notes: list[str] = []

    def join_results(self, table: "Table", results: dict[str, np.ndarray]) -> "pd.DataFrame":
        """Return the rows of `table`, followed by the columns of `results`."""
        import pandas as pd

        if not self._result_names:
            self._result_names = {name: table.get_unused_name(name) for name in results}
            if renamed := [new_name for name, new_name in self._result_names.items() if new_name != name]:
                self.notes.append(
                    f"{table.name} has results already; the new ones are in {', '.join(renamed)}."
                )
        # A later JSON record or file may have a column whose name earlier rows used for a result.
        for name in table.rows:
            used_names = (*self._result_names.values(), *self._renamed_inputs.values())
            if name not in self._renamed_inputs and name in used_names:
                self._renamed_inputs[name] = table.get_unused_name(f"input_{name}")
                self.notes.append(
                    f"The column {name} of {table.name} is kept as {self._renamed_inputs[name]}."
                )
        columns = {self._result_names[name]: cells for name, cells in results.items()}
        inputs = table.rows.rename(columns=self._renamed_inputs)
        return pd.concat([inputs, build_frame(columns, table.rows.index)], axis="columns")
