"""Updates of quantized `WordVectors`, which store neither words nor an output layer."""

from collections import Counter
from itertools import chain

import numpy as np
from scipy.sparse import csr_array

from amharic_hate.features import HashedVocabulary, NgramIndex, WordVectors
from amharic_hate.features.ngrams import build_count_matrix, compute_offsets
from amharic_hate.vectors.embedding import compute_word_rows
from amharic_hate.vectors.trainer import EmbeddingTrainer, Sentences


def set_word_vectors(vectors: WordVectors, words: list[str], word_vectors: np.ndarray) -> WordVectors:
    """Return a copy of `vectors` in which `words` have `word_vectors`, shape (n_words, n_dimensions)."""
    vocabulary = HashedVocabulary(words)
    _, ngram_counts, ngram_table = _extract_ngrams(vectors, vocabulary)
    return _replace_rows(vectors, vocabulary.keys, compute_word_rows(word_vectors, ngram_counts, ngram_table))


def tune_word_vectors(trainer: EmbeddingTrainer, base: WordVectors, sentences: Sentences) -> WordVectors:
    """Return a copy of `base` after further fastText training on `sentences`.

    Words that occur more than once get a row of their own. The output layer starts at zero, so it is fitted
    to the input vectors before it changes them.
    """
    counts = {word: count for word, count in Counter(chain.from_iterable(sentences)).items() if count > 1}
    if not counts or not trainer.settings.tuning_epochs:
        return base
    model = trainer.create_gensim_model(allocate_buckets=False)
    model.build_vocab_from_freq(counts)
    vocabulary = HashedVocabulary(model.wv.index_to_key)
    ngram_rows, ngram_counts, ngram_table = _extract_ngrams(base, vocabulary)
    word_rows = compute_word_rows(base.lookup_vectors(vocabulary)[:-1], ngram_counts, ngram_table)
    # gensim updates both tables in place, and finds a word's n-grams in `buckets_word` without hashing.
    model.wv.vectors_vocab, model.wv.vectors_ngrams = word_rows, ngram_table
    model.wv.bucket = len(ngram_table)
    model.wv.buckets_word = np.split(ngram_counts.indices.astype(np.uint32), ngram_counts.indptr[1:-1])
    trainer.run_tuning_epochs(model, sentences)
    keys = np.r_[vocabulary.keys, base.index.keys[ngram_rows]]
    return _replace_rows(base, keys, np.vstack([word_rows, ngram_table]))


def _extract_ngrams(
    vectors: WordVectors, vocabulary: HashedVocabulary
) -> tuple[np.ndarray, csr_array, np.ndarray]:
    """Return the known n-grams of `vocabulary`, without the whole words.

    Returns:
        Their rows in `vectors`, shape (n_ngrams,); a sparse matrix with an entry for each occurrence, shape
        (n_words, n_ngrams); and their float32 vectors, shape (n_ngrams, n_dimensions).
    """
    rows, offsets = vectors.index.find_ngram_rows(vocabulary)
    ngram_mask = rows < len(vectors.index)
    ngram_mask[offsets[1:] - 1] = False
    ngram_rows, columns = np.unique(rows[ngram_mask], return_inverse=True)
    ngram_counts = build_count_matrix(columns, compute_offsets(ngram_mask)[offsets], len(ngram_rows))
    return ngram_rows, ngram_counts, vectors.rows[ngram_rows] * vectors.scales[ngram_rows, None]


def _replace_rows(vectors: WordVectors, keys: np.ndarray, table: np.ndarray) -> WordVectors:
    """Return a copy of `vectors` with the float rows `table` added or replaced under `keys`."""
    ngram_range = vectors.index.min_length, vectors.index.max_length
    updates = WordVectors.from_blocks(keys, ngram_range, [table])
    merged_keys, order = np.unique(np.r_[updates.index.keys, vectors.index.keys], return_index=True)
    rows, scales = np.vstack([updates.rows, vectors.rows]), np.r_[updates.scales, vectors.scales]
    return WordVectors(NgramIndex(merged_keys, *ngram_range), rows[order], scales[order])
