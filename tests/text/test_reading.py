import pickle
import random

import pytest

from amharic_hate.text import clean
from amharic_hate.text.disguises import DISGUISES
from amharic_hate.text.language import why_unreadable
from amharic_hate.text.reading import Reader

POST = "@abebe ዛሬ የከተማው ህዝብ በጣም ደስተኛ ነው። መንግስት አዲስ መንገድ ሰርቷል!"


@pytest.mark.parametrize("name", DISGUISES)
def test_disguised_words_are_recovered(name):
    posts = [DISGUISES[name](POST, random.Random(seed)) for seed in range(20)]
    assert sum(post != POST for post in posts) >= 19
    words = clean(POST).split()
    recovered_counts = [sum(word in output.split() for word in words) for output in Reader({}).read(posts)]
    assert sum(recovered_counts) >= 0.9 * len(words) * len(posts)
    assert why_unreadable(posts) == [None] * len(posts)


@pytest.mark.parametrize("separator", [".", " ", "*"])
def test_separated_mentions_and_urls_are_dropped(separator):
    post = "  ".join(separator.join(word) for word in ["@abebe", "ሰላም", "ነው።", "https://example.org/a"])
    assert Reader({"keep_latin": True}).read([post]) == ["ሰላም ነው"]
    assert why_unreadable([post]) == [None]


def test_url_excludes_unspaced_post():
    assert Reader({}).read(["https://example.org/aዛሬበጣምጥሩነው"]) == ["ዛሬ በጣም ጥሩ ነው"]


def test_undisguise_is_optional_and_amharic_only():
    assert pickle.loads(pickle.dumps(Reader({}, undisguise=False))).read(["ሰ*ላ*ም"]) == ["ሰ ላ ም"]
    assert Reader({"profile": "neutral"}).read(["Selam endet neh"]) == ["selam endet neh"]


def test_tokens_point_into_the_disguised_post():
    post = "ሰ*ላ*ም በጣጣጣም"
    assert [post[token.start : token.end] for token in Reader({}).tokens(post)] == post.split()


def test_adjacent_words_with_different_separators():
    assert Reader({}).read(["ሰ😀ላ😀ም እ ን ዴ ት ነ*ህ"]) == ["ሰላም እንዴት ነህ"]
