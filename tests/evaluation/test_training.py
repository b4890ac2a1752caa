import json
import random
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from amharic_hate import Config, UserError, clean, train
from amharic_hate.config import pipeline
from amharic_hate.data import read_table
from amharic_hate.evaluation import folds
from amharic_hate.evaluation.experiment import Experiment
from amharic_hate.models.dataset import Dataset
from amharic_hate.models.splits import assign_folds

ROOT = Path(__file__).parents[2]
FAST_SETTINGS = {"model": "ngram", "folds": 3, "jobs": 1}


def test_train_script_runs_offline_on_starter_corpus(starter_posts, tmp_path):
    flags = ["--head", "svm", "--emb", "fasttext-sg", "--folds", "2", "--jobs", "1"]
    sizes = ["cnn-gru.epochs=2", "cnn-gru.filters=8", "vectors.buckets=5000", "vectors.dimensions=16"]
    command = [sys.executable, ROOT / "train.py", *flags, "--set", *sizes]
    process = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8", check=True)
    [directory] = (tmp_path / "runs").iterdir()
    documents = [(directory / name).read_text("utf-8") for name in ("report.html", "model/README.md")]
    for text in (process.stdout, *documents):
        assert "Using the starter corpus" in text
    assert "trained without: enh, afrisenti" in process.stderr
    assert not any(noise in process.stderr.lower() for noise in ("tensorflow", "absl", "warning"))
    metrics = json.loads((directory / "metrics.json").read_text("utf-8"))
    assert metrics["n"] == len(read_table(directory / "predictions.csv")) == len(starter_posts)
    assert metrics["macro_f1"] > 0.5 and set(metrics["members"]) == {"cnn-gru", "ngram"}
    assert len(list(directory.glob("figures/*.pdf"))) == len(list(directory.glob("figures/*.png"))) == 5
    assert Config.read(directory / "config.toml").head == "svm"

    script = (
        "import sys, amharic_hate;"
        "assert amharic_hate.load(sys.argv[1]).classify(['\\u1230\\u120b\\u121d'])[0].label;"
        "assert not {'tensorflow', 'keras', 'gensim', 'sklearn', 'pydantic', 'onnx'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, directory / "model"], check=True)


def test_random_labels_with_duplicates_score_at_chance(starter_posts, tiny_settings, write_posts, tmp_path):
    rng = random.Random(0)
    posts = starter_posts.assign(label=[rng.choice(["hate", "normal"]) for _ in starter_posts["text"]])
    duplicates = [posts.assign(text=posts["text"] + suffix) for suffix in ("", " !!", " @user again 😀")]
    path = write_posts(pd.concat(duplicates))
    metrics = train(Config(**{**tiny_settings, "data": path, "text": path}, out=tmp_path / "run")).metrics
    for scores in (metrics, *metrics["members"].values()):
        assert 0.42 < scores["roc_auc"] < 0.58


@settings(max_examples=25)
@given(
    st.lists(st.tuples(st.integers(0, 29), st.sampled_from(["", "!", " x"]), st.sampled_from("ab"))),
    st.integers(0, 9),
)
def test_duplicates_share_a_fold(duplicates, seed):
    texts = [f"ሠላም {chr(0x1208 + 8 * index)}{chr(0x1209 + 8 * (index % 3))}ት" for index in range(30)]
    rows = [(text, "ab"[index % 2]) for index, text in enumerate(texts)]
    rows += [(texts[index] + suffix, label) for index, suffix, label in duplicates]
    dataset = Dataset(pd.DataFrame(rows, columns=["text", "label"]), ("a", "b"))
    fold_indices = assign_folds(dataset, 3, seed)
    assert set(fold_indices) == {0, 1, 2} and np.array_equal(fold_indices, assign_folds(dataset, 3, seed))
    assert pd.Series(fold_indices).groupby(dataset.rows["text"].map(clean)).nunique().max() == 1


def test_splits_are_disjoint_and_score_every_post_once(starter_posts):
    splits = Experiment.from_config(Config(data="starter", **FAST_SETTINGS)).build_splits()
    assert all(set(training_set.texts).isdisjoint(test_set.texts) for training_set, test_set in splits)
    assert sorted(text for _, test_set in splits for text in test_set.texts) == sorted(starter_posts["text"])


def test_test_posts_reach_neither_training_nor_vectors(
    starter_posts, tiny_settings, write_posts, monkeypatch
):
    test_posts = starter_posts[:40].assign(text=starter_posts["text"][:40] + " @user")
    sentences = []
    monkeypatch.setattr(pipeline, "load_or_train_embedding", lambda *args: sentences.extend(args[-1]()))
    config = Config(**{**tiny_settings, "text": "starter"}, test=write_posts(test_posts))
    experiment = Experiment.from_config(config)
    experiment.build_model(config)
    assert experiment.exclusion_counts == {"also in the test set": 40}
    assert experiment.training.texts == starter_posts["text"][40:].tolist()
    assert len(sentences) == len(starter_posts) - 40


def test_exclude_and_text_use_the_text_column(starter_posts, tiny_settings, tmp_path, monkeypatch):
    posts = starter_posts[["text", "label"]].rename(columns={"text": "body"}).assign(text="ሌላ ርዕስ ነው")
    posts.to_csv(tmp_path / "posts.csv", index=False)
    posts[:30].to_csv(tmp_path / "exclude.csv", index=False)
    starter_posts[["text"]][30:35].to_csv(tmp_path / "other.csv", index=False)
    (tmp_path / "lines.txt").write_text("\n".join(posts["body"][35:40]), encoding="utf-8")
    paths = {
        "data": tmp_path / "posts.csv",
        "text": tmp_path / "exclude.csv",
        "exclude": [tmp_path / name for name in ("exclude.csv", "other.csv", "lines.txt")],
    }
    sentences = []
    monkeypatch.setattr(pipeline, "load_or_train_embedding", lambda *args: sentences.extend(args[-1]()))
    config = Config(**{**tiny_settings, **paths}, text_column="body")
    experiment = Experiment.from_config(config)
    experiment.build_model(config)
    assert experiment.training.texts == starter_posts["text"][40:].tolist()
    assert sentences == []


def test_two_class_test_set_merges_predicted_offensive(starter_posts, write_posts, tmp_path):
    test_posts = starter_posts[1::2].assign(
        label=lambda posts: posts["label"].where(posts["label"] == "normal", "hate")
    )
    paths = {"data": write_posts(starter_posts[::2]), "test": write_posts(test_posts, "test.csv")}
    run = train(Config(**paths, model="ngram", jobs=1, out=tmp_path / "run"))
    assert run.metrics["classes"] == ["hate", "normal"] and "offensive counts as hate" in str(run.report)
    assert run.classifier().classes == ("hate", "offensive", "normal")


def test_run_completes_if_the_cache_is_not_writable(ngram_run, tmp_path, monkeypatch, capsys):
    (tmp_path / "file").touch()
    monkeypatch.setenv("AMHARIC_HATE_CACHE", str(tmp_path / "file" / "cache"))
    assert train(ngram_run.config.with_overrides({"out": tmp_path / "run"})).metrics == ngram_run.metrics
    assert capsys.readouterr().err.count("Cannot write in the cache") == 1


def test_labels_and_file_names_are_escaped_everywhere(starter_posts, write_posts, tmp_path, run_cli):
    markup = "\x1b[31m<img src=x>![a](b)\x9b"
    posts = starter_posts[::4].assign(
        label=lambda posts: np.where(posts["label"] == "normal", markup, "sport")
    )
    path = write_posts(posts.assign(channel=markup), f"{markup}.csv", ["channel"])
    flags = ["--data", path, "--model", "ngram", "--folds", 2, "--jobs", 1, "--by", "channel"]
    results = [
        run_cli("train", *flags, "--out", tmp_path / "run"),
        run_cli("compare", *flags, "--out", tmp_path / "comparison"),
        run_cli("evaluate", path, "--model", tmp_path / "run", "--out", tmp_path / "\x1b[2J"),
    ]
    documents = {
        path.name: path.read_text("utf-8")
        for path in tmp_path.glob("*/**/*")
        if path.suffix in (".md", ".html", ".tex")
    }
    for text in (*documents.values(), *(result.stdout + result.stderr for result in results)):
        assert "\x1b" not in text and "\x9b" not in text
    for name in ("README.md", "table.md"):
        assert (
            "&lt;img" in documents[name] and "<img" not in documents[name] and "](b)" not in documents[name]
        )
    assert "<img src=x" not in documents["report.html"] and "channel" not in documents["README.md"]


def test_interrupted_run_resumes_from_completed_folds(ngram_run, tmp_path, monkeypatch):
    config = ngram_run.config.with_overrides({"out": tmp_path / "run"})
    started_folds, run_fold = [], folds.run_fold

    def interrupt_third_fold(fold):
        started_folds.append(fold)
        if len(started_folds) == 3:
            raise KeyboardInterrupt
        return run_fold(fold)

    monkeypatch.setattr(folds, "run_fold", interrupt_third_fold)
    with pytest.raises(KeyboardInterrupt):
        train(config)
    assert not (tmp_path / "run").exists()
    assert train(config).metrics == ngram_run.metrics
    assert len(started_folds) == 5  # four fits and the interrupted one


def test_existing_files_are_not_replaced(ngram_run, tmp_path):
    with pytest.raises(UserError, match="--overwrite"):
        train(ngram_run.config)
    (tmp_path / "thesis.docx").touch()
    with pytest.raises(UserError, match=r"thesis\.docx"):
        train(ngram_run.config.with_overrides({"out": tmp_path}), overwrite=True)


@pytest.mark.parametrize("name", ["figures/my-plot.png", "model/notes.txt", "model/old/model.json"])
def test_overwrite_keeps_nested_user_files(name, ngram_run, tmp_path):
    directory = shutil.copytree(ngram_run.folder, tmp_path / "run")
    (directory / name).parent.mkdir(exist_ok=True)
    (directory / name).touch()
    with pytest.raises(UserError, match="did not write"):
        train(ngram_run.config.with_overrides({"out": directory}), overwrite=True)
    assert (directory / name).exists()


def test_overwrite_replaces_an_earlier_run(ngram_run, tmp_path):
    directory = shutil.copytree(ngram_run.folder, tmp_path / "run")
    (directory / "model" / "graph-0.onnx").touch()
    assert train(ngram_run.config.with_overrides({"out": directory}), overwrite=True).folder == directory
    assert not (directory / "model" / "graph-0.onnx").exists() and list(tmp_path.iterdir()) == [directory]


def test_custom_ethiopic_classes_train_and_posts_are_escaped(starter_posts, write_posts, tmp_path, recwarn):
    labels = np.where(starter_posts["label"] == "normal", "ዜና", "ስፖርት")
    posts = starter_posts.assign(label=labels, text="=<script> " + starter_posts["text"])
    run = train(Config(data=write_posts(posts), **FAST_SETTINGS, out=tmp_path / "run"))
    assert set(run.classifier().classify(["ሰላም ነው"])[0].scores) == {"ዜና", "ስፖርት"}
    page = (run.folder / "report.html").read_text("utf-8")
    assert "&lt;script&gt;" in page and "<script" not in page
    assert read_table(run.folder / "predictions.csv").texts == posts["text"].tolist()
    assert not [warning for warning in recwarn if "Glyph" in str(warning.message)]
    for name in ("model.json", "README.md"):
        assert tmp_path.name not in (run.folder / "model" / name).read_text("utf-8").replace("\\", "")


@pytest.mark.parametrize(
    ("content", "flags", "message"),
    [
        (None, [], "posts.csv"),
        ("text,label\n", [], "no "),
        ("text,label\nሰላም ነው,1\nክፉ ሰው,0\n", [], "--labels"),
        ("text,label\nሰላም ነው,normal\nክፉ ሰው,hate\n", [], "fewer than the 10 folds"),
        ("text,label\nሰላም ነው,normal\n", [], "two classes"),
        ("", ["--head", "knn"], "head"),
        ("", ["--model", "lstm"], "choose one of"),
        ("", ["--set", "epochs=3"], "unknown setting epochs"),
        ("", ["--set", "cnn-gru.dropout=2"], "cnn-gru.dropout"),
    ],
)
def test_invalid_input_fails_with_one_line_before_training(
    content, flags, message, tmp_path, run_cli, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Experiment, "build_model", None)
    if content is not None:
        Path("posts.csv").write_text(content, encoding="utf-8")
    [line] = run_cli("train", "--data", "posts.csv", *flags, expected_code=2).stderr.splitlines()
    assert message in line


def test_trac2024_has_6001_posts_in_four_classes(real_data):
    experiment = Experiment.from_config(Config())
    assert (len(experiment.training), len(experiment.training.classes)) == (6001, 4)
    assert sum(experiment.exclusion_counts.values()) == 2257
