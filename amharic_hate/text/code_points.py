"""NumPy arrays of code points, and lookup tables indexed by them."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from amharic_hate.text.letters import parse_ranges

CodePoints = NDArray[np.uint32]
Offsets = NDArray[np.intp]
Mask = NDArray[np.bool_]

CHUNK_SIZE = 1000  # posts; their arrays fit in the CPU cache
TABLE_SIZE = 0x20000  # lookups clip to this, so all higher code points share the last entry


def iter_chunks(posts: Sequence[str]) -> Iterator[Sequence[str]]:
    """Yield consecutive slices of at most CHUNK_SIZE posts."""
    return (posts[start : start + CHUNK_SIZE] for start in range(0, len(posts), CHUNK_SIZE))


def encode_text(text: str) -> CodePoints:
    """Return the code points of `text`, shape (len(text),)."""
    return np.array([text]).view(np.uint32)[: len(text)]


def build_category_table(categories: dict[str, int]) -> NDArray[np.uint8]:
    """Return a lookup table from code point to category, or 0. The keys are regex character class bodies."""
    table = np.zeros(TABLE_SIZE, np.uint8)
    for characters, category in categories.items():
        for first, last in parse_ranges(characters):
            table[first : last + 1] = category
    return table
