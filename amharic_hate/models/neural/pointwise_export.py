"""Export of a CNN-GRU whose convolution is one word wide, as a per-word graph and a per-post graph."""

from dataclasses import fields
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from amharic_hate.models.neural.keras_backend import keras
from amharic_hate.models.neural.layers import MASK_PENALTY, PooledConvolution
from amharic_hate.predict.graph import OnnxGraph
from amharic_hate.predict.network import NetworkScorer
from amharic_hate.predict.pointwise import IndexedNetworkScorer, ProjectedEmbedder

OPSET_IMPORTS = [helper.make_opsetid("", 15)]
IR_VERSION = 8

# Pooling is monotonic, so the bias and ReLU can precede it. After a ReLU, the zero padding row is neutral.
_PROJECTION_GRAPH = """
projection (float[words, dimensions] vectors) => (float[words, filters] feature_maps) {
    activations = Gemm(vectors, kernel, bias)
    feature_maps = Relu(activations)
}"""
_SEQUENCE_GRAPH = """
sequence (float[words, filters] table, int32[posts, tokens] token_ids) => (float[posts, units] features) {
    pairs = Reshape(token_ids, pair_shape)
    time_major_pairs = Transpose<perm = [2, 1, 0]>(pairs)
    first_ids = Gather(time_major_pairs, zero)
    second_ids = Gather(time_major_pairs, one)
    first_maps = Gather(table, first_ids)
    second_maps = Gather(table, second_ids)
    pooled = Max(first_maps, second_maps)
    states = GRU<hidden_size = %d, linear_before_reset = 1>(pooled, gru_kernel, gru_recurrent, gru_bias)
    time_major_states = Squeeze(states, second_axis)

    padding_flags = Min(first_ids, zero)
    penalties = Gather(penalty_table, padding_flags)
    masked_states = Add(time_major_states, penalties)
    state_maxima = ReduceMax<axes = [0], keepdims = 0>(masked_states)
    first_flags = Gather(padding_flags, zero)
    nonempty_mask = Gather(mask_table, first_flags)
    state_features = Mul(state_maxima, nonempty_mask)
    map_features = ReduceMax<axes = [0], keepdims = 0>(pooled)
    features = Concat<axis = 1>(map_features, state_features)
}"""


def export_pointwise_network(scorer: Any, network: Any) -> NetworkScorer:
    """Return an equivalent of `scorer` that runs the convolution once per distinct word.

    Args:
        scorer: The portable `NetworkScorer` of `network`.
        network: A `keras.Model` built by `CnnGru` with kernel_size=1, pool_size=2, activation="relu",
            summary="max" and padding="batch".
    """
    layer_by_type = {type(layer): layer for layer in network.layers}
    convolution = layer_by_type[PooledConvolution]
    kernel, bias = convolution.convolution.kernel.numpy(), convolution.bias.numpy()
    if rescaling := layer_by_type.get(keras.layers.Rescaling):
        kernel, bias = np.array(rescaling.scale)[:, None] * kernel, np.array(rescaling.offset) @ kernel + bias
    return build_pointwise_scorer(scorer, kernel, bias, layer_by_type[keras.layers.GRU].get_weights())


def build_pointwise_scorer(
    scorer: Any, kernel: np.ndarray, bias: np.ndarray, gru_weights: list[np.ndarray]
) -> NetworkScorer:
    """Rebuild `scorer` up to its features from these weights, and keep its output layers.

    Args:
        scorer: A portable `NetworkScorer` over `WordVectors`.
        kernel: The convolution's weights, shape (n_dimensions, n_filters).
        bias: The convolution's bias, shape (n_filters,).
        gru_weights: The Keras GRU's kernel, recurrent kernel and bias.
    """
    projection = _build_model(_PROJECTION_GRAPH, kernel=np.float32(kernel), bias=np.float32(bias))
    gru_kernel, gru_recurrent, gru_bias = gru_weights
    sequence = _build_model(
        _SEQUENCE_GRAPH % len(gru_recurrent),
        gru_kernel=gru_kernel.T[None],
        gru_recurrent=gru_recurrent.T[None],
        gru_bias=gru_bias.reshape(1, -1),
        pair_shape=np.array([0, -1, 2], np.int64),
        second_axis=np.array([1], np.int64),
        zero=np.int32(0),
        one=np.int32(1),
        # Indexed by 0 for a token and by -1 for padding.
        penalty_table=np.array([[0], [-MASK_PENALTY]], np.float32),
        mask_table=np.array([[1], [0]], np.float32),
    )
    body = _append_output_layers(sequence, onnx.load_from_string(scorer.body.onnx))
    values = {field.name: getattr(scorer, field.name) for field in fields(scorer)}
    values["embedder"] = ProjectedEmbedder(scorer.embedder, OnnxGraph(projection.SerializeToString()))
    values["body"] = OnnxGraph(body.SerializeToString())
    return IndexedNetworkScorer(**values)


def _build_model(graph_text: str, **constants: Any) -> onnx.ModelProto:
    graph = onnx.parser.parse_graph(graph_text)
    graph.initializer.extend(
        numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items()
    )
    return helper.make_model(graph, opset_imports=OPSET_IMPORTS, ir_version=IR_VERSION)


def _append_output_layers(sequence: onnx.ModelProto, exported: onnx.ModelProto) -> onnx.ModelProto:
    """Return `sequence` followed by the nodes of `exported` that map the features to the probabilities."""
    probabilities_name, features_name = (output.name for output in exported.graph.output)
    output_layers = onnx.utils.Extractor(exported).extract_model([features_name], [probabilities_name])
    output_layers = onnx.compose.add_prefix(output_layers, "output/")
    graph = onnx.compose.merge_graphs(
        sequence.graph,
        output_layers.graph,
        io_map=[("features", f"output/{features_name}")],
        outputs=["features", f"output/{probabilities_name}"],
    )
    graph.output.reverse()
    return helper.make_model(graph, opset_imports=OPSET_IMPORTS, ir_version=IR_VERSION)
