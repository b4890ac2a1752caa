"""A GRU or LSTM with social features and a lexicon (Corazza and others, 2018)."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator, PositiveInt

from amharic_hate.data import read_text
from amharic_hate.features import Batch, NgramIndex
from amharic_hate.features.ngrams import NO_NGRAMS
from amharic_hate.features.post_features import LexiconFeatures, PostFeature, SocialFeatures
from amharic_hate.models.base import Proportion
from amharic_hate.models.dataset import Dataset
from amharic_hate.models.neural.base import WordVectorModel
from amharic_hate.predict.network import NetworkInputs

# A path is read during validation, so that config.toml and the cluster's workers receive the words.
Lexicon = Annotated[
    tuple[str, ...],
    BeforeValidator(lambda value: read_text(value) if isinstance(value, str | Path) else value),
]


@dataclass(repr=False, eq=False)
class Rnn(WordVectorModel):
    """A recurrent network on word vectors, whose last state and post features feed a hidden layer."""

    name = "rnn"

    cell: Literal["gru", "lstm"] = "gru"
    """The recurrent cell."""
    bidirectional: bool = True
    """Add a second recurrent layer in the reverse direction."""
    units: PositiveInt = 64
    """Size of the recurrent state, per direction."""
    hidden_units: PositiveInt = 200
    """Size of the hidden layer."""
    dropout: Proportion = 0.3
    """Dropout rate of the word vectors and of the hidden layer."""
    social: bool = True
    """Add the counts of hashtags, mentions, `!`, `?` and emoji."""
    lexicon: Lexicon = ()
    """Words to count in each post: a list, or the path of a file."""
    epochs: PositiveInt = 5

    def fit_post_features(self, batch: Batch, dataset: Dataset) -> list[PostFeature]:
        post_features: list[PostFeature] = [SocialFeatures()] if self.social else []
        if self.lexicon:
            keys = np.unique(self.get_preprocessor().encode_texts(self.lexicon).vocabulary.keys)
            weights = np.r_[np.ones(len(keys)), 0].astype(np.float32)[:, None]
            post_features.append(LexiconFeatures(NgramIndex(keys, *NO_NGRAMS), weights))
        return post_features

    def build_outputs(self, inputs: list[Any], training_inputs: NetworkInputs, class_count: int) -> list[Any]:
        from amharic_hate.models.neural.layers import (
            LastTimestep,
            ReverseSequence,
            add_output_layers,
            layers,
            standardize_vectors,
        )

        vectors, mask, *post_features = inputs
        vectors = layers.Dropout(self.dropout)(standardize_vectors(vectors, mask, training_inputs.table))
        directions = [vectors, ReverseSequence()(vectors, mask)] if self.bidirectional else [vectors]
        layer_class = {"gru": layers.GRU, "lstm": layers.LSTM}[self.cell]
        last_states = [
            LastTimestep()(layer_class(self.units, return_sequences=True)(sequences), mask)
            for sequences in directions
        ]
        return add_output_layers([*last_states, *post_features], class_count, self.dropout, self.hidden_units)
