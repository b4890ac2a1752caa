"""The CNN-GRU network, with a softmax, SVM or random forest head."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from pydantic import PositiveFloat, PositiveInt

from amharic_hate.features import Batch
from amharic_hate.features.word_vectors import Embedder
from amharic_hate.models import heads
from amharic_hate.models.base import Proportion, shared_field
from amharic_hate.models.dataset import Dataset
from amharic_hate.models.fit_cache import get_or_compute
from amharic_hate.models.neural.base import WordVectorModel
from amharic_hate.predict.network import NetworkInputs, NetworkScorer

_NON_NETWORK_PARAMS = ("head", "svm_kernel", "svm_c", "trees", "leaf_size", "vectors")


@dataclass(repr=False, eq=False)
class CnnGru(WordVectorModel):
    """Word vectors, a convolution with max pooling, and a GRU. `head` classifies the resulting features."""

    name = "cnn-gru"

    standardize: bool = True
    """Scale each vector dimension to zero mean and unit variance."""
    filters: PositiveInt = 128
    """Number of convolution filters."""
    kernel_size: PositiveInt = 1
    """Width of the convolution, in words."""
    activation: Literal["relu", "tanh", "elu", "selu"] = "relu"
    """Activation of the convolution."""
    pool_size: PositiveInt = 2
    """Width of the max pooling, in words."""
    gru_units: PositiveInt = 32
    """Size of the GRU's state."""
    summary: Literal["max", "last"] = "max"
    """The features: the maximum of both layers over all words, or the GRU's last state."""
    dropout: Proportion = 0.35
    """Dropout rate of the word vectors."""
    feature_dropout: Proportion = 0.3
    """Dropout rate of the features."""
    padding: Literal["batch", "fixed"] = "batch"
    """Pad to the batch's longest post, or pad and truncate to the mean length plus 4 deviations."""
    learning_rate: PositiveFloat = 0.006
    batch_size: PositiveInt = 128
    epochs: PositiveInt = 9
    svm_kernel: heads.Kernel = "linear"
    """Kernel of the svm head."""
    svm_c: PositiveFloat = 0.0001
    """Inverse strength of the svm head's penalty."""
    trees: PositiveInt = 100
    """Number of trees in the rf head."""
    leaf_size: PositiveInt = 5
    """Minimum number of posts in a leaf of the rf head."""
    head: heads.Head = shared_field("softmax")

    def fit_embedder(self, batch: Batch, dataset: Dataset) -> tuple[Embedder, NetworkInputs]:
        vectors, inputs = super().fit_embedder(batch, dataset)
        if self.padding == "fixed":
            inputs.max_words = max(int(batch.lengths.mean() + 4 * batch.lengths.std()), 1)
        return vectors, inputs

    def build_outputs(self, inputs: list[Any], training_inputs: NetworkInputs, class_count: int) -> list[Any]:
        from amharic_hate.models.neural.layers import (
            LastTimestep,
            MaskedMaxPooling,
            PooledConvolution,
            add_output_layers,
            layers,
            standardize_vectors,
        )

        vectors, mask = inputs
        if self.standardize:
            vectors = standardize_vectors(vectors, mask, training_inputs.table)
        convolution = PooledConvolution(self.filters, self.kernel_size, self.pool_size, self.activation)
        feature_maps, mask = convolution(layers.Dropout(self.dropout)(vectors), mask)
        states = layers.GRU(self.gru_units, return_sequences=True)(feature_maps)
        if self.summary == "max":
            features = [MaskedMaxPooling()(feature_maps, mask), MaskedMaxPooling()(states, mask)]
        else:
            features = [LastTimestep()(states, mask)]
        return add_output_layers(features, class_count, self.feature_dropout)

    def _fit(self, dataset: Dataset, validation_set: Dataset | None) -> None:
        batch = self.get_preprocessor().encode_texts(dataset.texts)
        params = self.get_params(deep=False)
        network_params = [value for name, value in params.items() if name not in _NON_NETWORK_PARAMS]
        cache_key = self.vectors and self.vectors.key, dataset.fingerprint, repr(network_params)
        self.network_ = get_or_compute(cache_key, lambda: self._train_network(batch, dataset, validation_set))
        self.head_: heads.FittedHead | None = None
        if self.head != "softmax":
            scorer = self.network_.scorer
            features = scorer.run_body(scorer.build_inputs(batch), lambda _, features: features)
            self.head_ = heads.FittedHead(self._fit_head(features, dataset))

    def _fit_head(self, features: np.ndarray, dataset: Dataset) -> Any:
        if self.head == "rf":
            return heads.fit_forest(features, dataset, self.trees, self.leaf_size, self.seed)
        if self.svm_kernel == "rbf":
            return heads.fit_rbf_svm(features, dataset, self.svm_c, self.seed)
        return heads.fit_linear_svm(features, dataset, self.svm_c)

    def build_scorer(self, portable: bool = False) -> NetworkScorer:
        scorer = super().build_scorer(portable)
        architecture = self.kernel_size, self.pool_size, self.activation, self.summary, self.padding
        if portable and architecture == (1, 2, "relu", "max", "batch"):
            from amharic_hate.models.neural.pointwise_export import export_pointwise_network

            scorer = export_pointwise_network(scorer, self.network_.keras_model)
        return replace(scorer, head=self.head_.build_predict_function(portable)) if self.head_ else scorer
