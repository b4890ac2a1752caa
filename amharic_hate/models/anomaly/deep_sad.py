"""Deep SAD (Ruff and others, 2020) with the CNN of Maria Hilmo Jensen's thesis (NTNU, 2020)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import PositiveFloat, PositiveInt

from amharic_hate.features import Batch
from amharic_hate.models.anomaly.detector import Detector
from amharic_hate.models.base import Proportion
from amharic_hate.models.dataset import Dataset
from amharic_hate.models.neural.base import TrainedNetwork, WordVectorModel, sample_input_arrays
from amharic_hate.predict.network import NetworkInputs

MIN_CENTER_MAGNITUDE = 0.1  # of each coordinate
CENTER_SAMPLE_SIZE = 512  # posts that initialize the center
OUTPUT_INITIALIZER_SCALE = 0.05  # small, since an anomaly's gradient vanishes far from the center
EPSILON = 1e-6


@dataclass(repr=False, eq=False)
class DeepSad(Detector, WordVectorModel):
    """Maps normal posts near a center and labeled hate far from it. The score is the log squared distance.

    A constant output would minimize the loss of normal posts. To prevent that collapse, no layer has a bias
    and the center is fixed away from zero, the only constant that such a network can output.
    """

    name = "deep-sad"
    uses_anomalies = True

    widest: PositiveInt = 5
    """Maximum kernel size in words. Each size from 1 is used."""
    filters: PositiveInt = 100
    """Number of convolution filters per kernel size."""
    dimensions: PositiveInt = 32
    """Size of the output space."""
    word_dropout: Proportion = 0.3
    """Dropout rate of the word vectors."""
    dropout: Proportion = 0.5
    """Dropout rate of the pooled features."""
    eta: PositiveFloat = 1.0
    """Total weight of the anomalies, relative to the normal posts."""
    learning_rate: PositiveFloat = 0.002
    epochs: PositiveInt = 10

    def _train_network(
        self, batch: Batch, dataset: Dataset, validation_set: Dataset | None
    ) -> TrainedNetwork:
        anomaly_prior, normal_prior = dataset.class_priors
        self.anomaly_weight_ = float(self.eta * normal_prior / anomaly_prior) if anomaly_prior else 0.0
        return super()._train_network(batch, dataset, validation_set)

    def build_outputs(self, inputs: list[Any], training_inputs: NetworkInputs, class_count: int) -> list[Any]:
        from amharic_hate.models.neural.layers import (
            MaskedMaxPooling,
            keras,
            layers,
            ops,
            standardize_vectors,
        )

        vectors, mask = inputs
        vectors = layers.Dropout(self.word_dropout)(standardize_vectors(vectors, mask, training_inputs.table))
        options = {"padding": "same", "activation": "relu", "use_bias": False}
        pooled_features = [
            MaskedMaxPooling()(layers.Conv1D(self.filters, kernel_size, **options)(vectors), mask)
            for kernel_size in range(1, self.widest + 1)
        ]
        initializer = keras.initializers.VarianceScaling(
            OUTPUT_INITIALIZER_SCALE, distribution="untruncated_normal"
        )
        projection = layers.Dense(self.dimensions, use_bias=False, kernel_initializer=initializer)
        embeddings = projection(layers.Dropout(self.dropout)(ops.concatenate(pooled_features, axis=1)))

        sample_arrays = sample_input_arrays(training_inputs, CENTER_SAMPLE_SIZE, self.seed)
        center = keras.Model(inputs, embeddings)(sample_arrays).numpy().mean(axis=0)
        center = np.copysign(np.maximum(np.abs(center), MIN_CENTER_MAGNITUDE), center)
        offsets = layers.Rescaling(1.0, (-center).tolist())(embeddings)
        distances = ops.mean(ops.square(offsets), axis=1, keepdims=True)
        return [ops.log(distances + EPSILON), distances]

    def compute_loss(self, scores: Any, features: Any, targets: Any, progress: Any) -> Any:
        distances = features[:, 0]
        return targets[:, 1] * distances + targets[:, 0] * self.anomaly_weight_ / (distances + EPSILON)
