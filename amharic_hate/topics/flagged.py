"""Classify an export and keep the flagged rows."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from amharic_hate.constants import NORMAL
from amharic_hate.data import Table, stream_table
from amharic_hate.exports.files import iter_with_progress
from amharic_hate.exports.scoring import score_tables, scoring_ahead
from amharic_hate.exports.totals import Totals
from amharic_hate.predict import Classifier


@dataclass(eq=False)
class FlaggedPosts:
    """The flagged rows of a file, their predicted labels, and the label counts of the whole file."""

    table: Table
    labels: list[str]
    totals: Totals


def read_flagged_posts(
    source: str, classifier: Classifier, include_normal: bool, text_column: str | None
) -> FlaggedPosts:
    """Classify `source` in chunks. Posts that were not judged are always dropped."""
    excluded_labels = (None,) if include_normal else (None, NORMAL)
    totals, chunks = Totals(), []
    labels: list[str] = []
    tables = iter_with_progress(stream_table(source, text_column=text_column), hidden=False)
    for table, predictions in score_tables(tables, scoring_ahead(classifier)):
        totals.add(predictions)
        mask = np.array([label not in excluded_labels for label in predictions.labels], bool)
        chunks.append(table.rows[mask])
        labels += np.array(predictions.labels, object)[mask].tolist()
    return FlaggedPosts(replace(table, rows=pd.concat(chunks)), labels, totals)
