from unittest.mock import patch

from hypothesis import given, settings
from hypothesis import strategies as st

from amharic_hate.text import (
    Normalizer,
    from_geez,
    from_sera,
    normalize,
    split_sentences,
    split_words,
    to_geez,
    to_sera,
)
from amharic_hate.text.language import extract_amharic
from amharic_hate.text.letters import MIN_VECTORIZED_BATCH
from amharic_hate.text.reading import Reader

FRAGMENTS = [
    *"ሰላምሐዓአእዉሉዋኣቐየትደብⶀ፲፱፻።፡፡::-/..#@_<>&!?*1aBİ'\\   \n\0😀🇪🇹\u200b\u200d\ufe0f\U000e0041\ud800",
    *["ሰላም ", "ነው", "ዶ/ር", "ኣብ ", "እዩ ", "ምምም", "ኢትዮጵያ", " selam", " the", "http://", "HTTP://a", "www.a"],
    *["<b>", "&amp;", "&#4624;", "(", ")", "«", "»", " dedeb", " 𝐧𝐞𝐡", " thank you", "ዝኾነ ", "http://a/"],
]
texts = st.lists(st.sampled_from(FRAGMENTS), max_size=16).map("".join) | st.text(max_size=20)
batches = st.lists(texts, min_size=MIN_VECTORIZED_BATCH, max_size=MIN_VECTORIZED_BATCH + 3)

KEEP_ALL = dict.fromkeys(["keep_hashtags", "keep_latin", "keep_emoji", "keep_marks"], True)
SINGLE_PASS = [
    Normalizer(),
    Normalizer(fold_wu=True, **KEEP_ALL),
    Normalizer("tigrinya", invisible=False, urls=False, keep_marks=True),
    Normalizer("geez", punctuation=False),
    Normalizer("neutral", keep_emoji=True),
]
OPT_IN = ["labialized", "expand", "numerals", "split_hashtags", "stop_words"]
OPT_IN += ["rejoin", "shorten", "segment", "transliterate"]
normalizers = st.sampled_from(
    [
        *SINGLE_PASS,
        *(Normalizer(**{step: True}) for step in OPT_IN),
        Normalizer(**dict.fromkeys(OPT_IN, True)),
    ]
)
READER = Reader(KEEP_ALL)


@settings(max_examples=400)
@given(normalizers, texts)
def test_idempotence(normalizer, text):
    for function in (normalizer.normalize, normalizer.clean):
        assert function(function(text)) == function(text)


@settings(max_examples=400)
@given(st.sampled_from(SINGLE_PASS), texts, st.sampled_from([1, 1, 1, 100]))
def test_fast_path_equals_reference(normalizer, text, repeat_count):
    text = f"{text}\n" * repeat_count if repeat_count > 1 else text
    assert normalizer.normalize(text) == normalizer._normalize_once(text)


@settings(max_examples=200)
@given(st.sampled_from(SINGLE_PASS), st.lists(texts, max_size=6).map(" ".join))
def test_vectorized_path_equals_reference(normalizer, text):
    for block_length in (5, 1000):
        with patch("amharic_hate.text.large_text._BLOCK_LENGTH", block_length):
            assert normalizer._large_text_normalizer(text) == normalizer._normalize_once(text)


def test_large_text_equals_its_lines():
    line = "ሕግ:: ሣር፡፡ ቡና፡ሻይ ምንጭ:- www.example.org/ሕግ https://example.org/a ሕ\u200bግ\0"
    assert normalize(f"{line}\r\n" * 3000) == f"{normalize(line)}\r\n" * 3000


@given(normalizers, texts)
def test_tokens_are_the_words_of_clean_in_order(normalizer, text):
    tokens = normalizer.tokens(text)
    assert [token.text for token in tokens] == normalizer.tokenize(text)
    assert all(0 <= token.start < token.end <= len(text) for token in tokens)
    assert [token.start for token in tokens] == sorted(token.start for token in tokens)


@given(texts)
def test_token_equals_cleaned_source_span(text):
    normalizer = Normalizer(join_short_forms=False)
    for token in normalizer.tokens(text):
        assert normalizer.clean(text[token.start : token.end]) == token.text


@given(normalizers, texts)
def test_explain_reports_a_change_exactly_when_there_is_one(normalizer, text):
    assert bool(normalizer.explain(text)) == (normalizer.normalize(text) != text)


@given(st.sampled_from(SINGLE_PASS), batches)
def test_clean_many_equals_clean(normalizer, posts):
    for batch in (posts, [post.replace("\0", "") for post in posts]):
        assert normalizer.clean_many(batch) == [normalizer.clean(post) for post in batch]


@given(batches, st.sampled_from(["", "ሰላም ነው "]))
def test_results_are_batch_independent(posts, prefix):
    posts = [prefix + post for post in posts]
    assert READER.read(posts) == [READER.read([post])[0] for post in posts]
    results = [extract_amharic([post]) for post in posts]
    assert extract_amharic(posts) == (
        [texts[0] for texts, _ in results],
        [reasons[0] for _, reasons in results],
    )


@given(texts)
def test_extract_amharic_only_blanks_characters(post):
    (text,), _ = extract_amharic([post])
    assert all(after in (before, " ") for before, after in zip(post, text, strict=True))


@given(texts)
def test_reader_tokens_equal_read(text):
    assert " ".join(token.text for token in READER.tokens(text)) == READER.read([text])[0]


@given(texts)
def test_splitting_is_lossless(text):
    assert "".join(split_sentences(text)) == text
    assert "".join(split_words(text)) == text


@settings(max_examples=300)
@given(
    texts
    | st.text(st.characters(min_codepoint=0x1200, max_codepoint=0x137F) | st.sampled_from("?`:|-,02«»<ᎃⶖⷀ"))
)
def test_sera_round_trip(text):
    assert from_sera(to_sera(text)) == text


@given(st.integers(1, 10**6) | st.integers(1, 10**30) | st.integers(0, 30).map(lambda n: 10**n))
def test_numeral_round_trip(number):
    assert from_geez(to_geez(number)) == number
