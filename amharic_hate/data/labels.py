"""Mapping of labels as people type them to class names. Unknown labels are never guessed."""

import re
import unicodedata
from collections.abc import Mapping
from difflib import get_close_matches
from functools import lru_cache

import pandas as pd

from amharic_hate.constants import CLASSES, ETHNIC_HATE, HATE, NORMAL, OFFENSIVE, RELIGIOUS_HATE
from amharic_hate.data.errors import format_row_numbers
from amharic_hate.errors import UserError
from amharic_hate.text import normalize

SKIP = "skip"
UNSURE = "unsure"

_SPELLINGS = {
    RELIGIOUS_HATE: "religious hate, religious hate speech, religion hate, hate religious, hate religion, "
    "የሃይማኖት ጥላቻ, ሃይማኖታዊ ጥላቻ",
    ETHNIC_HATE: "ethnic hate, ethnic hate speech, ethnicity hate, hate ethnic, የብሔር ጥላቻ, የዘር ጥላቻ",
    HATE: "hate, hate speech, hateful, hatred, ጥላቻ, የጥላቻ ንግግር, ጥላቻ ንግግር",
    OFFENSIVE: "offensive, offensive language, offensive speech, offense, offence, abusive, insult, "
    "ስድብ, አፀያፊ, አስፀያፊ, አፀያፊ ንግግር",
    NORMAL: "normal, normal speech, free, free speech, hate free, not hate, non hate, no hate, "
    "not hate speech, non hate speech, not hateful, non hateful, not offensive, non offensive, "
    "neither, neutral, clean, መልካም, መደበኛ, ነፃ, ጤናማ, ጥላቻ ያልሆነ, ጥላቻ አይደለም",
    UNSURE: "unsure, not sure, undecided, indeterminate",
}
_TARGET_SPELLINGS = {
    "ethnic": "ethnic, ethnicity, race, racial, ብሔር, ዘር",
    "religious": "religious, religion, ሃይማኖት",
    "political": "political, politics, ፖለቲካ",
    "other": "other, others, gender, disability, ሌላ, ፆታ",
}
_MISSING_LABELS = {"", "na", "n/a", "#n/a", "nan", "null", "?"}
_MAX_UNKNOWN_LABELS = 50
_CODE = re.compile(r"[-+]?[\d.,]+|true|false|yes|no|[a-z]")


@lru_cache(maxsize=4096)
def normalize_label(label: str) -> str:
    """Return a key that ignores letter case, spacing, Ethiopic spelling variants and a spreadsheet's `.0`."""
    key = unicodedata.normalize("NFKC", normalize(label)).strip().casefold().removeprefix("__label__")
    if number := re.fullmatch(r"(-?\d+)([.,]0+)?", key):
        return number[1]
    return re.sub(r"[\s_-]+", "", key).rstrip(".።")


def _index_spellings(spellings: Mapping[str, str]) -> dict[str, str]:
    return {normalize_label(word): name for name, words in spellings.items() for word in words.split(",")}


KNOWN_LABELS = _index_spellings(_SPELLINGS)
KNOWN_TARGETS = _index_spellings(_TARGET_SPELLINGS)
KNOWN_THREAT_VALUES = {
    **dict.fromkeys([*_MISSING_LABELS, UNSURE], float("nan")),
    **dict.fromkeys(map(normalize_label, ["1", "yes", "y", "true", "threat", "አዎ", "ዛቻ"]), 1.0),
    **dict.fromkeys(map(normalize_label, ["0", "no", "n", "false", "not threat", "no threat", "አይ"]), 0.0),
}


class InvalidLabelsError(UserError):
    """A file has labels that are neither known nor evidently custom classes."""

    rows_by_label: dict[str, list[int]]


def parse_labels(text: str | None) -> dict[str, str]:
    """Parse the value of --labels, such as "1=hate,0=normal", into a mapping from old to new labels."""
    mapping: dict[str, str] = {}
    for pair in filter(str.strip, (text or "").split(",")):
        old, _, new = (part.strip() for part in pair.partition("="))
        if not old or not new or "=" in new:
            raise UserError(f"--labels: {pair.strip()!r} is not OLD=NEW; write it as in 1=hate,0=normal")
        if mapping.setdefault(old, new) != new:
            raise UserError(f"--labels gives {old!r} two meanings; keep one")
    return mapping


def resolve_label(label: str, mapping: Mapping[str, str] | None = None) -> str | None:
    """Return the class of `label` under `mapping`, UNSURE, SKIP, "" for no label, or None if unknown."""
    key = normalize_label(label)
    known_class = KNOWN_LABELS.get(key)
    overrides = {normalize_label(old): new for old, new in (mapping or {}).items()}
    # "offensive=hate" also applies to a file that spells the label "ስድብ".
    override = overrides.get(key) or (known_class and overrides.get(normalize_label(known_class)))
    if override:
        override_key = normalize_label(override)
        return SKIP if override_key == SKIP else KNOWN_LABELS.get(override_key, override)
    return "" if key in _MISSING_LABELS else known_class


def resolve_labels(labels: pd.Series, mapping: Mapping[str, str] | None, source: str) -> pd.Series:
    """Apply `resolve_label` to strings that are indexed by row. An unknown label becomes a custom class.

    Raises:
        InvalidLabelsError: Some unknown labels look like codes or misspellings. The message lists them all.
    """
    counts = labels.value_counts()
    class_by_label = {label: resolve_label(label, mapping) for label in counts.index}
    unknown_labels = [label for label, name in class_by_label.items() if name is None]
    if not unknown_labels:
        return labels.map(class_by_label)
    resolved_classes = {name for name in class_by_label.values() if name} - {SKIP, UNSURE}
    resolved_keys = {normalize_label(name): name for name in resolved_classes}
    counts_by_key = counts.groupby(counts.index.map(normalize_label)).sum().to_dict()
    unknown_count = counts[unknown_labels].sum()
    if len(unknown_labels) > _MAX_UNKNOWN_LABELS and (
        2 * unknown_count > len(labels) or not resolved_classes
    ):
        raise UserError(
            f"{source}: the label {unknown_labels[0][:40]!r} is one of {len(unknown_labels):,} distinct; "
            "name the column of labels with --label-column"
        )

    class_by_key = dict(resolved_keys)
    for label in unknown_labels:
        class_by_key.setdefault(normalize_label(label), _strip_label(label))
    # Beside hate or offensive, an unknown label is more likely a mistake than a custom class.
    has_harm_classes = bool(resolved_classes.intersection(CLASSES) - {NORMAL})
    suggestions: dict[str, str | None] = {}
    frequent_keys = sorted(class_by_key, key=lambda key: -counts_by_key.get(key, 0))[:_MAX_UNKNOWN_LABELS]
    for label in unknown_labels:
        key = normalize_label(label)
        if key in resolved_keys:
            continue
        spellings = KNOWN_LABELS | {
            other: class_by_key[other]
            for other in frequent_keys
            if counts_by_key.get(other, 0) >= 10 * counts_by_key[key]
        }
        matches = [] if _CODE.fullmatch(key) else get_close_matches(key[:100], spellings, n=1, cutoff=0.75)
        if matches or has_harm_classes or _CODE.fullmatch(key):
            suggestions[label] = spellings[matches[0]] if matches else None
    if suggestions:
        raise _build_label_error(labels, suggestions, source)
    if not mapping:  # among custom classes, "neutral" stays "neutral"
        unknown_labels += [label for label, name in class_by_label.items() if name == NORMAL]
    for label in unknown_labels:
        class_by_label[label] = class_by_key.setdefault(normalize_label(label), _strip_label(label))
    return labels.map(class_by_label)


def _strip_label(label: str) -> str:
    return label.strip().removeprefix("__label__")


def _build_label_error(
    labels: pd.Series, suggestions: Mapping[str, str | None], source: str
) -> InvalidLabelsError:
    rows_by_label: dict[str, list[int]] = {}
    for row, label in zip(labels.index.get_level_values(0).tolist(), labels, strict=True):
        if label in suggestions:
            rows_by_label.setdefault(label, []).append(row)
    problems, pairs = [], {}
    for label, rows in list(rows_by_label.items())[:_MAX_UNKNOWN_LABELS]:
        key, suggestion = normalize_label(label), suggestions[label]
        problem = "is a code, and codes are never guessed" if _CODE.fullmatch(key) else "is unknown"
        hint = f", and may be {suggestion!r}" if suggestion else ""
        problems.append(f"{format_row_numbers(rows)}: the label {label[:40]!r} {problem}{hint}")
        pairs[key] = f"{key if _CODE.fullmatch(key) else label.strip()[:40]}={suggestion or 'CLASS'}"
    if len(rows_by_label) > len(problems):
        problems.append(f"`corpus check` lists all {len(rows_by_label):,} invalid labels")
    error = InvalidLabelsError(
        f"{source}, {'; '.join(problems)}. Correct the file, or add --labels "
        f'"{",".join(sorted(pairs.values()))}", where CLASS is hate, offensive, normal, skip, or the label '
        "itself to keep it as a class of your own"
    )
    error.rows_by_label = rows_by_label
    return error
