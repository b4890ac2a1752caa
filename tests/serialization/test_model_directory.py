import hashlib
import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

from amharic_hate import UserError, load
from amharic_hate.errors import MissingExtraError
from amharic_hate.predict.graph import OnnxGraph
from amharic_hate.serialization.model_directory import read_components, write_components
from amharic_hate.serialization.serializable import Serializable, serialized_field

FIXTURE_DIRECTORY = Path(__file__).parent / "format_1"


class ExtendedComponent(Serializable, serialized_name="TestExtended"):
    size: int = serialized_field("stored_size")
    weights: np.ndarray | None = serialized_field("weights", since_format=2, default=None)
    tables: dict = serialized_field("tables", since_format=2, default_factory=dict)


class NewComponent(Serializable, serialized_name="TestNew", since_format=2):
    inner: Serializable = serialized_field("inner")


@pytest.fixture
def model_directory(tmp_path):
    return shutil.copytree(FIXTURE_DIRECTORY / "blend", tmp_path / "model")


def edit_manifest(directory, edit):
    manifest = json.loads((directory / "model.json").read_text("utf-8"))
    edit(manifest)
    manifest["sha256"] = hashlib.sha256(json.dumps(manifest["parts"]).encode()).hexdigest()
    (directory / "model.json").write_text(json.dumps(manifest))


@pytest.mark.parametrize(
    ("component", "expected_format", "expected_fields"),
    [
        (ExtendedComponent(3), 1, ["stored_size"]),
        (ExtendedComponent(3, np.zeros(2)), 2, ["stored_size", "weights"]),
        (ExtendedComponent(3, tables={"a": np.zeros(2)}), 2, ["stored_size", "tables"]),
        (NewComponent(ExtendedComponent(3)), 2, ["inner"]),
    ],
)
def test_the_manifest_has_the_oldest_sufficient_format(tmp_path, component, expected_format, expected_fields):
    write_components(component, tmp_path)
    manifest = json.loads((tmp_path / "model.json").read_text())
    assert (manifest["format"], list(manifest["parts"][-1]["fields"])) == (expected_format, expected_fields)
    assert repr(read_components(tmp_path)) == repr(component)


def test_a_class_without_explicit_names_cannot_be_defined():
    with pytest.raises(TypeError, match="serialized_name"):

        class UnnamedClass(ExtendedComponent):
            pass

    with pytest.raises(TypeError, match=r"UnnamedField\.size"):

        class UnnamedField(Serializable, serialized_name="TestUnnamedField"):
            size: int = 0

    with pytest.raises(TypeError, match="needs a default"):

        class RequiredNewField(Serializable, serialized_name="TestRequired"):
            size: int = serialized_field("size", since_format=2)

    with pytest.raises(TypeError, match="already registered"):

        class DuplicateName(Serializable, serialized_name="TestExtended"):
            pass


@pytest.mark.parametrize("name", ["model.json", "weights.safetensors", "graph-0.onnx"])
def test_a_truncated_file_is_reported_as_damaged(model_directory, name):
    (model_directory / name).write_bytes((model_directory / name).read_bytes()[:-40])
    with pytest.raises(UserError, match="is damaged"):
        load(model_directory)


def test_a_changed_weight_fails_the_checksum(model_directory):
    content = bytearray((model_directory / "weights.safetensors").read_bytes())
    content[-1] ^= 1
    (model_directory / "weights.safetensors").write_bytes(content)
    with pytest.raises(UserError, match=r"weights\.safetensors does not match its checksum"):
        load(model_directory)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda manifest: manifest.update(format=99), "upgrade amharic-hate"),
        (lambda manifest: manifest["files"].update({"../secret": ""}), "outside the directory"),
        (lambda manifest: manifest["parts"][0].update(kind="os.system"), "os.system"),
        (lambda manifest: manifest["parts"][-1]["fields"].update(scorer=3), "is damaged"),
    ],
)
def test_an_invalid_manifest_is_rejected(model_directory, edit, message):
    edit_manifest(model_directory, edit)
    with pytest.raises(UserError, match=message):
        load(model_directory)


def test_a_symlink_out_of_the_directory_is_not_followed(model_directory):
    outside_path = (model_directory / "weights.safetensors").rename(model_directory.parent / "weights")
    (model_directory / "weights.safetensors").symlink_to(outside_path)
    with pytest.raises(UserError, match="outside the directory"):
        load(model_directory)


def test_a_graph_with_external_data_is_rejected():
    import onnx

    tensor = onnx.numpy_helper.from_array(np.zeros(4, "f"), "w")
    onnx.external_data_helper.set_external_data(tensor, "../secret")
    model = onnx.helper.make_model(onnx.helper.make_graph([], "g", [], [], [tensor]))
    with pytest.raises(UserError, match="other files"):
        OnnxGraph(model.SerializeToString())


def test_a_missing_extra_is_not_reported_as_damage(monkeypatch):
    monkeypatch.setitem(sys.modules, "tokenizers", None)
    with pytest.raises(MissingExtraError, match=r"\[tokenizers\]"):
        load(FIXTURE_DIRECTORY / "hate-detector")
