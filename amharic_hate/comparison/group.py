"""The results of all candidates on one evaluation set."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any

from amharic_hate.comparison.candidates import Choices, Contrast, find_contrasts
from amharic_hate.evaluation.breakdown import PostColumns, compute_breakdowns
from amharic_hate.evaluation.metrics import compute_metrics
from amharic_hate.evaluation.paired import Difference, PairedTest
from amharic_hate.evaluation.predictions import HoldoutPredictions


@dataclass(frozen=True, eq=False)
class ComparisonGroup:
    """One table of a comparison.

    Attributes:
        trained_on: The name of the training corpus.
        scored_on: The name of the test corpus; for cross-validation, `trained_on`.
        class_count: The number of classes of the experiment's scheme.
        choices: The grid values of each candidate.
        predictions: The predictions of each candidate, on the same posts.
        post_columns: The other columns of those posts.
        remarks: Caveats to show with the scores.
    """

    trained_on: str
    scored_on: str
    class_count: int
    choices: Sequence[Choices]
    predictions: Sequence[HoldoutPredictions]
    post_columns: PostColumns
    remarks: Sequence[str] = ()

    @property
    def candidate_names(self) -> list[str]:
        return [", ".join(filter(None, choices.values())) for choices in self.choices]

    @property
    def title(self) -> str:
        post_count, fold_count = len(self.predictions[0].dataset), self.predictions[0].folds.max() + 1
        parts = [self.trained_on, f"{self.class_count} classes"]
        if fold_count > 1:
            parts.append(f"{fold_count} folds")
        if self.scored_on != self.trained_on:
            parts.append(f"scored on {self.scored_on}")
        return ", ".join([*parts, f"{post_count:,} posts"])

    @property
    def identifiers(self) -> dict[str, Any]:
        """The keys and values that identify this group in the CSV and JSON files."""
        return {"trained_on": self.trained_on, "scored_on": self.scored_on, "classes": self.class_count}

    @cached_property
    def metrics(self) -> list[dict[str, Any]]:
        """The metrics of each candidate."""
        return [
            compute_metrics(replace(predictions, members={}))
            | compute_breakdowns(predictions, self.post_columns.group_columns)
            for predictions in self.predictions
        ]

    @property
    def best_index(self) -> int:
        return max(range(len(self.metrics)), key=lambda index: self.metrics[index]["macro_f1"])

    @cached_property
    def pair_differences(self) -> dict[tuple[int, int], Difference]:
        """The test of every pair. All are in one family, because any candidate could have been the best."""
        pairs = list(combinations(range(len(self.choices)), 2))
        return dict(zip(pairs, self._paired_test.compare_pairs([[pair] for pair in pairs]), strict=True))

    def get_gap_to_best(self, index: int) -> Difference | None:
        """Return the best candidate's macro F1 minus that of candidate `index`, or None for the best."""
        if index == self.best_index:
            return None
        difference = self.pair_differences[min(index, self.best_index), max(index, self.best_index)]
        return replace(difference, score_difference=abs(difference.score_difference))

    @cached_property
    def effects(self) -> list[tuple[Contrast, Difference]]:
        """The test of each contrast."""
        contrasts = find_contrasts(self.choices)
        differences = self._paired_test.compare_pairs([contrast.pairs for contrast in contrasts])
        return list(zip(contrasts, differences, strict=True))

    @cached_property
    def _paired_test(self) -> PairedTest:
        return PairedTest(self.predictions)
