"""A model directory: model.json describes the components, weights.safetensors and *.onnx store the data."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load as load_arrays
from safetensors.numpy import save as save_arrays

from amharic_hate.errors import MissingExtraError, UserError
from amharic_hate.serialization.serializable import Serializable

FORMAT_VERSION = 2  # the newest format that this release reads
MANIFEST_NAME = "model.json"
WEIGHTS_NAME = "weights.safetensors"


def write_components(root: Serializable, directory: Path) -> None:
    """Write `root` and its components into the existing `directory`.

    A shared component is written once and referenced by index. The manifest gets the oldest format version
    that has every class and field written.
    """
    records: list[dict[str, Any]] = []
    index_by_id: dict[int, int] = {}
    arrays: dict[str, np.ndarray] = {}
    name_by_graph: dict[bytes, str] = {}
    format_versions = {1}

    def encode_component(component: Serializable) -> int:
        if component.serialized_name is None:
            raise TypeError(f"{type(component).__name__} has no serialized_name and cannot be saved")
        if id(component) not in index_by_id:
            encoded_fields = {}
            for name, value, since_format in component.iter_serialized_fields():
                encoded_fields[name] = encode_value(value)
                format_versions.add(since_format)
            format_versions.add(component.since_format)
            index_by_id[id(component)] = len(records)
            records.append({"kind": component.serialized_name, "fields": encoded_fields})
        return index_by_id[id(component)]

    def encode_value(value: Any) -> Any:
        if isinstance(value, Serializable):
            return {"part": encode_component(value)}
        if isinstance(value, np.ndarray):
            arrays[name := str(len(arrays))] = np.ascontiguousarray(value)
            return {"array": name}
        if isinstance(value, bytes):
            return {"file": name_by_graph.setdefault(value, f"graph-{len(name_by_graph)}.onnx")}
        if isinstance(value, dict):
            return {"map": {key: encode_value(item) for key, item in value.items()}}
        return [encode_value(item) for item in value] if isinstance(value, list | tuple) else value

    encode_component(root)
    files = {name: graph for graph, name in name_by_graph.items()}
    files[WEIGHTS_NAME] = save_arrays(arrays)
    for name, content in files.items():
        (directory / name).write_bytes(content)
    manifest = {
        "format": max(format_versions),
        "files": {name: _compute_digest(content) for name, content in files.items()},
        "sha256": _compute_digest(json.dumps(records).encode()),
        "parts": records,
    }
    manifest_text = json.dumps(manifest, ensure_ascii=False, indent=1) + "\n"
    (directory / MANIFEST_NAME).write_text(manifest_text, encoding="utf-8")


def read_components(directory: Path) -> Any:
    """Return the root component stored in `directory`, after verifying the format version and checksums."""
    if not (directory / MANIFEST_NAME).is_file():
        raise UserError(
            f"{directory} is not a model: it has no {MANIFEST_NAME}. Specify the model directory of a run"
        )
    with translate_corruption_errors(directory):
        manifest = json.loads(_read_file(directory, MANIFEST_NAME))
        if manifest["format"] <= FORMAT_VERSION:
            files = {name: _read_file(directory, name) for name in manifest["files"]}
            _verify_checksums(manifest, files)
            return _decode_components(manifest["parts"], files)
    raise UserError(
        f"the model in {directory} has format {manifest['format']}, but this version reads formats up to "
        f"{FORMAT_VERSION}; upgrade amharic-hate"
    )


@contextmanager
def translate_corruption_errors(directory: Path) -> Iterator[None]:
    """Convert any exception to a `UserError` that reports the model in `directory` as damaged."""
    try:
        yield
    except MissingExtraError:
        raise
    except Exception as error:  # JSON, safetensors and ONNX Runtime share no base exception
        cause = str(error) if isinstance(error, UserError) else f"{type(error).__name__}: {error}"
        cause = cause.splitlines()[0][:200]
        raise UserError(f"the model in {directory} is damaged ({cause}); copy or train it again") from error


def _verify_checksums(manifest: dict[str, Any], files: dict[str, bytes]) -> None:
    expected_digests = {**manifest["files"], MANIFEST_NAME: manifest["sha256"]}
    for name, content in {**files, MANIFEST_NAME: json.dumps(manifest["parts"]).encode()}.items():
        if _compute_digest(content) != expected_digests[name]:
            raise UserError(f"{name} does not match its checksum")


def _decode_components(records: list[dict[str, Any]], files: dict[str, bytes]) -> Serializable:
    components: list[Serializable] = []
    references: dict[str, Any] = {
        "part": components,
        "array": load_arrays(files[WEIGHTS_NAME]),
        "file": files,
    }

    def decode_value(value: Any) -> Any:
        if not isinstance(value, dict):
            return [decode_value(item) for item in value] if isinstance(value, list) else value
        [(tag, content)] = value.items()
        if tag == "map":
            return {key: decode_value(item) for key, item in content.items()}
        return references[tag][content]

    for record in records:
        if record["kind"] not in Serializable.registry:
            raise UserError(f"unknown component {record['kind']}, which may need a newer amharic-hate")
        values = {name: decode_value(value) for name, value in record["fields"].items()}
        components.append(Serializable.registry[record["kind"]].from_serialized(values))
    return components[-1]


def _read_file(directory: Path, name: str) -> bytes:
    path = (directory / name).resolve()
    if path.parent != directory.resolve():
        raise UserError(f"{name} points outside the directory")
    if not path.is_file():
        raise UserError(f"{name} is missing")
    return path.read_bytes()


def _compute_digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
