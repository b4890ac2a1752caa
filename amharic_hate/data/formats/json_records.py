"""Finding the records in nested JSON, and flattening them into rows."""

import re
from collections.abc import Iterator, Sequence
from enum import IntEnum
from functools import lru_cache
from typing import Any

from amharic_hate.data.cells import ETHIOPIC, format_cell, format_cells
from amharic_hate.data.columns import SAMPLE_ROWS, build_column_names, get_column_role
from amharic_hate.data.errors import NoPostsError
from amharic_hate.data.formats.platforms import PLATFORM_SAMPLE_SIZE, Platform, Record, detect_platform
from amharic_hate.data.formats.source import Source
from amharic_hate.data.header import find_header

_REPLY_KEYS = ("comments", "replies")
_POST_LIST_KEY = re.compile(r"(messages|comments|posts|items|videos|data)$")
_TITLE_KEYS = ("chat", "channel", "name", "title", "threadName")
# Lists under these keys describe a post or an export, and may contain Amharic or a "text" key.
_METADATA_KEYS = re.compile(
    "(text_)?entities|(hash)?tags|keywords|categories|chapters|participants|schema|errors"
)


class _Evidence(IntEnum):
    """How strongly a list's items resemble posts."""

    NONE = 0
    OBJECTS = 1
    AMHARIC = 2
    TEXT_KEY = 3
    PLATFORM = 4


class RecordFinder:
    """Converts parsed JSON into flat records, and tells `source` what kind they are."""

    def __init__(self, source: Source) -> None:
        self._source = source

    def iter_document(self, document: Any) -> Iterator[Record]:
        """Yield the records of a whole document, which may be an API response or a pandas orientation."""
        if type(document) is not dict:
            return self._iter_list(document if type(document) is list else [document], {})
        text_keys = _find_text_keys(document)
        has_post = "text" in text_keys or any(_is_amharic(document[key]) for key in text_keys)
        if has_post or detect_platform([document]):
            return self._iter_list([document], {})
        if _is_video_without_comments(document):
            raise NoPostsError(f"{self._source.name} has no comments; run yt-dlp with --write-comments")
        if type(error := document.get("error")) is dict and error.get("message") and not document.get("data"):
            raise NoPostsError(f"{self._source.name} holds an API's error, not posts; repeat the request")
        evidence, lists = _find_post_lists(document)
        samples = (format_cell(items[:PLATFORM_SAMPLE_SIZE]) for items, _ in lists)
        if evidence == _Evidence.TEXT_KEY and not any(map(_is_amharic, samples)):
            evidence, lists = _find_post_lists(document, _Evidence.AMHARIC)  # a log must not hide the posts
        has_text_list = any(type(document[key]) is list for key in _select_text_keys(tuple(document)))
        is_series = all(re.search(r"\d", key) for key in document)
        if (
            evidence < _Evidence.TEXT_KEY
            and _has_amharic_field(document)
            and not (has_text_list or is_series)
        ):
            return self._iter_list([document], {})
        is_keyed_by_id = all(type(value) is dict and _find_text_keys(value) for value in document.values())
        if (evidence < _Evidence.TEXT_KEY or is_keyed_by_id) and (rows := _convert_pandas_table(document)):
            return self._iter_list(rows, {})
        if not lists:
            return self._iter_list([document], {})
        return (record for items, parent in lists for record in self._iter_list(items, parent))

    def iter_item(self, item: Any, platform: Platform | None, parent: Record) -> Iterator[Record]:
        """Yield the records of one item of a list, followed by its replies.

        Args:
            item: A post, or a container of posts such as a chat or one page of an API response.
            platform: The platform of the list's items, if one was recognized.
            parent: The object that contains the list.
        """
        if type(item) is not dict:
            yield from self._iter_non_object(item, parent)
            return
        item = _unwrap_object(item)
        if platform:
            record = platform.convert_record(item, parent)
            self._source.default_text_column = "text" if platform.defines_text else None
        elif _find_text_keys(item):
            record = item
        elif _is_video_without_comments(item):
            return
        else:
            evidence, lists = _find_post_lists(item)
            if evidence >= (_Evidence.PLATFORM if _has_amharic_field(item) else _Evidence.TEXT_KEY):
                for items, container in lists:
                    yield from self._iter_list(items, container)
                return
            record = _flatten_object(item)
            if _is_empty_container(record):
                return
        if parent and not platform and (title := next(filter(None, map(parent.get, _TITLE_KEYS)), None)):
            record.setdefault("chat", title)
        reply_lists = []
        for key in _REPLY_KEYS:
            if type(record.get(key)) in (list, dict):
                evidence, lists = _find_post_lists({key: record[key]})
                if evidence >= _Evidence.TEXT_KEY:
                    reply_lists += lists
                    record[key] = None  # or reading the output would yield the replies twice
        yield record
        for items, _ in reply_lists:
            yield from self._iter_list(items, parent)

    def _iter_non_object(self, item: Any, parent: Record) -> Iterator[Record]:
        if type(item) is list:
            yield from self._iter_list(item, parent)
        elif item is None or type(item) is str:
            yield {"text": item}
        else:
            raise NoPostsError(
                f'{self._source.name} holds JSON, but not posts; each should be like {{"text": "..."}}'
            )

    def _iter_list(self, items: list[Any], parent: Record) -> Iterator[Record]:
        if items and all(type(item) is list for item in items) and not any(map(_is_object, items[0][:1])):
            items = _convert_rows(items)
        if items and type(items[0]) is str:
            self._source.has_column_names = False
        platform = select_converter([_unwrap_object(item) for item in items[:PLATFORM_SAMPLE_SIZE]])
        for item in items:
            yield from self.iter_item(item, platform, parent)


def select_converter(items: Sequence[Any]) -> Platform | None:
    """Return the platform of `items`, or one that flattens them if their only Amharic is nested."""
    if platform := detect_platform(items):
        return platform
    records = [item for item in items if type(item) is dict and _find_text_keys(item)]
    if any(_is_amharic(record[key]) for record in records for key in _find_text_keys(record)):
        return None
    if 2 * sum(map(_has_nested_post, records)) <= len(items):
        return None
    return Platform(_has_nested_post, lambda record, _: record | _flatten_object(record), defines_text=False)


def _has_nested_post(record: Record) -> bool:
    leaves = [(key.rpartition(".")[2], value) for key, value in _flatten_object(record).items() if "." in key]
    return any(
        _is_amharic(value) and (get_column_role(key) == "text" or not _is_title_key(key))
        for key, value in leaves
    )


def _is_video_without_comments(record: Record) -> bool:
    """Return whether `record` is yt-dlp's metadata of a video or a playlist, with nothing to read."""
    is_metadata = "_type" in record and ("formats" in record or record["_type"] == "playlist")
    return is_metadata and not record.get("comments") and not record.get("entries")


def _find_post_lists(
    container: Record, sufficient: _Evidence = _Evidence.TEXT_KEY
) -> tuple[_Evidence, list[tuple[list[Any], Record]]]:
    """Return the best evidence in `container`, and the lists with that or `sufficient` evidence.

    Each list is paired with the object that contains it.
    """
    candidates = []
    for key, value in container.items():
        if type(value) is dict and not _METADATA_KEYS.fullmatch(key):
            candidates.append(_find_post_lists(value, sufficient))
        elif type(value) is list and not _METADATA_KEYS.fullmatch(key):
            candidates.append((_evaluate_list(value), [(value, container)]))
    best_evidence = max((evidence for evidence, _ in candidates), default=_Evidence.NONE)
    threshold = max(_Evidence.OBJECTS, min(best_evidence, sufficient))
    return best_evidence, [each for evidence, lists in candidates if evidence >= threshold for each in lists]


def _evaluate_list(items: list[Any]) -> _Evidence:
    if detect_platform([_unwrap_object(item) for item in items[:PLATFORM_SAMPLE_SIZE]]):
        return _Evidence.PLATFORM
    evidence = _Evidence.NONE
    for item in map(_unwrap_object, items):
        if type(item) is dict:
            item_evidence = _Evidence.TEXT_KEY if _find_text_keys(item) else _find_post_lists(item)[0]
            evidence = max(evidence, item_evidence, _Evidence.OBJECTS)
        values = item.values() if type(item) is dict else item if type(item) is list else [item]
        if evidence < _Evidence.AMHARIC and any(map(_is_amharic, values)):
            evidence = _Evidence.AMHARIC
        if evidence >= _Evidence.TEXT_KEY:
            break
    return evidence


def _is_empty_container(record: Record) -> bool:
    """Return whether a flattened object is a chat or a page of an API response with no posts."""
    has_empty_list = any(value == [] and _POST_LIST_KEY.search(key) for key, value in record.items())
    strings = [value for key, value in record.items() if type(value) is str and not _is_title_key(key)]
    return has_empty_list and not any(" " in value or _is_amharic(value) for value in strings)


def _convert_pandas_table(document: Record) -> list[Any] | None:
    """Return the rows of pandas' "split", "columns" or "index" orientation, or of parallel lists."""
    names, data = document.get("columns"), document.get("data")
    if type(names) is list and type(data) is list and all(type(row) is list for row in data):
        return _convert_rows(data, format_cells(names))
    values = list(document.values())
    if values and all(type(value) is dict for value in values):
        if not _is_keyed_by_column(document):
            return values
        row_keys = dict.fromkeys(key for column in values for key in column)
        return [{name: column.get(key) for name, column in document.items()} for key in row_keys]
    if len(values) > 1 and all(value is None or type(value) is str for value in values):  # a Series
        return values if all(re.search(r"\d", key) for key in document) else None
    lists = {key: value for key, value in document.items() if type(value) is list and value}
    text_lists = [value for key, value in lists.items() if get_column_role(key) == "text"]
    if not text_lists and len({len(value) for value in lists.values()}) != 1:
        return None
    row_count = len((text_lists or list(lists.values()))[0])
    columns = {key: value for key, value in lists.items() if len(value) == row_count}
    if len(text_lists) > 1 or any(
        _is_object(cells[0]) or type(cells[0]) is list for cells in columns.values()
    ):
        return None
    rows = zip(*columns.values(), strict=True)
    return [cells[0] if len(columns) == 1 else dict(zip(columns, cells, strict=True)) for cells in rows]


def _is_keyed_by_column(table: dict[str, Record]) -> bool:
    """Return whether the outer keys of a table of objects are column names, and not row labels."""
    first = next(iter(table.values()))
    for keys, is_outer in ((first, False), (table, True)):
        if any(get_column_role(key) == "text" for key in list(keys)[:SAMPLE_ROWS]):
            return is_outer
    if all(map(str.isdecimal, first)) != all(map(str.isdecimal, table)):
        return all(map(str.isdecimal, first))
    # Amharic is confined to some columns, but occurs in most rows.
    with_amharic = sum(any(map(_is_amharic, inner.values())) for inner in table.values())
    is_uniform = len(set(map(type, first.values()))) == 1
    return with_amharic < len(table) or (is_uniform and len(table) < len(first))


def _convert_rows(rows: list[list[Any]], header: Sequence[str] = ()) -> list[Record]:
    """Convert lists of cells to records. Without `header`, the first row is used if it is a header."""
    if not header:
        detected = find_header([format_cells(row) for row in rows[:SAMPLE_ROWS] if row])
        if detected and detected.row_index == 0:
            header, rows = format_cells(rows[0]), rows[1:]
    names = build_column_names(header, max(map(len, rows), default=0))
    return [dict(zip(names, row, strict=False)) for row in rows]


def _flatten_object(value: Record, prefix: str = "") -> Record:
    """Replace nested objects with dotted keys."""
    flat = {}
    for key, child in value.items():
        if type(child) is dict:
            flat.update(_flatten_object(child, f"{prefix}{key}."))
        else:
            flat[prefix + key] = child
    return flat


def _unwrap_object(item: Any) -> Any:
    """Return the inner object of a wrapper such as {"tweet": {...}}."""
    if type(item) is dict and len(item) == 1:
        (inner,) = item.values()
        return inner if type(inner) is dict else item
    return item


def _find_text_keys(item: Record) -> list[str]:
    """Return the keys of `item` that are named like a text column and hold a string or null."""
    return [key for key in _select_text_keys(tuple(item)) if item[key] is None or type(item[key]) is str]


@lru_cache(maxsize=256)
def _select_text_keys(keys: tuple[str, ...]) -> list[str]:
    return [key for key in keys[:SAMPLE_ROWS] if get_column_role(key) == "text"]


def _has_amharic_field(item: Record) -> bool:
    return any(_is_amharic(value) for key, value in item.items() if not _is_title_key(key))


def _is_title_key(key: str) -> bool:
    return key in (*_TITLE_KEYS, "description", "query") or get_column_role(key) is not None


def _is_amharic(value: Any) -> bool:
    return type(value) is str and bool(ETHIOPIC.search(value))


def _is_object(value: Any) -> bool:
    return type(value) is dict
