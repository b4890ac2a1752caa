import json
import shutil
import subprocess
import sys

import openpyxl
import pandas as pd
import pytest

from amharic_hate.errors import UserError
from amharic_hate.monitoring import write_report
from amharic_hate.predict import Classifier

SAMPLE_SIZE = 60


def read_sample(path):
    return pd.read_excel(path, engine="openpyxl")


@pytest.fixture(scope="module")
def feed(tmp_path_factory, starter_posts):
    """Two weekly exports, a first report on week1, its labeled sample, and the report with those labels."""
    directory = tmp_path_factory.mktemp("feed")
    posts = starter_posts[["text", "label"]].sample(240, random_state=0)
    posts.iloc[::12, 0] = "'-1+1 \r\n" + posts["text"][::12] + " "
    posts = posts.assign(
        id=range(240), chat=["a", "b"] * 120, date=["2024-03-04"] * 120 + ["2024-03-11"] * 120
    )
    for name, rows in [("week1", posts[:120]), ("week2", posts[120:])]:
        (directory / name).mkdir()
        rows.drop(columns="label").to_csv(directory / name / "posts.csv", index=False)
    labels = {"".join(text.split()): label for text, label in zip(posts["text"], posts["label"], strict=True)}

    class Feed:
        week1, week2, first = directory / "week1", directory / "week2", directory / "first"

        @staticmethod
        def fill_labels(path):
            sample = read_sample(path)
            keys = sample["text"].str.replace(r"\s|_x000D_", "", regex=True)
            return sample.assign(label=keys.map(labels))

    Feed.unlabeled_report = write_report(Feed.week1, Feed.first, sample_size=SAMPLE_SIZE, fast=True)
    Feed.sample = Feed.fill_labels(Feed.first / "sample.xlsx")
    Feed.sample.to_excel(directory / "labeled.xlsx", index=False)
    Feed.labeled_path = directory / "labeled.xlsx"
    Feed.report = write_report(Feed.week1, directory / "second", decisions=Feed.labeled_path, fast=True)
    return Feed


def test_first_run_writes_flags_and_a_blind_sample(feed):
    assert json.loads((feed.first / "report.json").read_text("utf-8")) == feed.unlabeled_report
    assert (feed.unlabeled_report["post_count"], feed.unlabeled_report["prevalence"]) == (120, None)
    assert "--decisions" in (feed.first / "report.html").read_text("utf-8")
    assert "channels" in openpyxl.load_workbook(feed.first / "report.xlsx").sheetnames
    sample = read_sample(feed.first / "sample.xlsx")
    assert list(sample) == ["text", "label", "sample_id"] and len(sample) == SAMPLE_SIZE
    assert sample["label"].isna().all() and sample["text"].str.startswith("'-").any()
    assert feed.report["label_count"] == SAMPLE_SIZE and feed.report["prevalence"]["high"] < 1


def write_unicode_text(sample, path):
    sample.to_csv(path, sep="\t", encoding="utf-16", index=False)


SPREADSHEET_EDITS = {
    "sorted.xlsx": lambda sample, path: sample.sort_values("label").to_excel(path, index=False),
    "partly-sorted.xlsx": lambda sample, path: (
        sample[::-1].assign(sample_id=sample["sample_id"].to_numpy()).to_excel(path, index=False)
    ),
    "no-id.xlsx": lambda sample, path: sample[["text", "label"]].to_excel(path, index=False),
    "no-text.xlsx": lambda sample, path: sample[["label", "sample_id"]].to_excel(path, index=False),
    "retyped.xlsx": lambda sample, path: (
        sample.assign(label=sample["label"].str.title() + " ", text=sample["text"].str[:9], note="x")
        .rename(columns={"label": "Label"})
        .to_excel(path)
    ),
    "semicolon.csv": lambda sample, path: sample.to_csv(path, sep=";", encoding="utf-8-sig", index=False),
    "code-page.csv": lambda sample, path: sample.to_csv(
        path, encoding="cp1252", errors="replace", index=False
    ),
    "unicode.txt": write_unicode_text,
}


@pytest.mark.parametrize("name", SPREADSHEET_EDITS)
def test_edited_sample_gives_the_same_report(feed, tmp_path, name):
    SPREADSHEET_EDITS[name](feed.sample, tmp_path / name)
    report = write_report(
        feed.week1, tmp_path / "out", decisions=tmp_path / name, sample_size=SAMPLE_SIZE, fast=True
    )
    assert report == feed.report


def test_second_run_does_not_score_unless_the_model_changes(feed, tmp_path, monkeypatch):
    post_counts, predict_columns = [], Classifier.columns

    def count_posts(self, posts, **options):
        post_counts.append(len(posts))
        return predict_columns(self, posts, **options)

    monkeypatch.setattr(Classifier, "columns", count_posts)
    write_report(feed.week1, tmp_path / "cached", decisions=feed.labeled_path, fast=True)
    assert 120 not in post_counts
    assert (
        write_report(feed.week1, tmp_path / "other", decisions=feed.labeled_path)["prevalence"]
        == feed.report["prevalence"]
    )
    assert 120 in post_counts


def test_weekly_rounds_in_one_directory_never_replace_labels(feed, tmp_path, run_cli):
    out = shutil.copytree(feed.first, tmp_path / "march")
    first_sample, second_sample = shutil.copy(feed.labeled_path, out / "sample.xlsx"), out / "sample-2.xlsx"
    arguments = ["report", feed.week1, feed.week2, "--out", out, "--fast", "--decisions"]
    assert "Label the new rows" in run_cli(*arguments, first_sample).stdout
    assert read_sample(second_sample)["label"].isna().tolist() == [True] * 60 + [False] * 60
    feed.fill_labels(second_sample).to_excel(second_sample, index=False)
    assert "random sample of 120 labeled posts" in run_cli(*arguments, second_sample).stdout
    assert len(json.loads((out / "report.json").read_text("utf-8"))["changes"]) == 1
    run_cli(*arguments[:-1], "--overwrite")
    assert first_sample.read_bytes() == feed.labeled_path.read_bytes()
    assert read_sample(second_sample)["label"].notna().all()


def test_lost_design_is_drawn_again_or_reported(feed, tmp_path, monkeypatch):
    monkeypatch.setenv("AMHARIC_HATE_CACHE", str(tmp_path / "cache"))
    with pytest.raises(UserError, match="sample-designs"):
        write_report(feed.week2, tmp_path / "out", decisions=feed.labeled_path, fast=True)
    report = write_report([feed.week2, feed.week1], tmp_path / "out", decisions=feed.labeled_path, fast=True)
    assert report["periods"][0]["prevalence"] == feed.report["prevalence"]


def test_review_export_without_sample_ids_gives_no_estimate(feed, tmp_path):
    feed.sample[["text", "label"]][:40].assign(predicted_label="hate").to_csv(tmp_path / "decisions.csv")
    report = write_report(
        feed.week1, tmp_path / "out", decisions=tmp_path / "decisions.csv", sample_size=SAMPLE_SIZE, fast=True
    )
    assert (report["prevalence"], report["decided_count"]) == (None, 40)


def test_rejected_arguments_write_nothing(feed, tmp_path, run_cli):
    out, codes, own_classes = tmp_path / "out", tmp_path / "codes.csv", tmp_path / "classes.csv"
    feed.sample.assign(label=[0, 1] * 30).to_csv(codes, index=False)
    feed.sample.assign(label=["normal", "spam"] * 30).to_csv(own_classes, index=False)
    feed.sample[["text"]].to_csv(tmp_path / "texts.csv", index=False)
    for flags, message in [
        (["--out", feed.first], "--overwrite"),
        (["--out", feed.week1 / "out"], "would be read as posts"),
        (["--out", codes], "is a file"),
        (["--out", out, "--period", "year"], "day, week or month"),
        (["--out", out, "--decisions", codes], "--labels"),
        (["--out", out, "--decisions", own_classes], "is unknown"),
        (["--out", out, "--decisions", tmp_path / "texts.csv"], "no column named label"),
        (["--out", out, "--watchlist", tmp_path / "missing.txt"], "no such file"),
    ]:
        assert message in run_cli("report", feed.week1, *flags, expected_code=2).stderr
    assert not out.exists()


def test_runs_with_base_install(feed, tmp_path):
    blocked = ["sklearn", "keras", "gensim", "matplotlib", "openpyxl", "loky", "dask"]
    script = (
        f"import sys; sys.modules.update(dict.fromkeys({blocked})); from amharic_hate.cli import main; main()"
    )
    (tmp_path / "terms.txt").write_text("ዞርብ", "utf-8")
    flags = [
        "--out",
        tmp_path / "out",
        "--decisions",
        feed.labeled_path,
        "--watchlist",
        tmp_path / "terms.txt",
    ]
    process = subprocess.run(
        [sys.executable, "-c", script, "report", feed.week1, "--fast", *flags], capture_output=True
    )
    assert b"95% interval" in process.stdout, process.stderr


def test_ignored_sample_size_is_reported(feed, tmp_path, run_cli):
    flags = ["--decisions", feed.labeled_path, "--sample-size", 100, "--fast"]
    assert "--sample-size has no effect" in run_cli("report", feed.week1, "--out", tmp_path, *flags).stderr
