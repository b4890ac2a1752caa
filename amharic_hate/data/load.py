"""Loading of a labeled Corpus from files and corpus names."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from amharic_hate.constants import CLASSES, MAX_POST_CHARS, TARGET_OF_CLASS, is_hate, sort_labels
from amharic_hate.data.agreement import compute_majority_labels
from amharic_hate.data.columns import resolve_column
from amharic_hate.data.corpus import Corpus, concatenate_corpora
from amharic_hate.data.download import CorpusUnavailableError
from amharic_hate.data.errors import format_row_numbers
from amharic_hate.data.exclusions import ExclusionReason
from amharic_hate.data.labels import (
    KNOWN_TARGETS,
    KNOWN_THREAT_VALUES,
    SKIP,
    UNSURE,
    normalize_label,
    resolve_label,
    resolve_labels,
)
from amharic_hate.data.public import PUBLIC, find_public
from amharic_hate.data.reader import read_table, read_tables
from amharic_hate.data.table import Table
from amharic_hate.errors import UserError
from amharic_hate.io.paths import ASSETS_DIRECTORY

DEFAULT_CORPUS = "trac2024"
STARTER_PATH = ASSETS_DIRECTORY / "starter.csv"
_STARTER_CREDIT = "starter: model-written and model-labeled, part of this package. MIT."
_STARTER_NOTE = (
    "The starter corpus is small, model-written and model-labeled. It shows that training works; "
    "its scores say nothing about real posts."
)
_EXCLUDED_LABELS = {
    "": ExclusionReason.NO_LABEL,
    UNSURE: ExclusionReason.UNSURE,
    SKIP: ExclusionReason.SKIPPED,
}
# Stored searches hash the columns up to `row` in this order.
_POST_COLUMNS = ["text", "label", "id", "target", "intensity", "votes", "agreed", "row", "threat", "source"]


def load_corpus(
    sources: Sequence[str | Path] | str | Path,
    *,
    text_column: str | None = None,
    label_column: str | None = None,
    labels: Mapping[str, str] | None = None,
) -> Corpus:
    """Read and concatenate labeled corpora.

    Args:
        sources: Paths, "-" for standard input, public corpora as NAME or NAME:SPLIT, or "starter".
        text_column: The column of posts in files, if it is ambiguous.
        label_column: The column of labels in files, if it is ambiguous.
        labels: Maps labels as written to class names, or to "skip".
    """
    names = list_source_names(sources)
    if not names:
        raise UserError(f"no corpus was named; give a file, or a name such as {DEFAULT_CORPUS}")
    return concatenate_corpora([_load_source(name, text_column, label_column, labels) for name in names])


def load_default_corpus(labels: Mapping[str, str] | None = None) -> Corpus:
    """Return trac2024 or, if it is unavailable, the starter corpus with a note that says so."""
    try:
        return load_corpus([DEFAULT_CORPUS], labels=labels)
    except CorpusUnavailableError as error:
        starter = _load_starter(labels)
        note = f"Using the starter corpus in place of {DEFAULT_CORPUS}: {error}"
        return replace(starter, notes=(note, *starter.notes))


def list_source_names(sources: Sequence[str | Path] | str | Path) -> list[str]:
    """Return one or several sources as a list of distinct strings."""
    return list(dict.fromkeys(map(str, [sources] if isinstance(sources, str | Path) else sources)))


def is_starter(source: str) -> bool:
    """Return whether `source` names the starter corpus. A file of that name takes precedence."""
    return source == "starter" and not Path(source).is_file()


def is_named_corpus(source: str) -> bool:
    """Return whether `source` names the starter corpus or a public corpus, and not a file."""
    return is_starter(source) or find_public(source) is not None


def _load_source(
    source: str, text_column: str | None, label_column: str | None, mapping: Mapping[str, str] | None
) -> Corpus:
    if is_starter(source):
        return _load_starter(mapping)
    if public := find_public(source):
        if not public.is_labeled:
            raise UserError(f"{public.name} has no labels of hate; give it as unlabeled text, with --text")
        posts = public.read()
        corpus = _parse_posts(public.name, posts, posts.filter(like="annotator"), mapping)
        return replace(corpus, credits=(public.credit,), public=True)
    path = Path(source).expanduser()
    if source != "-" and not path.suffix and "#" not in source and not path.exists():
        names = ", ".join([*(name for name, corpus in PUBLIC.items() if corpus.is_labeled), "starter"])
        raise UserError(f"{source}: no such file or corpus; the labeled corpora are {names}")
    tables = read_tables([source], text_column=text_column, label_column=label_column)
    corpus = concatenate_corpora([build_corpus(table, mapping) for table in tables])
    return corpus if len(tables) == 1 else replace(corpus, name=path.resolve().name)


def _load_starter(mapping: Mapping[str, str] | None) -> Corpus:
    corpus = build_corpus(read_table(STARTER_PATH), mapping)
    posts = corpus.posts.drop(columns=["row", "source"])
    return Corpus(
        "starter", posts, corpus.classes, corpus.exclusion_counts, (_STARTER_CREDIT,), True, (_STARTER_NOTE,)
    )


def build_corpus(table: Table, mapping: Mapping[str, str] | None, annotators: Sequence[str] = ()) -> Corpus:
    """Return the labeled posts of `table`.

    Args:
        table: A whole file.
        mapping: Maps labels as written to class names, or to "skip".
        annotators: The columns of the annotators' labels, if they are not named like annotator_1.
    """
    index = table.rows.index
    posts = pd.DataFrame({"text": table.texts, "row": index, "source": table.name}, index=index)
    if posts.empty:
        raise UserError(f"{table.name} has a header but no posts")
    for role in ("id", "target", "intensity", "threat"):
        if column := table.find_column(role):
            posts[role] = table.strings(column)
    columns = [resolve_column(list(table.rows), name, table.name, "--annotators") for name in annotators]
    if columns and len(set(columns)) < 2:
        raise UserError("--annotators needs two or more columns, as in --annotators first,second")
    raw_annotations = pd.DataFrame({name: table.strings(name) for name in columns or table.annotators}, index)
    if raw_annotations.columns.empty or table.label_column not in (None, *raw_annotations):
        posts["label"] = table.labels
    corpus = _parse_posts(table.name, posts, raw_annotations, mapping)
    return replace(corpus, notes=(*table.notes, *corpus.notes), source_tables={table.name: table.rows})


def _parse_posts(
    name: str, posts: pd.DataFrame, raw_annotations: pd.DataFrame, mapping: Mapping[str, str] | None
) -> Corpus:
    """Build a corpus from two frames of strings as they were written, both indexed by row."""
    overlong_rows = posts.index[posts["text"].str.len() > MAX_POST_CHARS].tolist()
    if overlong_rows:
        raise UserError(
            f"{name}, {format_row_numbers(overlong_rows)}: the post is over the limit of {MAX_POST_CHARS:,} "
            "characters; shorten or remove it"
        )
    has_text = posts["text"].str.strip() != ""
    posts, notes, annotations = posts[has_text].copy(), [], None
    if posts.empty:
        raise UserError(f"{name} has no posts: its text column is empty; name another with --text-column")
    if not raw_annotations.empty:
        votes = resolve_labels(raw_annotations[has_text].stack(), mapping, name).unstack()
        votes = votes[raw_annotations.columns]
        annotations = votes.mask(votes.isin(list(_EXCLUDED_LABELS)))
        posts["votes"] = [tuple(filter(None, row)) for row in votes.itertuples(index=False)]
    elif "votes" in posts:  # from anonymous annotators
        class_by_vote = {vote: resolve_label(vote, mapping) for vote in CLASSES}
        posts["votes"] = [tuple(class_by_vote[vote] for vote in row) for row in posts["votes"]]
    if "label" in posts:
        posts["label"] = resolve_labels(posts["label"], mapping, name)
    elif annotations is not None:
        posts["label"] = compute_majority_labels(annotations)
        notes.append(f"Each label of {name} is the annotators' majority; a tie counts as no label.")
    counts = {ExclusionReason.NO_TEXT: int((~has_text).sum())}
    counts |= {reason: int((posts["label"] == label).sum()) for label, reason in _EXCLUDED_LABELS.items()}
    posts = posts[~posts["label"].isin(_EXCLUDED_LABELS)]
    if posts.empty:
        raise UserError(f"{name} has no labeled posts; each row needs a post and a label")

    classes = sort_labels(posts["label"])
    if not set(classes) <= set(CLASSES):
        notes.append(f"{name} has classes of its own, used as they are: {', '.join(classes)}.")
    posts = _parse_optional_columns(name, posts.copy(), notes)
    return Corpus(
        name=name,
        posts=posts.filter(_POST_COLUMNS).dropna(axis="columns", how="all").reset_index(drop=True),
        classes=classes,
        exclusion_counts={reason.value: count for reason, count in counts.items() if count},
        notes=tuple(notes),
        annotations=annotations,
    )


def _parse_optional_columns(name: str, posts: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Convert `target`, `intensity`, `threat` and `votes` in place, and add notes on invalid values."""
    # Offensive and normal posts may name a target too, but only the target of hate is kept.
    targets = [
        TARGET_OF_CLASS.get(label) or KNOWN_TARGETS.get(normalize_label(target)) if is_hate(label) else None
        for label, target in zip(posts["label"], posts.get("target", [""] * len(posts)), strict=True)
    ]
    posts["target"] = pd.Series(targets, posts.index, posts["label"].dtype)
    if "intensity" in posts:
        raw_values = posts["intensity"].str.strip().str.replace(",", ".")
        posts["intensity"] = pd.to_numeric(raw_values, errors="coerce").astype(float)
        if not posts["intensity"][raw_values != ""].between(0, 10).all():
            notes.append(f"The intensity column of {name} is not used: it is not all numbers from 0 to 10.")
            del posts["intensity"]
    if "threat" in posts:
        keys = posts["threat"].map(normalize_label)
        posts["threat"] = keys.map(KNOWN_THREAT_VALUES).astype(float)
        if invalid_rows := posts.index[~keys.isin(KNOWN_THREAT_VALUES)].tolist():
            row_numbers = format_row_numbers(invalid_rows)
            notes.append(f"{name}, {row_numbers}: threat is not 1, 0, yes or no, and counts as unlabeled.")
    if "votes" in posts:
        agreed = [
            len(set(row)) == 1 and UNSURE not in row if len(row) > 1 else None for row in posts["votes"]
        ]
        posts["agreed"] = pd.array(agreed, "boolean")
        posts["votes"] = [
            tuple(vote for vote in row if vote not in _EXCLUDED_LABELS) or None for row in posts["votes"]
        ]
    return posts
