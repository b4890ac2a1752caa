import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from amharic_hate.features import Preprocessor
from amharic_hate.predict import Classifier
from amharic_hate.text.disguises import DISGUISES
from amharic_hate.text.reading import Reader

KEYWORDS = {
    "ደደብ": [0, 8, 0, -4],
    "አህያ": [0, 7, 0, -4],
    "አንተ": [0, 9, 0, -4],
    "እናንተን": [0, 9, 0, -4],
    "ዛሬ": [0, 0.5, 0, -4],
    "ግደሉ": [0, 0, 0, 2],
}


@pytest.fixture(scope="module")
def explain_post(create_keyword_model):
    classifier = Classifier(create_keyword_model(KEYWORDS))

    def explain_post(post):
        [prediction] = classifier.classify([post], explain=True)
        assert all(post[word.start : word.end] == word.text for word in prediction.words)
        return [(word.text, word.start) for word in prediction.words]

    return explain_post


@pytest.mark.parametrize(
    ("post", "expected"),
    [
        ("ዛሬ አህያ እና ደደብ ሰው ደደብ", [("ደደብ", 10), ("አህያ", 3)]),
        ("አንተ ደደብ ነህ እናንተን!", [("ደደብ", 4)]),
        ("አንተ ነህ", [("አንተ", 0)]),
        ("ነገ ሰዎቹን ግደሉ", [("ግደሉ", 8)]),
        ('<a title="ደደብ" href="x">ሰው</a> <b>ደደብ</b>', [("ደደብ", 34)]),
        ('<a title="ደደብ">ይህ ሰው ደ.ደ.ብ</a>', [("ደ.ደ.ብ", 21)]),
        ("ሰው&nbsp;ዐሕያ ነው", [("ዐሕያ", 8)]),
        ("https://example.com/ደደብ ሰው ደደብ ነው", [("ደደብ", 27)]),
        ("ደደብነት ሳይሆን ደደብ", [("ደደብ", 11)]),
        ("ይህ ሰው አ.ህ.ያ ነው", [("አ.ህ.ያ", 6)]),
        ("ይህ ሰው አህያያያያ ነው", [("አህያ", 6)]),
        ("yih sew dedeb new", [("dedeb", 8)]),
    ],
)
def test_the_label_is_attributed_to_the_words_that_the_model_read(explain_post, post, expected):
    assert explain_post(post) == expected


def test_at_most_five_words_are_reported(create_keyword_model):
    words = ["ደደብ", "አህያ", "ጅል", "ሌባ", "ውሻ", "ባለጌ"]
    model = create_keyword_model({word: [0, 4 + index / 2, 0, -4] for index, word in enumerate(words)})
    [prediction] = Classifier(model).classify([" ".join(words)], explain=True)
    assert [word.text for word in prediction.words] == words[:0:-1]


PIECES = [
    "ሰላም",
    "ሠላም",
    "ሰላምታ",
    "ነው",
    "ዶ/ር",
    "ዶር",
    "ok",
    "<b>",
    "@ok",
    "#ሰላም",
    "http://a.b/ሰላም",
    "።",
    " ",
    " ",
]


@given(st.lists(st.sampled_from(PIECES), max_size=8), st.sampled_from([None, *DISGUISES]))
def test_the_verbatim_search_finds_the_same_spans_as_offset_tracking(pieces, disguise):
    post = "".join(pieces)
    post += f" {DISGUISES[disguise]('ሰላም ነው', random.Random(0))}" if disguise else ""
    preprocessor = Preprocessor.from_options()
    tokens = Reader(preprocessor.normalizer).tokens(post)
    words = [token.text for token in tokens]
    positions = [words.index(word) for word in dict.fromkeys(words)]
    spans = preprocessor.locate_tokens(preprocessor.encode_texts([post]), [0] * len(positions), positions)
    assert list(spans) == [tokens[position][1:] for position in positions]
