import json
from dataclasses import replace

import pandas as pd
import pytest
from sklearn.metrics import f1_score

from amharic_hate import Config, UserError, train
from amharic_hate.data import read_table
from amharic_hate.evaluation.breakdown import group_by_value
from amharic_hate.predict import Classifier
from amharic_hate.reporting import report as report_module
from amharic_hate.training.evaluate import evaluate_classifier

SUBTYPES = {"ethnic-hate": "hate", "religious-hate": "hate"}


@pytest.fixture(autouse=True)
def _skip_figures(monkeypatch):
    monkeypatch.setattr(report_module, "plot_predictions", lambda *args: [])


@pytest.fixture(scope="module")
def classifier(starter_posts, tmp_path_factory):
    """A 4-class model that was trained on the even rows of the starter corpus."""
    directory = tmp_path_factory.mktemp("half")
    starter_posts[::2][["text", "label"]].to_csv(directory / "posts.csv", index=False)
    return train(
        Config(data=directory / "posts.csv", model="ngram", folds=2, jobs=1, out=directory / "run")
    ).classifier()


@pytest.mark.parametrize(
    ("file_mapping", "labels", "expected_mapping"),
    [
        ({}, None, {}),
        (SUBTYPES, None, SUBTYPES),
        (SUBTYPES | {"offensive": "hate"}, None, SUBTYPES | {"offensive": "hate"}),
        (dict.fromkeys(SUBTYPES, "offensive"), None, dict.fromkeys(SUBTYPES, "offensive")),
        (SUBTYPES, {"offensive": "normal"}, SUBTYPES | {"offensive": "normal"}),
        ({}, dict.fromkeys([*SUBTYPES, "offensive"], "bad"), dict.fromkeys([*SUBTYPES, "offensive"], "bad")),
    ],
)
def test_model_classes_are_mapped_onto_the_labels(
    file_mapping, labels, expected_mapping, classifier, starter_posts, write_posts, tmp_path
):
    posts = starter_posts[1::2]
    path = write_posts(posts.replace({"label": file_mapping}))
    report, _ = evaluate_classifier(classifier, [path], tmp_path / "out", labels=labels)
    true_labels = posts["label"].replace(expected_mapping)
    predicted_labels = [
        expected_mapping.get(label, str(label)) for label in classifier.columns(posts["text"]).labels
    ]
    expected = f1_score(true_labels, predicted_labels, labels=true_labels.unique(), average="macro")
    assert report.metrics["macro_f1"] == pytest.approx(expected)
    assert set(report.metrics["classes"]) == set(true_labels)
    assert all(f"{label} counts as {name}" in str(report) for label, name in expected_mapping.items())


def test_labels_of_the_file_alone_leave_predictions_unchanged(
    classifier, starter_posts, write_posts, tmp_path
):
    posts = starter_posts[1::2].assign(label=lambda posts: (posts["label"] != "normal") * 1.0)
    labels = {"1": "hate", "0": "normal"}
    report, _ = evaluate_classifier(classifier, [write_posts(posts)], tmp_path / "out", labels=labels)
    assert report.metrics["classes"] == ["hate", "normal"] and report.metrics["roc_auc"] > 0.7


def test_macro_mean_omits_classes_without_posts(classifier, starter_posts, write_posts, tmp_path):
    path = write_posts(starter_posts[1::2].assign(label="normal"))
    report, _ = evaluate_classifier(classifier, [path], tmp_path / "out")
    assert report.metrics["macro_f1"] == report.metrics["by_class"]["normal"]["f1"] < 1
    assert "No post is labeled religious-hate or ethnic-hate or offensive" in str(report)


def test_training_posts_are_omitted_from_the_scores(classifier, starter_posts, write_posts, tmp_path):
    def evaluate_posts(posts, name, classifier=classifier):
        return evaluate_classifier(classifier, [write_posts(posts, f"{name}.csv")], tmp_path / name)[0]

    unseen = evaluate_posts(starter_posts[1::2], "unseen")
    mixed = evaluate_posts(starter_posts.assign(text=starter_posts["text"] + " @user"), "mixed")
    assert "trained on" not in str(unseen) and "trained on 226 of these posts" in str(mixed)
    assert mixed.metrics["confusion"] == unseen.metrics["confusion"]
    assert mixed.metrics["with_training_posts"]["macro_f1"] > mixed.metrics["macro_f1"]
    assert (
        pd.read_csv(tmp_path / "mixed" / "predictions.csv")["in_training_set"].tolist() == [True, False] * 226
    )
    assert "trained on every one of these posts" in str(evaluate_posts(starter_posts[::2], "seen"))

    format_1_classifier = Classifier(replace(classifier.model, training_filters=[]))
    assert "trained on posts.csv" in str(evaluate_posts(starter_posts[::2], "posts", format_1_classifier))
    assert "no record of its training posts" in str(
        evaluate_posts(starter_posts[::2], "old", format_1_classifier)
    )


def test_errors_by_length_and_column_and_source_columns(classifier, starter_posts, write_posts, tmp_path):
    posts = starter_posts[1::2].assign(Channel=["a", "=b"] * 113, fold="mine")
    posts.iloc[0, posts.columns.get_loc("label")] = "unsure"
    paths = [write_posts(posts[:100], "a.csv", ["Channel", "fold"]), write_posts(posts[100:], "b.csv")]
    with pytest.raises(UserError, match=r"no column 'chat'.*Channel"):
        evaluate_classifier(classifier, paths, tmp_path / "out", group_by=["chat"])
    report, directory = evaluate_classifier(classifier, paths, tmp_path / "out", group_by=["channel"])

    rows = read_table(directory / "predictions.csv").rows.astype(str)
    assert list(rows)[-4:] == ["source_file", "source_row", "Channel", "source_fold"]
    assert rows["source_row"].tolist() == [str(row) for row in (*range(3, 102), *range(2, 128))]
    assert rows["Channel"].tolist()[:99] == posts["Channel"].tolist()[1:100]
    metrics = json.loads((directory / "metrics.json").read_text("utf-8"))
    is_error, is_normal = rows["label"] != rows["predicted_label"], rows["label"] == "normal"
    group, in_group = metrics["by_column"]["Channel"]["a"], rows["Channel"] == "a"
    assert (group["n"], group["errors"]) == (49, is_error[in_group].sum())
    assert group["false_alarms"] == (is_error & is_normal & in_group).sum()
    assert group["misses"] == (~is_normal & in_group & (rows["predicted_label"] == "normal")).sum()
    assert metrics["by_length"]["1-5"]["errors"] == is_error[rows["text"].str.split().str.len() <= 5].sum()
    for text in (
        str(report),
        *((directory / name).read_text("utf-8") for name in ("table.tex", "report.html")),
    ):
        assert "Errors by length" in text and "Errors by Channel" in text and "religious-hate" in text


def test_many_values_are_grouped():
    numbers = group_by_value(pd.Series([*map(str, range(100)), ""]))
    assert list(numbers.categories) == ["0 to 19", "20 to 39", "40 to 59", "60 to 79", "80 to 99", "(empty)"]
    assert numbers.value_counts().tolist() == [20] * 5 + [1]
    names = group_by_value(pd.Series([f"author {index}" for index in range(40)] + ["author 39"]))
    assert (names.categories[0], names.value_counts().to_dict()["(10 other values)"]) == ("author 39", 10)


def test_declined_post_counts_as_error(classifier, starter_posts, write_posts, tmp_path):
    english_post = pd.DataFrame({"text": ["this is plain English"], "label": ["normal"]})
    posts = pd.concat([starter_posts[1::14], english_post])
    report, directory = evaluate_classifier(classifier, [write_posts(posts)], tmp_path / "out")
    predicted_labels = classifier.columns(posts["text"]).labels
    correct_count = (posts["label"] == predicted_labels).sum()
    assert (report.metrics["n"], report.metrics["declined"]) == (len(posts), 1)
    assert report.metrics["accuracy"] == pytest.approx(correct_count / len(posts))
    assert (directory / "report.html").exists()
