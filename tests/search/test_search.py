import json

import numpy as np
import pytest

from amharic_hate import Config, UserError
from amharic_hate.config import pipeline
from amharic_hate.evaluation.experiment import Experiment
from amharic_hate.parallel.cluster import WorkerDiedError
from amharic_hate.search import Space, search, trials
from amharic_hate.search.run import split_test_set
from amharic_hate.text.duplicates import compute_duplicate_keys


def test_command_writes_a_config_that_train_reads(pool, tmp_path, run_cli):
    content = "[space.ngram]\nc = { low = 0.1, high = 9, log = true }\nlongest = [3, 4]\n"
    (tmp_path / "space.toml").write_text(content, encoding="utf-8-sig")
    flags = "--method random --trials 2 --data starter --model ngram --folds 2 --jobs 1"
    directory = tmp_path / "out"
    result = run_cli("search", tmp_path / "space.toml", *flags.split(), "--out", directory)
    metrics = json.loads((directory / "metrics.json").read_text("utf-8"))
    assert Config.read(directory / "best.toml").sections["ngram"].c == metrics["values"]["ngram.c"]
    assert list(metrics["lead_over_start"]) == ["lead", "error", "p"]
    assert f"{metrics['macro_f1']:.3f} (" in result.stdout
    assert {path.stem for path in (directory / "figures").iterdir()} == {"ngram.c", "ngram.longest"}


def test_one_at_a_time_keeps_each_best_value(pool, config):
    space = Space.read({"method": "one-at-a-time", "space": {"ngram": {"c": [0.01, 5.0], "longest": [2, 4]}}})
    result, _ = search(space, config.with_overrides({"ngram.c": 0.02, "ngram.longest": 4}))
    assert [tuple(trial.values.values()) for trial in result.trials] == [(0.02, 4), (0.01, 4), (5, 4), (5, 2)]


def test_weak_trial_is_pruned(pool, config):
    space = Space.read({"method": "grid", "prune_after": 1, "space": {"ngram.c": [2, 3, 4, 5, 0.001]}})
    result, _ = search(space, config)
    expected = [("complete", 2)] * 4 + [("pruned", 1)]
    assert [(trial.state, len(trial.scores)) for trial in result.trials] == expected


def test_failed_trials_are_recorded_and_the_search_continues(pool, config, monkeypatch):
    run_fold = trials.run_fold

    def run_faulty_fold(fold):
        c = pool.fits[-1].values["ngram.c"]
        if c == 1:
            raise ZeroDivisionError
        [result] = run_fold(fold)
        result.probabilities[""][0] += np.nan if c == 2 else 0
        return [result]

    monkeypatch.setattr(trials, "run_fold", run_faulty_fold)
    pool.get_error = lambda fit: WorkerDiedError("died") if fit.values["ngram.c"] == 3 else None
    result, directory = search(Space.read({"method": "grid", "space": {"ngram.c": [1, 2, 3, 4]}}), config)
    errors = [trial.error and trial.error.partition(":")[0] for trial in result.trials]
    assert errors == ["ZeroDivisionError", "training diverged", "died", None]
    assert result.winner.number == 4
    assert "training diverged" in (directory / "trials.csv").read_text("utf-8")


def test_test_set_reaches_neither_trials_nor_vectors(tiny_settings, starter_posts, tmp_path, monkeypatch):
    (tmp_path / "text.txt").write_text("\n".join([*starter_posts["text"], "ይህ ሌላ ጽሑፍ ነው"]), encoding="utf-8")
    config = Config(**tiny_settings).with_overrides({"text": tmp_path / "text.txt"})
    experiment, test_set = split_test_set(Experiment.from_config(config), config)
    assert len(experiment.training) + len(test_set) == len(starter_posts)
    assert set(compute_duplicate_keys(test_set.texts)).isdisjoint(
        compute_duplicate_keys(experiment.training.texts)
    )
    sentences = []
    monkeypatch.setattr(pipeline, "load_or_train_embedding", lambda *args: sentences.extend(args[-1]()))
    experiment.build_model(config)
    assert len(sentences) == 1


@pytest.mark.parametrize(
    ("model", "parameters"),
    [
        ("two-step", {"ngram.c": [1, 2]}),
        ("undersampled", {"undersampled.model": ["ngram", "chi2"], "chi2.features": [10, 20]}),
        ("blend", {"head": ["softmax", "svm"], "cnn-gru.svm_c": [1, 2]}),
    ],
)
def test_keys_of_nested_and_selected_models_are_accepted(model, parameters):
    space = Space.read({"space": parameters})
    space.check_parameters(Config(model=model))
    assert list(space.parameters) == list(parameters)


def test_space_file_may_follow_a_list_option(tmp_path, run_cli):
    (tmp_path / "space.toml").write_text("[space]\nngram.c = 1\n")
    result = run_cli("search", "--data", "a.csv", "b.csv", tmp_path / "space.toml", expected_code=2)
    assert "ngram.c in the space needs a list" in result.stderr


def test_thesis_space_is_built_in():
    space = Space.read("thesis")
    space.check_parameters(Config(preset="thesis"))
    assert space.method == "one-at-a-time"
    assert [len(values) for values in space.parameters.values()] == [7, 5, 5, 4, 4, 7, 8, 7, 10]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"ngram": {"c": [1]}}, r"no \[space\]"),
        ({"space": {"ngram.c": 1}}, "list of values"),
        ({"space": {"ngram.cc": [1]}}, "did you mean ngram.c"),
        ({"space": {"ngram.c": [1, -1]}}, "greater than 0"),
        ({"space": {"ngram.c": {"low": 2, "high": 1}}}, "below high"),
        ({"space": {"ngram.longest": {"low": 2.0, "high": 5.0}}}, "is an integer"),
        ({"space": {"folds": [2, 3]}}, "same for all trials"),
        ({"space": {"cnn_gru.epochs": [2, 3]}}, "ngram does not use"),
        ({"space": {"head": ["svm", "rf"]}}, "ngram has no head"),
        ({"space": {"base": ["a", "b"]}}, "ngram has no encoder"),
        ({"space": {"vectors.epochs": [1, 2]}}, "ngram has no word vectors"),
        ({"space": {"unlabelled": ["a.txt", "b.txt"]}}, "same for all trials"),
        ({"space": {"guards.decline": [True, False]}}, "no effect"),
        ({"space": {"model": ["cnn-gru"], "cnn-gru.trees": [1, 2]}}, "requires --head rf"),
        ({"space": {"model": ["rnn"], "emb": ["word2vec-sg"], "vectors.buckets": [9]}}, "does not use it"),
        ({"method": "grid", "space": {"ngram.c": {"low": 1, "high": 2}}}, "not a range"),
        ({"trails": 3, "space": {"ngram.c": [1]}}, "unknown setting, trails"),
    ],
)
def test_invalid_space_is_rejected(content, message):
    with pytest.raises(UserError, match=message):
        Space.read(content).check_parameters(Config(model="ngram"))
