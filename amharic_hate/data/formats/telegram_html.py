"""Telegram Desktop's HTML export: messages.html, messages2.html and so on."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import pandas as pd

from amharic_hate.data.errors import NoPostsError
from amharic_hate.data.formats.source import NumberedRow, Source, split_columns

_COLUMNS = ("id", "date", "chat", "author", "forwarded_from", "reply_to", "text")
_TIMESTAMP = re.compile(r"(\d\d)\.(\d\d)\.(\d{4}) (\d\d:\d\d:\d\d)")
_REPLY_LINK = re.compile(r"go_to_message(\d+)")


def read_messages(source: Source, blocks: Iterable[str]) -> Iterator[pd.DataFrame]:
    """Yield the messages of one page, without date separators and other service messages."""
    source.default_text_column = "text"
    frames = source.build_frames(_iter_messages(blocks), partial(split_columns, _COLUMNS))
    first_frame = next(frames)
    if first_frame.empty:
        raise NoPostsError(
            f"{source.name} is a web page without Telegram messages; for a Telegram account, name the "
            "export's directory, and for Facebook, download the data as JSON"
        )
    yield first_frame
    yield from frames


def _iter_div_elements(blocks: Iterable[str]) -> Iterator[Any]:
    """Yield each div when it closes, and so after its descendants."""
    from lxml import etree

    parser = etree.HTMLPullParser(events=("end",), tag="div", huge_tree=True, remove_comments=True)
    for block in blocks:
        parser.feed(block)
        yield from (element for _, element in parser.read_events())
    parser.close()
    yield from (element for _, element in parser.read_events())


def _iter_messages(blocks: Iterable[str]) -> Iterator[NumberedRow]:
    chat = author = original_author = timestamp = reply_to = ""
    is_forwarded, message_count = False, 0
    paragraphs: list[str] = []
    for element in _iter_div_elements(blocks):
        classes = element.get("class", "")
        if classes == "body":  # the most frequent class
            continue
        if classes == "text":
            paragraphs.append(_extract_text(element))
        elif classes == "pull_right date details":
            parts = _TIMESTAMP.match(element.get("title", ""))
            timestamp = f"{parts[3]}-{parts[2]}-{parts[1]}T{parts[4]}" if parts else ""  # local, as in JSON
        elif classes == "from_name":  # omitted when it equals the previous message's
            name = (element.text or "").partition(" via @")[0].strip()
            if "forwarded" in element.getparent().get("class", ""):
                original_author = name
            else:
                author = name
        elif classes.startswith("message "):
            if "service" not in classes:
                message_id, message_count = element.get("id", "").removeprefix("message"), message_count + 1
                forwarded_from, text = original_author if is_forwarded else "", "\n".join(paragraphs)
                yield message_count, (message_id, timestamp, chat, author, forwarded_from, reply_to, text)
            is_forwarded, timestamp, reply_to, paragraphs = False, "", "", []
            element.clear()  # these two steps bound memory
            while element.getprevious() is not None:
                del element.getparent()[0]
        elif classes == "forwarded body":
            is_forwarded = True
        elif classes == "reply_to details":
            link = _REPLY_LINK.search("".join(element.xpath("a/@href")))
            reply_to = link[1] if link else ""
        elif classes in ("question bold", "answer"):
            for vote_count in element.xpath("span[@class='details']"):
                vote_count.text = ""
            paragraphs.append(_extract_text(element).removeprefix("- "))
        elif classes == "text bold" and not message_count:
            chat = _extract_text(element)


def _extract_text(element: Any) -> str:
    if len(element) == 0:
        return (element.text or "").strip()
    for line_break in element.iter("br"):
        line_break.text = "\n"
    return "".join(element.itertext()).strip()
