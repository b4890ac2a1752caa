import pickle
import runpy
import shutil
import tomllib
from pathlib import Path

import pytest

from amharic_hate import Config, train
from amharic_hate.config.pipeline import resolve_vector_settings

ROOT = Path(__file__).parents[2]
FIXTURES = ROOT / "tests" / "fixtures" / "runs-0.1.0"


def test_overrides_take_precedence_over_file_and_preset(tmp_path):
    path = tmp_path / "config.toml"
    path.write_text('preset = "thesis"\nhead = "rf"\n[cnn-gru]\nepochs = 3\n')
    config = Config.read(path, {"head": "softmax", "cnn-gru.filters": 7})
    section = config.sections["cnn-gru"]
    assert (config.head, section.epochs, section.filters, section.optimizer) == ("softmax", 3, 7, "adamax")


@pytest.mark.parametrize("section", ["cnn_gru", "cnn-gru"])
@pytest.mark.parametrize("key", ["cnn_gru.epochs", "cnn-gru.epochs"])
def test_override_takes_precedence_under_either_section_spelling(section, key, tmp_path):
    (tmp_path / "config.toml").write_text(f"[{section}]\nepochs = 3\nfilters = 5\n")
    for config in (
        Config.read(tmp_path / "config.toml", {key: 7}),
        Config.read(tmp_path / "config.toml").with_overrides({key: 7}),
    ):
        assert (config.sections["cnn-gru"].epochs, config.sections["cnn-gru"].filters) == (7, 5)


def test_config_round_trips_through_toml_and_pickle(tmp_path):
    config = Config(preset="thesis", normalizer={"fold_wu": True}, rnn={"units": 3})
    (tmp_path / "config.toml").write_text(config.to_toml())
    assert Config.read(tmp_path / "config.toml") == config == pickle.loads(pickle.dumps(config))
    assert config.normalizer.fold_wu and config != Config(preset="thesis")


@pytest.mark.parametrize("name", ["config.toml", "thesis-config.toml"])
def test_config_of_version_0_1_0_keeps_every_value(name):
    stored = tomllib.loads((FIXTURES / name).read_text("utf-8"))
    values = Config.read(FIXTURES / name).to_dict()
    for key, expected in stored.items():
        assert (
            expected.items() <= values[key].items() if isinstance(expected, dict) else expected == values[key]
        )


def test_config_of_version_0_1_0_trains(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(FIXTURES / "posts.csv", tmp_path)
    metrics = train(Config.read(FIXTURES / "config.toml", {"jobs": 1})).metrics
    assert (metrics["n"], metrics["classes"]) == (80, ["religious-hate", "ethnic-hate", "normal"])


def test_only_a_private_corpus_defaults_to_pretrained_vectors():
    assert resolve_vector_settings(Config(), public=False).emb == "pretrained"
    assert resolve_vector_settings(Config(), public=True).emb == "fasttext-sg"
    assert resolve_vector_settings(Config(text="none"), public=False).emb == "fasttext-sg"


def test_settings_reference_is_current():
    page = runpy.run_path(str(ROOT / "docs" / "generate_settings.py"))["generate_settings_page"]()
    assert (ROOT / "docs" / "settings.md").read_text("utf-8") == page, "run python docs/generate_settings.py"
    assert page.count("\n| `") == len(Config().to_flat_dict())
