import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from amharic_hate import UserError
from amharic_hate.constants import MAX_POST_CHARS, TARGETS
from amharic_hate.predict import classifier as classifier_module


def test_the_shipped_model_gives_a_label_scores_target_and_intensity(shipped_classifier, starter_posts):
    predictions = shipped_classifier.classify(starter_posts["text"])
    for prediction in predictions:
        assert sum(prediction.scores.values()) == pytest.approx(1) and 0 <= prediction.intensity <= 10
        assert (prediction.target in TARGETS) == (prediction.label == "hate")
    labels = np.array([prediction.label for prediction in predictions])
    assert set(labels) == {"hate", "offensive", "normal"}
    assert np.mean(labels[starter_posts["label"] == "normal"] == "normal") > 0.8


@pytest.mark.parametrize(
    "post",
    ["", None, np.nan, pd.NA, 123, "😀😀", "I do not like these people at all", "ሰ" * (MAX_POST_CHARS + 1)],
    ids=range(8),
)
def test_an_unreadable_post_gets_a_reason_and_no_label(shipped_classifier, post):
    declined, judged = shipped_classifier.classify([post, "ሰላም ነው"])
    assert (declined.label, declined.scores, declined.intensity) == (None, {}, None) and declined.reason
    assert judged.label and judged.reason is None


@pytest.mark.parametrize(
    "posts",
    ["ሰላም", b"abc", 5, 0.5, None, {"text": "ሰላም"}, [{"text": "ሰላም"}], [["ሰላም"]], [1, 2], np.ones((2, 2))],
    ids=repr,
)
def test_a_wrong_type_of_posts_is_rejected(shipped_classifier, posts):
    with pytest.raises(UserError, match=r"must be .*string"):
        shipped_classifier.classify(posts)


def test_no_posts_give_no_predictions(shipped_classifier):
    assert shipped_classifier.classify([]) == shipped_classifier.classify(iter(()), explain=True) == []


@settings(max_examples=60)
@given(st.lists(st.text() | st.text("ሰላምክፉ ።.a😀", max_size=150), max_size=4))
def test_any_text_gets_the_same_result_alone_and_valid_offsets(shipped_classifier, posts):
    for post, prediction in zip(posts, shipped_classifier.classify(posts, explain=True), strict=True):
        assert (prediction.label is None) == (prediction.reason is not None)
        assert shipped_classifier.classify([post])[0].scores == pytest.approx(prediction.scores, abs=1e-4)
        assert all(post[word.start : word.end] == word.text and word.weight > 0 for word in prediction.words)


def test_batch_size_and_pickling_do_not_change_scores(shipped_classifier, starter_posts, monkeypatch):
    posts = starter_posts["text"].tolist() * 4
    expected = shipped_classifier.columns(posts).scores
    monkeypatch.setattr(classifier_module, "MAX_BATCH_CHARS", 3000)
    assert np.allclose(
        pickle.loads(pickle.dumps(shipped_classifier)).columns(posts).scores, expected, atol=1e-4
    )


def test_an_explanation_does_not_depend_on_its_batch(shipped_classifier, starter_posts, monkeypatch):
    posts = starter_posts["text"].tolist()[::20]
    posts[3:3] = ["", " ".join(posts), "Good morning to you all"]
    monkeypatch.setattr(classifier_module, "MAX_BATCH_CHARS", 10_000)
    for post, batched in zip(posts, shipped_classifier.classify(posts, explain=True), strict=True):
        [single] = shipped_classifier.classify([post], explain=True)
        assert [word[:3] for word in batched.words] == [word[:3] for word in single.words]


def test_hate_buried_once_in_a_long_post_is_scored_and_explained(ngram_run, starter_posts):
    classifier = ngram_run.classifier()
    hate_posts = starter_posts["text"][starter_posts["label"] == "ethnic-hate"].tolist()
    hate_post = hate_posts[classifier.columns(hate_posts).scores[:, 0].argmax()]
    filler = "ዛሬ አየሩ ጥሩ ነው ቡና ጠጥተን ወደ ስራ ሄድን። "
    [harmless] = classifier.classify([filler * 30])
    posts = [f"{filler * count}{hate_post} {filler * (30 - count)}" for count in (0, 15, 30)]
    *_, at_the_end = predictions = classifier.classify(posts, explain=True)
    assert (harmless.label, at_the_end.label) == ("normal", "hate")
    assert all(prediction.scores["hate"] > 10 * harmless.scores["hate"] for prediction in predictions)
    for post, prediction in zip(posts, predictions, strict=True):
        if prediction.label == "hate":
            assert 0 <= prediction.words[0].start - post.index(hate_post) < len(hate_post)


@pytest.mark.parametrize(
    "foreign_text",
    [
        "ከመይ ኣለኹም ኩልኹም ሎሚ መዓልቲ ኣዝዩ ጽቡቕ እዩ ናብ ዕዳጋ ክንከይድ ኢና ምስ ስድራቤትና",
        "akkam jirtu hundi keessan har'a guyyaan baay'ee gaarii dha gara gabaa deemna",
        "good morning to all of you, the weather is very nice and we are going to the market",
    ],
    ids=["Tigrinya", "Oromo", "English"],
)
def test_a_mixed_post_is_judged_on_its_amharic_part(ngram_run, foreign_text):
    amharic_text = "ዳርቬዎችን ከእድራችን እናስወጣ ከኛ ጋር መቀላቀል የለባቸውም።"
    posts = [amharic_text, f"{amharic_text} {foreign_text}", f"{foreign_text}. {amharic_text}"]
    expected, *predictions = ngram_run.classifier().classify(posts, explain=True)
    for post, prediction in zip(posts[1:], predictions, strict=True):
        assert prediction.label == "hate" and prediction.scores == pytest.approx(expected.scores)
        assert [post[word.start : word.end] for word in prediction.words] == [
            word.text for word in expected.words
        ]
