"""Quantized word vectors: one int8 row per n-gram key. No text is stored."""

from collections.abc import Iterable

import numpy as np

from amharic_hate.features.batch import Batch
from amharic_hate.features.ngrams import HashedVocabulary, NgramIndex, NgramRange, sum_rows
from amharic_hate.serialization.serializable import Serializable, serialized_field

WORDS_PER_BLOCK = 256  # keeps a block's dequantized rows in the CPU cache
SPARSE_MIN_VECTORS = 400  # below this NumPy is about as fast, and scoring one post does not import SciPy


class Embedder(Serializable, serialized_name=None):
    """Converts tokens to the input vectors of a network."""

    def embed_batch(self, batch: Batch) -> tuple[np.ndarray, Batch]:
        """Return a table of vectors whose last row (padding) is zero, and the posts as indices into it."""
        raise NotImplementedError


class WordVectors(Embedder, serialized_name="WordVectors"):
    """A word's vector is the mean of the rows of its known n-grams, or zero if it has none.

    Attributes:
        index: The n-gram keys.
        rows: Quantized vectors, int8, shape (len(index), n_dimensions).
        scales: The quantization step of each row, shape (len(index),).
    """

    index: NgramIndex = serialized_field("index")
    rows: np.ndarray = serialized_field("rows")
    scales: np.ndarray = serialized_field("scales")

    @classmethod
    def from_blocks(
        cls, keys: np.ndarray, ngram_range: NgramRange, blocks: Iterable[np.ndarray]
    ) -> "WordVectors":
        """Quantize float vectors block by block, which bounds peak memory.

        Args:
            keys: The key of each vector, in any order. Of duplicates, the first is kept.
            ngram_range: The n-gram lengths that the keys cover.
            blocks: Consecutive slices of the vectors, each of shape (n_rows, n_dimensions).
        """
        rows, scales = [], []
        for block in blocks:
            scales.append(np.maximum(np.abs(block).max(axis=1), 1e-12).astype(np.float32) / 127)
            rows.append(np.rint(block / scales[-1][:, None]).astype(np.int8))
        keys, order = np.unique(keys, return_index=True)
        return cls(NgramIndex(keys, *ngram_range), np.concatenate(rows)[order], np.concatenate(scales)[order])

    @property
    def dimensions(self) -> int:
        """The length of a vector."""
        return int(self.rows.shape[1])

    def embed_batch(self, batch: Batch) -> tuple[np.ndarray, Batch]:
        """Return the vectors of the batch's vocabulary, and `batch` itself."""
        return batch.compute_word_table(self, self.lookup_vectors), batch

    def compute_mean_vectors(self, batch: Batch) -> np.ndarray:
        """Return the mean of each post's word vectors, shape (n_posts, n_dimensions)."""
        sums = batch.sum_by_post(batch.compute_word_table(self, self.lookup_vectors))
        return sums / np.maximum(batch.lengths, 1).astype(np.float32)[:, None]

    def lookup_vectors(self, vocabulary: HashedVocabulary) -> np.ndarray:
        """Return shape (n_words + 1, n_dimensions). The last row is zero, for the padding token ID -1."""
        rows, offsets = self.index.find_ngram_rows(vocabulary)
        [valid_indices] = (rows < len(self.index)).nonzero()
        rows, offsets = rows[valid_indices], valid_indices.searchsorted(offsets).astype(np.int32)
        ngram_counts = offsets[1:] - offsets[:-1]
        weights = self.scales.take(rows) / ngram_counts.repeat(ngram_counts).astype(np.float32)
        vectors = np.zeros((len(vocabulary) + 1, self.dimensions), np.float32)
        for start in range(0, len(vocabulary), WORDS_PER_BLOCK):
            block_offsets = offsets[start : start + WORDS_PER_BLOCK + 1]
            block = slice(block_offsets[0], block_offsets[-1])
            sums = self._sum_weighted_rows(rows[block], weights[block], block_offsets - block_offsets[0])
            vectors[start : start + len(sums)] = sums
        return vectors

    def _sum_weighted_rows(self, rows: np.ndarray, weights: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        values = self.rows.take(rows, axis=0).astype(np.float32)
        indices = np.arange(len(rows), dtype=np.int32)
        if len(rows) < SPARSE_MIN_VECTORS:
            return sum_rows(values * weights[:, None], indices, offsets)
        from scipy.sparse import csr_array

        return csr_array((weights, indices, offsets), (len(offsets) - 1, len(rows))) @ values
