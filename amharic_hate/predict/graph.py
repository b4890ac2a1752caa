"""An ONNX graph, run by ONNX Runtime."""

import os
from functools import cached_property
from typing import Any

import numpy as np

from amharic_hate.errors import UserError
from amharic_hate.serialization.serializable import Serializable, serialized_field


class OnnxGraph(Serializable, serialized_name="Graph"):
    """A serialized ONNX model, callable with its input arrays in order. Returns the list of its outputs."""

    onnx: bytes = serialized_field("onnx")

    def __post_init__(self) -> None:
        # A tensor's "location" key names an external data file. Exported graphs never have one.
        if b"location" in self.onnx:
            raise UserError("an ONNX graph refers to external data in other files")

    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]:
        session, input_names = self._session
        return session.run(None, dict(zip(input_names, inputs, strict=True)))

    @cached_property
    def _session(self) -> tuple[Any, list[str]]:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        options.intra_op_num_threads = 1  # the graphs are small, so length buckets run in parallel instead
        options.enable_mem_pattern = False  # input shapes vary between calls
        options.add_session_config_entry("session.load_model_format", "ONNX")
        session = onnxruntime.InferenceSession(self.onnx, options, providers=["CPUExecutionProvider"])
        return session, [node.name for node in session.get_inputs()]
