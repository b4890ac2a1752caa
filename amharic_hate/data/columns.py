"""Column names, their roles, and selection of the text, label and date columns."""

import re
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache

from amharic_hate.data.cells import ETHIOPIC, CellType, contains_amharic, count_nonblank, infer_column_type
from amharic_hate.data.errors import ChoiceRequiredError, format_names
from amharic_hate.text import normalize

ColumnSample = Mapping[str, Sequence[str]]  # some cells of each column, by column name
SAMPLE_ROWS = 500
STANDARD_COLUMNS = ("text", "id", "date", "chat", "author", "forwarded_from", "url", "reply_to")

# Within a role, an earlier name takes precedence.
_NAMES_BY_ROLE = {
    "text": "text, texts, post, posts, tweet, tweets, content, contents, comment, comments, message, "
    "messages, msg, sentence, sentences, body, video description, text original, text display, "
    "ጽሑፍ, ጽሑፎች, መልእክት, መልእክቶች, አስተያየት, አስተያየቶች, ይዘት, ዓረፍተ ነገር, ዓረፍተ ነገሮች, ልጥፍ, ፖስት, ኮሜንት, "
    "ፖስቶች, ትዊት, ትዊቶች, የአማርኛ ጽሑፍ, የፖስቱ ጽሑፍ, የፖስቱ ይዘት",
    "label": "label, labels, lable, lables, class, classes, category, annotation, gold, tag, መለያ, ምድብ",
    "date": "time parsed, date, post created, datetime, timestamp, created at, created, created time, "
    "create time, creation time, posted at, published at, published, timestamp ms, time, ቀን",
    "id": "id, comment id, message id, tweet id, post id, id str, cid, ተ.ቁ, ተራ ቁጥር",
    "chat": "chat, chat name, chat title, channel name, channel title, channel, page name, group name, page, "
    "thread name, ቻናል",
    "author": "author, author name, author display name, from, from name, sender, sender name, username, "
    "user name, screen name, user, nickname, author id, sender id, from id, user id, name, ጸሐፊ, ላኪ, ስም",
    "forwarded_from": "forwarded from, forward from, fwd from",
    "url": "url, post url, permalink, permalink url, link",
    "reply_to": "reply to, reply to message id, reply to msg id, in reply to status id, parent comment id, "
    "parent id",
    "target": "target, hate target, target group",
    "intensity": "intensity, hate intensity, severity",
    "threat": "threat, is threat",
}
_SUFFIX_ROLES = ("text", "label", "date")  # roles that the last word of a longer name can give
_PROFILE_PREFIXES = ("page", "user", "account", "author", "channel")  # "Page Created" is not a post's date
_DATE = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d|^\d{10}(\d{3})?(\.\d+)?$|[A-Za-z]{3}.*\b\d{4}\b")


@lru_cache(maxsize=4096)
def normalize_column_name(name: str) -> str:
    """Return `name` in lowercase words, with camelCase split and Ethiopic spelling variants folded."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return re.sub(r"[\W_]+", " ", normalize(spaced).casefold()).strip()


_ROLE_BY_NAME = {
    normalize_column_name(name): role for role, names in _NAMES_BY_ROLE.items() for name in names.split(",")
}
_RANK_BY_NAME = {name: rank for rank, name in enumerate(_ROLE_BY_NAME)}


@lru_cache(maxsize=4096)
def get_column_role(name: str, exact: bool = False) -> str | None:
    """Return the role that a column's name indicates, such as "text" or "date", or None.

    Args:
        name: The column's name. A parenthesized suffix is ignored.
        exact: If false, the last word of a short name also counts, as in "Comment text (Amharic)".
    """
    if len(name) > 50:
        return None
    key = normalize_column_name(re.sub(r"[(\[（].*", "", name))
    words = key.split()
    if key in _ROLE_BY_NAME or exact or not key.isascii() or not 1 < len(words) <= 3:
        return _ROLE_BY_NAME.get(key)
    role = _ROLE_BY_NAME.get(words[-1])
    return role if role in _SUFFIX_ROLES else None


def find_columns_by_role(names: Collection[str], role: str) -> list[str]:
    """Return the names that have `role`, in order of precedence."""
    matches = [name for name in names if get_column_role(name) == role]
    return sorted(
        matches, key=lambda name: _RANK_BY_NAME.get(normalize_column_name(name), len(_RANK_BY_NAME))
    )


def transpose_rows(rows: Sequence[Sequence[str]], width: int) -> list[list[str]]:
    """Return the first `width` columns of `rows`. A short row contributes nothing to later columns."""
    return [[row[index] for row in rows if index < len(row)] for index in range(width)]


def build_column_names(header: Sequence[str], width: int) -> list[str]:
    """Return `width` unique names: column_3 for an unnamed third column, note_2 for a second `note`."""
    names: dict[str, None] = {}
    padded_header = [*header, *[""] * (width - len(header))][:width]
    for column_number, cell in enumerate(padded_header, 1):
        base_name = name = cell.strip() or f"column_{column_number}"
        suffix = 1
        while name in names:
            suffix = max(suffix + 1, column_number if suffix > 9 else 0)  # the jump avoids quadratic time
            name = f"{base_name}_{suffix}"
        names[name] = None
    return list(names)


def match_column(names: Sequence[str], requested: str) -> str | None:
    """Return the column that `requested` identifies, by name in any letter case or by 1-based number."""
    if requested in names:
        return requested
    matches = [name for name in names if normalize_column_name(name) == normalize_column_name(requested)]
    if len(matches) != 1 and requested.isdecimal() and 1 <= int(requested) <= len(names):
        return names[int(requested) - 1]
    return _get_only(matches)


def resolve_column(names: Sequence[str], requested: str, file_name: str, flag: str) -> str:
    """Like `match_column`, but raise an error that names `flag` and lists `names` if nothing matches."""
    if name := match_column(names, requested):
        return name
    raise ChoiceRequiredError(
        f"{file_name} has no column {requested!r}; give {flag} one of: {format_names(names)}",
        flag.lstrip("-").replace("-", "_"),
        names,
        file_name,
    )


def find_text_column(sample: ColumnSample) -> str | None:
    """Return the column of posts, or None if it is ambiguous. Amharic content takes precedence over names."""
    named = [name for name in sample if get_column_role(name) == "text"]
    free_text = [
        name
        for name, cells in sample.items()
        if get_column_role(name) in (None, "text") and count_nonblank(cells) and not infer_column_type(cells)
    ]
    # Counting distinct values discounts categorical columns, such as a region's name.
    ethiopic_counts = {name: len(set(filter(ETHIOPIC.search, sample[name]))) for name in free_text}
    min_count = max(ethiopic_counts.values(), default=0) / 4
    named_free_text = [name for name in free_text if name in named]
    if min_count:
        dense = [name for name in named_free_text if count_nonblank(sample[name]) >= min_count]
        candidates = [name for name in dense if ethiopic_counts[name]]
        candidates = candidates or [name for name in dense if contains_amharic(sample[name])]
        if "text" in candidates:  # the output for a platform has the original column beside `text`
            candidates = [name for name in candidates if name == "text" or not _is_copied(sample, name)]
        return _select_named_column(candidates or [n for n in free_text if ethiopic_counts[n] >= min_count])
    if len(free_text) > 1:
        # Names and handles resemble Latin-script Amharic, so only columns of several words count.
        romanized = [n for n in free_text if _has_sentences(sample[n]) and contains_amharic(sample[n])]
        named_free_text = [n for n in named_free_text if contains_amharic(sample[n])] or (
            romanized or named_free_text
        )
    exactly_named = [name for name in named if get_column_role(name, exact=True)]
    return _select_named_column(named_free_text or free_text or exactly_named or list(sample))


def _is_copied(sample: ColumnSample, name: str) -> bool:
    texts = sample["text"]
    return len(texts) == len(sample[name]) and all(map(str.__contains__, texts, sample[name]))


def _has_sentences(cells: Sequence[str]) -> bool:
    return sum(len(cell.split()) for cell in cells) > 2 * count_nonblank(cells)


def _select_named_column(candidates: Sequence[str]) -> str | None:
    # "clean_text" and "Link Text" are secondary to "text" and "Message", but "comment" may be the post.
    keys = {normalize_column_name(name): name for name in candidates if get_column_role(name, exact=True)}
    if list(keys) in (["text"], ["message"]) or "text original" in keys:
        return keys.get("text original") or next(iter(keys.values()))
    return _get_only(candidates)


def find_label_column(sample: ColumnSample, text_column: str | None) -> str | None:
    """Return the column of labels, or None if there is none or it is ambiguous. Predictions never count."""
    candidates = [
        name for name in sample if name != text_column and not normalize_column_name(name).startswith("pred")
    ]
    if name := _get_only([name for name in candidates if normalize_column_name(name) in ("label", "lable")]):
        return name
    by_name = [name for name in candidates if get_column_role(name) == "label"]
    by_content = [name for name in candidates if infer_column_type(sample[name]) == CellType.LABEL]
    by_both = [name for name in by_name if name in by_content]
    by_prefix = [name for name in by_content if any("__label__" in cell for cell in sample[name])]
    by_position = candidates if list(sample) == build_column_names([], 2) else []
    return _get_only(by_both or by_prefix or by_name + by_content or by_position)


def find_date_column(sample: ColumnSample) -> str | None:
    """Return the first column of `sample` that contains dates, or else its first column.

    Args:
        sample: The columns that are named as dates, in order of precedence.
    """
    candidates = [name for name in sample if not normalize_column_name(name).startswith(_PROFILE_PREFIXES)]
    with_dates = [name for name in candidates if any(_DATE.search(cell[:50]) for cell in sample[name])]
    return next(iter(with_dates or candidates), None)


def _get_only(names: Sequence[str]) -> str | None:
    return names[0] if len(names) == 1 else None
