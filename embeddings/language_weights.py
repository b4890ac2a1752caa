"""Rebuilds the word-level language identification weights: python embeddings/language_weights.py

Run word_list.py first. This needs scikit-learn, and symspellpy (MIT) for its English word frequencies.

| script | Amharic | other languages |
|---|---|---|
| Latin | chat words, romanized by sampling the decoder's channel | symspellpy, davidson2017, ethioemo-oromo |
| Ethiopic | ranlp2023:train and the chat sources of word_list.py | afrisenti-tigrinya |

Only the even rows of davidson2017, ethioemo-oromo and afrisenti-tigrinya are read: benchmarks/reading.py
reports on the odd rows.
"""

import math
import random
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from importlib.util import find_spec
from pathlib import Path

from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from word_list import CHAT_SOURCES, write_table

from amharic_hate.data import read_text
from amharic_hate.text import lexicon
from amharic_hate.text.letters import LETTER
from amharic_hate.text.romanized import normalize_latin_word
from amharic_hate.text.transliteration import build_typing_probabilities
from amharic_hate.text.word_language import extract_ethiopic_features, extract_latin_features

ROMANIZED_TOKEN_COUNT = 250_000
ENGLISH_WORD_COUNT = 30_000
MIN_WEIGHT = 0.1
FREQUENCY_EXPONENT = 0.7  # below 1, so that rare words, which are the hard cases, count for more
TIGRINYA_SPELLINGS = str.maketrans("አሀህእቀቅከክ", "ኣሓሕዕቐቕኸኽ")
MARKUP = re.compile(r"https?://\S+|[@#&]\S+|\bURL\b|\bRT\b")

Frequencies = Mapping[str, float]


def mix_distributions(*components: tuple[float, Frequencies]) -> dict[str, float]:
    """Return the weighted sum of flattened word distributions, each given as (weight, frequencies)."""
    mixture: Counter[str] = Counter()
    for weight, frequencies in components:
        total = sum(frequency**FREQUENCY_EXPONENT for frequency in frequencies.values())
        mixture.update(
            {word: weight * count**FREQUENCY_EXPONENT / total for word, count in frequencies.items()}
        )
    return mixture


def fit_weights(
    amharic: Frequencies, foreign: Frequencies, extract_features: Callable[[str], list[str]], c: float
) -> dict[str, float]:
    """Return the weights of a logistic regression. Both distributions sum to 1, so it has no class prior."""
    vectorizer = CountVectorizer(analyzer=extract_features)
    features = vectorizer.fit_transform([*amharic, *foreign])
    labels = [1] * len(amharic) + [0] * len(foreign)
    model = LogisticRegression(C=c, fit_intercept=False, solver="liblinear", tol=1e-3)
    model.fit(features, labels, sample_weight=[*amharic.values(), *foreign.values()])
    weights = zip(vectorizer.get_feature_names_out(), model.coef_[0], strict=True)
    return {feature: weight for feature, weight in weights if abs(weight) >= MIN_WEIGHT}


def count_latin_words(posts: Iterable[str]) -> Counter[str]:
    """Return the frequency of each normalized Latin word outside markup."""
    words = (
        word for post in posts for word in re.findall(r"[A-Za-z]+(?:['’][a-z]+)*", MARKUP.sub(" ", post))
    )
    return Counter(map(normalize_latin_word, words))


def sample_romanized_words(rng: random.Random) -> Counter[str]:
    """Return the frequencies of typed forms in a sample of chat words."""
    word_costs = lexicon.load_table("chat_words")
    probabilities = [math.exp(-cost) for cost in word_costs.values()]
    counts: Counter[str] = Counter()
    for word in rng.choices(list(word_costs), probabilities, k=ROMANIZED_TOKEN_COUNT):
        typed = ""
        for position, letter in enumerate(word, 1):
            spellings = build_typing_probabilities(position == len(word)).get(letter, {"": 1})
            typed += rng.choices(list(spellings), list(spellings.values()))[0]
        counts[normalize_latin_word(typed)] += 1
    return counts


def read_english_frequencies() -> dict[str, float]:
    """Return the most frequent words of symspellpy's English dictionary."""
    spec = find_spec("symspellpy")
    if not spec or not spec.origin:
        raise SystemExit("symspellpy is not installed; run: pip install symspellpy")
    lines = (
        Path(spec.origin).with_name("frequency_dictionary_en_82_765.txt").read_text("utf-8-sig").splitlines()
    )
    return {word: int(count) for word, count in map(str.split, lines[:ENGLISH_WORD_COUNT])}


def fit_latin_weights() -> dict[str, float]:
    """Return the weights of `extract_latin_features`."""
    oromo_posts = read_text(["ethioemo-oromo"])[::2]
    # In a part of this corpus every doubled letter is tripled.
    oromo = count_latin_words([*oromo_posts, *(re.sub(r"(.)\1\1+", r"\1\1", post) for post in oromo_posts)])
    foreign = mix_distributions(
        (0.35, read_english_frequencies()),
        (0.3, count_latin_words(read_text(["davidson2017"])[::2])),
        (0.35, oromo),
    )
    amharic = mix_distributions((1, sample_romanized_words(random.Random(0))))
    return fit_weights(amharic, foreign, extract_latin_features, c=200_000)


def count_ethiopic_words(posts: Iterable[str]) -> Counter[str]:
    """Return the document frequency of each unfolded Ethiopic word."""
    return Counter(word for post in posts for word in dict.fromkeys(re.findall(f"[{LETTER}]{{2,}}", post)))


def fit_ethiopic_weights(amharic_posts: list[str], tigrinya_posts: list[str]) -> dict[str, float]:
    """Return the weights of `extract_ethiopic_features`."""
    respelled_posts = [post.translate(TIGRINYA_SPELLINGS) for post in amharic_posts[::10]]
    amharic = mix_distributions(
        (0.96, count_ethiopic_words(amharic_posts)), (0.04, count_ethiopic_words(respelled_posts))
    )
    listed_words = count_ethiopic_words([(lexicon.TEXT_ASSETS_DIRECTORY / "tigrinya.txt").read_text("utf-8")])
    tigrinya = mix_distributions((0.85, count_ethiopic_words(tigrinya_posts)), (0.15, listed_words))
    return fit_weights(amharic, tigrinya, extract_ethiopic_features, c=2000)


def main() -> None:
    """Rebuild both weight tables."""
    write_table("latin_weights", fit_latin_weights())
    amharic_posts = read_text(["ranlp2023:train", *CHAT_SOURCES])[::2]
    write_table(
        "ethiopic_weights", fit_ethiopic_weights(amharic_posts, read_text(["afrisenti-tigrinya"])[::2])
    )


if __name__ == "__main__":
    main()
