import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from amharic_hate.features import Batch, word_cache
from amharic_hate.features.word_cache import WordCache


def compute_codes(vocabulary):
    return np.array([[int(word, 36)] for word in vocabulary.words])


def lookup_codes(cache, tokens, function=compute_codes):
    vocabulary, token_ids, _ = cache.encode_texts(tokens)
    return vocabulary.compute_table("codes", function, token_ids)[token_ids, 0].tolist()


POSTS = st.lists(st.text("aሀ😀", min_size=1, max_size=3), max_size=4)


@given(st.lists(st.lists(POSTS, max_size=6), max_size=10), st.sampled_from([1, 16]))
def test_batches_round_trip_across_evictions_and_bucket_collisions(batches, bucket_bits):
    with pytest.MonkeyPatch.context() as patch:
        for name, value in {"MAX_WORDS": 24, "MIN_HASHED_TEXTS": 3, "BUCKET_BITS": bucket_bits}.items():
            patch.setattr(word_cache, name, value)
        cache = WordCache(lambda words: [word.upper() for word in words])
        for posts in batches:
            batch = Batch(*cache.encode_texts([" ".join(words) for words in posts]))
            assert list(batch.iter_sentences()) == [[word.upper() for word in words] for words in posts]
            assert len(batch.vocabulary) <= 24
            assert len(set(batch.token_ids)) == len({word for words in posts for word in words})


@pytest.mark.parametrize("repeat_count", [1, 50])
def test_a_word_is_computed_once_and_the_padding_row_is_zero(repeat_count):
    cache, computed_words = WordCache(list), []

    def record_words(vocabulary):
        computed_words.extend(vocabulary.words)
        return compute_codes(vocabulary)

    for tokens in (["x", "y", "x"], ["y", "z"]):
        lookup_codes(cache, tokens * repeat_count, record_words)
    assert sorted(word for word in computed_words if word in "xyz") == ["x", "y", "z"]
    vocabulary, token_ids, _ = cache.encode_texts(["x"])
    assert vocabulary.compute_table("codes", record_words, token_ids)[-1] == 0


def test_long_words_and_pickling_empty_the_cache():
    cache = WordCache(list)
    cache.encode_texts(["a" * (word_cache.MAX_CHARS + 1)])
    assert cache.encode_texts(["b"])[0].words == ["b"]
    assert pickle.loads(pickle.dumps(cache)).encode_texts([])[0].words == []


def test_threads_can_share_a_cache(monkeypatch):
    monkeypatch.setattr(word_cache, "MAX_WORDS", 2000)
    cache = WordCache(list)
    batches = np.random.default_rng(0).integers(5000, size=(200, 300)).astype(str).tolist()
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda tokens: lookup_codes(cache, tokens), batches))
    assert results == [[int(token, 36) for token in tokens] for tokens in batches]
