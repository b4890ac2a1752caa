import subprocess
import sys
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from amharic_hate import load
from amharic_hate.data import load_corpus, read_table, write_table
from amharic_hate.features import Batch
from amharic_hate.sampling import select_posts, selection
from amharic_hate.sampling.selection import compute_uncertainty, select_greedily

RAIN, MARKET = "ዛሬ በከተማው ከባድ ዝናብ ጣለ", "የጤፍ ዋጋ ገበያ ላይ ጨመረ"


@pytest.fixture
def run_sample(run_cli):
    return partial(run_cli, "corpus", "sample")


@pytest.fixture
def export_path(tmp_path, starter_posts):
    posts = [*starter_posts["text"][::12], RAIN, f"{RAIN}!!", "", "plain English words", "ዞርቦች ሰነፍ ናቸው"]
    rows = starter_posts[:0][["text"]].reindex(range(len(posts))).assign(text=posts, Label="old", note="=1+1")
    write_table(rows.assign(id=[f"00{index}" for index in rows.index]), tmp_path / "export.csv")
    return tmp_path / "export.csv"


def test_uncertainty_uses_decision_weights():
    scores = np.array([[0.5, 0.5, 0], [1, 0, 0], [0.6, 0.3, 0.1]])
    assert compute_uncertainty(scores, np.ones(3)) == pytest.approx([1, 0, 0.7])
    assert compute_uncertainty(scores, np.array([1, 2, 1]))[2] == pytest.approx(1)


def test_selection_is_uncertain_diverse_and_unlike_labeled_posts():
    posts = [f"{RAIN} ሀ", f"{RAIN} ለ", f"{MARKET} መ", f"{MARKET} ረ"]
    assert select_greedily(Batch.from_cleaned(posts), np.array([0.1, 0.1, 0.1, 0.9]), 1).tolist() == [3]
    assert select_greedily(Batch.from_cleaned(posts), np.array([1, 0.95, 0.8, 0.7]), 2).tolist() == [0, 2]
    assert select_greedily(
        Batch.from_cleaned([*posts, RAIN, RAIN]), np.array([1, 0.95, 0.8, 0.7]), 1
    ).tolist() == [2]


@given(st.lists(st.lists(st.sampled_from(RAIN.split())).map(" ".join), min_size=1), st.integers(1, 9))
def test_selection_is_distinct_and_a_prefix_of_a_larger_one(posts, count):
    batch, uncertainties = Batch.from_cleaned(posts), np.linspace(0, 1, len(posts))
    selected = select_greedily(batch, uncertainties, count).tolist()
    assert len(set(selected)) == len(selected) == min(count, len(posts))
    assert select_greedily(batch, uncertainties, count + 1).tolist()[:count] == selected


def test_large_export_is_subsampled_by_seed(starter_posts, monkeypatch):
    monkeypatch.setattr(selection, "MAX_CANDIDATES", 20)
    posts, classifier = starter_posts["text"].tolist(), load(fast=True)
    first, repeated, other = (select_posts(posts, classifier, 4, seed=seed).indices for seed in (0, 0, 1))
    assert first == repeated != other


def test_two_rounds_cover_the_export_and_train_reads_the_sheet(export_path, tmp_path, run_sample):
    first, second, labeled_path = (tmp_path / name for name in ("first.xlsx", "second.csv", "done.csv"))
    run_sample(export_path, "--out", first, "-n", 10)
    rows, source = read_table(first).rows, read_table(export_path).rows.set_index("id")
    assert list(rows) == ["text", "input_Label", "note", "id", "label"]
    assert rows["text"].tolist() == source["text"][rows["id"]].tolist()
    assert read_table(first).labels == [""] * 10

    result = run_sample(export_path, "--out", second, "--labelled", first)
    texts = [*rows["text"], *read_table(second).texts]
    assert sorted(texts) == sorted(set(source["text"]) - {f"{RAIN}!!", "", "plain English words"})
    assert "labeled already: 1" in result.stderr

    write_table(rows.assign(label=["hate", "normal"] * 4 + ["", ""]), labeled_path)
    assert load_corpus(labeled_path).posts["label"].tolist() == ["hate", "normal"] * 4


def test_explicit_and_extracted_keywords(export_path, tmp_path, run_sample):
    hate_path = tmp_path / "known.txt"
    hate_path.write_text("ዞርብ ነው\nእሱ ዞርብ ነው\nየዞርብ ነው\n", "utf-8")
    for index, flags in enumerate([("--keywords", "ዞርብ"), ("--keywords-from", hate_path)]):
        run_sample(export_path, "--out", tmp_path / f"{index}.csv", *flags)
        rows = read_table(tmp_path / f"{index}.csv").rows
        assert rows[["text", "keywords"]].to_numpy().tolist() == [["ዞርቦች ሰነፍ ናቸው", "ዞርብ"]]


def test_rejected_arguments_write_nothing(export_path, tmp_path, run_sample):
    out, before = tmp_path / "out.csv", export_path.read_bytes()
    for flags, message in [
        (("--out", export_path, "--overwrite"), "never overwritten"),
        (("--out", out, "--keywords", "ቅርጭጭ"), "no post to label"),
        (("--out", out, "--labeled", export_path), "no post to label"),
        (("--out", out, "--keywords-from", export_path), "no post labeled hate"),
    ]:
        result = run_sample(export_path, "--fast", *flags, expected_code=2)
        assert message in result.stderr
    assert not out.exists() and export_path.read_bytes() == before


def test_runs_with_base_install(export_path, tmp_path):
    blocked = "import sys; sys.modules.update(dict.fromkeys(['sklearn', 'keras', 'gensim']))"
    script = f"{blocked}; from amharic_hate.cli import main; main()"
    flags = ["corpus", "sample", export_path, "-n", "3", "--fast", "--keywords-from", "starter"]
    process = subprocess.run([sys.executable, "-c", script, *flags], capture_output=True, check=True)
    assert len(process.stdout.splitlines()) == 3
