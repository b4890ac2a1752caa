"""Keras on TensorFlow, imported without log output and configured for deterministic results."""

import contextlib
import os
import sys
import tempfile
from collections.abc import Iterator

from amharic_hate.errors import translate_import_errors


@contextlib.contextmanager
def suppress_native_stderr() -> Iterator[None]:
    """Redirect file descriptor 2, to which TensorFlow's C++ code logs before it reads any log setting."""
    sys.stderr.flush()
    original_stderr = os.dup(2)
    with tempfile.TemporaryFile() as sink:
        os.dup2(sink.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(original_stderr, 2)
            os.close(original_stderr)


os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")  # oneDNN is slower on variable shapes, and caches each
os.environ["KERAS_BACKEND"] = "tensorflow"

with translate_import_errors(), suppress_native_stderr():
    import keras
    import tensorflow as tf

    tf.get_logger().setLevel("ERROR")
    # One thread makes floating-point sums deterministic; folds use the other cores. A program that has
    # already initialized TensorFlow keeps its setting.
    with contextlib.suppress(RuntimeError):
        tf.config.threading.set_intra_op_parallelism_threads(1)
        tf.config.threading.set_inter_op_parallelism_threads(1)
    tf.config.list_logical_devices()

__all__ = ["keras", "suppress_native_stderr", "tf"]
