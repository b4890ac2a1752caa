import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from amharic_hate import UserError, load
from amharic_hate.predict import Classifier
from amharic_hate.predict.operating_point import select_threshold
from amharic_hate.predict.scorers import softmax
from amharic_hate.predict.sliding_window import SlidingWindowScorer

HATE, OFFENSIVE, NORMAL = range(3)
KEYWORDS = {"ግደሉ": [0.5, 0, 0, 0], "ገደሉ": [0.5, 0, 0, -0.1], "ዞርብ": [6, 0, 0, -4]}
OPTIONS = [
    {},
    {"hate_share": 0.01},
    {"precision": 0.95},
    {"recall": 0.2},
    {"hate_share": 0.05, "precision": 0.8},
]


def sample_probabilities(labels, seed):
    noise = np.random.default_rng(seed).normal(size=(len(labels), 3))
    return softmax(2 * (np.eye(3)[labels] * 2 + noise))


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_a_likely_threat_is_never_labeled_normal(create_keyword_model, options):
    classifier = Classifier(create_keyword_model(KEYWORDS), **options)
    threat, report, empty = classifier.classify(["ዛሬ ግደሉ", "ዛሬ ገደሉ", ""])
    assert (threat.label, threat.threat) == ("hate", 0.5)
    assert report.label == "normal" and report.scores == threat.scores
    assert empty.threat is None and np.isnan(classifier.columns([""]).threats).all()


def test_a_prediction_converts_to_json(create_keyword_model):
    [prediction] = Classifier(create_keyword_model(KEYWORDS)).classify(["ዛሬ ዞርብ"], explain=True)
    data = json.loads(json.dumps(prediction.to_dict()))
    assert (data["label"], data["threat"], data["words"][0]["text"]) == ("hate", prediction.threat, "ዞርብ")


def test_a_model_without_a_threat_output_gives_none(ngram_run):
    assert ngram_run.classifier().classify(["ሰላም ነው"])[0].threat is None


def test_the_threat_of_a_long_post_is_the_maximum_over_its_windows(create_keyword_model):
    model = create_keyword_model(KEYWORDS)
    scorer = SlidingWindowScorer(model.scorer, NORMAL, np.array([1, 0.4, 0]), 8, 4, 2, 0.0)
    posts = ["ዞርብ " + "ሰላም ነው " * 20 + "ግደሉ", "ሰላም ነው " * 20]
    buried, harmless = Classifier(replace(model, scorer=scorer)).classify(posts)
    assert buried.scores["hate"] > 0.9 and buried.threat == 0.5 and harmless.threat < 0.1


@pytest.mark.parametrize("options", OPTIONS[1:], ids=str)
def test_options_do_not_change_scores(create_keyword_model, options):
    model, posts = create_keyword_model(KEYWORDS), ["ዛሬ ዞርብ", "ዛሬ ገደሉ", "ሰላም ነው"]
    expected = Classifier(model).columns(posts).scores
    assert np.array_equal(Classifier(model, **options).columns(posts).scores, expected)


@pytest.mark.parametrize("options", [{"hate_share": 0.02}, {"precision": 0.97}, {"hate_share": 0.9}], ids=str)
def test_a_threshold_never_moves_a_post_between_harmful_classes(create_keyword_model, options):
    model = create_keyword_model({})
    probabilities = np.random.default_rng(0).dirichlet([0.5] * 3, 2000)
    before = Classifier(model).select_labels(probabilities)
    after = Classifier(model, **options).select_labels(probabilities)
    assert (before != after).any()
    assert ((before == after) | (before == NORMAL) | (after == NORMAL)).all()


def test_a_lower_hate_share_flags_fewer_posts(create_keyword_model):
    model = create_keyword_model({})
    points = [Classifier(model, hate_share=share).operating_point for share in (0.01, 0.1, 0.5)]
    assert points[0].threshold > points[1].threshold > points[2].threshold
    assert points[0].recall < points[1].recall < points[2].recall


@pytest.mark.parametrize("options", [{"precision": 0.8}, {"recall": 0.98}, {"hate_share": 0.05}], ids=str)
def test_the_expected_precision_and_recall_hold_on_a_new_feed(create_keyword_model, options):
    def sample_ordinary_text(count, seed):
        """Scores with more false positives than the labeled normal posts have, and a few false threats."""
        threats = (np.random.default_rng(seed).random((count, 1)) < 0.002).astype(float)
        return {
            "label": softmax(np.log(sample_probabilities([NORMAL] * count, seed)) + np.eye(3)[0]),
            "threat": threats,
        }

    model = create_keyword_model({}, background_scores={"": sample_ordinary_text(20_000, 1)})
    classifier = Classifier(model, **options)
    labels = np.repeat([HATE, OFFENSIVE, NORMAL], [4000, 2000, 4000])
    ordinary = sample_ordinary_text(70_000, 2)
    predicted = np.r_[
        classifier.select_labels(sample_probabilities(labels, 3)),
        classifier.select_labels(ordinary["label"], ordinary["threat"]),
    ]
    true_positives = (predicted[:4000] == HATE).sum()
    expected = classifier.operating_point
    assert expected.hate_share == pytest.approx(0.05)
    assert true_positives / (predicted == HATE).sum() == pytest.approx(expected.precision, abs=0.03)
    assert true_positives / 4000 == pytest.approx(expected.recall, abs=0.03)
    assert expected.precision >= options.get("precision", 0) and expected.recall >= options.get("recall", 0)


def test_load_prints_the_expected_precision_and_recall(ngram_run, capsys):
    load(ngram_run.folder)
    assert capsys.readouterr().err == ""
    point = load(ngram_run.folder, hate_share=0.05).operating_point
    assert f"precision of {point.precision:.2f} and a recall of {point.recall:.2f}" in capsys.readouterr().err


def test_background_scores_are_saved_as_format_2(ngram_run, tmp_path):
    background = {"": {"label": sample_probabilities([NORMAL] * 500, 0)}}
    model = replace(ngram_run.classifier().model, background_scores=background)
    model.save_model(tmp_path / "model")
    assert json.loads((tmp_path / "model" / "model.json").read_text("utf-8"))["format"] == 2
    assert (
        load(tmp_path / "model", recall=0.8).operating_point == Classifier(model, recall=0.8).operating_point
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"precision": 90}, "precision must be between"),
        ({"precision": 0.8, "recall": 0.8}, "not both"),
        ({"hate_share": 0}, "hate_share must be between"),
        ({"hate_share": 0.001, "precision": 0.9}, "the highest is"),
    ],
)
def test_invalid_or_unattainable_options_are_rejected(create_keyword_model, options, message):
    model = create_keyword_model({}, background_scores={"": {"label": np.eye(3)}})
    with pytest.raises(UserError, match=message):
        Classifier(model, **options)


@given(st.integers(0, 99), st.floats(0.1, 0.75))
def test_a_threshold_meets_its_target_on_the_held_out_scores(seed, target):
    rng = np.random.default_rng(seed)
    scores = rng.random(400).round(2)
    hate_mask, weights = rng.random(400) < scores, np.ones(400)
    point = select_threshold(scores, hate_mask, weights, precision=target)
    assert hate_mask[scores >= point.threshold].mean() == point.precision >= target
    threshold = select_threshold(scores, hate_mask, weights, recall=target).threshold
    assert (scores[hate_mask] >= threshold).mean() >= target > (scores[hate_mask] > threshold).mean()


def test_a_precision_that_holds_for_only_a_few_posts_is_rejected():
    ranks = np.arange(100)
    with pytest.raises(UserError, match=r"the highest is 0\.25"):
        select_threshold(1 - ranks / 100, ranks < 5, np.ones(100), precision=0.9)


def test_a_few_upweighted_negatives_do_not_promise_perfect_precision():
    hate_mask = np.arange(60) < 50
    point = select_threshold(np.linspace(1, 0, 60), hate_mask, np.where(hate_mask, 1, 21), recall=1)
    assert point.precision == pytest.approx(50 / 60)


def test_a_precision_that_the_assumed_feed_cannot_reach_is_reported(ngram_run, tmp_path, capsys):
    false_threats = {"label": np.eye(3)[[HATE] + [NORMAL] * 49], "threat": np.eye(50, 1)}
    replace(ngram_run.classifier().model, background_scores={"": false_threats}).save_model(
        tmp_path / "model"
    )
    assert 0.3 < load(tmp_path / "model", precision=0.9).operating_point.precision < 0.9
    assert "No threshold reaches a precision of 0.9" in capsys.readouterr().err


def test_the_length_penalty_stops_growing_at_the_maximum_length():
    scorer = SlidingWindowScorer(None, NORMAL, np.ones(3), 10, 4, 2, 1.0, max_penalized_length=40)
    assert np.allclose(scorer.compute_penalty_units(np.array([20, 40, 4000])), np.log([2, 4, 4]))
