"""The reasons for which posts are excluded from a corpus."""

from collections.abc import Mapping
from enum import StrEnum

from amharic_hate.constants import HATE


class ExclusionReason(StrEnum):
    """A key of `Corpus.exclusion_counts`. The values are stored in metrics.json and printed."""

    NO_TEXT = "no text"
    NO_LABEL = "no label"
    UNSURE = "labelled unsure"
    SKIPPED = "skipped by --labels"
    INVALID_LABEL = "invalid label"  # only in `corpus check`; training rejects the file
    # Hate that the four-class scheme has no class for.
    POLITICAL_HATE = "political hate under 4 classes"
    OTHER_HATE = "other hate under 4 classes"
    UNKNOWN_TARGET = "hate with no known target under 4 classes"


def describe_unmapped_class(label: str, target: object, class_count: int) -> str:
    """Return the exclusion reason of a post whose `label` and `target` fit none of `class_count` classes.

    The result can name a user-defined class, so it is not always equal to an ExclusionReason.
    """
    if label != HATE:
        description = f"{label} posts"
    else:
        description = f"{target} hate" if isinstance(target, str) else "hate with no known target"
    return f"{description} under {class_count} classes"


def has_hate_outside_four_classes(exclusion_counts: Mapping[str, int]) -> bool:
    """Return whether the four-class scheme excluded hate that is neither ethnic nor religious."""
    reasons = (ExclusionReason.POLITICAL_HATE, ExclusionReason.OTHER_HATE, ExclusionReason.UNKNOWN_TARGET)
    return any(reason in exclusion_counts for reason in reasons)
