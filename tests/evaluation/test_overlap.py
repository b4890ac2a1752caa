import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from amharic_hate.evaluation.overlap import build_training_filter, find_training_posts

LETTERS = list("ለመረበተነከወዘደገጠፈ")


def generate_posts(count, word_count, seed):
    words = np.random.default_rng(seed).choice(LETTERS, (count, word_count, 6))
    return [" ".join(map("".join, post)) for post in words]


def test_finds_exactly_the_training_posts_and_their_duplicates():
    training_posts, new_posts = generate_posts(2000, 5, seed=0), generate_posts(2000, 5, seed=1)
    training_filter = build_training_filter(training_posts)
    assert training_filter.nbytes < 4 * len(training_posts)
    mask = find_training_posts([training_filter], [*new_posts, f"@user {training_posts[7]}!!"])
    assert np.flatnonzero(mask).tolist() == [2000]
    assert find_training_posts([build_training_filter(new_posts), training_filter], training_posts).all()


def test_false_positives_of_short_posts_are_not_reported_but_hide_an_enumeration():
    training_posts, candidates = generate_posts(10, 1, seed=0), generate_posts(5000, 1, seed=1)
    long_posts = generate_posts(1000, 5, seed=2)
    training_filters = [build_training_filter([*training_posts, *long_posts])]
    assert not find_training_posts(training_filters, candidates).any()
    assert find_training_posts(training_filters, training_posts).all()
    mask = find_training_posts(training_filters, [long_posts[0], *candidates])
    assert mask[0] and mask.sum() > 2 * len(training_posts)


@given(st.lists(st.text()))
def test_no_training_post_is_missed(texts):
    texts = [*texts, *generate_posts(3, 3, seed=0)]
    assert find_training_posts([build_training_filter(texts)], texts).all()
