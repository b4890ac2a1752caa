"""Export of Keras models to ONNX."""

import contextlib
import io
import logging
import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from amharic_hate.models.neural.keras_backend import keras, suppress_native_stderr
from amharic_hate.models.neural.keras_training import get_input_signature
from amharic_hate.predict.graph import OnnxGraph


def export_network(network: Any) -> OnnxGraph:
    """Return the ONNX graph of the `keras.Model` `network`."""
    logging.getLogger("tf2onnx").setLevel(logging.ERROR)
    with (
        tempfile.TemporaryDirectory() as directory,
        warnings.catch_warnings(action="ignore"),
        suppress_native_stderr(),
        contextlib.redirect_stdout(io.StringIO()),
    ):
        path = Path(directory) / "network.onnx"
        network.export(
            str(path), format="onnx", verbose=False, input_signature=[get_input_signature(network)]
        )
        model = onnx.load(path)
    return OnnxGraph(_fuse_gru(model, network).SerializeToString())


def _fuse_gru(model: onnx.ModelProto, network: Any) -> onnx.ModelProto:
    """Replace the exporter's 30-node loop for a single GRU by ONNX's GRU operator, which is much faster."""
    gru_layers = [layer for layer in network.layers if isinstance(layer, keras.layers.GRU)]
    nodes = model.graph.node
    loop_indices = [index for index, node in enumerate(nodes) if node.op_type == "Loop"]
    if len(gru_layers) != 1 or len(loop_indices) != 1:
        return model
    loop = nodes[loop_indices[0]]
    [loop_body] = [attribute.g for attribute in loop.attribute if attribute.name == "body"]
    sequence_names = [node.input[0] for node in loop_body.node if node.op_type == "Gather"]
    if len(sequence_names) != 1 or not any(sequence_names[0] in node.output for node in nodes):
        return model

    kernel, recurrent_kernel, bias = gru_layers[0].get_weights()  # Keras and ONNX order the gates equally
    weights = {"gru_w": kernel.T[None], "gru_r": recurrent_kernel.T[None], "gru_b": bias.reshape(1, -1)}
    constants = {**weights, "gru_axis": np.array([1], np.int64)}
    model.graph.initializer.extend(numpy_helper.from_array(value, name) for name, value in constants.items())
    gru_node = helper.make_node(
        "GRU",
        [*sequence_names, *weights],
        ["gru_y"],
        hidden_size=len(recurrent_kernel),
        linear_before_reset=1,
    )
    loop.CopyFrom(helper.make_node("Squeeze", ["gru_y", "gru_axis"], [loop.output[-1]]))
    nodes.insert(loop_indices[0], gru_node)
    input_names = [value.name for value in model.graph.input]
    output_names = [value.name for value in model.graph.output]
    return onnx.utils.Extractor(model).extract_model(input_names, output_names)  # removes the unused nodes
