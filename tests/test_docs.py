"""The examples in the README and the manual run, and their links resolve."""

import doctest
import json
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [
    *ROOT.glob("*.md"),
    *(page for directory in ("docs", "corpus", "embeddings") for page in ROOT.glob(f"{directory}/*.md")),
]


def extract_code_blocks(page):
    return re.findall(r"^```(?:python|pycon)\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


def get_page_name(page):
    return page.relative_to(ROOT).as_posix()


@pytest.mark.parametrize("page", sorted(filter(extract_code_blocks, PAGES)), ids=get_page_name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": __name__}
    for block in extract_code_blocks(page):
        if ">>>" not in block:
            exec(compile(block, get_page_name(page), "exec"), namespace)
            continue
        example = doctest.DocTestParser().get_doctest(block, namespace, get_page_name(page), None, 0)
        runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
        assert runner.run(example, clear_globs=False).failed == 0
        namespace = example.globs


@pytest.mark.parametrize("page", sorted(PAGES), ids=get_page_name)
def test_links_resolve(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_notebook_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    cells = json.loads((ROOT / "docs" / "colab.ipynb").read_text("utf-8"))["cells"]
    install, *steps, display = ("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")
    assert "%pip" in install and "IPython" in display  # these two need a notebook
    exec("\n".join(steps), {})
    assert "macro F1" in capsys.readouterr().out and list(tmp_path.glob("runs/*/report.html"))
