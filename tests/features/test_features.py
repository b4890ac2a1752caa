import random

import numpy as np
from gensim.models.fasttext_inner import compute_ngrams
from hypothesis import given
from hypothesis import strategies as st

from amharic_hate.features import Batch, HashedVocabulary, NgramIndex, Preprocessor
from amharic_hate.features.groups import fill_template, load_groups
from amharic_hate.features.ngrams import compute_offsets, sum_rows

WORDS = st.text("ሀለመabc😀", min_size=1, max_size=8)
NGRAM_RANGES = st.tuples(st.integers(2, 3), st.integers(3, 6))
KEYS = st.integers(1, 2**64 - 1)


def tokenize_posts(preprocessor, posts):
    return list(preprocessor.encode_texts(posts).iter_sentences())


@given(st.lists(WORDS, min_size=1, max_size=8), NGRAM_RANGES)
def test_ngram_keys_are_equal_exactly_when_the_ngrams_are(words, ngram_range):
    keys, offsets = HashedVocabulary(words).hash_ngrams(ngram_range)
    expected = []
    for word in words:
        padded_word = f"<{word}>"
        ngrams = [
            padded_word[start : start + length]
            for start in range(len(padded_word))
            for length in range(ngram_range[0], ngram_range[1] + 1)
            if start + length <= len(padded_word)
        ]
        assert sorted(ngrams) == sorted(compute_ngrams(word, *ngram_range))
        expected += [*ngrams, f"whole {word}"]
    assert offsets[-1] == len(keys) == len(expected)
    assert (
        len(set(zip(keys.tolist(), expected, strict=True))) == len(set(expected)) == len(set(keys.tolist()))
    )


@given(st.sets(KEYS, max_size=60), st.lists(KEYS, max_size=20))
def test_the_index_matches_a_linear_search(stored_keys, other_keys):
    stored_keys = sorted(stored_keys)
    queries = stored_keys + other_keys
    rows = NgramIndex(np.array(stored_keys, np.uint64), 2, 4).lookup_rows(np.array(queries, np.uint64))
    expected = [stored_keys.index(key) if key in stored_keys else len(stored_keys) for key in queries]
    assert rows.tolist() == expected


@given(st.lists(st.lists(WORDS, max_size=5), max_size=6))
def test_a_batch_round_trips_its_posts(posts):
    assert list(Batch.from_cleaned([" ".join(post) for post in posts]).iter_sentences()) == posts


@given(st.lists(st.text(), min_size=1, max_size=4), st.sampled_from(["amharic", "neutral"]))
def test_tokenization_does_not_depend_on_the_batch(posts, profile):
    preprocessor = Preprocessor.from_options({"profile": profile, "keep_latin": True, "keep_emoji": True})
    assert tokenize_posts(preprocessor, posts) == [tokenize_posts(preprocessor, [post])[0] for post in posts]


def test_all_groups_of_a_kind_get_the_same_tokens():
    preprocessor = Preprocessor.from_options()
    for kind, groups in load_groups().items():
        posts = [fill_template("{people} ሰላም ናቸው", random.Random(0), kind, name) for name in groups]
        posts = [post for post in posts if len(post.split()) == 3]
        assert len(set(posts)) > 1
        assert len({tuple(words) for words in tokenize_posts(preprocessor, posts)}) == 1


def test_masking_skips_words_that_only_resemble_a_group_name():
    assert tokenize_posts(Preprocessor.from_options(), ["አማራጭ ከሀዲያን"]) == [["አማራጭ", "ከሀዲያን"]]


@given(st.lists(st.lists(st.integers(0, 4), max_size=4), max_size=6), st.sampled_from([1, 600]))
def test_sum_rows_is_correct_on_the_dense_and_sparse_paths(segments, repeat_count):
    table = np.arange(10, dtype=np.float32).reshape(5, 2)
    indices = np.array([index for segment in segments for index in segment * repeat_count], np.int32)
    offsets = compute_offsets(np.array([len(segment) * repeat_count for segment in segments], np.int32))
    expected = [(table[segment].sum(axis=0) * repeat_count).tolist() for segment in segments]
    assert sum_rows(table, indices, offsets).tolist() == expected
