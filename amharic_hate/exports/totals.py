"""Running counts of predictions."""

from collections import Counter
from dataclasses import dataclass, field

from amharic_hate.predict import PredictionBatch

_DECLINED_WARNING_PROPORTION = 0.9


@dataclass
class Totals:
    """Numbers of posts by label, by target, and by the reason for not judging them. No class is omitted."""

    labels: Counter[str] = field(default_factory=Counter)
    targets: Counter[str] = field(default_factory=Counter)
    not_judged: Counter[str] = field(default_factory=Counter)

    @property
    def posts(self) -> int:
        """The number of rows."""
        return self.labels.total() + self.not_judged.total()

    def add(self, predictions: PredictionBatch) -> None:
        """Count one chunk."""
        self.labels.update(dict.fromkeys(predictions.classes, 0))
        self.labels.update(filter(None, predictions.labels))
        self.targets.update(filter(None, predictions.targets))
        self.not_judged.update(filter(None, predictions.reasons))

    def describe_declined(self) -> str | None:
        """Return a warning with the main reason if nearly every post was not judged, or else None."""
        if not self.posts or self.not_judged.total() < _DECLINED_WARNING_PROPORTION * self.posts:
            return None
        [(reason, count)] = self.not_judged.most_common(1)
        return (
            f"Warning: {self.not_judged.total():,} of {self.posts:,} posts were not judged, {count:,} "
            f'of them for the reason "{reason}". Check that the text column holds the Amharic posts, and '
            "name another with --text-column if it does not."
        )

    def __str__(self) -> str:
        labels = ", ".join(f"{count:,} {label}" for label, count in self.labels.items())
        reasons = "; ".join(f"{reason}: {count:,}" for reason, count in self.not_judged.most_common())
        noun = "post" if self.posts == 1 else "posts"
        summary = f"{self.posts:,} {noun}: {labels}, {self.not_judged.total():,} not judged"
        return f"{summary} ({reasons})." if reasons else f"{summary}."
