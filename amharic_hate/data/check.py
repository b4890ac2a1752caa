"""The checks of `corpus check`, and the tables that its --out writes."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from amharic_hate.data.agreement import Agreement, compute_majority_labels, measure_agreement
from amharic_hate.data.corpus import Corpus
from amharic_hate.data.exclusions import ExclusionReason
from amharic_hate.data.label_issues import FOLD_COUNT, LabelIssue, find_label_issues
from amharic_hate.data.labels import SKIP, InvalidLabelsError
from amharic_hate.data.load import build_corpus, is_named_corpus, load_corpus
from amharic_hate.data.reader import read_table
from amharic_hate.data.table import Table
from amharic_hate.data.unlabeled import read_text
from amharic_hate.errors import UserError
from amharic_hate.text.duplicates import compute_duplicate_keys
from amharic_hate.text.language import why_unreadable

_LENGTH_PERCENTILES = {"shortest": 0, "median": 50, "95th percentile": 95, "longest": 100}


@dataclass(frozen=True)
class Findings:
    """The result of a check. A post is identified by its row in the file, or its position in a public corpus.

    Attributes:
        word_counts: Percentiles of the number of words in a post.
        duplicate_groups: The rows of each group of posts with equal `compute_duplicate_keys`.
        label_conflicts: The label of each row, for the groups whose labels differ.
        test_overlap: The rows that are also in the test set; None without a test set.
        unreadable_rows: The rows that are not Amharic, by reason.
        label_issues: None if they could not be computed; a note then says why.
        label_error: The labels that training would reject. Their rows are excluded from the other findings.
    """

    name: str
    post_count: int
    class_counts: dict[str, int]
    exclusion_counts: dict[str, int]
    word_counts: dict[str, int]
    duplicate_groups: list[list[int]]
    label_conflicts: list[dict[int, str]]
    test_overlap: list[int] | None
    unreadable_rows: dict[str, list[int]]
    agreement: Agreement | None
    label_issues: list[LabelIssue] | None
    notes: list[str]
    label_error: InvalidLabelsError | None = None

    def to_dict(self) -> dict[str, Any]:
        """Return the output of `corpus check --json`."""
        return {
            "name": self.name,
            "posts": self.post_count,
            "classes": self.class_counts,
            "left_out": self.exclusion_counts,
            "words": self.word_counts,
            "duplicates": self.duplicate_groups,
            "conflicts": self.label_conflicts,
            "in_test": self.test_overlap,
            "unreadable": self.unreadable_rows,
            "agreement": self.agreement and self.agreement.to_dict(),
            "suspects": self.label_issues and [issue.to_dict() for issue in self.label_issues],
            "notes": self.notes,
            "invalid_labels": self.label_error.rows_by_label if self.label_error else {},
        }


@dataclass(frozen=True, eq=False)
class CheckResult:
    """The findings, the corpus, and the table that it was built from."""

    findings: Findings
    corpus: Corpus
    table: Table = field(repr=False)

    def build_voted_rows(self) -> pd.DataFrame:
        """Return all rows of the table, with the annotators' majority in `majority_label`."""
        assert self.corpus.annotations is not None
        labels = compute_majority_labels(self.corpus.annotations)
        if "row" not in self.corpus.posts:  # a public corpus is indexed from 0
            labels = labels.set_axis(labels.index + 1)
        return self.table.rows.assign(**{self.table.get_unused_name("majority_label"): labels})

    def build_cleaned_rows(self) -> tuple[pd.DataFrame, dict[str, int]]:
        """Return the usable rows with their labels as class names, and the number removed for each reason."""
        findings = self.findings
        labels = dict(zip(_get_row_numbers(self.corpus), self.corpus.posts["label"], strict=True))
        reasons = {row: "duplicate" for group in findings.duplicate_groups for row in group[1:]}
        for group in findings.label_conflicts:
            (winner, winner_count), (_, runner_up_count) = Counter(group.values()).most_common(2)
            labels[next(iter(group))] = winner
            if winner_count == runner_up_count:
                reasons |= dict.fromkeys(group, "copies with tied labels")
        unreadable_rows = [row for rows in findings.unreadable_rows.values() for row in rows]
        if 2 * len(unreadable_rows) < findings.post_count:  # otherwise the corpus is in another language
            reasons |= dict.fromkeys(unreadable_rows, "not Amharic")
        reasons |= dict.fromkeys(findings.test_overlap or (), "also in the test set")
        labels = {row: label for row, label in labels.items() if row not in reasons}
        label_column, annotations = self.table.label_column, self.corpus.annotations
        if label_column is None or (annotations is not None and label_column in annotations):
            label_column = self.table.get_unused_name("label")
        rows = self.table.rows.loc[list(labels)].assign(**{label_column: list(labels.values())})
        return rows, {**findings.exclusion_counts, **Counter(reasons.values())}


def check_source(
    source: str,
    *,
    test: Sequence[str] = (),
    text_column: str | None = None,
    label_column: str | None = None,
    labels: Mapping[str, str] | None = None,
    annotators: Sequence[str] = (),
) -> CheckResult:
    """Check a file or a public corpus. The arguments are the options of `corpus check`."""
    label_error = None
    if is_named_corpus(source):
        if annotators:
            raise UserError(f"--annotators is for files; omit it for {source}")
        corpus = load_corpus(source, labels=labels)
        rows = corpus.posts.filter(["id", "text", "label", "target", "intensity", "threat"])
        table = Table(corpus.name, rows.set_axis(rows.index + 1), "text", "label")
    else:
        table = read_table(source, text_column=text_column, label_column=label_column)
        corpus, label_error = _build_corpus_of_valid_labels(table, labels or {}, annotators)
    findings = check_corpus(corpus, read_text(test, text_column=text_column) if test else None)
    return CheckResult(replace(findings, label_error=label_error), corpus, table)


def _build_corpus_of_valid_labels(
    table: Table, mapping: Mapping[str, str], annotators: Sequence[str]
) -> tuple[Corpus, InvalidLabelsError | None]:
    try:
        return build_corpus(table, mapping, annotators), None
    except InvalidLabelsError as label_error:
        try:
            corpus = build_corpus(
                table, {**mapping, **dict.fromkeys(label_error.rows_by_label, SKIP)}, annotators
            )
        except UserError:
            raise label_error from None
        invalid_rows = {row for rows in label_error.rows_by_label.values() for row in rows}
        invalid_count = len(invalid_rows.difference(corpus.posts["row"]))
        counts = Counter(corpus.exclusion_counts)
        counts[ExclusionReason.SKIPPED.value] -= invalid_count
        counts[ExclusionReason.INVALID_LABEL.value] = invalid_count
        return replace(corpus, exclusion_counts=dict(+counts)), label_error


def check_corpus(corpus: Corpus, test_posts: Sequence[str] | None = None) -> Findings:
    """Return the findings for `corpus`, including its overlap with `test_posts` if they are passed."""
    texts, labels = corpus.posts["text"].tolist(), corpus.posts["label"].tolist()
    rows, keys = _get_row_numbers(corpus), compute_duplicate_keys(texts)
    groups: dict[str, dict[int, str]] = defaultdict(dict)
    for key, row, label in zip(keys, rows, labels, strict=True):
        groups[key][row] = label
    unreadable_rows = defaultdict(list)
    for row, reason in zip(rows, why_unreadable(texts), strict=True):
        if reason:
            unreadable_rows[reason].append(row)
    test_overlap = None
    if test_posts is not None:
        test_keys = set(compute_duplicate_keys(test_posts))
        test_overlap = [row for row, key in zip(rows, keys, strict=True) if key in test_keys]
    lengths = [len(text.replace("፡", " ").split()) for text in texts]

    notes, label_issues = list(corpus.notes), None
    try:
        if (label_issues := find_label_issues(rows, texts, labels, keys)) is None:
            notes.append(
                f"Finding the labels most likely wrong needs two classes of {FOLD_COUNT} distinct posts each."
            )
    except ImportError:
        notes.append('Finding the labels most likely wrong needs the train extra: pip install ".[train]"')
    return Findings(
        name=corpus.name,
        post_count=len(texts),
        class_counts={label: labels.count(label) for label in corpus.classes},
        exclusion_counts=corpus.exclusion_counts,
        word_counts={name: round(np.percentile(lengths, rank)) for name, rank in _LENGTH_PERCENTILES.items()},
        duplicate_groups=[list(group) for group in groups.values() if len(group) > 1],
        label_conflicts=[group for group in groups.values() if len(set(group.values())) > 1],
        test_overlap=test_overlap,
        unreadable_rows=dict(unreadable_rows),
        agreement=None if corpus.annotations is None else measure_agreement(corpus.annotations),
        label_issues=label_issues,
        notes=notes,
    )


def _get_row_numbers(corpus: Corpus) -> list[int]:
    return corpus.posts["row"].tolist() if "row" in corpus.posts else list(range(1, len(corpus) + 1))
