"""The unlabeled inputs of a config: `unlabelled`, `exclude` and `text`."""

import hashlib
from collections.abc import Sequence

from amharic_hate.config.settings import Config
from amharic_hate.data import compute_text_digest, read_text
from amharic_hate.data.load import is_named_corpus
from amharic_hate.errors import UserError
from amharic_hate.text.duplicates import compute_duplicate_keys


def read_posts(sources: Sequence[str], text_column: str | None) -> list[str]:
    """Return the posts of `sources`. `text_column` applies to each file that has such a column."""
    texts = []
    for source in dict.fromkeys(sources):
        try:
            texts += read_text([source], text_column=text_column)
        except UserError as error:
            if error.code != "text_column" or not text_column or source == "-":
                raise
            texts += read_text([source])
    return texts


def read_excluded_keys(config: Config) -> set[str]:
    """Return the duplicate keys of the posts of `config.exclude`."""
    return set(compute_duplicate_keys(read_posts(config.exclude, config.text_column)))


def compute_source_digests(sources: Sequence[str], text_column: str | None) -> list[str]:
    """Return a digest of the posts of each of `sources`."""
    return [
        compute_text_digest(source)
        if is_named_corpus(source)
        else hashlib.sha256(repr(read_posts([source], text_column)).encode()).hexdigest()
        for source in sources
    ]
