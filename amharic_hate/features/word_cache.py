"""A bounded cache of per-word results, shared by consecutive batches."""

from collections.abc import Callable, Sequence
from itertools import count
from threading import Lock
from typing import Any

import numpy as np

from amharic_hate.features.batch import split_tokens
from amharic_hate.features.hashed_tokens import HashedTokens
from amharic_hate.features.ngrams import HashedVocabulary, NgramRange, WordFunction

MAX_WORDS = 150_000
MAX_CHARS = 3_000_000  # bounds memory if the words are very long
BUCKET_BITS = 21
MIN_HASHED_TEXTS = 32  # for fewer, a dict of strings is faster than array operations


class CachedVocabulary(HashedVocabulary):
    """An append-only, thread-safe vocabulary that keeps every row that `compute_table` has computed.

    Args:
        capacity: The maximum number of words.
        map_words: Returns a replacement for each new word.
    """

    words: list[str]

    def __init__(self, capacity: int, map_words: Callable[[list[str]], list[str]]) -> None:
        super().__init__([])
        self._capacity, self._map_words = capacity, map_words
        self._char_count = 0
        # Two independent indexes. A word that is in both, or that lost its bucket, just has two IDs.
        self._id_by_word: dict[str, int] = {}
        self._id_by_bucket = np.zeros(2**BUCKET_BITS, np.int32)
        self._key_by_id = np.zeros(capacity, np.uint64)
        self._tables: dict[object, tuple[np.ndarray, np.ndarray]] = {}
        self._lock = Lock()

    def encode_tokens(self, tokens: list[str] | HashedTokens) -> np.ndarray | None:
        """Return the ID of each token, adding new words, or None if they might exceed the capacity."""
        with self._lock:
            if len(self.words) + len(tokens) > self._capacity or self._char_count > MAX_CHARS:
                return None
            return self._encode_strings(tokens) if isinstance(tokens, list) else self._encode_keys(tokens)

    def _encode_strings(self, tokens: list[str]) -> np.ndarray:
        new_words = [word for word in dict.fromkeys(tokens) if word not in self._id_by_word]
        self._id_by_word.update(zip(new_words, count(self._append_words(new_words))))
        return np.fromiter(map(self._id_by_word.__getitem__, tokens), np.int32, len(tokens))

    def _encode_keys(self, tokens: HashedTokens) -> np.ndarray:
        buckets = (tokens.keys >> np.uint64(64 - BUCKET_BITS)).view(np.int64)
        token_ids = self._id_by_bucket.take(buckets)
        [misses] = (self._key_by_id.take(token_ids) != tokens.keys).nonzero()
        new_keys, new_indices = np.unique(tokens.keys.take(misses), return_inverse=True)
        examples = np.empty(len(new_keys), np.intp)
        examples[new_indices] = misses  # any one token of each new word
        first_id = self._append_words(tokens.get_words(examples))
        token_ids[misses] = first_id + new_indices
        self._key_by_id[first_id : first_id + len(new_keys)] = new_keys
        self._id_by_bucket[buckets.take(examples)] = token_ids.take(examples)
        return token_ids

    def _append_words(self, words: list[str]) -> int:
        """Return the ID of the first of `words`."""
        self._char_count += sum(map(len, words))
        self.words += self._map_words(words)
        return len(self.words) - len(words)

    def hash_ngrams(self, ngram_range: NgramRange) -> tuple[np.ndarray, np.ndarray]:
        """Hash every cached word, without memoizing. Scorers should use `compute_table` instead."""
        return HashedVocabulary(self.words[:]).hash_ngrams(ngram_range)

    def compute_table(self, owner: object, function: WordFunction, token_ids: np.ndarray) -> np.ndarray:
        """Compute only the missing rows of `token_ids`. Returns shape (capacity + 1, n_columns)."""
        with self._lock:
            if owner not in self._tables:
                sample = function(HashedVocabulary(["a"]))
                # The operating system commits the memory of a zeroed array only as its rows are written.
                table = np.zeros((self._capacity + 1, sample.shape[1]), sample.dtype)
                self._tables[owner] = table, np.ones(self._capacity, bool)
        table, missing_mask = self._tables[owner]
        # No lock is needed: threads that compute the same row write the same values.
        missing_ids = list(dict.fromkeys(token_ids.compress(missing_mask.take(token_ids)).tolist()))
        if missing_ids:
            vocabulary = HashedVocabulary(list(map(self.words.__getitem__, missing_ids)))
            rows = np.fromiter(missing_ids, np.intp, len(missing_ids))
            table[rows] = function(vocabulary)[: len(rows)]
            missing_mask.put(rows, False)
        return table


class WordCache:
    """Assigns token IDs from a `CachedVocabulary`, which it replaces when full. Pickles as an empty cache.

    Word frequencies are Zipfian, so frequent words return to a new vocabulary within a few batches.

    Args:
        map_words: Returns a replacement for each new word.
    """

    def __init__(self, map_words: Callable[[list[str]], list[str]]) -> None:
        self._map_words = map_words
        self._vocabulary = CachedVocabulary(MAX_WORDS, map_words)

    def encode_texts(self, cleaned_texts: Sequence[str]) -> tuple[HashedVocabulary, np.ndarray, np.ndarray]:
        """Return the `vocabulary`, `token_ids` and `lengths` of a `Batch` of `cleaned_texts`."""
        tokens: list[str] | HashedTokens
        if len(cleaned_texts) < MIN_HASHED_TEXTS:
            tokens, lengths = split_tokens(cleaned_texts)
        else:
            tokens = HashedTokens(cleaned_texts)
            lengths = tokens.lengths
        vocabulary = self._vocabulary
        while (token_ids := vocabulary.encode_tokens(tokens)) is None:
            vocabulary = CachedVocabulary(max(MAX_WORDS, len(tokens)), self._map_words)
        self._vocabulary = vocabulary
        return vocabulary, token_ids, lengths

    def __reduce__(self) -> tuple[Any, ...]:
        return WordCache, (self._map_words,)
