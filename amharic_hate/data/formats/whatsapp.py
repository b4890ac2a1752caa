"""WhatsApp's "Export chat" text files, from Android and iOS."""

import re
from collections.abc import Iterator, Sequence
from datetime import date
from functools import partial
from itertools import chain, pairwise
from pathlib import PurePosixPath

import pandas as pd

from amharic_hate.data.cells import ETHIOPIC
from amharic_hate.data.errors import format_row_numbers
from amharic_hate.data.formats.source import NumberedRow, Source, split_columns

# Android: "1/31/24, 10:00 AM - Name: text". iOS: "[31/01/2024, 10:00:00] Name: text".
_MESSAGE_START = re.compile(
    r"^(?P<media_mark>[\u200e\u200f\ufeff]*)(?P<bracket>\[)?"
    r"(?P<timestamp>(?P<day>\d{1,4}[./-]\d\d?[./-]\d{2,4})[,،፣]? (?P<prefix>[^\d\n]{0,12}?)"
    r"(?P<hour>\d\d?)[:.](?P<minute>\d\d)(?:[:.](?P<second>\d\d))?(?P<period>[^\d\n\]]{0,18}?))"
    r"(?(bracket)\] | [-–] )(?:(?P<author>[^\n]{1,100}?):(?: |$))?",
    re.MULTILINE,
)
_AFTERNOON = re.compile(r"(?i)p\.?\s?m|afternoon|evening|night|ከሰዓት|ቀትር|ምሽት|ማታ|WB")
_MORNING = re.compile(r"(?i)a\.?\s?m|morning|ጥዋት|ጠዋት|ሌሊት|WD")
_PLACEHOLDER = re.compile(
    r"\u200e<[^<>\n]*>|<(?:Media omitted|This message was edited|attached: [^<>\n]*|ሚዲያ[^<>\n]{0,20})>"
    r"|\u200e\w+ omitted$|^\S+\.\w+ \(file attached\)$|^\u200e?(?:POLL:|OPTION: )|\(\d+ votes?\)$"
    r"|\A\u200e?(?:This message was deleted|You deleted this message|null)\.?\Z",
    re.MULTILINE,
)
_PLACEHOLDER_HINTS = re.compile(r"[<\u200e]|[ae]d\b|ll|LL:")  # faster than _PLACEHOLDER on ordinary posts
_DIRECTION_MARKS = "\u200e\u200f\u202a\u202c\u202f\xa0~ "
_FILE_NAME_PREFIX = re.compile(r"^WhatsApp Chat (?:with|-) ")
_COLUMNS = ("date", "chat", "author", "text")


def is_chat(sample: Sequence[str]) -> bool:
    """Return whether the first lines of a file are those of a WhatsApp chat."""
    matches = [_MESSAGE_START.match(line) for line in sample if line.strip()]
    has_author = any(match and match["author"] for match in matches)
    return has_author and (bool(matches[0]) or 2 * sum(map(bool, matches)) > len(matches))


def read_chat(source: Source, text: str) -> Iterator[pd.DataFrame]:
    """Yield the messages of `text`, numbered by their first lines. System messages are omitted."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    iso_days = _parse_days(list(dict.fromkeys(match["day"] for match in _MESSAGE_START.finditer(text))))
    if not iso_days:
        source.notes.append(f"{source.name}: the dates could be day first or month first, so are as written.")
    source.default_text_column = "text"
    rows = _iter_messages(source, text, iso_days)
    return source.build_frames(rows, partial(split_columns, _COLUMNS))


def _iter_messages(source: Source, text: str, iso_days: dict[str, str]) -> Iterator[NumberedRow]:
    chat_name = _get_chat_name(source.name)
    line_number, position, system_rows = 1, 0, []
    for match, next_match in pairwise(chain(_MESSAGE_START.finditer(text), [None])):
        assert match is not None
        if position == 0 and (preamble := text[: match.start()].strip()):  # an export that starts mid-message
            yield 1, ("", chat_name, "", preamble)
        line_number += text.count("\n", position, match.end())
        position = match.end()
        message = text[position : next_match.start() if next_match else len(text)].strip()
        # iOS attributes a system message to the chat, and starts it with a left-to-right mark.
        is_system = message.startswith("\u200e") and not match["media_mark"] and "\n" not in message
        if not match["author"] or (is_system and not _has_user_text(message, match["author"], chat_name)):
            system_rows.append(line_number)
            continue
        if _PLACEHOLDER_HINTS.search(message):
            message = _PLACEHOLDER.sub("", message).strip()
        day = iso_days.get(match["day"])
        timestamp = f"{day}T{_format_time(match)}" if day else match["timestamp"]
        source.progress = position / len(text)
        yield line_number, (timestamp, chat_name, match["author"].strip(_DIRECTION_MARKS), message)
    if system_rows:
        source.notes.append(f"{source.name}, {format_row_numbers(system_rows)}: omitted system messages.")


def _has_user_text(message: str, author: str, chat_name: str) -> bool:
    """Users can paste a left-to-right mark too: keep Amharic that is more than the names involved."""
    return bool(ETHIOPIC.search(message.replace(author.strip(_DIRECTION_MARKS), "").replace(chat_name, "")))


def _get_chat_name(file_name: str) -> str:
    path = PurePosixPath(file_name.removesuffix(".gz"))
    name = path.parent.name.removesuffix(".zip") if path.name == "_chat.txt" else path.stem
    return _FILE_NAME_PREFIX.sub("", name)


def _format_time(match: re.Match[str]) -> str:
    hour, period = int(match["hour"]), match["prefix"] + match["period"]
    if period and hour <= 12:
        if _MORNING.search(period) or ("night" in period and (hour == 12 or hour < 5)):
            hour %= 12
        elif _AFTERNOON.search(period):
            hour = hour % 12 + 12
    return f"{hour:02}:{match['minute']}:{match['second'] or '00'}"


def _parse_days(written_days: Sequence[str]) -> dict[str, str]:
    """Return the ISO form of each day, or nothing if the order of day and month is ambiguous.

    The order depends on the phone's locale. The right one gives the most valid dates and, on a tie,
    the fewest steps back in time.
    """
    numbers = {day: list(map(int, re.split(r"\D", day))) for day in written_days}
    readings: dict[tuple[int, int], list[dict[str, str]]] = {}
    for is_day_first in (True, False):
        days = {day: iso for day, parts in numbers.items() if (iso := _format_day(parts, is_day_first))}
        reversal_count = sum(later < earlier for earlier, later in pairwise(days.values()))
        readings.setdefault((len(days), -reversal_count), []).append(days)
    best = readings[max(readings)]
    return best[0] if best[0] == best[-1] else {}


def _format_day(numbers: list[int], is_day_first: bool) -> str | None:
    if numbers[0] > 31:
        year, month, day = numbers
    else:
        day, month, year = numbers if is_day_first else (numbers[1], numbers[0], numbers[2])
    try:
        return date(year + 2000 * (year < 100), month, day).isoformat()
    except ValueError:
        return None
