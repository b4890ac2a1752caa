"""The notebook's install cell. test_docs.py runs the other cells."""

import json
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]


def run_install_cell(monkeypatch, source="", has_tensorflow=True):
    """Run the cell without its %pip line, and return the requirement that it would install."""
    monkeypatch.setattr("importlib.util.find_spec", lambda name: has_tensorflow or None)
    cells = json.loads((ROOT / "docs" / "colab.ipynb").read_text("utf-8"))["cells"]
    code, _ = "".join(cells[1]["source"]).split("%pip")
    namespace = {}
    exec(code.replace('SOURCE = ""', f"SOURCE = {source!r}"), namespace)
    return namespace["package"]


def test_default_source_is_the_checkout(monkeypatch):
    monkeypatch.chdir(ROOT / "docs")
    assert run_install_cell(monkeypatch, has_tensorflow=False) == f"amharic-hate[train] @ {ROOT.as_uri()}"


def test_default_source_is_an_uploaded_archive(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit, match="Set SOURCE"):
        run_install_cell(monkeypatch)
    (tmp_path / "amharic-hate-main.zip").touch()
    assert run_install_cell(monkeypatch).endswith("/amharic-hate-main.zip")


def test_existing_tensorflow_is_not_replaced(monkeypatch):
    requirement = run_install_cell(monkeypatch, "https://example.org/project.git")
    assert requirement == "amharic-hate[train-base] @ git+https://example.org/project.git"
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["optional-dependencies"]
    assert "amharic-hate[train-base]" in extras["train"]
    assert not [name for name in extras["train-base"] if name.startswith(("tensorflow", "amharic-hate"))]
