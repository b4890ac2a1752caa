"""The files of the `model` directory in a run."""

MODEL_CARD_NAME = "README.md"
MODEL_FILE_PATTERNS = tuple(
    f"model/{name}"
    for name in (
        "model.json",
        "weights.safetensors",
        "graph-[0-9].onnx",
        "graph-[0-9][0-9].onnx",
        MODEL_CARD_NAME,
    )
)
