"""Running every check, and writing the results."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from amharic_hate.audit import fairness, feed, quality, robustness
from amharic_hate.audit.context import AuditContext
from amharic_hate.audit.finding import Finding
from amharic_hate.console.progress import print_notice, show_progress
from amharic_hate.data import Corpus, load_corpus, map_to_classes
from amharic_hate.data.download import CorpusUnavailableError
from amharic_hate.predict import Classifier
from amharic_hate.reporting.rendering import render_template, write_json
from amharic_hate.reporting.tables import format_markdown
from amharic_hate.training.evaluate import get_overlap_notes

OUTPUT_FILES = ("audit.json", "report.html")
DEFAULT_CORPORA = ("ranlp2023:test", "trac2024:test")
# The keys are those of audit.json.
CHECKS = {
    "accuracy": quality.check_accuracy,
    "feed": feed.check_ordinary_text,
    "sentences": feed.check_written_sentences,
    "recall": feed.check_recall,
    "threats": quality.check_threat_ranking,
    "details": quality.check_target_and_intensity,
    "explanations": quality.check_explanations,
    "behavior": fairness.check_behavior_suite,
    "by_group": fairness.check_group_substitution,
    "real_posts": fairness.check_real_posts_by_group,
    "disguises": robustness.check_disguises,
    "dilution": robustness.check_dilution,
    "long_posts": robustness.check_long_posts,
    "languages": robustness.check_languages,
}


@dataclass(frozen=True, eq=False)
class AuditReport:
    """The findings of an audit, by their keys in `CHECKS`. `str` gives them as Markdown."""

    name: str
    notes: list[str]
    findings: dict[str, Finding]

    def __str__(self) -> str:
        sections = [
            f"### {finding.title}\n\n{finding.method}\n\n{format_markdown(finding.table)}"
            for finding in self.findings.values()
        ]
        return "\n\n".join([*self.notes, *sections])

    def write_files(self, output_directory: Path) -> None:
        """Write `OUTPUT_FILES` into the existing `output_directory`."""
        json_name, html_name = OUTPUT_FILES
        rows_by_check = {key: finding.rows for key, finding in self.findings.items()}
        write_json({"notes": self.notes, **rows_by_check}, output_directory / json_name)
        render_template("audit.html", output_directory / html_name, audit=self)


def run_audit(classifier: Classifier, corpora: Sequence[Corpus]) -> AuditReport:
    """Run every check on `classifier`.

    Args:
        classifier: A model with a hate class and the class `normal`.
        corpora: Labeled posts that the model was not trained on. If all are dev splits, the feed benchmark
            uses its dev half too, so that settings can be chosen without seeing its test half.
    """
    context = AuditContext(classifier, [map_to_classes(corpus, classifier.classes) for corpus in corpora])
    notes = [note for corpus in corpora for note in (*corpus.notes, *get_overlap_notes(classifier, corpus))]
    findings = {}
    with show_progress("checks", len(CHECKS)) as advance:
        for key, run_check in CHECKS.items():
            finding = run_check(context)
            if finding.rows:
                findings[key] = finding
            else:
                notes.append(f"Not measured, for lack of such posts or outputs: {finding.title.lower()}.")
            advance(1)
    return AuditReport(classifier.name, notes, findings)


def load_audit_corpora(sources: Sequence[str] | None, **options: Any) -> list[Corpus]:
    """Load each of `sources` with `load_corpus`'s `options`; by default the test splits, else `starter`."""
    try:
        return [load_corpus([source], **options) for source in sources or DEFAULT_CORPORA]
    except CorpusUnavailableError as error:
        if sources:
            raise
        print_notice(f"Auditing on the starter corpus: {error}")
        return [load_corpus(["starter"])]
