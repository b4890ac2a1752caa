"""Class labels and input limits, shared by training and prediction."""

from collections.abc import Iterable

RELIGIOUS_HATE = "religious-hate"
ETHNIC_HATE = "ethnic-hate"
HATE = "hate"
OFFENSIVE = "offensive"
NORMAL = "normal"

CLASSES = (RELIGIOUS_HATE, ETHNIC_HATE, HATE, OFFENSIVE, NORMAL)
SCHEMES = {
    2: (HATE, NORMAL),
    3: (HATE, OFFENSIVE, NORMAL),
    4: (RELIGIOUS_HATE, ETHNIC_HATE, OFFENSIVE, NORMAL),
}
TARGETS = ("ethnic", "religious", "political", "other")
TARGET_OF_CLASS = {RELIGIOUS_HATE: "religious", ETHNIC_HATE: "ethnic"}


def is_hate(label: str | None) -> bool:
    """Return whether `label` is one of the hate classes."""
    return label in (HATE, RELIGIOUS_HATE, ETHNIC_HATE)


def sort_labels(labels: Iterable[str]) -> tuple[str, ...]:
    """Return the distinct labels in class order: hate, offensive, custom classes (sorted), normal."""
    unique_labels = set(labels)
    order = [*CLASSES[:-1], *sorted(unique_labels.difference(CLASSES)), NORMAL]
    return tuple(label for label in order if label in unique_labels)


# Each limit is well above real input. Larger input is rejected before any work starts.
MAX_POST_CHARS = 100_000  # Facebook allows 63,206 characters per post, Telegram 4,096
MAX_UPLOAD_BYTES = 200 * 2**20
MAX_ROW_CHARS = 10_000_000  # all columns of one row; bounds the memory of a streaming reader
MAX_COLUMNS = 1_000
MAX_JSON_DEPTH = 100
MAX_ARCHIVE_BYTES = 2048 * 2**20  # uncompressed; counts only the members that are read
MAX_ARCHIVE_MEMBERS = 100_000
# These two formats are read into memory in full.
MAX_JSON_CHARS = 1_000_000_000
MAX_WORKBOOK_BYTES = 1024 * 2**20  # uncompressed
