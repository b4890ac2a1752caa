"""The cases are model-written, and no native speaker has checked them."""

import json
from pathlib import Path

import pytest

from amharic_hate.text import Normalizer


def parametrize_cases(name):
    rows = json.loads((Path(__file__).parent / "cases" / f"{name}.json").read_text(encoding="utf-8"))
    return pytest.mark.parametrize("case", rows, ids=[row["description"] for row in rows])


def run_case(case):
    return getattr(Normalizer(**case.get("settings", {})), case.get("function", "normalize"))(case["text"])


@parametrize_cases("changed")
def test_changed(case):
    assert run_case(case) == case["expected"]
    assert run_case(case | {"text": case["expected"]}) == case["expected"]


@parametrize_cases("negative")
def test_unchanged(case):
    assert run_case(case) == case["text"]


@parametrize_cases("known-failures")
@pytest.mark.xfail(strict=True)
def test_known_failure(case):
    assert run_case(case) == case["expected"]
