import pytest
from hypothesis import given
from hypothesis import strategies as st

from amharic_hate.errors import UserError
from amharic_hate.features import Preprocessor
from amharic_hate.features.terms import Terms
from amharic_hate.sampling import extract_keywords, match_keywords
from amharic_hate.sampling.keywords import parse_keywords
from amharic_hate.text.affixes import guess_base_forms


@pytest.mark.parametrize(
    ("keyword", "word"),
    [
        *(("ዞርብ", word) for word in ["ዞርብ", "የዞርብ", "ለዞርቦች", "ዞርቦቹን", "ዞርቡም", "እንደዞርብ", "ዞርባችን", "#ዞርብ"]),
        *(("ሌባ", word) for word in ["ሌቦች", "ሌባው", "ከሌባዎቹ"]),
        ("ሀገር", "በሃገራችን"),
        ("ሠላም", "ሰላሙን"),
        ("አገር", "ባገር"),
        ("ከተማው", "የከተማ"),
        ("Zorb", "ZORB"),
    ],
)
def test_keyword_matches_inflected_forms(keyword, word):
    assert match_keywords([f"ዛሬ {word} መጣ"], [keyword]) == [[keyword]]


@pytest.mark.parametrize(("keyword", "word"), [("አማራ", "አማራጭ"), ("አማራ", "ኦሮሞ"), ("በሽታ", "ሽታ"), ("ደም", "ደመና")])
def test_keyword_does_not_match_other_words(keyword, word):
    assert match_keywords([f"ዛሬ {word} መጣ"], [keyword]) == [[]]


def test_phrase_matches_consecutive_words_within_one_post():
    posts = ["ሰነፍ የዞርቦች", "ዞርብ ሰነፍ", "ዞርብ", "", "ሰነፍ"]
    assert match_keywords(posts, ["ሰነፍ ዞርብ"]) == [["ሰነፍ ዞርብ"], [], [], [], []]


def test_keywords_are_parsed_and_validated():
    assert parse_keywords(["ሀ ለ, መ፣ረ", "ሰ"]) == ["ሀ ለ", "መ", "ረ", "ሰ"]
    with pytest.raises(UserError, match="is empty"):
        parse_keywords([" , "])
    with pytest.raises(UserError, match="'!!' has no letters"):
        match_keywords(["ሰላም"], ["!!"])


def test_rake_ranks_phrases_specific_to_hate():
    hate = ["ሰነፍ ዞርብ ነው። ከተማ", "እነዚህ ሰነፍ ዞርቦች ናቸው። ከተማ", "ከተማ ውስጥ ሰነፍ ዞርብ"]
    others = ["ከተማ ውስጥ ዝናብ", "ከተማ ላይ ገበያ", "ከተማ እና መንገድ"]
    assert extract_keywords(hate, others) == ["ሰነፍ ዞርብ", "ሰነፍ", "ዞርብ"]
    assert "ከተማ" in extract_keywords(hate)


def test_terms_merge_inflected_forms_and_drop_stop_words():
    terms = Terms.from_batch(Preprocessor.from_options().encode_texts(["ዞርብ እና የዞርቦች ቤት", "ነው", "ዞርብ tag"]))
    assert list(terms.select_content_words().iter_sentences()) == [["ዞርብ", "ዞርብ", "ቤት"], [], ["ዞርብ", "tag"]]
    assert list(terms.select_content_words(latin=False).iter_sentences())[2] == ["ዞርብ"]


@given(st.text("የበለከንምናውችቹዎቶቱታአባa", min_size=1, max_size=8))
def test_base_forms_include_the_word_and_are_never_longer(word):
    assert word in guess_base_forms(word)
    assert all(len(base) <= len(word) for base in guess_base_forms(word))
    assert len(word) < 2 or word in guess_base_forms("የ" + word + "ን")
