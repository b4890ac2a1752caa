"""Keras layers that ignore padding.

Convolution and pooling drop Keras's implicit mask, so `token_mask` is an explicit input of shape
(n_posts, n_tokens, 1): 1 at a token, 0 at padding. Sequences have the shape (n_posts, n_tokens, n_features).
Padding is at the end, so it only has to be zero before a convolution and masked after it.
"""

from typing import Any

import numpy as np

from amharic_hate.models.neural.keras_backend import keras, tf

layers, ops = keras.layers, keras.ops
MASK_PENALTY = 1e4  # subtracted at padding; larger than any activation
MAX_STATISTICS_ROWS = 100_000  # sample size for the mean and standard deviation


class MaskedMaxPooling(layers.Layer):  # type: ignore[name-defined]
    """The maximum over the tokens, or zero for an empty post."""

    def call(self, sequences: Any, token_mask: Any) -> Any:
        return _reduce_max(sequences + (token_mask - 1) * MASK_PENALTY, axis=1) * token_mask[:, 0]


class MaskedMeanPooling(layers.Layer):  # type: ignore[name-defined]
    """The mean over the tokens, or zero for an empty post."""

    def call(self, sequences: Any, token_mask: Any) -> Any:
        return ops.sum(sequences * token_mask, axis=1) / ops.maximum(ops.sum(token_mask, axis=1), 1.0)


class LastTimestep(layers.Layer):  # type: ignore[name-defined]
    """The features of the last token before the padding."""

    def call(self, sequences: Any, token_mask: Any) -> Any:
        is_last = token_mask - ops.pad(token_mask[:, 1:], [[0, 0], [0, 1], [0, 0]])
        return ops.sum(sequences * is_last, axis=1)


class ReverseSequence(layers.Layer):  # type: ignore[name-defined]
    """The tokens in reverse order, with the padding still at the end."""

    def call(self, sequences: Any, token_mask: Any) -> Any:
        lengths = ops.cast(ops.sum(token_mask, axis=(1, 2)), "int32")
        return tf.reverse_sequence(sequences, lengths, seq_axis=1)


class PooledConvolution(layers.Layer):  # type: ignore[name-defined]
    """A convolution and max pooling, which returns the pooled sequences and their mask.

    Conv1D and MaxPooling1D are equivalent, but ONNX runs them in another memory layout, with costly
    transposes. The activation is monotonic, so it and the bias are applied after pooling, to fewer values.
    """

    def __init__(self, filters: int, kernel_size: int, pool_size: int, activation: str) -> None:
        super().__init__()
        self.pool_size, self.activation = pool_size, keras.activations.get(activation)
        self.convolution = (
            layers.Conv1D(filters, kernel_size, padding="same", use_bias=False)
            if kernel_size > 1
            else layers.Dense(filters, use_bias=False)
        )
        self.bias = self.add_weight(shape=(filters,), initializer="zeros")

    def call(self, vectors: Any, token_mask: Any) -> Any:
        # Equal to `-length % pool_size`, whose sign the ONNX exporter gets wrong.
        padding_length = (self.pool_size - 1) * tf.shape(token_mask)[1] % self.pool_size
        paddings = [[0, 0], [0, padding_length], [0, 0]]
        vectors, token_mask = tf.pad(vectors, paddings), tf.pad(token_mask, paddings)
        sequences = self._apply_pooling(self.convolution(vectors) + (token_mask - 1) * MASK_PENALTY)
        token_mask = self._apply_pooling(token_mask)
        return self.activation(sequences + self.bias) * token_mask, token_mask

    def _apply_pooling(self, sequences: Any) -> Any:
        windows = tf.reshape(sequences, [tf.shape(sequences)[0], -1, self.pool_size, sequences.shape[-1]])
        return _reduce_max(windows, axis=2)


class CosineDistances(layers.Layer):  # type: ignore[name-defined]
    """The cosine distance, in [0, 1], between each attention head's output and its context vector."""

    def __init__(self, initial_contexts: np.ndarray, orthogonality: float) -> None:
        super().__init__()
        identity = np.eye(len(initial_contexts), dtype=np.float32)

        def compute_penalty(contexts: Any) -> Any:
            return orthogonality * ops.mean((contexts @ ops.transpose(contexts) - identity) ** 2)

        self.contexts = self.add_weight(
            shape=initial_contexts.shape,
            initializer=lambda shape, dtype: initial_contexts.astype(dtype),
            regularizer=compute_penalty,
        )

    def call(self, head_outputs: Any) -> Any:
        return (
            1 - ops.sum(_normalize_vectors(head_outputs) * _normalize_vectors(self.contexts), axis=-1)
        ) / 2


def _reduce_max(tensor: Any, axis: int) -> Any:
    """`tf.reduce_max` with a faster gradient, which does not count ties and so does not divide by them."""

    @tf.custom_gradient
    def compute_maxima(values: Any) -> Any:
        maxima = tf.reduce_max(values, axis)

        def compute_gradient(upstream: Any) -> Any:
            return tf.where(values == tf.expand_dims(maxima, axis), tf.expand_dims(upstream, axis), 0.0)

        return maxima, compute_gradient

    return compute_maxima(tensor)


def _normalize_vectors(vectors: Any) -> Any:
    return vectors * ops.rsqrt(ops.sum(vectors * vectors, axis=-1, keepdims=True) + 1e-9)


def standardize_vectors(vectors: Any, token_mask: Any, training_table: np.ndarray) -> Any:
    """Standardize `vectors` by the statistics of `training_table`, shape (n_words, n_dimensions)."""
    sample = training_table[:: len(training_table) // MAX_STATISTICS_ROWS + 1].astype(np.float32)
    scale = 1 / (sample.std(axis=0) + 1e-6)
    offset = -sample.mean(axis=0) * scale
    return layers.Rescaling(scale.tolist(), offset.tolist())(vectors) * token_mask


def add_output_layers(
    inputs: list[Any], class_count: int, dropout: float, hidden_units: int = 0
) -> list[Any]:
    """Concatenate `inputs`, and apply an optional hidden layer, dropout and a softmax layer.

    Returns:
        Probabilities, shape (n_posts, class_count), and the features before dropout.
    """
    features = layers.Concatenate()(inputs) if len(inputs) > 1 else inputs[0]
    if hidden_units:
        features = layers.Dense(hidden_units, activation="relu")(features)
    return [layers.Dense(class_count, activation="softmax")(layers.Dropout(dropout)(features)), features]
