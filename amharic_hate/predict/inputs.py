"""Validation of the `posts` argument of `Classifier`."""

from collections.abc import Iterable, Mapping
from numbers import Number
from typing import Any

import numpy as np

from amharic_hate.errors import UserError


def convert_posts(posts: Any) -> list[str]:
    """Return `posts` as a list of strings, with "" for missing values.

    Args:
        posts: An iterable of strings; a NumPy, pandas, Polars or Arrow column; or a table with one column.
            A number among strings, as spreadsheets produce, is converted to text.
    """
    if type(posts) is not list:
        posts = _convert_to_list(posts)
    if set(map(type, posts)) <= {str}:
        return posts
    texts = [post if isinstance(post, str) else _convert_value(post) for post in posts]
    if any(texts) and not any(isinstance(post, str) for post in posts):
        raise UserError(
            f"posts must be strings, got only numbers, such as {max(texts)}; pass the text column"
        )
    return texts


def _convert_to_list(posts: Any) -> list[Any]:
    shape: tuple[Any, ...] = getattr(posts, "shape", (None,))
    if len(shape) == 2 and shape[1] == 1:
        return np.asarray(posts, object)[:, 0].tolist()
    if len(shape) != 1 or isinstance(posts, str | bytes | Mapping) or not isinstance(posts, Iterable):
        raise UserError(
            f"posts must be a list of strings or one column of a table, got {type(posts).__name__}; "
            'use classify([post]) or classify(table["text"])'
        )
    return posts.to_pylist() if hasattr(posts, "to_pylist") else list(posts)


def _convert_value(value: Any) -> str:
    if isinstance(value, Number):
        return str(value) if value == value else ""  # NaN differs from itself
    if value is None or str(value) in ("<NA>", "NaT"):
        return ""
    raise UserError(
        f"each post must be a string, got {type(value).__name__}; pass only the text of each post"
    )
