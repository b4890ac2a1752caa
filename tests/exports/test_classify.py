import json
import subprocess
import sys
import time
from collections import Counter
from dataclasses import replace
from functools import partial
from itertools import cycle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from amharic_hate import load
from amharic_hate.console.escaping import escape_control_characters
from amharic_hate.constants import MAX_POST_CHARS
from amharic_hate.data import load_corpus, read_table, write_table
from amharic_hate.exports import ChunkAnnotator, scoring
from amharic_hate.exports import files as exports
from amharic_hate.features.named_groups import find_named_groups
from amharic_hate.predict import Classifier
from benchmarks.export_writers import CHAT, EXPORT_FORMATS

POST = "ሰላም ነው ወንድሜ"
CONTROLS = "\x1b[2J\x9b\x07\x7f\u202e"


@pytest.fixture(scope="module")
def classifier():
    return load()


@pytest.fixture(scope="module")
def posts():
    return [*load_corpus("starter").posts["text"][::20], "", "Good morning to you", '=ሰላም, "ነው"\nወንድሜ']


@pytest.fixture
def run_classify(run_cli, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(exports, "CHUNK_ROWS", 7)
    return partial(run_cli, "classify")


def parse_records(output):
    return [json.loads(line) for line in output.stdout.splitlines()]


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "jsonl", "parquet"])
def test_every_row_and_column_is_written_in_order(run_classify, classifier, posts, suffix):
    rows = pd.DataFrame({"id": [str(1477440446326624262 + n) for n in range(len(posts))], "Tweet": posts})
    write_table(rows, "in.csv")
    output = run_classify("in.csv", "--out", f"out.{suffix}")
    table, results = read_table(f"out.{suffix}"), classifier.classify(posts)
    scores = [f"score_{name}" for name in classifier.classes]
    added = ["predicted_label", *scores, "predicted_target", "predicted_intensity", "not_judged"]
    assert list(table.rows) == ["id", "Tweet", *added, "threat_score", "groups_named"]
    assert (table.strings("id"), table.texts) == (rows["id"].tolist(), posts)
    assert table.strings("predicted_label") == [result.label or "" for result in results]
    assert table.strings("predicted_target") == [result.target or "" for result in results]
    assert table.strings("not_judged") == [result.reason or "" for result in results]
    for name in classifier.classes:
        written = [float(cell or -1) for cell in table.strings(f"score_{name}")]
        assert written == pytest.approx([result.scores.get(name, -1) for result in results], abs=1e-4)
    assert table.label_column is None
    assert output.stdout == ""
    counts = Counter(result.label for result in results)
    for part in (
        f"{len(posts)} posts",
        f"{counts['normal']} normal",
        f"{counts[None]} not judged",
        "empty: 1",
    ):
        assert part in output.stderr


def test_text_standard_input_and_a_file_give_the_same_lines(run_classify, tmp_path):
    (tmp_path / "in.txt").write_text(f"{POST}\nGood morning\n", encoding="utf-8")
    expected = parse_records(run_classify("in.txt", "--explain"))
    assert parse_records(run_classify("--explain", stdin=f"{POST}\nGood morning\n")) == expected
    assert parse_records(run_classify("--text", POST, "--text", "Good morning", "--explain")) == expected
    run_classify("--text", POST, "--text", "Good morning", "--explain", "--out", "out.jsonl")
    assert read_table("out.jsonl").rows.to_dict("records") == expected
    assert set(expected[0]["top_words"].split(", ")) <= {"", *POST.split()}
    assert (expected[1]["predicted_label"], expected[1]["score_normal"]) == (None, None)


def test_no_column_of_the_input_is_overwritten(run_classify):
    (row,) = parse_records(run_classify(stdin=f"text,Predicted_Label,score_normal\n{POST},mine,7\n"))
    assert (row["Predicted_Label"], row["score_normal"]) == ("mine", "7")
    assert {"predicted_label_2", "score_normal_2"} <= row.keys()

    lines = [{"text": POST}] * 8 + [{"text": POST, "predicted_label": "mine"}] * 8
    output = run_classify(stdin="\n".join(map(json.dumps, lines)))
    rows = parse_records(output)
    assert len({row["predicted_label"] for row in rows}) == 1
    assert [row.get("input_predicted_label") for row in rows] == [None] * 8 + ["mine"] * 8
    assert "input_predicted_label" in output.stderr


def test_a_post_over_the_limit_keeps_its_row(run_classify):
    long, short = parse_records(run_classify(stdin=f"{'ሀ' * (MAX_POST_CHARS + 1)}\n{POST}\n"))
    assert "limit" in long["not_judged"]
    assert short["predicted_label"]


def test_a_header_alone_gives_a_header(run_classify):
    assert "0 posts" in run_classify("--out", "out.csv", stdin="id,text\n").stderr
    assert "predicted_label" in read_table("out.csv").rows


def test_errors_leave_existing_files_unchanged(run_classify, tmp_path):
    source, previous = tmp_path / "in.jsonl", tmp_path / "out.csv"
    content = (json.dumps({"text": POST}) + "\n") * 30 + "{"
    source.write_text(content)
    previous.write_text("previous")
    assert "input" in run_classify("in.jsonl", "--out", "in.jsonl", "--overwrite", expected_code=2).stderr
    assert "--overwrite" in run_classify("in.jsonl", "--out", "out.csv", expected_code=2).stderr
    assert "--overwrite" in run_classify("--text", POST, "--out", "out.csv", expected_code=2).stderr
    assert "line 31" in run_classify("in.jsonl", "--out", "out.csv", "--overwrite", expected_code=2).stderr
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {
        "in.jsonl": content,
        "out.csv": "previous",
    }


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["in.csv", "--text", POST], "not both"),
        (["missing.csv"], "no such file"),
        (["--text", "\udcff"], "UTF-8"),
        (["--text", POST, "--out", "out.doc"], ".csv"),
        (["--text", POST, "--hate-share", "5"], "between 0 and 1"),
    ],
)
def test_usage_errors_are_one_line(run_classify, args, message):
    (line,) = run_classify(*args, expected_code=2).stderr.splitlines()
    assert message in line


@pytest.mark.parametrize("width", [80, 160])
def test_a_terminal_gets_a_table_and_no_control_characters(run_classify, monkeypatch, width):
    monkeypatch.setenv("COLUMNS", str(width))
    lines = "\n".join([json.dumps({"text": f"ሰላም{CONTROLS}ነው" + " ወንድሜ" * 50})] * 9)
    table = run_classify(stdin=lines, is_terminal=True).stdout
    assert [line.split()[0] for line in table.splitlines() if line[0] != " "] == ["row", *"123456789"]
    assert max(map(len, table.splitlines())) == width
    outputs = [
        table,
        run_classify("--text", f"ሰላም{CONTROLS}ነው ወንድሜ", "--explain", is_terminal=True).stdout,
        run_classify("--text", POST + CONTROLS).stdout,
        run_classify(stdin=json.dumps({f"a{CONTROLS}": POST, "b": POST, "id": 1}), expected_code=2).stderr,
    ]
    for text in outputs:
        assert "\\u001b" in text
        assert text.replace("\n", "").isprintable()


@given(st.text())
def test_escaping_keeps_the_meaning_of_json(text):
    assert json.loads(escape_control_characters(json.dumps(text, ensure_ascii=False))) == text


def test_custom_scorer_and_classes(classifier, posts, tmp_path):
    custom_classes = [f"topic-{number}" for number in range(len(classifier.classes))]
    model = Classifier(replace(classifier.model, classes=custom_classes))
    write_table(pd.DataFrame({"id": range(len(posts)), "text": posts}), tmp_path / "in.csv")
    totals = exports.classify_file(
        tmp_path / "in.csv", lambda chunks: map(model.columns, chunks), out=tmp_path / "out.csv"
    )
    assert (list(totals.labels), totals.posts) == (custom_classes, len(posts))
    assert "score_topic-0" in read_table(tmp_path / "out.csv").rows


def test_scoring_reads_only_one_chunk_ahead(classifier):
    chunks = iter([[POST]] * 10)
    next(iter(scoring.scoring_ahead(classifier)(chunks)))
    assert len(list(chunks)) == 8


def test_directory_is_scored_into_one_table(run_classify, tmp_path):
    (tmp_path / "week").mkdir()
    (tmp_path / "week" / "a.json").write_text(EXPORT_FORMATS["telegram.json"]([POST]), "utf-8")
    (tmp_path / "week" / "b.csv").write_text(f"Comment,likes\n{POST},3\n", "utf-8")
    (tmp_path / "week" / "notes\u202e.pdf").touch()
    stderr = run_classify("week", "--out", "out.csv").stderr
    table = read_table("out.csv")
    assert (table.texts, table.strings("source_file")) == ([POST, POST], ["a.json", "b.csv"])
    assert (table.strings("chat"), table.strings("likes")) == ([CHAT, ""], ["", "3"])
    assert "Skipped notes\\u202e.pdf" in stderr and "b.csv: the text column is Comment" in stderr


def test_named_groups_and_watchlist_matches(run_classify, tmp_path):
    (tmp_path / "terms.txt").write_text("ቡና\n", "utf-8")
    posts = f"ኦሮሞ እና አማራ ቡና ይወዳሉ\n{POST}\n"
    plain = parse_records(run_classify(stdin=posts))
    rows = parse_records(run_classify("--watchlist", "terms.txt", stdin=posts))
    assert [row.pop("watchlist_matches") for row in rows] == ["ቡና", ""]
    assert rows == plain
    assert [row["groups_named"] for row in rows] == ["oromo, amhara", ""]
    table = run_classify("--watchlist", "terms.txt", stdin=posts, is_terminal=True).stdout
    assert "watchlist matches: ቡና" in table


def test_reused_cleaning_finds_the_same_groups(classifier):
    posts = [
        "ለኦሮሞዎች ሰላም",
        POST,
        "አ.ማ.ራ ነኝ ወንድሜ",
        "",
        "ሰላም ነው amharas",
        "the Oromo people are here",
        "ሌላ አማራጭ",
    ]
    expected = [", ".join(groups) for groups in find_named_groups(posts)]
    assert sum(map(bool, expected)) == 4
    assert ChunkAnnotator(classifier)(posts).annotations["groups_named"] == expected


def test_threat_score_is_written(run_classify, monkeypatch):
    columns = Classifier.columns

    def add_threats(self, posts, **options):
        return replace(columns(self, posts, **options), threats=np.full(len(posts), 0.87654))

    monkeypatch.setattr(Classifier, "columns", add_threats)
    assert parse_records(run_classify(stdin=POST))[0]["threat_score"] == 0.8765
    assert "0.88" in run_classify("--text", POST, is_terminal=True).stdout


def test_warning_when_nearly_every_post_is_declined(run_classify):
    stderr = run_classify(stdin=POST.encode().decode("latin-1")).stderr
    assert "1 of 1 posts were not judged" in stderr and "Latin-1" in stderr
    assert "Warning" not in run_classify(stdin=f"{POST}\nGood morning to you\n").stderr


def test_worker_processes_give_the_same_results_in_order(classifier, posts, monkeypatch):
    monkeypatch.setattr(scoring, "WORKER_START_SECONDS", 0)
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    annotator, local_indices = ChunkAnnotator(classifier), []
    expected = [annotator([post]) for post in posts[:5]]
    call = ChunkAnnotator.__call__
    monkeypatch.setattr(
        ChunkAnnotator, "__call__", lambda self, chunk: local_indices.append(0) or call(self, chunk)
    )
    chunks = ([post] for post in cycle(posts[:5]))
    for index, result in enumerate(scoring.map_in_processes(annotator, chunks)):
        assert result.scores == pytest.approx(expected[index % 5].scores, abs=1e-6)
        if index > len(local_indices) + 10:  # the other chunks were scored by the worker
            break
        assert index < 2000
        time.sleep(0.02)


def test_one_post_loads_no_heavy_library():
    code = (
        "import atexit, sys; atexit.register(lambda: print(*sys.modules)); "
        "from amharic_hate.cli import main; main(['classify', '--text', 'selam new'])"
    )
    modules = subprocess.check_output([sys.executable, "-c", code], encoding="utf-8").split()
    assert "amharic_hate.exports" in modules
    assert not {"pandas", "pyarrow", "fastapi", "sklearn", "tensorflow", "gensim"}.intersection(modules)
