"""Models saved by release 0.1.0 load and score as they did then.

format_1/ has small models that 0.1.0 trained on the starter corpus, and expected.json has its predictions.
Never regenerate them with a later release.
"""

import json
from dataclasses import fields
from pathlib import Path

import pytest

from amharic_hate import load
from amharic_hate.constants import is_hate
from amharic_hate.predict.saved_model import SavedModel
from amharic_hate.serialization.serializable import Serializable

FIXTURE_DIRECTORY = Path(__file__).parent / "format_1"
EXPECTED = json.loads((FIXTURE_DIRECTORY / "expected.json").read_text("utf-8"))
MODEL_NAMES = sorted({case["model"] for case in EXPECTED["cases"]})


def read_manifest(directory):
    return json.loads((directory / "model.json").read_text("utf-8"))


@pytest.mark.parametrize(
    "case", EXPECTED["cases"], ids=lambda case: "-".join([case["model"], *case["options"]])
)
@pytest.mark.parametrize("copy_count", [1, 60])
def test_predictions_match_the_release(case, copy_count):
    if case["model"] == "hate-detector":
        pytest.importorskip("tokenizers")
    classifier = load(FIXTURE_DIRECTORY / case["model"], **case["options"])
    predictions = classifier.classify(EXPECTED["posts"] * copy_count)
    for prediction, expected in zip(predictions, case["predictions"] * copy_count, strict=True):
        assert list(prediction.scores.values()) == pytest.approx(expected["scores"], abs=2e-5)
        assert (prediction.target, prediction.intensity) == (expected["target"], expected["intensity"])
        if "recall" in case["options"] and not is_hate(expected["label"]):
            assert not is_hate(prediction.label)  # 0.1.0 relabeled hate below the threshold as offensive
        else:
            assert prediction.label == expected["label"]


@pytest.mark.parametrize("name", MODEL_NAMES)
def test_saving_a_format_1_model_again_writes_the_same_files(name, tmp_path):
    SavedModel.load_model(FIXTURE_DIRECTORY / name).save_model(tmp_path / name)
    assert read_manifest(tmp_path / name) == read_manifest(FIXTURE_DIRECTORY / name)


def test_classes_and_fields_that_are_not_in_the_fixtures_declare_a_later_format():
    fixture_schema = {
        record["kind"]: set(record["fields"])
        for name in MODEL_NAMES
        for record in read_manifest(FIXTURE_DIRECTORY / name)["parts"]
    }
    declared_schema = {
        name: {
            field.metadata["serialized_name"]
            for field in fields(component_class)
            if field.metadata["since_format"] == 1
        }
        for name, component_class in Serializable.registry.items()
        if component_class.since_format == 1
        and component_class.__module__.startswith(("amharic_hate.features", "amharic_hate.predict"))
    }
    assert declared_schema == fixture_schema
