import json
from itertools import product

import pandas as pd
import pytest

from amharic_hate import Config, UserError, train
from amharic_hate.comparison import compare, run
from amharic_hate.comparison.candidates import build_candidates, find_contrasts
from amharic_hate.evaluation.experiment import Experiment
from amharic_hate.models import CnnGru
from amharic_hate.reporting.tables import format_latex
from amharic_hate.training.evaluate import evaluate_classifier
from amharic_hate.vectors.settings import TRAINERS

HEADS = ["softmax", "svm", "rf"]


def test_thesis_grid_trains_one_network_for_three_heads(tiny_settings, starter_posts, tmp_path, monkeypatch):
    fit_calls, train_network = [], CnnGru._train_network
    monkeypatch.setattr(CnnGru, "_train_network", lambda *args: fit_calls.append(1) or train_network(*args))
    monkeypatch.setattr(run, "TRAINERS", TRAINERS[:2])
    overrides = {"cnn-gru.epochs": 1, "cnn-gru.schedule": "constant", "out": tmp_path / "out"}
    for key, posts in {"data": starter_posts[::2], "test": starter_posts[1::2]}.items():
        overrides[key] = tmp_path / f"{key}.csv"
        posts[["text", "label"]].to_csv(overrides[key], index=False)
    comparison, directory = compare(Config(**tiny_settings).with_overrides(overrides))

    table = pd.read_csv(directory / "table.csv")
    assert table["classes"].tolist() == [4] * 6 + [3] * 3 + [2] * 3
    assert len(fit_calls) == 2 + 1 + 1
    best = table[:6].nlargest(1, "macro_f1").iloc[0]
    assert set(table["emb"][6:]) == {best["emb"]}
    expected_gaps = best["macro_f1"] - table["macro_f1"][:6]
    assert table["behind_best"][:6].fillna(0).tolist() == pytest.approx(expected_gaps)
    assert {path.name for path in directory.iterdir()} == {
        *("table.md", "table.csv", "table.tex", "metrics.json", "predictions.csv"),
        *("config.toml", "report.html", "figures"),
    }
    assert (
        (directory / "table.tex").read_text("utf-8").count(r"\begin{tabular}")
        == len(comparison.tables)
        == 4 + 3 * 2
    )
    [pair, *_] = json.loads((directory / "metrics.json").read_text("utf-8"))["contests"][0]["pairs"]
    assert list(pair) == ["first", "second", "lead", "error", "p"]


def test_candidate_equals_the_same_model_trained_alone(ngram_run, tmp_path, run_cli):
    flags = "--data starter --model ngram --classes 3 --folds 3 --jobs 1"
    result = run_cli("compare", *flags.split(), "--out", tmp_path / "out")
    [group] = json.loads((tmp_path / "out" / "metrics.json").read_text("utf-8"))["contests"]
    [model] = group["models"]
    assert model["confusion"] == ngram_run.metrics["confusion"]
    assert f"{ngram_run.metrics['macro_f1']:.3f}" in result.stdout


def test_several_corpora_give_a_matrix_in_their_shared_scheme(starter_posts, tmp_path):
    posts = starter_posts[["text", "label"]]
    three_class_posts = pd.concat([posts[200:], posts[:200:2]]).replace(
        {"label": {".*-hate": "hate"}}, regex=True
    )
    paths = []
    for name, corpus_posts in {"a": posts[1::2], "b": three_class_posts}.items():
        (tmp_path / name).mkdir()
        paths.append(str(tmp_path / name / "posts.csv"))
        corpus_posts.to_csv(paths[-1], index=False)
    comparison, _ = compare(Config(data=paths, folds=2, jobs=1, out=tmp_path / "out"), models=["ngram"])

    schemes = [(group.trained_on, group.class_count) for group in comparison.groups]
    assert schemes == [(paths[0], 4), (paths[0], 3), (paths[1], 3)]
    header, first_row, second_row = comparison.summary_tables[-1][1]
    assert header[2:] == [first_row[1], second_row[1]] == paths
    cell_groups = comparison.groups[1], *comparison.cross_corpus_groups, comparison.groups[2]
    expected = [f"{group.metrics[0]['macro_f1']:.3f}" for group in cell_groups]
    assert [cell[:5] for cell in first_row[2:] + second_row[2:]] == expected
    assert all("also in the test set" in group.remarks[-1] for group in comparison.cross_corpus_groups)


def test_saved_and_trained_models_are_scored_on_the_same_unseen_posts(starter_posts, tmp_path, run_cli):
    posts = starter_posts[["text", "label"]].assign(channel=["a", "b"] * (len(starter_posts) // 2))
    for name, subset in {"all": posts, "seen": posts[::2], "unseen": posts[1::2]}.items():
        subset.to_csv(tmp_path / f"{name}.csv", index=False)
    saved = train(
        Config(data=tmp_path / "seen.csv", model="ngram", classes=3, folds=2, jobs=1, out=tmp_path / "run")
    )
    flags = [
        "--data",
        tmp_path / "all.csv",
        "--folds",
        2,
        "--jobs",
        1,
        "--by",
        "channel",
        "--out",
        tmp_path / "out",
    ]
    result = run_cli("compare", "--model", saved.folder, "ngram", *flags)

    [group] = json.loads((tmp_path / "out" / "metrics.json").read_text("utf-8"))["contests"]
    assert [(model["model"], model["n"]) for model in group["models"]] == [
        (str(saved.folder), 226),
        ("ngram", 226),
    ]
    assert group["classes"] == 3 and list(group["models"][1]["by_column"]["channel"]) == ["b"]
    assert "trained on 226 of the 452 posts" in result.stdout and "error rate by channel" in result.stdout
    assert pd.read_csv(tmp_path / "out" / "predictions.csv")["source_row"].tolist() == list(range(3, 454, 2))
    assert "scores by class" in (tmp_path / "out" / "table.tex").read_text("utf-8")
    classifier = saved.classifier()
    classifier.model.checks_language = False
    expected, _ = evaluate_classifier(classifier, [str(tmp_path / "unseen.csv")], tmp_path / "evaluation")
    assert group["models"][0]["confusion"] == expected.metrics["confusion"]

    for flags, message in [
        (["--data", tmp_path / "seen.csv"], "trained on every post"),
        (["--data", tmp_path / "all.csv", "--classes", 4], "does not predict ethnic-hate or religious-hate"),
        (["--data", tmp_path / "all.csv", "--folds", 3], "--folds has no effect"),
    ]:
        assert message in run_cli("compare", "--model", saved.folder, *flags, expected_code=2).stderr


def test_shipped_model_is_compared_without_training(ngram_run, tmp_path):
    posts = pd.DataFrame(
        {"text": ["ዞርቦች ሁሉ ሌቦች ናቸው ይውጡ", "ዛሬ በገበያ የሽንኩርት ዋጋ ቀነሰ"], "label": ["hate", "normal"]}
    )
    posts.to_csv(tmp_path / "posts.csv", index=False)
    config = Config(test=tmp_path / "posts.csv", out=tmp_path / "out")
    comparison, _ = compare(config, models=["shipped", ngram_run.folder])
    [group] = comparison.groups
    assert group.candidate_names == ["shipped", str(ngram_run.folder)]
    assert [list(metrics["by_class"]) for metrics in group.metrics] == [["hate", "normal"]] * 2


def test_model_without_head_or_vectors_occurs_once(tiny_settings):
    config = Config(**tiny_settings)
    grid = {"model": ["ngram", "blend"], "emb": TRAINERS[:2], "head": ["softmax", "rf"]}
    candidates = build_candidates(Experiment.from_config(config), config, grid)
    choices = [tuple(candidate.choices.values()) for candidate in candidates]
    assert choices == [("ngram", "", ""), *product(["blend"], grid["emb"], grid["head"])]


def test_contrasts_of_thesis_grid_pair_matching_cells():
    cells = [{"emb": emb, "head": head} for emb, head in product(TRAINERS, HEADS)]
    pairs_by_values = {contrast.values: contrast.pairs for contrast in find_contrasts(cells)}
    assert len(pairs_by_values) == 5
    assert pairs_by_values["word2vec", "fasttext"] == [(index, index + 6) for index in range(6)]
    assert pairs_by_values["cbow", "sg"] == [(index, index + 3) for index in (0, 1, 2, 6, 7, 8)]
    assert pairs_by_values["svm", "rf"] == [(index, index + 1) for index in (1, 4, 7, 10)]


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        ({"models": ["ngram", "ngrams"]}, "unknown model"),
        ({"heads": ["tree"]}, "head"),
        ({"embs": ["glove"]}, "--emb"),
    ],
)
def test_invalid_candidate_is_rejected_before_data_is_read(grid, message):
    with pytest.raises(UserError, match=message):
        compare(Config(data="absent.csv"), **grid)


def test_latex_special_characters_are_escaped():
    latex = format_latex("50%_a", [["x"], [r"[\input{a}&"]])
    assert r"\caption{50\%\_a}" in latex
    assert r"{[}\textbackslash{}input\{a\}\& \\" in latex
