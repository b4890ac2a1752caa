"""Duplicate detection for posts."""

from collections.abc import Iterable

from amharic_hate.text.normalizer import Normalizer


def compute_duplicate_keys(posts: Iterable[str]) -> list[str]:
    """Return a key for each post, equal for posts with the same words in any order.

    The words are those of the default `clean` or, in a post without Ethiopic words, those of any script.
    """
    posts = list(posts)
    neutral = Normalizer("neutral")
    cleaned = zip(posts, Normalizer().clean_many(posts), strict=True)
    return [" ".join(sorted((words or neutral.clean(post) or post).split())) for post, words in cleaned]
