"""A unigram language model of folded Amharic words. A cost is a negative log probability, in nats.

embeddings/word_list.py builds the cost tables. They are loaded on first use.
"""

import gzip
from functools import cache
from itertools import pairwise

from amharic_hate.io.paths import ASSETS_DIRECTORY
from amharic_hate.text.letters import FOLDS
from amharic_hate.text.rules import CharacterMap

TEXT_ASSETS_DIRECTORY = ASSETS_DIRECTORY / "text"
MAX_WORD_LENGTH = 12
OOV_PENALTY = 2.5  # added to the letter-bigram cost of an out-of-vocabulary (OOV) word
UNSEEN_BIGRAM_COST = 10.0
# In the vocabulary because some people write them separately, but far more often bound to the adjacent word.
_PREFIXES = frozenset("የበለከ")
_SUFFIXES = frozenset([*"ንምናስውትችህሽ", "ዎች", "በት", "ቸው", "ችን", "ንም", "ንና"])
_FOLD_RULE = CharacterMap(FOLDS["amharic"])


@cache
def load_table(name: str) -> dict[str, float]:
    """Return the asset `name`.txt.gz, whose lines each hold a value in tenths and the keys that have it."""
    table: dict[str, float] = {}
    for line in (
        gzip.decompress((TEXT_ASSETS_DIRECTORY / f"{name}.txt.gz").read_bytes()).decode().splitlines()
    ):
        tenths, *keys = line.split(" ")
        table.update(dict.fromkeys(keys, int(tenths) / 10))
    return table


def load_word_costs() -> dict[str, float]:
    """Return the cost of each vocabulary word."""
    return load_table("words")


def load_bigram_costs() -> dict[str, float]:
    """Return the cost of each bigram's second letter conditional on its first. "_" is a word boundary."""
    return load_table("pairs")


@cache
def load_word_list(name: str) -> frozenset[str]:
    """Return the folded words of the asset `name`.txt."""
    lines = (TEXT_ASSETS_DIRECTORY / f"{name}.txt").read_text(encoding="utf-8").splitlines()
    return frozenset(
        word for line in lines if not line.startswith("#") for word in fold_letters(line).split()
    )


def fold_letters(text: str) -> str:
    """Return `text` with homophone letters folded by the amharic profile. Offsets do not change."""
    return _FOLD_RULE.rewrite_text(text)


def compute_word_cost(word: str) -> float:
    """Return the cost of a folded word: from the vocabulary or, for an OOV word, from its letter bigrams."""
    if word_cost := load_word_costs().get(word):
        return word_cost
    get_bigram_cost = load_bigram_costs().get
    return OOV_PENALTY + sum(get_bigram_cost(a + b, UNSEEN_BIGRAM_COST) for a, b in pairwise(f"_{word}_"))


def find_word_boundaries(letters: str) -> list[int]:
    """Return the offsets at which the Viterbi segmentation splits a run of folded letters into words."""
    get_word_cost, get_bigram_cost = load_word_costs().get, load_bigram_costs().get
    prefix_costs, word_starts = [0.0], [0]  # for each prefix: its best path, and where its last word starts
    # The best path that ends inside an OOV word. One state suffices, since the bigram model is first-order.
    oov_cost, oov_start = float("inf"), 0
    for end, letter in enumerate(letters, 1):
        oov_cost += get_bigram_cost(letters[end - 2] + letter, UNSEEN_BIGRAM_COST)
        restart_cost = prefix_costs[-1] + OOV_PENALTY + get_bigram_cost("_" + letter, UNSEEN_BIGRAM_COST)
        if restart_cost < oov_cost:
            oov_cost, oov_start = restart_cost, end - 1
        best_cost, best_start = oov_cost + get_bigram_cost(letter + "_", UNSEEN_BIGRAM_COST), oov_start
        for start in range(max(end - MAX_WORD_LENGTH, 0), end):
            if (word_cost := get_word_cost(letters[start:end])) and prefix_costs[
                start
            ] + word_cost < best_cost:
                best_cost, best_start = prefix_costs[start] + word_cost, start
        prefix_costs.append(best_cost)
        word_starts.append(best_start)
    offsets = [len(letters)]
    while offsets[-1]:
        offsets.append(word_starts[offsets[-1]])
    offsets.reverse()
    return [
        boundary
        for start, boundary, end in zip(offsets, offsets[1:], offsets[2:], strict=False)
        if letters[start:boundary] not in _PREFIXES and letters[boundary:end] not in _SUFFIXES
    ]
