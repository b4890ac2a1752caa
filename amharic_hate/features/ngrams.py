"""Hashed n-grams of words: the letter n-grams of "<word>", and the whole word. Each is a 64-bit key.

Saved models and vectors store these keys, so a change to the hash is a change of format.
"""

from collections.abc import Callable, Sequence
from functools import cache, cached_property, lru_cache
from typing import Any

import numpy as np

from amharic_hate.serialization.serializable import Serializable, serialized_field

NgramRange = tuple[int, int]  # the minimum and maximum n-gram length
# Returns one row per word, each computed from that word alone. It may append a zero row for padding.
WordFunction = Callable[["HashedVocabulary"], np.ndarray]
NO_NGRAMS: NgramRange = (1, 0)  # whole words only
SPARSE_MIN_ROWS = 1500  # below this NumPy is faster, and scoring one post does not import SciPy
MAX_SHARED_WORDS = 20_000  # up to this many words, one hashing pass serves every n-gram range
SHARED_MAX_LENGTH = 5

# As operands, zero-dimensional arrays are faster than scalars.
_MULTIPLIER = np.array(0x9E3779B97F4A7C15, np.uint64)
_HALF_BITS = np.array(32, np.uint64)
_COLLISION = -1


def compute_offsets(lengths: np.ndarray) -> np.ndarray:
    """Return the start of each consecutive segment, followed by the total: shape (len(lengths) + 1,)."""
    offsets = np.zeros(len(lengths) + 1, np.int32)
    np.add.accumulate(lengths, out=offsets[1:], dtype=np.int32)
    return offsets


def expand_ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Return the concatenation of `range(start, start + length)` for each start and length."""
    offsets = compute_offsets(lengths)
    return (starts - offsets[:-1]).repeat(lengths) + np.arange(offsets[-1])


def build_count_matrix(indices: np.ndarray, offsets: np.ndarray, column_count: int) -> Any:
    """Return a sparse matrix whose row i counts the values in `indices[offsets[i]:offsets[i + 1]]`."""
    from scipy.sparse import csr_array

    return csr_array((np.ones(len(indices), np.float32), indices, offsets), (len(offsets) - 1, column_count))


def sum_rows(table: np.ndarray, indices: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Return an array whose row i is the sum of `table[indices[offsets[i]:offsets[i + 1]]]`."""
    if len(indices) > SPARSE_MIN_ROWS:
        return build_count_matrix(indices, offsets, len(table)) @ table
    starts = offsets[:-1]
    [nonempty_rows] = (offsets[1:] - starts).nonzero()
    if len(nonempty_rows) == len(starts):
        return np.add.reduceat(table.take(indices, axis=0), starts)
    sums = np.zeros((len(starts), table.shape[1]), table.dtype)
    sums[nonempty_rows] = np.add.reduceat(table.take(indices, axis=0), starts[nonempty_rows])
    return sums


class HashedVocabulary:
    """A list of words that memoizes their n-gram keys for each n-gram range."""

    def __init__(self, words: Sequence[str]) -> None:
        self.words = words
        self._keys_by_range: dict[NgramRange, tuple[np.ndarray, np.ndarray]] = {}

    def __len__(self) -> int:
        return len(self.words)

    @property
    def keys(self) -> np.ndarray:
        """The key of each whole word, shape (n_words,)."""
        return self.hash_ngrams(NO_NGRAMS)[0]

    def hash_ngrams(self, ngram_range: NgramRange) -> tuple[np.ndarray, np.ndarray]:
        """Return the keys of all words, concatenated, and each word's offset, shape (n_words + 1,).

        A word's n-grams are in fastText's order, followed by the key of the whole word.
        """
        if ngram_range not in self._keys_by_range:
            self._keys_by_range[ngram_range] = _hash_words(self.words, *ngram_range)
        return self._keys_by_range[ngram_range]

    def compute_table(self, owner: object, function: WordFunction, token_ids: np.ndarray) -> np.ndarray:
        """Return `function(self)`. See `Batch.compute_word_table`."""
        return function(self)


def hash_pairs(first_keys: np.ndarray, second_keys: np.ndarray) -> np.ndarray:
    """Return the key of each ordered pair of word keys."""
    return ((first_keys ^ (first_keys >> _HALF_BITS)) * _MULTIPLIER + second_keys) * _MULTIPLIER


def _hash_words(words: Sequence[str], min_length: int, max_length: int) -> tuple[np.ndarray, np.ndarray]:
    if not words:
        return np.zeros(0, np.uint64), np.zeros(1, np.int32)
    if len(words) <= MAX_SHARED_WORDS and max_length <= SHARED_MAX_LENGTH:
        keys, remaining_chars, offsets = _hash_substrings_cached(tuple(words), SHARED_MAX_LENGTH)
    else:
        keys, remaining_chars, offsets = _hash_substrings(words, max_length)
    column_count = keys.shape[1]
    valid_mask = _build_mask_table(min_length, max_length, column_count).take(remaining_chars, 0, mode="clip")
    if min_length == 1:
        valid_mask[offsets[:-1], 0] = False  # "<" alone is not an n-gram
    [valid_indices] = valid_mask.ravel().nonzero()
    return keys.take(valid_indices), valid_indices.searchsorted(offsets * column_count).astype(np.int32)


def _hash_substrings(words: Sequence[str], max_length: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Hash the substrings of the concatenation of "<word>" for all `words`.

    Returns:
        The keys, shape (n_chars, max_length), by start and by length - 1, except that the whole word's key
        replaces that of its ">"; the characters from each position to its word's end; and the words' offsets.
    """
    text = "<" + "><".join(words) + ">" + " " * max_length
    code_points = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32).astype(np.uint64)
    lengths = np.fromiter(map(len, words), np.int32, len(words)) + 2
    offsets = compute_offsets(lengths)
    char_count, ends = len(text) - max_length, offsets[1:]
    remaining_chars = ends.repeat(lengths) - np.arange(char_count)

    keys = np.empty((char_count, max(max_length, 1)), np.uint64)
    keys[:, 0] = rolling_keys = code_points[:char_count] * _MULTIPLIER
    char_keys = (rolling_keys + remaining_chars.view(np.uint64)) * _MULTIPLIER
    for index in range(1, max_length):
        keys[:, index] = rolling_keys = (rolling_keys ^ code_points[index : char_count + index]) * _MULTIPLIER
    char_keys = (char_keys ^ (char_keys >> _HALF_BITS)) * _MULTIPLIER
    keys[ends - 1, 0] = np.add.reduceat(char_keys, offsets[:-1])
    return keys, remaining_chars, offsets


# The members of a blend ask in turn for the same new words, with different n-gram ranges.
_hash_substrings_cached = lru_cache(maxsize=1)(_hash_substrings)


@cache
def _build_mask_table(min_length: int, max_length: int, column_count: int) -> np.ndarray:
    """Return which columns of `_hash_substrings` are in the range, by the number of remaining characters."""
    lengths, remaining_chars = np.arange(1, column_count + 1), np.arange(column_count + 2)[:, None]
    table = (min_length <= lengths) & (lengths <= np.minimum(remaining_chars, max_length))
    table[1, 0] = True  # the whole word
    return table


class NgramIndex(Serializable, serialized_name="PieceIndex"):
    """The sorted keys of a model's n-grams. A key's index is its row in the model's weight table."""

    keys: np.ndarray = serialized_field("keys")
    min_length: int = serialized_field("shortest")
    max_length: int = serialized_field("longest")

    def __len__(self) -> int:
        return len(self.keys)

    def find_ngram_rows(self, vocabulary: HashedVocabulary) -> tuple[np.ndarray, np.ndarray]:
        """Return `lookup_rows` of all words' n-grams, concatenated, and each word's offset."""
        keys, offsets = vocabulary.hash_ngrams((self.min_length, self.max_length))
        return self.lookup_rows(keys), offsets

    def sum_by_word(self, table: np.ndarray, vocabulary: HashedVocabulary) -> np.ndarray:
        """Return the sum of the rows of `table` for each word's n-grams, shape (n_words, n_columns)."""
        return sum_rows(table, *self.find_ngram_rows(vocabulary))

    def build_count_matrix(self, vocabulary: HashedVocabulary) -> Any:
        """Return sparse n-gram counts, shape (n_words, len(self) + 1), with unknown n-grams last."""
        return build_count_matrix(*self.find_ngram_rows(vocabulary), len(self) + 1)

    def lookup_rows(self, keys: np.ndarray) -> np.ndarray:
        """Return the row of each key, or `len(self)` for an unknown key."""
        shift, buckets, padded_keys = self._hash_table
        rows = buckets.take((keys >> shift).view(np.int64))
        [collisions] = (rows == _COLLISION).nonzero()
        rows.put(collisions, self.keys.searchsorted(keys.take(collisions)))
        rows[padded_keys.take(rows) != keys] = len(self.keys)
        return rows

    @cached_property
    def _hash_table(self) -> tuple[np.uint64, np.ndarray, np.ndarray]:
        """Rows by the high bits of the key. Only keys whose high bits collide need a binary search."""
        bit_count = min(len(self).bit_length() + 4, 24)
        shift = np.uint64(64 - bit_count)
        prefixes = (self.keys >> shift).view(np.int64)
        buckets = np.full(2**bit_count, len(self), np.int32)
        buckets[prefixes] = np.arange(len(self))
        buckets[prefixes[1:][prefixes[1:] == prefixes[:-1]]] = _COLLISION
        return shift, buckets, np.append(self.keys, np.uint64(0))
