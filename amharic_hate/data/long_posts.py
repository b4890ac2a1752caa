"""Long posts in an X archive: truncated in tweets.js and whole in note-tweet.js, with no shared id."""

import re
from collections import defaultdict
from collections.abc import Generator, Iterable
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from amharic_hate.data.table import SOURCE_FILE_COLUMN, Table

LONG_POSTS_FILE = "note-tweet.js"
_MAX_SECONDS_APART = 2
_IGNORED_TEXT = re.compile(
    r"@\w+|https?://\S+|[\s…]+|\.{3}"
)  # only the truncated post has a reply's mentions

# By Unix time: the index of a table, the row number and the text of each long post.
_LongPostIndex = dict[int, list[tuple[int, int, str]]]


def merge_long_posts(tables: Iterable[Table]) -> Generator[Table, None, None]:
    """Yield `tables` with each truncated post completed from earlier chunks of `LONG_POSTS_FILE`.

    The long posts that complete no other post are yielded last.
    """
    deferred: list[Table] = []
    long_posts: _LongPostIndex = defaultdict(list)
    for table in tables:
        if table.name.endswith(LONG_POSTS_FILE) and SOURCE_FILE_COLUMN in table.rows:
            for row_number, date, text in zip(
                table.rows.index, table.strings("date"), table.texts, strict=True
            ):
                long_posts[_parse_unix_time(date)].append((len(deferred), row_number, text))
            deferred.append(table)
        elif deferred and "full_text" in table.rows and table.text_column == "text":
            pairs = zip(table.strings("date"), table.texts, strict=True)
            texts = [_pop_long_post(long_posts, date, text) or text for date, text in pairs]
            yield replace(table, rows=table.rows.assign(text=texts))
        else:
            yield table
    unmatched = {(index, row_number) for posts in long_posts.values() for index, row_number, _ in posts}
    for index, long_table in enumerate(deferred):
        if row_numbers := [number for number in long_table.rows.index if (index, number) in unmatched]:
            yield replace(long_table, rows=long_table.rows.loc[row_numbers], progress=table.progress)


def _pop_long_post(long_posts: _LongPostIndex, date: str, truncated_text: str) -> str | None:
    """Remove and return the long post of about the same `date` that starts with `truncated_text`."""
    unix_time, prefix = _parse_unix_time(date), _IGNORED_TEXT.sub("", truncated_text)
    for second in range(unix_time - _MAX_SECONDS_APART, unix_time + _MAX_SECONDS_APART + 1):
        for index, (_, _, text) in enumerate(long_posts.get(second, [])):
            if prefix and _IGNORED_TEXT.sub("", text).startswith(prefix):
                del long_posts[second][index]
                return text
    return None


def _parse_unix_time(date: str) -> int:
    with suppress(ValueError):
        return int(datetime.fromisoformat(date).timestamp())
    return 0
