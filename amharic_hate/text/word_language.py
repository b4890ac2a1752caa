"""Word-level language identification: a linear model for each script, and Viterbi smoothing.

A word's score is the log-likelihood ratio of Amharic against the other languages of its script: English and
Oromo for Latin, Tigrinya for Ethiopic. embeddings/language_weights.py trains the weights.
"""

import math
import operator
import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby

from amharic_hate.text import lexicon
from amharic_hate.text.transliteration import load_conventional_spellings, transliterate_word

MAX_SCORE = 8.0  # limits the influence of one word
LOANWORD_SCORE = -2.0  # a Latin word at or below this is not Amharic, whatever its neighbors are
_MAX_FEATURE_LENGTH = 30  # letters of a word that contribute n-grams
_FOREIGN_LETTER_COST = 3.1  # per letter, of a language that the weights were not trained on
_SWITCH_COST = 4.0
_SWITCH_COST_AT_PUNCTUATION = 2.0
_TIGRINYA_LOOKALIKES = str.maketrans("ቐቑቒቓቔቕቖኸኹኺኻኼኽኾ", "ቀቁቂቃቄቅቆከኩኪካኬክኮ")


def _extract_ngrams(word: str, max_length: int) -> list[str]:
    padded = f"_{word[:_MAX_FEATURE_LENGTH]}_"
    ngrams = list(padded)
    features = ngrams.copy()
    for length in range(1, max_length):
        ngrams = list(map(operator.add, ngrams, padded[length:]))
        features += ngrams
    return features


def extract_latin_features(word: str) -> list[str]:
    """Return the feature names of a lowercase Latin word. "bias" is always one."""
    return [*_extract_ngrams(word, 5), f"word={word}", "bias="]


def extract_ethiopic_features(word: str) -> list[str]:
    """Return the feature names of an unfolded Ethiopic word."""
    folded = lexicon.fold_letters(word)
    word_costs = lexicon.load_table("chat_words")
    # Replacing letters by Tigrinya lookalikes must not hide an Amharic word.
    cost = word_costs.get(folded) or word_costs.get(folded.translate(_TIGRINYA_LOOKALIKES))
    features = [*_extract_ngrams(folded, 3), f"cost={cost and int(cost // 2)}", "bias="]
    if cost:
        return [*features, f"vocabulary_length={min(len(word), 6)}", f"word={folded}"]
    return [*features, *(f"oov_letter={letter}" for letter in word[:_MAX_FEATURE_LENGTH])]


def _sum_weights(table_name: str, features: list[str]) -> float:
    score = sum(filter(None, map(lexicon.load_table(table_name).get, features)))
    return min(max(score, -MAX_SCORE), MAX_SCORE)


@lru_cache(maxsize=1 << 16)
def score_latin_word(word: str) -> float:
    """Return the log odds that a lowercase Latin word is Amharic."""
    score = _sum_weights("latin_weights", extract_latin_features(word))
    is_foreign = word in lexicon.load_word_list("foreign") and word not in load_conventional_spellings()
    return min(score, LOANWORD_SCORE) if is_foreign else score


def refine_latin_score(word: str, score: float) -> float:
    """Return `score`, lowered if `word` has no plausible Ethiopic spelling.

    This rejects languages that the linear model was not trained on. It costs a beam search per new word.
    """
    if score <= 0:
        return score
    plausibility = _FOREIGN_LETTER_COST * (len(word) + 1) - transliterate_word(word).cost
    return max(min(score, plausibility), LOANWORD_SCORE / 2)


@lru_cache(maxsize=1 << 16)
def score_ethiopic_word(word: str) -> float:
    """Return the log odds that an Ethiopic word is Amharic and not Tigrinya."""
    if lexicon.fold_letters(word) in lexicon.load_word_list("tigrinya"):
        return -4.0
    if len(set(word)) < 2:  # single or repeated letters occur in both languages
        return 0.0
    return _sum_weights("ethiopic_weights", extract_ethiopic_features(word))


def label_words(words: Sequence[re.Match[str]], scores: Sequence[float]) -> list[bool]:
    """Return whether each word is in an Amharic segment, by Viterbi decoding with a cost per language switch.

    Args:
        words: Matches in one text, from left to right.
        scores: The log odds that each word is Amharic.
    """
    # With two states, the forward pass needs only the difference between their best paths.
    forward_states = []
    advantage, previous_end = 0.0, 0
    for word, score in zip(words, scores, strict=True):
        start, end = word.span()
        at_punctuation = word.string[previous_end:start].strip(" '’")
        switch_cost = _SWITCH_COST_AT_PUNCTUATION if at_punctuation else _SWITCH_COST
        if abs(advantage) > switch_cost:
            advantage = math.copysign(switch_cost, advantage)
        advantage += score
        forward_states.append((advantage, switch_cost))
        previous_end = end
    labels = []
    threshold = 0.0
    for advantage, switch_cost in reversed(forward_states):
        labels.append(advantage > threshold)
        threshold = -switch_cost if labels[-1] else switch_cost
    return labels[::-1]


def compute_max_segment_score(labels: Sequence[bool], scores: Sequence[float], label: bool) -> float:
    """Return the largest absolute sum of `scores` over a segment with `label`, or 0 if there is none."""
    segments = groupby(zip(labels, scores, strict=True), key=operator.itemgetter(0))
    sums = (sum(score for _, score in segment) for key, segment in segments if key == label)
    return max(map(abs, sums), default=0.0)
