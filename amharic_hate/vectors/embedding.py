"""Full-size word vectors as NumPy arrays, and their conversion to the compact form."""

from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from gensim.models.fasttext import ft_ngram_hashes
from safetensors import numpy as safetensors
from scipy.sparse import csr_array

from amharic_hate.features import HashedVocabulary, NgramIndex, WordVectors
from amharic_hate.features.ngrams import NO_NGRAMS, NgramRange, build_count_matrix, compute_offsets

ROWS_PER_BLOCK = 8192  # bounds the memory of `to_word_vectors`, which is a fold's peak


@dataclass(eq=False)
class Embedding:
    """As in fastText, a word's vector is the mean of its row and the buckets of its n-grams.

    The field names are the keys of the cache files.

    Attributes:
        words: The vocabulary, by decreasing frequency.
        counts: The frequency of each word, shape (n_words,).
        rows: The input vector of each word, shape (n_words, n_dimensions).
        context: The output layer, which only further training needs, shape (n_words or 0, n_dimensions).
        buckets: The hashed n-gram vectors, shape (n_buckets, n_dimensions). word2vec has none.
        sizes: The minimum and maximum n-gram length.
    """

    words: list[str]
    counts: np.ndarray
    rows: np.ndarray
    context: np.ndarray
    buckets: np.ndarray
    sizes: NgramRange = NO_NGRAMS

    @classmethod
    def from_gensim(cls, vectors: Any, context: np.ndarray | None = None) -> "Embedding":
        """Wrap the arrays of gensim's `KeyedVectors`, and optionally its model's output layer."""
        words, counts = vectors.index_to_key, np.asarray(vectors.expandos["count"], np.int64)
        empty_table = np.zeros((0, vectors.vector_size), np.float32)
        context = empty_table if context is None else context
        if getattr(vectors, "bucket", 0) and vectors.max_n >= vectors.min_n:
            ngram_range = max(vectors.min_n, 1), vectors.max_n
            return cls(words, counts, vectors.vectors_vocab, context, vectors.vectors_ngrams, ngram_range)
        return cls(words, counts, vectors.vectors, context, empty_table)

    def cast_tables(self, dtype: type) -> "Embedding":
        """Return a copy whose `rows`, `context` and `buckets` have the type `dtype`."""
        tables = {name: getattr(self, name).astype(dtype) for name in ("rows", "context", "buckets")}
        return replace(self, **tables)

    def save_file(self, path: Path) -> None:
        """Write a safetensors file to `path`."""
        words = np.frombuffer("\n".join(self.words).encode(), np.uint8)
        safetensors.save_file({**vars(self), "words": words, "sizes": np.array(self.sizes)}, path)

    @classmethod
    def load_file(cls, path: Path) -> "Embedding":
        """Read a file that `save_file` wrote."""
        arrays: dict[str, Any] = safetensors.load_file(path)
        arrays["words"] = arrays["words"].tobytes().decode().split("\n")
        arrays["sizes"] = tuple(arrays["sizes"].tolist())
        return cls(**arrays)

    def to_word_vectors(
        self, max_words: int, max_ngrams: int, spellings: list[str] | None = None
    ) -> WordVectors:
        """Return quantized vectors of the most frequent words and n-grams. A kept word keeps its vector.

        Args:
            max_words: The maximum number of words to keep.
            max_ngrams: The maximum number of n-grams to keep.
            spellings: Each of `words` after the model's normalization, or "" to drop it. Of several words
                with one spelling, the most frequent is kept.
        """
        row_by_spelling: dict[str, int] = {}
        for row, spelling in enumerate(self.words if spellings is None else spellings):
            if spelling:
                row_by_spelling.setdefault(spelling, row)
        candidate_count = max(max_words, max_ngrams)
        rows = np.array(list(row_by_spelling.values())[:candidate_count])
        vocabulary = HashedVocabulary(list(row_by_spelling)[:candidate_count])
        word_count = min(max_words, len(rows))

        buckets, bucket_counts = self._compute_bucket_indices(rows)
        ngram_keys, ngram_buckets = self._select_ngrams(vocabulary, rows, buckets, bucket_counts, max_ngrams)
        all_ngrams = build_count_matrix(buckets, compute_offsets(bucket_counts), len(self.buckets))
        ngram_counts = NgramIndex(ngram_keys, *self.sizes).build_count_matrix(vocabulary)[:word_count, :-1]
        kept_ngrams = csr_array(
            (ngram_counts.data, ngram_buckets[ngram_counts.indices], ngram_counts.indptr),
            (word_count, len(self.buckets)),
        )

        def compute_block(block: slice) -> np.ndarray:
            sums = self.rows[rows[block]] + all_ngrams[block] @ self.buckets
            vectors = sums / (bucket_counts[block, None] + 1).astype(np.float32)
            return compute_word_rows(vectors, kept_ngrams[block], self.buckets)

        blocks = chain(
            map(compute_block, _split_into_blocks(word_count)),
            (self.buckets[ngram_buckets[block]] for block in _split_into_blocks(len(ngram_keys))),
        )
        return WordVectors.from_blocks(np.r_[vocabulary.keys[:word_count], ngram_keys], self.sizes, blocks)

    def _compute_bucket_indices(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the concatenated bucket indices of the words at `rows`, and their number per word."""
        if not len(self.buckets):
            return np.zeros(0, np.int32), np.zeros(len(rows), int)
        indices_by_word = [
            np.array(ft_ngram_hashes(self.words[row], *self.sizes, len(self.buckets)), np.int32)
            for row in rows
        ]
        return np.concatenate(indices_by_word), np.array(list(map(len, indices_by_word)))

    def _select_ngrams(
        self,
        vocabulary: HashedVocabulary,
        rows: np.ndarray,
        buckets: np.ndarray,
        bucket_counts: np.ndarray,
        max_ngrams: int,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the sorted keys of the most frequent n-grams of `vocabulary`, and their bucket indices."""
        keys, offsets = vocabulary.hash_ngrams(self.sizes)
        ngram_counts = np.diff(offsets) - 1  # the last key of each word is the whole word
        # If normalization keeps a word's length, its n-grams correspond to its buckets by position.
        aligned_mask = bucket_counts == ngram_counts
        ngram_keys = np.delete(keys, offsets[1:] - 1)[aligned_mask.repeat(ngram_counts)]
        weights = np.log1p(self.counts[rows])[aligned_mask].repeat(bucket_counts[aligned_mask])
        unique_keys, first_indices, inverse = np.unique(ngram_keys, return_index=True, return_inverse=True)
        selected = np.sort(np.argsort(-np.bincount(inverse, weights), kind="stable")[:max_ngrams])
        return unique_keys[selected], buckets[aligned_mask.repeat(bucket_counts)][first_indices[selected]]


def compute_word_rows(vectors: np.ndarray, ngram_counts: csr_array, ngram_table: np.ndarray) -> np.ndarray:
    """Return the whole-word rows whose mean with each word's n-gram rows is `vectors`.

    Args:
        vectors: The expected vectors, shape (n_words, n_dimensions).
        ngram_counts: The n-grams of each word, shape (n_words, n_ngrams).
        ngram_table: Shape (n_ngrams, n_dimensions).
    """
    return vectors * (ngram_counts.sum(axis=1)[:, None] + 1) - ngram_counts @ ngram_table


def _split_into_blocks(row_count: int) -> list[slice]:
    starts = range(0, row_count, ROWS_PER_BLOCK)
    return [slice(start, min(start + ROWS_PER_BLOCK, row_count)) for start in starts]
