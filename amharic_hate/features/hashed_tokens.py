"""Tokenization of cleaned texts into 64-bit keys, without creating a Python string per token."""

import secrets
from collections.abc import Sequence
from functools import cache

import numpy as np

# Random, so that no post can be written to collide with another word. Keys are never stored.
_BASE = secrets.randbits(61) * 8 + 5
_MIXER = np.uint64(secrets.randbits(64) | 1)


class HashedTokens:
    """The tokens of texts whose words are joined by single spaces.

    Attributes:
        keys: A polynomial hash of each token, shape (n_tokens,).
        lengths: The token count of each text, shape (n_texts,).
    """

    def __init__(self, cleaned_texts: Sequence[str]) -> None:
        self._text = " ".join(["", *filter(None, cleaned_texts), ""])
        code_points = np.frombuffer(self._text.encode("utf-32-le", "surrogatepass"), np.uint32)
        [self._spaces] = (code_points == ord(" ")).nonzero()
        starts = self._spaces[:-1]  # each token is hashed with the space before it

        powers, inverse_powers = _compute_powers(len(code_points).bit_length())
        terms = code_points[:-1] * powers[: len(code_points) - 1]
        self.keys = np.add.reduceat(terms, starts) * inverse_powers.take(starts)

        char_counts = np.fromiter(map(len, cleaned_texts), np.intp, len(cleaned_texts))
        token_ends = starts.searchsorted((char_counts + (char_counts > 0)).cumsum())
        self.lengths = token_ends.astype(np.int32)
        self.lengths[1:] -= token_ends[:-1]

    def __len__(self) -> int:
        return len(self.keys)

    def get_words(self, indices: np.ndarray) -> list[str]:
        """Return the tokens at `indices`."""
        starts, ends, text = self._spaces.take(indices) + 1, self._spaces.take(indices + 1), self._text
        return [text[start:end] for start, end in zip(starts.tolist(), ends.tolist(), strict=True)]


@cache
def _compute_powers(bit_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return 2**bit_count powers of `_BASE` modulo 2**64, and their inverses multiplied by `_MIXER`."""
    powers = np.full(2**bit_count, _BASE, np.uint64).cumprod()
    inverse_powers = np.full(2**bit_count, pow(_BASE, -1, 2**64), np.uint64).cumprod()
    return powers, inverse_powers * _MIXER
