"""Context Vector Data Description (Ruff and others, 2019)."""

from dataclasses import dataclass
from typing import Any

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from sklearn.cluster import KMeans
from sklearn.preprocessing import normalize

from amharic_hate.models.anomaly.detector import Detector
from amharic_hate.models.neural.base import WordVectorModel, sample_input_arrays
from amharic_hate.predict.network import NetworkInputs

CONTEXT_SAMPLE_SIZE = 2000  # posts that initialize the context vectors


@dataclass(repr=False, eq=False)
class Cvdd(Detector, WordVectorModel):
    """The anomaly score is the mean cosine distance between each attention head and its context vector."""

    name = "cvdd"

    contexts: PositiveInt = 3
    """Number of attention heads and context vectors."""
    attention_units: PositiveInt = 150
    """Size of the attention's hidden layer."""
    orthogonality: NonNegativeFloat = 1.0
    """Weight of the penalty that keeps the context vectors from collapsing into one."""
    learning_rate: PositiveFloat = 0.01
    epochs: PositiveInt = 5

    def build_outputs(self, inputs: list[Any], training_inputs: NetworkInputs, class_count: int) -> list[Any]:
        from amharic_hate.models.neural.layers import MASK_PENALTY, CosineDistances, layers, ops

        vectors, mask = inputs
        hidden = layers.Dense(self.attention_units, activation="tanh", use_bias=False)(vectors)
        attention_logits = layers.Dense(self.contexts, use_bias=False)(hidden) + (mask - 1) * MASK_PENALTY
        attention = ops.softmax(attention_logits, axis=1)
        head_outputs = ops.matmul(ops.transpose(attention, (0, 2, 1)), vectors)

        sample_vectors, _ = sample_input_arrays(training_inputs, CONTEXT_SAMPLE_SIZE, self.seed)
        kmeans = KMeans(self.contexts, random_state=self.seed).fit(normalize(sample_vectors.sum(axis=1)))
        distances = CosineDistances(normalize(kmeans.cluster_centers_), self.orthogonality)(head_outputs)
        return [ops.mean(distances, axis=1, keepdims=True), distances]

    def compute_loss(self, scores: Any, features: Any, targets: Any, progress: Any) -> Any:
        from amharic_hate.models.neural.layers import ops

        inverse_temperature = 10.0 ** (4 * progress - 4)  # annealed, to weight the nearest context more
        return ops.sum(ops.softmax(-inverse_temperature * features, axis=1) * features, axis=1)
