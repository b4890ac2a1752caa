"""Vector sources: callables from a model's training posts to its word vectors."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from amharic_hate.features import Batch, WordVectors
from amharic_hate.predict.saved_model import SavedModel
from amharic_hate.vectors.compact import tune_word_vectors
from amharic_hate.vectors.embedding import Embedding
from amharic_hate.vectors.trainer import EmbeddingTrainer


class VectorSource:
    """An immutable provider of word vectors."""

    @property
    def key(self) -> str:
        """A cache key, equal for sources that return the same vectors."""
        raise NotImplementedError

    def __call__(self, batch: Batch) -> WordVectors:
        """Return the vectors for a model whose training posts are `batch`."""
        raise NotImplementedError

    def __sklearn_clone__(self) -> Self:
        return self  # large and immutable


@dataclass(frozen=True, eq=False)
class FixedVectorSource(VectorSource):
    """Pretrained vectors, independent of the training posts."""

    vectors: WordVectors

    @cached_property
    def key(self) -> str:
        return hashlib.sha256(self.vectors.rows.tobytes() + self.vectors.index.keys.tobytes()).hexdigest()

    def __call__(self, batch: Batch) -> WordVectors:
        return self.vectors


@dataclass(frozen=True, eq=False)
class TrainedVectorSource(VectorSource):
    """Vectors trained on the training posts: from scratch, or by fine-tuning `base`."""

    trainer: EmbeddingTrainer
    base: Embedding | None = None

    @cached_property
    def key(self) -> str:
        base_digest = hashlib.sha256(self.base.rows.tobytes()).hexdigest() if self.base else ""
        return repr(self.trainer) + base_digest

    def __call__(self, batch: Batch) -> WordVectors:
        sentences = list(batch.iter_sentences())
        if self.base is None:
            embedding = self.trainer.train_embedding(sentences, are_posts=True)
        else:
            embedding = self.trainer.tune_embedding(self.base, sentences)
        return embedding.to_word_vectors(self.trainer.settings.max_words, self.trainer.settings.max_ngrams)


@dataclass(frozen=True, eq=False)
class TunedVectorSource(VectorSource):
    """The vectors of `base`, after further fastText training on the training posts."""

    trainer: EmbeddingTrainer
    base: FixedVectorSource

    @cached_property
    def key(self) -> str:
        return repr(self.trainer) + self.base.key

    def __call__(self, batch: Batch) -> WordVectors:
        return tune_word_vectors(self.trainer, self.base.vectors, list(batch.iter_sentences()))


def load_pretrained_source() -> FixedVectorSource:
    """Return the shipped model's word vectors."""
    vectors = SavedModel.load_model(None).find_word_vectors()
    assert vectors is not None
    return FixedVectorSource(vectors)
