"""Parsing of JSON documents and JSON Lines, with the deviations that platforms' exports have."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

import pandas as pd

from amharic_hate.constants import MAX_COLUMNS, MAX_JSON_DEPTH
from amharic_hate.data.errors import EmptyFileError, NoPostsError
from amharic_hate.data.formats.json_records import RecordFinder, select_converter
from amharic_hate.data.formats.platforms import PLATFORM_SAMPLE_SIZE, Record, map_strings
from amharic_hate.data.formats.source import Columns, NumberedRow, Source
from amharic_hate.errors import UserError
from amharic_hate.io.encoding import replace_lone_surrogates

_DECODER = json.JSONDecoder(strict=False)
_WHITESPACE = re.compile(r"[\s;\ufeff]*")
_X_ARCHIVE_PREFIX = re.compile(r"\s*window\.YTD\.(\w+)\.part\d+\s*=")
_X_POST_FILES = re.compile(r"(deleted_|community_|note_)*tweets?|direct_messages?(_group)?|like")
_DOCUMENT_START = re.compile(
    r'\s*(\{\s*"[^"\n]*"\s*:|\[\s*\{\s*"|\[\s*\[\s*["\d][^\n]*[,\]]|\[\s*"[^\n]*"\s*[,\]]\s*("|\Z))'
)
_SURROGATE_ESCAPE = re.compile(r"\\(?:\\|ud[89ab]..\\ud[c-f]..|(ud[89a-f]..))", re.IGNORECASE)
# Telegram Desktop has written control characters as \xNN, and document_id without quotes. JSON5 parsers
# accept only the first.
_HEX_ESCAPE = re.compile(r"\\(?:\\|x([0-9A-Fa-f]{2}))")
_UNQUOTED_DOCUMENT_ID = re.compile(r'(?<=\s"document_id": )([^"\s][^"\r\n]*?)?(?=,?\r?\n)')


def is_json_object(line: str) -> bool:
    """Return whether `line` is one complete JSON object."""
    try:
        return isinstance(_DECODER.decode(line), dict)
    except (ValueError, RecursionError):
        return False


def is_document_start(prefix: str) -> bool:
    """Return whether a file that starts with `prefix` is a JSON document or a data file of an X archive."""
    return bool(_DOCUMENT_START.match(prefix) or _X_ARCHIVE_PREFIX.match(prefix))


def read_lines(source: Source, lines: Iterable[str]) -> Iterator[pd.DataFrame]:
    """Yield the records of JSON Lines, numbered by line."""
    values = (
        (line_number, value)
        for line_number, line in enumerate(lines, 1)
        for value in _parse_values(source, line, line_number)
    )
    sample, finder = list(islice(values, PLATFORM_SAMPLE_SIZE)), RecordFinder(source)
    if len(sample) == 1:
        return _build_frames(source, enumerate(finder.iter_document(sample[0][1]), sample[0][0]))
    platform = select_converter([value for _, value in sample])

    def iter_rows() -> Iterator[NumberedRow]:
        row_number = 0
        for line_number, value in chain(sample, values):
            for record in finder.iter_item(value, platform, {}):
                row_number = max(line_number, row_number + 1)  # unique, although a line can hold many posts
                yield row_number, record

    return _build_frames(source, iter_rows())


def read_document(source: Source, blocks: Iterable[str]) -> Iterator[pd.DataFrame]:
    """Yield the records of a JSON document, or of several in sequence, numbered from 1."""
    text = "".join(blocks)
    if prefix := _X_ARCHIVE_PREFIX.match(text):
        if not _X_POST_FILES.fullmatch(prefix[1]):
            raise NoPostsError(f"{source.name} is a part of an X archive without posts; name data/tweets.js")
        text = text[prefix.end() :]
    values = _parse_values(source, text, 1)
    del text, prefix
    if not values:
        raise EmptyFileError(source.name)
    records = list(RecordFinder(source).iter_document(values[0] if len(values) == 1 else values))
    del values
    for frame in _build_frames(source, enumerate(records, 1)):
        source.progress = frame.index[-1] / len(records) if len(frame) else 1.0
        yield frame


def _parse_values(source: Source, text: str, first_line: int) -> list[Any]:
    """Return the JSON values in `text`, whose first line has the number `first_line`."""
    try:
        try:
            values = _decode_values(text)
        except json.JSONDecodeError:
            text = _HEX_ESCAPE.sub(lambda match: f"\\u00{match[1]}" if match[1] else match[0], text)
            values = _decode_values(_UNQUOTED_DOCUMENT_ID.sub(lambda match: json.dumps(match[0]), text))
        if text.count("[") + text.count("{") > MAX_JSON_DEPTH and _exceeds_max_depth(values):
            raise RecursionError
    except RecursionError:
        raise UserError(
            f"{source.name}, line {first_line}: the JSON is nested over the limit of {MAX_JSON_DEPTH} "
            "levels; export the posts as a flat list"
        ) from None
    except ValueError as error:
        line_number = first_line + min(getattr(error, "lineno", 1) - 1, text.rstrip().count("\n"))
        cause = getattr(error, "msg", "a number is too long")
        raise UserError(
            f"{source.name}, line {line_number}: not valid JSON ({cause}); correct it, or export it again"
        ) from error
    if ("\\ud" in text or "\\uD" in text) and any(_SURROGATE_ESCAPE.findall(text)):
        return map_strings(values, replace_lone_surrogates)
    return values


def _decode_values(text: str) -> list[Any]:
    values, position = [], 0
    while (position := _WHITESPACE.match(text, position).end()) < len(text):  # type: ignore[union-attr]
        value, position = _DECODER.raw_decode(text, position)
        values.append(value)
    return values


def _exceeds_max_depth(values: list[Any]) -> bool:
    containers: list[Any] = [values]
    for _ in range(MAX_JSON_DEPTH + 1):
        children = chain.from_iterable(each.values() if type(each) is dict else each for each in containers)
        containers = [child for child in children if type(child) is dict or type(child) is list]
    return bool(containers)


def _build_frames(source: Source, rows: Iterable[NumberedRow]) -> Iterator[pd.DataFrame]:
    names: dict[str, None] = {}  # a key remains a column in all later chunks

    def to_columns(records: Sequence[Record]) -> Columns:
        names.update(dict.fromkeys(chain.from_iterable(records)))
        if len(names) > MAX_COLUMNS:
            raise UserError(f"{source.name} has over {MAX_COLUMNS:,} different keys; each post is one object")
        return {name: [record.get(name) for record in records] for name in names or ["text"]}

    source.has_nested_cells = True
    return source.build_frames((row for row in rows if row[1]), to_columns)
