"""The `corpus sample` command: select posts from an export and write them with an empty label column."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from amharic_hate.console.progress import print_notice
from amharic_hate.constants import is_hate
from amharic_hate.data import Table, TableWriter, load_corpus, read_table, read_text
from amharic_hate.data.columns import normalize_column_name
from amharic_hate.data.load import build_corpus, is_named_corpus
from amharic_hate.errors import UserError
from amharic_hate.features import Preprocessor
from amharic_hate.predict import Classifier
from amharic_hate.sampling.keywords import extract_keywords
from amharic_hate.sampling.selection import Selection, select_posts

MAX_BACKGROUND_POSTS = 20_000  # sampled from the export to estimate phrase frequencies


def sample_file(
    source: str | Path,
    classifier: Classifier,
    out: str | Path | None,
    *,
    count: int = 200,
    labeled: Sequence[str] = (),
    keywords: Sequence[str] = (),
    keywords_from: str | None = None,
    labels: Mapping[str, str] | None = None,
    text_column: str | None = None,
    overwrite: bool = False,
    seed: int = 0,
) -> Selection:
    """Write the `count` most informative posts of `source` to `out`, and return the selection.

    Args:
        source: The export, or "-" for standard input.
        classifier: The model whose uncertainty is used.
        out: The output file, or None for standard output.
        count: Maximum number of posts.
        labeled: Files or public corpora whose posts are excluded.
        keywords: If not empty, only matching posts are selected.
        keywords_from: A file or public corpus from whose hate posts more keywords are extracted.
        labels: The label mapping for `keywords_from`.
        text_column: The text column of `source`.
        overwrite: Whether `out` may be replaced.
        seed: Seed for subsampling a large export.
    """
    writer = TableWriter(out, inputs=[source, *labeled, keywords_from], overwrite=overwrite)
    if writer.path is None and sys.stdout.isatty():
        raise UserError("--out is required when printing to a terminal, as in --out to-label.xlsx")
    labeled_texts = [text for name in labeled for text in _read_texts(name, text_column)]
    table = read_table(source, text_column=text_column)
    posts = table.texts
    if keywords_from:
        background_indices = np.random.default_rng(seed).permutation(len(posts))[:MAX_BACKGROUND_POSTS]
        background = [posts[index] for index in background_indices]
        extracted = _extract_file_keywords(
            keywords_from, background, labels, text_column, classifier.model.preprocessor
        )
        print_notice(f"Keywords from {keywords_from}: {', '.join(extracted)}")
        keywords = [*keywords, *extracted]
    selection = select_posts(posts, classifier, count, labeled=labeled_texts, keywords=keywords, seed=seed)
    exclusions = "; ".join(
        f"{reason}: {post_count:,}" for reason, post_count in selection.exclusion_counts.items() if post_count
    )
    if not selection.indices:
        raise UserError(f"{table.name} has no post to label ({exclusions or 'it has no rows'})")
    rows, notes = _build_sheet(table, selection)
    with writer:
        writer.write(rows)
    summary = f"Selected {len(rows):,} of {len(posts):,} posts" + (f" ({exclusions})." if exclusions else ".")
    next_step = f"Fill in the label column with {', '.join(classifier.classes)}; then run train --data on it."
    for line in (*table.notes, *notes, summary, next_step):
        print_notice(line)
    return selection


def _read_auxiliary_table(name: str, text_column: str | None) -> Table:
    """Apply `text_column` only if the file has it: it names a column of the export."""
    table = read_table(name)
    return read_table(name, text_column=text_column) if text_column in table.rows else table


def _read_texts(name: str, text_column: str | None) -> list[str]:
    return read_text(name) if is_named_corpus(name) else _read_auxiliary_table(name, text_column).texts


def _extract_file_keywords(
    name: str,
    background: list[str],
    labels: Mapping[str, str] | None,
    text_column: str | None,
    preprocessor: Preprocessor,
) -> list[str]:
    """Treat a file without labels as all hate, and contrast with `background` if it has few other posts."""
    table = None if is_named_corpus(name) else _read_auxiliary_table(name, text_column)
    if table is not None and table.label_column is None and not table.annotators:
        hate, others = table.texts, []
    else:
        posts = (load_corpus(name, labels=labels) if table is None else build_corpus(table, labels)).posts
        hate_mask = posts["label"].map(is_hate).astype(bool)
        hate, others = posts["text"][hate_mask].tolist(), posts["text"][~hate_mask].tolist()
    if not hate:
        raise UserError(f"{name} has no post labeled hate; map its labels with --labels, as in 1=hate")
    if len(others) < len(hate) / 2:
        others = background
    keywords = extract_keywords(hate, others, preprocessor=preprocessor)
    if not keywords:
        raise UserError(f"the hate posts in {name} share no distinctive word; add posts, or pass --keywords")
    return keywords


def _build_sheet(table: Table, selection: Selection) -> tuple[pd.DataFrame, list[str]]:
    """Return the selected rows and notices. Predictions are omitted because they would bias the labels."""
    rows, notes = table.rows.iloc[selection.indices], []
    # Training prefers a column named label, so the empty column must be the only one with that name.
    for name in table.rows:
        if normalize_column_name(name) in ("label", "lable"):
            new_name = table.get_unused_name(f"input_{name}")
            rows = rows.rename(columns={name: new_name})
            notes.append(f"The column {name} of {table.name} is renamed to {new_name}.")
    if selection.keyword_matches:
        matches = [", ".join(selection.keyword_matches[index]) for index in selection.indices]
        rows = rows.assign(**{table.get_unused_name("keywords"): matches})
    return rows.assign(label=""), notes
