"""Training of word2vec and fastText vectors, each by CBOW or skip-gram, with gensim."""

import math
import random
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
from gensim.models import FastText, Word2Vec
from gensim.models.callbacks import CallbackAny2Vec

from amharic_hate.console.progress import show_progress
from amharic_hate.errors import UserError
from amharic_hate.vectors.embedding import Embedding
from amharic_hate.vectors.settings import VectorSettings

Sentences = Sequence[list[str]]

NO_WORDS = "there are no Amharic words to train vectors on; check --text and --text-column"
MAX_SENTENCE_WORDS = 10_000  # gensim ignores the rest of a longer sentence
MAX_REPEATED_WORDS = 30  # `post_repeats` applies to sentences up to this length
MAX_RATE_FACTOR = 3  # for a small corpus of posts
MAX_EPOCH_FACTOR = 4  # for a text far below `small_text`


@dataclass(frozen=True)
class EmbeddingTrainer:
    """A deterministic trainer. `name` is one of `TRAINERS`."""

    name: str
    settings: VectorSettings
    seed: int = 0

    def train_embedding(self, sentences: Sentences, are_posts: bool = False) -> Embedding:
        """Train an embedding on the tokenized `sentences` from scratch. `are_posts` marks a fold's posts."""
        settings = self.settings
        sentences = _split_long_sentences(sentences)
        if not sentences:
            raise UserError(NO_WORDS)
        counts = Counter(chain.from_iterable(sentences))
        model = self.create_gensim_model()
        # Settings for millions of words would discard most of a text of a few thousand.
        size_ratio = max(settings.small_text / counts.total(), 1)
        model.min_count = math.ceil(settings.min_count / size_ratio)
        model.sample = min(settings.subsample * size_ratio, 0.5)  # gensim reads 1 or more as a count
        epochs = settings.epochs * int(np.clip(size_ratio / 10, 1, MAX_EPOCH_FACTOR))
        model.build_vocab_from_freq(counts)
        repeat_count = settings.post_repeats
        if are_posts and size_ratio > 1:
            # There are no long texts to outweigh, and larger steps fit as well as repetition does.
            model.alpha *= min(repeat_count, MAX_RATE_FACTOR)
            repeat_count = math.ceil(repeat_count / MAX_RATE_FACTOR)
        sentences += [words for words in sentences if len(words) <= MAX_REPEATED_WORDS] * (repeat_count - 1)
        random.Random(self.seed).shuffle(sentences)
        with show_progress(f"{self.name} vectors, epochs", epochs) as advance:
            callback = _ProgressCallback(advance)
            model.train(sentences, total_examples=len(sentences), epochs=epochs, callbacks=[callback])
        return Embedding.from_gensim(model.wv, model.syn1neg)

    def tune_embedding(self, base: Embedding, sentences: Sentences) -> Embedding:
        """Return a copy of `base` fine-tuned on `sentences`, with their repeated new words added."""
        counts = Counter(chain.from_iterable(sentences))
        row_by_word = {word: row for row, word in enumerate(base.words)}
        counts = Counter({word: count for word, count in counts.items() if count > 1 or word in row_by_word})
        tuned = base.cast_tables(np.float32)
        if not counts or not self.settings.tuning_epochs:
            return tuned
        # A model of only these words is much faster to build than one of the whole vocabulary.
        model = self.create_gensim_model(allocate_buckets=False)
        model.build_vocab_from_freq(counts)
        rows = np.array([row_by_word.setdefault(word, len(row_by_word)) for word in model.wv.index_to_key])
        new_word_count = len(row_by_word) - len(base.words)
        tuned.words, tuned.counts = list(row_by_word), np.pad(base.counts, (0, new_word_count))
        tuned.rows = np.pad(tuned.rows, ((0, new_word_count), (0, 0)))
        tuned.context = np.pad(tuned.context, ((0, new_word_count), (0, 0)))
        input_vectors = _set_weights(model, tuned, rows)
        self.run_tuning_epochs(model, sentences)
        tuned.rows[rows], tuned.context[rows] = input_vectors, model.syn1neg
        tuned.counts[rows] += model.wv.expandos["count"]
        order = np.argsort(-tuned.counts, kind="stable")
        tuned.words = [tuned.words[row] for row in order]
        tuned.counts, tuned.rows, tuned.context = tuned.counts[order], tuned.rows[order], tuned.context[order]
        return tuned

    def run_tuning_epochs(self, model: Any, sentences: Sentences) -> None:
        """Continue training the gensim `model` on `sentences`, at half the learning rate."""
        sentences, learning_rate = _split_long_sentences(sentences), self.settings.learning_rate / 2
        model.train(
            sentences,
            total_examples=len(sentences),
            epochs=self.settings.tuning_epochs,
            start_alpha=learning_rate,
        )

    def to_gensim(self, embedding: Embedding) -> Any:
        """Return a gensim model with the vocabulary and weights of `embedding`."""
        model = self.create_gensim_model(allocate_buckets=False)
        model.sorted_vocab = 0
        model.build_vocab_from_freq(dict(zip(embedding.words, embedding.counts.tolist(), strict=True)))
        _set_weights(model, embedding.cast_tables(np.float32), np.arange(len(embedding.words)))
        if len(embedding.buckets):
            model.wv.adjust_vectors()
        return model

    def create_gensim_model(self, allocate_buckets: bool = True) -> Any:
        """Return an untrained gensim model. Without `allocate_buckets`, the caller sets the n-gram table."""
        settings = self.settings
        family, _, method = self.name.partition("-")
        options = {
            "vector_size": settings.dimensions,
            "sg": int(method == "sg"),
            "window": settings.sg_window if method == "sg" else settings.cbow_window,
            "alpha": settings.learning_rate,
            "sample": settings.subsample,
            "min_count": 1,
            "seed": self.seed,
            "workers": 1,  # gensim is deterministic only with one worker
        }
        if family == "word2vec":
            return Word2Vec(**options)
        bucket_count = settings.buckets if allocate_buckets else 0
        return _GensimFastText(
            min_n=settings.shortest_ngram, max_n=settings.longest_ngram, bucket=bucket_count, **options
        )


class _GensimFastText(FastText):
    def _clear_post_train(self) -> None:
        """Skip gensim's per-word loop that sums the buckets. `to_word_vectors` vectorizes it."""


class _ProgressCallback(CallbackAny2Vec):
    def __init__(self, advance: Callable[[int], None]) -> None:
        self.advance = advance

    def on_epoch_end(self, model: Any) -> None:
        self.advance(1)


def _set_weights(model: Any, embedding: Embedding, rows: np.ndarray) -> np.ndarray:
    """Give the gensim `model` the `rows` and the buckets of `embedding`, and return its input vectors."""
    model.syn1neg = embedding.context[rows]
    if not len(embedding.buckets):
        model.wv.vectors = embedding.rows[rows]
        return model.wv.vectors
    model.wv.bucket, model.wv.vectors_ngrams = len(embedding.buckets), embedding.buckets
    model.wv.recalc_char_ngram_buckets()
    model.wv.vectors_vocab = embedding.rows[rows]
    return model.wv.vectors_vocab


def _split_long_sentences(sentences: Sentences) -> list[list[str]]:
    """Return the nonempty `sentences`, split into parts of at most `MAX_SENTENCE_WORDS`."""
    return [
        words[start : start + MAX_SENTENCE_WORDS]
        for words in sentences
        for start in range(0, len(words), MAX_SENTENCE_WORDS)
    ]
