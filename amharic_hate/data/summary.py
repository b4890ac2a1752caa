"""The text output of the `corpus` command. The caller escapes each line for the terminal."""

from collections.abc import Iterator, Sequence

from amharic_hate.data.agreement import Agreement
from amharic_hate.data.check import Findings
from amharic_hate.data.errors import format_row_numbers
from amharic_hate.data.public import PUBLIC
from amharic_hate.io.paths import get_data_directory

_MAX_LINES = 10


def describe_public_corpora() -> Iterator[str]:
    """Yield the lines of `corpus list`."""
    for name, corpus in PUBLIC.items():
        status = "downloaded" if all(file.path.exists() for file in corpus.files) else "not downloaded"
        yield f"{name} ({status}; splits: {', '.join(corpus.splits)})"
        yield f"  {corpus.summary}."
        yield f"  {corpus.credit.removeprefix(f'{name}: ')}"
    yield "starter (in the package)"
    yield "  A small four-class corpus, model-written and model-labeled, for trying the commands offline."
    yield ""
    yield f"Data directory: {get_data_directory()}"


def describe_findings(findings: Findings) -> Iterator[str]:
    """Yield the lines of `corpus check`."""
    yield f"{findings.name}: {findings.post_count:,} labeled posts"
    for label, count in findings.class_counts.items():
        yield f"  {label:<16}{count:>8,}{count / findings.post_count:>8.1%}"
    for reason, count in findings.exclusion_counts.items():
        yield f"Left out, {reason}: {count:,}"
    if findings.label_error:
        yield f"Invalid labels: {len(findings.label_error.rows_by_label):,}"
        for label, rows in findings.label_error.rows_by_label.items():
            yield f"  {label[:40]!r}: {format_row_numbers(rows)}"
    yield "Words per post: " + ", ".join(f"{name} {count:,}" for name, count in findings.word_counts.items())

    duplicate_count = sum(len(group) - 1 for group in findings.duplicate_groups)
    yield f"Duplicates (posts with the same words as an earlier one): {duplicate_count:,}"
    yield from _truncate_lines([format_row_numbers(group) for group in findings.duplicate_groups])
    yield f"The same post with different labels: {len(findings.label_conflicts):,}"
    yield from _truncate_lines([_describe_conflict(group) for group in findings.label_conflicts])
    if findings.test_overlap is not None:
        yield f"Also in the test set: {len(findings.test_overlap):,}"
    if findings.test_overlap:
        yield f"  {format_row_numbers(findings.test_overlap)}"
    yield f"Not Amharic: {sum(map(len, findings.unreadable_rows.values())):,}"
    for reason, rows in findings.unreadable_rows.items():
        yield f"  {reason}: {format_row_numbers(rows)}"
    if findings.agreement:
        yield from _describe_agreement(findings.agreement)
    if (issues := findings.label_issues) is not None:
        yield "Labels most likely wrong" + (", for a person to look at:" if issues else ": none")
        for issue in issues[:_MAX_LINES]:
            yield (
                f"  row {issue.row}: {issue.label}, but reads as {issue.predicted_label} "
                f"({issue.confidence:.2f}): {' '.join(issue.text.split())[:70]}"
            )
    yield from findings.notes


def _describe_agreement(agreement: Agreement) -> Iterator[str]:
    yield f"Annotators, on {agreement.posts:,} posts with two or more labels (unsure counts as no label):"
    coefficients = {f"Cohen's kappa, {pair}": kappa for pair, kappa in agreement.cohen.items()}
    coefficients |= {"Fleiss' kappa": agreement.fleiss, "Krippendorff's alpha": agreement.krippendorff}
    for name, value in coefficients.items():
        yield f"  {name}: {'undefined' if value is None else f'{value:.3f}'}"
    split_count = agreement.posts - agreement.unanimous - agreement.ties
    counts = f"{agreement.unanimous:,} unanimous, {split_count:,} split, {agreement.ties:,} tied"
    yield f"  Majority label: {counts}"


def _describe_conflict(labels_by_row: dict[int, str]) -> str:
    return "; ".join(
        f"{label}: {format_row_numbers([row for row in labels_by_row if labels_by_row[row] == label])}"
        for label in dict.fromkeys(labels_by_row.values())
    )


def _truncate_lines(lines: Sequence[str]) -> Iterator[str]:
    yield from (f"  {line}" for line in lines[:_MAX_LINES])
    if len(lines) > _MAX_LINES:
        yield f"  and {len(lines) - _MAX_LINES:,} more; --json lists them all"
