"""A noisy-channel decoder from one informally romanized word ("endet") to its Ethiopic spelling (እንዴት).

The channel is a table of how people type each letter. The source is a unigram model of chat words, with a
letter n-gram model for out-of-vocabulary (OOV) words. Costs are negative log probabilities, in nats.
"""

import math
from bisect import bisect_left
from collections import defaultdict
from functools import cache, lru_cache
from typing import NamedTuple

from amharic_hate.text import lexicon
from amharic_hate.text.letters import FOLDS, LETTERS

# The ways to type each series and order, with their percentages. "-" is the empty string.
_CONSONANTS = {
    "ሀ": "h:97 -:2", "ለ": "l", "መ": "m", "ረ": "r", "ሰ": "s", "ሸ": "sh:95 x:2 s:1", "በ": "b", "ተ": "t",
    "ቀ": "k:65 q:33 k':1 kh:.3", "ቨ": "v", "ቸ": "ch:94 c:4 tch:1 sh:.5", "ነ": "n", "ከ": "k:98 c:1 q:.5",
    "ኘ": "gn:68 g:7 ng:7 ny:7 gh:2 nj:2 n:2 gni:2 gne:1 ñ:1", "ኸ": "h:70 kh:30", "ወ": "w", "ዘ": "z",
    "ዠ": "zh:40 j:35 z:15 zj:5 sh:5", "የ": "y", "ደ": "d", "ጀ": "j:94 g:4 dj:1", "ገ": "g", "ፈ": "f:99 ph:1",
    "ጠ": "t:92 x:4 th:2 t':1", "ጨ": "ch:92 c:6 ch':1", "ጰ": "p:80 ph:15 p':5", "ፐ": "p",
    "ፀ": "ts:68 s:13 tse:4 tsi:2 tz:3 x:3 tsh:2 th:2 t:1 ts':1 s':1",
}  # fmt: skip
_VOWELS = {
    1: "e:84 -:8 a:6 i:.7 ä:.5",
    2: "u:96 -:.7 oo:1 ou:1 o:1",
    3: "i:82 e:10 -:3 ee:2 y:1 ie:1",
    4: "a:97 e:1 -:.5 aa:1",
    5: "e:85 ie:4 a:3 ee:2 ey:1 ay:1 ae:1 i:1 é:1 -:.5",
    6: "-:55 i:26 e:17 u:.7 a:.3 ï:.5",
    7: "o:97 u:1 oo:1",
    8: "wa:35 ua:40 uwa:10 oa:5 owa:5 a:2",
}
_FINAL_SIXTH_ORDER_VOWELS = "-:90 e:6 i:4"
# Spellings that are not a consonant followed by a vowel.
_WHOLE_LETTERS = {
    "አ": "a:96 e:3 'a:1", "ኡ": "u", "ኢ": "i:55 e:40 ee:5", "ኤ": "e:80 a:8 ie:5 ee:5 é:1", "ኦ": "o",
    "እ": "e:80 i:16 a:2 'e:1 'i:1 ï:.5", "ኧ": "e:80 a:20", "ሀ": "ha:85", "ህ": "k:.5", "ይ": "i:4",
    "ው": "wu:10 u:6 o:1", "ወ": "wo:20", "ያ": "a:2", "ሁ": "u:8", "ኋ": "hu:3",
}  # fmt: skip
_GEMINATION_RATE = 0.03
_MAX_KEY_LENGTH = 6
_BEAM_SIZE = 5
_BEAM_MARGIN = 6.0
_VOCABULARY_MARGIN = 8.0  # a vocabulary prefix outside the beam survives within this cost of the best path
_OOV_PENALTY = 2.5
_UNSEEN_LETTER_COST = 12.0
NGRAM_ORDER = 4
MAX_WORD_LENGTH = 30

Channel = dict[str, list[tuple[str, float]]]  # from a typed string to the letters it can mean, with costs


class Transliteration(NamedTuple):
    """The most likely folded spelling of a typed word, and the joint cost of both."""

    spelling: str
    cost: float


def _parse_distribution(specification: str) -> list[tuple[str, float]]:
    entries = (entry.partition(":") for entry in specification.split())
    return [(typed.strip("-"), float(percentage or 100) / 100) for typed, _, percentage in entries]


@cache
def build_typing_probabilities(is_final: bool) -> dict[str, dict[str, float]]:
    """Return, for each folded letter, the probability of each way to type it at or before a word's end."""
    vowels = _VOWELS | ({6: _FINAL_SIXTH_ORDER_VOWELS} if is_final else {})
    probabilities: dict[str, dict[str, float]] = defaultdict(dict)
    for letter, (series, order, labialized) in LETTERS.items():
        if letter in FOLDS["amharic"] or (labialized and order != 8):
            continue
        consonants = _parse_distribution(_CONSONANTS.get("ሀ" if letter == "ኋ" else series, ""))
        for consonant, consonant_probability in consonants:
            for vowel, vowel_probability in _parse_distribution(vowels[order]):
                probability = consonant_probability * vowel_probability * (0.15 if letter == "ሀ" else 1)
                if consonant:
                    probabilities[letter][consonant[0] + consonant + vowel] = probability * _GEMINATION_RATE
                if consonant or vowel:
                    probabilities[letter][consonant + vowel] = probability
    for letter, specification in _WHOLE_LETTERS.items():
        probabilities[letter].update(_parse_distribution(specification))
    return dict(probabilities)


@cache
def _build_channel(is_final: bool) -> Channel:
    channel = defaultdict(list)
    for letter, probabilities in build_typing_probabilities(is_final).items():
        for typed, probability in probabilities.items():
            channel[typed].append((letter, -math.log(probability)))
    return {typed: sorted(letters, key=lambda entry: entry[1]) for typed, letters in channel.items()}


@cache
def _load_sorted_vocabulary() -> list[str]:
    return [*sorted(lexicon.load_table("chat_words")), "\uffff"]


@cache
def load_conventional_spellings() -> dict[str, str]:
    """Return the folded Ethiopic spelling of each of the most frequent typed words."""
    lines = (lexicon.TEXT_ASSETS_DIRECTORY / "romanized.txt").read_text(encoding="utf-8").splitlines()
    rows = (line.split() for line in lines if not line.startswith("#"))
    return {typed: lexicon.fold_letters(spelling) for spelling, *typed_forms in rows for typed in typed_forms}


@lru_cache(maxsize=1 << 16)
def _compute_letter_cost(ngram: str) -> float:
    """Return the cost of the last letter of `ngram` after the others. "_" is a word boundary."""
    table = lexicon.load_table("letter_ngrams")
    if ngram in table or len(ngram) == 1:
        return table.get(ngram, _UNSEEN_LETTER_COST)
    backoff_cost = table.get(ngram[:-1] + "*", 0.0)
    return backoff_cost + _compute_letter_cost(ngram[1:])


def _prune_paths(paths: dict[str, tuple[float, float]]) -> list[tuple[str, str, float, float]]:
    """Return the spelling, n-gram context, total cost and channel cost of each path to extend."""
    vocabulary = _load_sorted_vocabulary()
    ranked = sorted(paths, key=paths.__getitem__)
    survivors = []
    for rank, spelling in enumerate(ranked):
        cost_gap = paths[spelling][0] - paths[ranked[0]][0]
        if cost_gap > _VOCABULARY_MARGIN:
            break
        is_in_beam = rank < _BEAM_SIZE and cost_gap <= _BEAM_MARGIN
        if is_in_beam or vocabulary[bisect_left(vocabulary, spelling)].startswith(spelling):
            survivors.append(spelling)
    return [(spelling, f"_{spelling}"[1 - NGRAM_ORDER :], *paths[spelling]) for spelling in survivors]


@lru_cache(maxsize=1 << 16)
def transliterate_word(typed: str) -> Transliteration:
    """Return the most likely spelling of a lowercase Latin word, by beam search. It is "" if none exists."""
    if spelling := load_conventional_spellings().get(typed):
        return Transliteration(spelling, lexicon.compute_word_cost(spelling))
    if len(typed) > MAX_WORD_LENGTH:
        return Transliteration("", math.inf)
    # For each offset in `typed`: from a spelling of that prefix to its total cost and its channel cost.
    lattice: list[dict[str, tuple[float, float]]] = [{"": (0.0, 0.0)}, *({} for _ in typed)]
    cost_limits = [math.inf] * len(lattice)  # `_prune_paths` would drop a path above its offset's limit
    for start in range(len(typed)):
        paths = _prune_paths(lattice[start])
        for end in range(min(start + _MAX_KEY_LENGTH, len(typed)), start, -1):
            extensions = lattice[end]
            for letter, key_cost in _build_channel(end == len(typed)).get(typed[start:end], ()):
                for spelling, context, total_cost, channel_cost in paths:
                    if total_cost + key_cost > cost_limits[end]:
                        break
                    total_cost += key_cost + _compute_letter_cost(context + letter)
                    if total_cost <= cost_limits[end]:
                        path = total_cost, channel_cost + key_cost
                        extensions[spelling + letter] = min(path, extensions.get(spelling + letter, path))
                        cost_limits[end] = min(cost_limits[end], total_cost + _VOCABULARY_MARGIN)

    word_costs = lexicon.load_table("chat_words")
    best = Transliteration("", math.inf)
    for spelling, (total_cost, channel_cost) in lattice[-1].items():
        end_cost = _compute_letter_cost(f"_{spelling}_"[-NGRAM_ORDER:])
        cost = min(total_cost + end_cost + _OOV_PENALTY, channel_cost + word_costs.get(spelling, math.inf))
        if cost < best.cost:
            best = Transliteration(spelling, cost)
    return best
