"""Word n-gram features (words, stems and stem bigrams), weighted by tf-idf."""

import re

import numpy as np

from amharic_hate.features.batch import Batch
from amharic_hate.features.ngrams import HashedVocabulary, NgramIndex, hash_pairs
from amharic_hate.features.word_vectors import Embedder
from amharic_hate.serialization.serializable import serialized_field

_PREPOSITION_PATTERN = re.compile("^(?:እንደ|ስለ|[የበለከ])(?=..)")


class WordNgramEmbedder(Embedder, serialized_name="WordGrams"):
    """Represents each token as the indices of its three n-grams, followed by their three weights.

    Attributes:
        index: The keys from `hash_word_ngrams` that the model uses.
        idf: Inverse document frequencies, shape (len(index) + 1,). The last, for unknown n-grams, is zero.
        stem_letters: The length of a stem.
    """

    index: NgramIndex = serialized_field("index")
    idf: np.ndarray = serialized_field("idf")
    stem_letters: int = serialized_field("stem_letters")

    def embed_batch(self, batch: Batch) -> tuple[np.ndarray, Batch]:
        """Return a table of shape (n_tokens + 1, 6), with each post's weights scaled to unit norm."""
        ngram_rows = self.index.lookup_rows(hash_word_ngrams(batch, self.stem_letters).ravel()).reshape(-1, 3)
        weights = self.idf[ngram_rows]
        post_indices = np.arange(len(batch)).repeat(batch.lengths)
        norms = np.sqrt(np.bincount(post_indices, (weights**2).sum(axis=1), len(batch)) + 1e-9)
        table = np.hstack([ngram_rows, weights / norms[post_indices, None]]).astype(np.float32)
        return np.pad(table, ((0, 1), (0, 0))), Batch.from_lengths(batch.lengths)


def hash_word_ngrams(batch: Batch, stem_letters: int) -> np.ndarray:
    """Return the keys of each token's word, stem, and bigram with the next stem: shape (n_tokens, 3).

    A stem approximates a lemma: the first `stem_letters` letters of an Ethiopic word after any preposition.
    """

    def hash_words(vocabulary: HashedVocabulary) -> np.ndarray:
        stems = [
            "-" + (word if word.isascii() else _PREPOSITION_PATTERN.sub("", word)[:stem_letters])
            for word in vocabulary.words
        ]
        return np.column_stack([vocabulary.keys, HashedVocabulary(stems).keys])

    word_keys, stem_keys = batch.compute_word_table(("stems", stem_letters), hash_words)[batch.token_ids].T
    next_keys = np.roll(stem_keys, -1)
    next_keys[batch.offsets[1:][batch.lengths > 0] - 1] = 0  # a post's last token has no successor
    return np.column_stack([word_keys, stem_keys, hash_pairs(stem_keys, next_keys)])
