"""Extraction of the visible text of HTML pages, from files or from a .tar.gz archive."""

import hashlib
import tarfile
import zlib
from collections.abc import Iterator
from html.parser import HTMLParser
from pathlib import Path

HTML_SUFFIXES = (".html", ".htm", ".xhtml")
_HIDDEN_TAGS = {"title", "script", "style", "template", "noscript"}
_INLINE_TAGS = set("a abbr b cite code em font i mark q small span strong u".split())  # noqa: SIM905


class _ParagraphParser(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.paragraphs: list[list[str]] = [[]]
        self._open_hidden_tags: list[str] = []

    def handle_starttag(self, tag: str, attrs: object) -> None:
        if tag == "body":  # closes an unterminated element of the head
            self._open_hidden_tags.clear()
        elif tag in _HIDDEN_TAGS:
            self._open_hidden_tags.append(tag)
        self._end_paragraph(tag)

    def handle_endtag(self, tag: str) -> None:
        if self._open_hidden_tags[-1:] == [tag]:
            self._open_hidden_tags.pop()
        self._end_paragraph(tag)

    def handle_data(self, data: str) -> None:
        if not self._open_hidden_tags:
            self.paragraphs[-1].append(data)

    def _end_paragraph(self, tag: str) -> None:
        if tag not in _INLINE_TAGS and self.paragraphs[-1]:
            self.paragraphs.append([])


def extract_paragraphs(page: str) -> list[str]:
    """Return the visible text of an HTML page, one string per block element."""
    parser = _ParagraphParser()
    parser.feed(page)
    parser.close()
    paragraphs = (" ".join("".join(fragments).split()) for fragments in parser.paragraphs)
    return list(filter(None, paragraphs))


def iter_archived_pages(archive: Path) -> Iterator[tuple[str, bytes]]:
    """Yield the name and content of each HTML page in a .tar.gz, without extracting to disk."""
    with tarfile.open(archive, "r:gz", encoding="utf-8") as tar:
        for member in tar:
            if member.isfile() and member.name.endswith(HTML_SUFFIXES) and (page := tar.extractfile(member)):
                yield member.name, page.read()


def compute_pages_digest(archive: Path) -> str:
    """Return an order-independent SHA-256 of the pages: GitHub's archives are not byte-stable."""
    try:
        digests = sorted(hashlib.sha256(page).digest() for _, page in iter_archived_pages(archive))
    except (tarfile.TarError, EOFError, zlib.error, OSError):
        return "unreadable"
    return hashlib.sha256(b"".join(digests)).hexdigest()
