"""An MLP on tf-idf word n-grams and social features (Corazza and others, 2018)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pydantic import PositiveInt

from amharic_hate.features import Batch, NgramIndex
from amharic_hate.features.ngrams import NO_NGRAMS
from amharic_hate.features.post_features import PostFeature, SocialFeatures
from amharic_hate.features.word_ngrams import WordNgramEmbedder, hash_word_ngrams
from amharic_hate.features.word_vectors import Embedder
from amharic_hate.models.base import Proportion
from amharic_hate.models.dataset import Dataset
from amharic_hate.models.neural.base import KerasModel
from amharic_hate.predict.network import NetworkInputs

NGRAMS_PER_WORD = 3  # the word, its stem, and its stem with the next stem


@dataclass(repr=False, eq=False)
class NgramMlp(KerasModel):
    """One hidden layer on the tf-idf weights of words, stems and stem bigrams."""

    name = "ngram-mlp"

    stem_letters: PositiveInt = 3
    """Length of a stem: a word's first letters after any prefix."""
    max_grams: PositiveInt = 40_000
    """Maximum number of words, stems and stem bigrams."""
    hidden_units: PositiveInt = 64
    """Size of the hidden layer."""
    dropout: Proportion = 0.5
    """Dropout rate of the hidden layer."""
    social: bool = True
    """Add the counts of hashtags, mentions, `!`, `?` and emoji."""
    epochs: PositiveInt = 3

    def fit_embedder(self, batch: Batch, dataset: Dataset) -> tuple[Embedder, NetworkInputs]:
        keys = hash_word_ngrams(batch, self.stem_letters).ravel()
        post_indices = np.arange(len(batch)).repeat(batch.lengths * NGRAMS_PER_WORD)
        occurrences = pd.DataFrame({"key": keys, "post": post_indices}).drop_duplicates()
        post_counts = occurrences["key"].value_counts()
        post_counts = post_counts[post_counts > 1].head(self.max_grams).sort_index()
        idf = np.append(np.log((1 + len(batch)) / (1 + post_counts.to_numpy())) + 1, 0).astype(np.float32)
        index = NgramIndex(post_counts.index.to_numpy(np.uint64), *NO_NGRAMS)
        embedder = WordNgramEmbedder(index, idf, self.stem_letters)
        self.vocabulary_size_ = len(idf)
        return embedder, NetworkInputs(*embedder.embed_batch(batch))

    def fit_post_features(self, batch: Batch, dataset: Dataset) -> list[PostFeature]:
        return [SocialFeatures()] if self.social else []

    def build_outputs(self, inputs: list[Any], training_inputs: NetworkInputs, class_count: int) -> list[Any]:
        from amharic_hate.models.neural.layers import add_output_layers, layers, ops

        # A dense layer on a sparse vector equals the weighted sum of embeddings of its nonzero entries.
        ngrams, mask, *post_features = inputs
        ngram_ids, ngram_weights = ngrams[:, :, :NGRAMS_PER_WORD], ngrams[:, :, NGRAMS_PER_WORD:]
        embeddings = layers.Embedding(self.vocabulary_size_, self.hidden_units)(ops.cast(ngram_ids, "int32"))
        hidden = ops.sum(embeddings * ops.expand_dims(ngram_weights * mask, -1), axis=(1, 2))
        for features in post_features:
            hidden += layers.Dense(self.hidden_units, kernel_initializer="zeros")(features)
        return add_output_layers([ops.relu(hidden)], class_count, self.dropout)
