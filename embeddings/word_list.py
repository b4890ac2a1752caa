"""Rebuilds the word and letter frequencies that the normalizer ships: python embeddings/word_list.py

| asset | used by | sources |
|---|---|---|
| words, pairs | word repair, language identification | enh, afrisenti, ranlp2023, trac2024 |
| chat_words, letter_ngrams | transliteration | those, questions, emotion and the background sentences |

Only training splits are read, less any post that is also in a dev or test split of ranlp2023 or trac2024.
Only folded Ethiopic words that occur in several different texts are kept, so no asset contains a mention, a
URL or a sentence. Each output line is a cost (a negative log probability in tenths of a nat) and its keys.
"""

import gzip
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import pairwise

from amharic_hate.data import read_text
from amharic_hate.io.paths import ASSETS_DIRECTORY
from amharic_hate.text import Normalizer
from amharic_hate.text.lexicon import MAX_WORD_LENGTH, TEXT_ASSETS_DIRECTORY
from amharic_hate.text.transliteration import NGRAM_ORDER

HOLDOUT_SOURCES = ["ranlp2023:dev", "ranlp2023:test", "trac2024:dev", "trac2024:test"]
POST_SOURCES = ["afrisenti", "ranlp2023:train", "trac2024:train"]
BACKGROUND_SENTENCES = str(ASSETS_DIRECTORY / "background" / "sentences.tsv")
CHAT_SOURCES = ["questions:train", "emotion:train", BACKGROUND_SENTENCES]
POST_WEIGHT = 0.7  # the news is ten times as long, but the input at inference is posts
CHAT_WEIGHT = 0.5  # Latin-script Amharic is mostly chat
MIN_DOCUMENTS = 3
MIN_NEWS_DOCUMENTS = 4
MIN_CHAT_DOCUMENTS = 2
MIN_NGRAM_COUNT = 3
ELONGATION = re.compile(r"(.)\1\1")


def count_documents(texts: set[str]) -> Counter[str]:
    """Return the document frequency of each word."""
    return Counter(word for text in texts for word in set(text.split()))


def write_table(name: str, values: dict[str, float]) -> None:
    """Write `values`, rounded to tenths, in the format of `lexicon.load_table`."""
    keys_by_value = defaultdict(list)
    for key, value in sorted(values.items()):
        keys_by_value[round(10 * value)].append(key)
    lines = "".join(f"{value} {' '.join(keys)}\n" for value, keys in sorted(keys_by_value.items()))
    path = TEXT_ASSETS_DIRECTORY / f"{name}.txt.gz"
    path.write_bytes(gzip.compress(lines.encode(), mtime=0))
    print(f"{path.name}: {len(values):,} entries, {path.stat().st_size:,} bytes")


def write_costs(name: str, probabilities: dict[str, float]) -> None:
    """Write the negative logarithms of `probabilities`."""
    write_table(name, {key: -math.log(probability) for key, probability in probabilities.items()})


def is_plain_word(word: str) -> bool:
    """Return whether `word` is neither elongated nor long enough to be several words."""
    return len(word) <= MAX_WORD_LENGTH and not ELONGATION.search(word)


def estimate_bigrams(words: Iterable[str]) -> dict[str, float]:
    """Return the probability of each bigram's second letter after its first. "_" is a word boundary."""
    counts = Counter(a + b for word in words if not ELONGATION.search(word) for a, b in pairwise(f"_{word}_"))
    first_counts: Counter[str] = Counter()
    for bigram, count in counts.items():
        first_counts[bigram[0]] += count
    return {bigram: count / (first_counts[bigram[0]] + 50) for bigram, count in counts.items() if count > 1}


def estimate_ngrams(words: Iterable[str]) -> dict[str, float]:
    """Return an interpolated letter n-gram model. A context followed by "*" is its backoff weight."""
    padded_words = [f"_{word}_" for word in words]
    unigrams = Counter(letter for word in padded_words for letter in word[1:])
    model = {letter: count / unigrams.total() for letter, count in unigrams.items()}
    for order in range(2, NGRAM_ORDER + 1):
        counts = Counter(
            word[end - order : end] for word in padded_words for end in range(order, len(word) + 1)
        )
        totals: Counter[str] = Counter()
        discounts: Counter[str] = Counter()  # one count of each kept n-gram, and all counts of a pruned one
        for ngram, count in counts.items():
            totals[ngram[:-1]] += count
            discounts[ngram[:-1]] += 1 if count >= MIN_NGRAM_COUNT else count
        for ngram, count in counts.items():
            if count >= MIN_NGRAM_COUNT:
                context = ngram[:-1]
                model[context + "*"] = backoff_weight = discounts[context] / totals[context]
                model[ngram] = (count - 1) / totals[context] + backoff_weight * model[ngram[1:]]
    return model


def main() -> None:
    """Rebuild the four tables."""
    clean_many = Normalizer().clean_many
    holdout_texts = set(clean_many(read_text(HOLDOUT_SOURCES)))
    posts, news, chat = (
        count_documents(set(clean_many(read_text(sources))) - holdout_texts)
        for sources in (POST_SOURCES, ["enh"], CHAT_SOURCES)
    )
    post_scale, news_scale = POST_WEIGHT / posts.total(), (1 - POST_WEIGHT) / news.total()
    words = {
        word: posts[word] * post_scale + news[word] * news_scale
        for word, count in (posts + news).items()
        if count >= (MIN_DOCUMENTS if posts[word] else MIN_NEWS_DOCUMENTS) and is_plain_word(word)
    }
    write_costs("words", words)
    # The letter models are estimated on distinct words, since they score out-of-vocabulary words.
    write_costs("pairs", estimate_bigrams({*words, *posts}))

    social = posts + chat
    chat_scale = CHAT_WEIGHT / chat.total()
    chat_words = {
        word: chat[word] * chat_scale
        + (1 - CHAT_WEIGHT) * (posts[word] * post_scale + news[word] * news_scale)
        for word in {*words, *social}
        if (word in words or social[word] >= MIN_CHAT_DOCUMENTS) and is_plain_word(word)
    }
    write_costs("chat_words", chat_words)
    write_costs("letter_ngrams", estimate_ngrams(filter(is_plain_word, {*words, *social})))


if __name__ == "__main__":
    main()
