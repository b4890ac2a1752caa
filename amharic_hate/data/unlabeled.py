"""Unlabeled text, for training word vectors and for excluding posts."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from amharic_hate.console.progress import print_notice
from amharic_hate.data.download import CorpusUnavailableError
from amharic_hate.data.load import STARTER_PATH, is_starter, list_source_names
from amharic_hate.data.public import find_public
from amharic_hate.data.reader import read_table, stream_tables
from amharic_hate.errors import UserError

DEFAULT_TEXT = ("enh", "afrisenti", "ranlp2023:train")


def read_text(sources: Sequence[str | Path] | str | Path, *, text_column: str | None = None) -> list[str]:
    """Return the non-blank posts and paragraphs of `sources`, in a stable order.

    Args:
        sources: Any input of `stream_tables`, web pages, and the names of public corpora.
        text_column: The column of posts in tables, if it is ambiguous.
    """
    texts = (text for source in list_source_names(sources) for text in _read_source(source, text_column))
    return [text for text in texts if text.strip()]


def compute_text_digest(source: str) -> str:
    """Return a SHA-256 that changes with the text of `source`. A public corpus is pinned, and is not read."""
    public = find_public(source)
    content = [file.sha256 for file in public.files] if public else read_text([source])
    return hashlib.sha256(repr(content).encode()).hexdigest()


def get_default_text_sources() -> tuple[list[str], list[str]]:
    """Download the default text corpora if necessary, and return the available and the unavailable names."""
    unavailable = [name for name in DEFAULT_TEXT if not _try_download(name)]
    return [name for name in DEFAULT_TEXT if name not in unavailable], unavailable


def _try_download(name: str) -> bool:
    corpus = find_public(name)
    assert corpus is not None
    try:
        for file in corpus.files:
            if not file.path.exists():  # an existing file is verified when it is read
                file.fetch()
    except UserError as error:
        if not isinstance(error, CorpusUnavailableError):
            print_notice(str(error))
        return False
    return True


def _read_source(source: str, text_column: str | None) -> list[str]:
    if is_starter(source):
        return read_table(STARTER_PATH).texts
    if public := find_public(source):
        return public.read()["text"].tolist()
    texts = []
    for table in stream_tables([source], text_column=text_column, include_web_pages=True):
        texts += table.texts
    for note in table.notes:
        print_notice(note)
    return texts
