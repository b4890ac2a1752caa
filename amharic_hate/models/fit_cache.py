"""Memoization of expensive steps across the models of one fold."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

T = TypeVar("T")

_active_cache: ContextVar[dict[Hashable, Any] | None] = ContextVar("active_cache", default=None)


@contextmanager
def cache_scope() -> Iterator[None]:
    """Enable an empty cache for `get_or_compute` until the context exits."""
    token = _active_cache.set({})
    try:
        yield
    finally:
        _active_cache.reset(token)


def get_or_compute(key: Hashable, compute: Callable[[], T]) -> T:
    """Return `compute()`, memoized by `key` inside a `cache_scope`."""
    cache = _active_cache.get()
    if cache is None:
        return compute()
    if key not in cache:
        cache[key] = compute()
    return cache[key]
