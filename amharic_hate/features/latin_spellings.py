"""Match Latin-script tokens against known Ethiopic words.

The normalizer transliterates a token to its single most probable reading, and only in a mostly Latin post.
A search term needs the reverse: every plausible spelling of one word, including words in no dictionary.
"""

import re
from collections import defaultdict
from collections.abc import Iterable

from amharic_hate.text import lexicon
from amharic_hate.text.letters import CONSONANTS, LETTERS

MIN_TOKEN_LENGTH = 3  # shorter tokens match abbreviations and other languages by chance

# Informal spellings by SERA consonant; any other consonant is typed as its lowercase SERA letter.
_CONSONANT_SPELLINGS = {
    "x": "sh x", "q": "q k", "Q": "q k", "k": "k c", "K": "h kh", "c": "ch c", "C": "ch c", "f": "f ph",
    "N": "gn ny ng gny", "Z": "zh j z", "j": "j dj", "T": "t x", "S": "ts s tz x", "`S": "ts s tz x",
}  # fmt: skip
_VOWEL_PATTERNS = [
    "[ea]+",
    "(?:u+|oo|ou)",
    "(?:i+|ee?|y)",
    "a+",
    "i?e+y?",
    "[ie]?",
    "o+",
    "[wuo]a+",
]  # by order
_PREFIX = re.compile("y[ea]|b[ea]|le|ke|[ei]nde|s[ie]?le|wede|[ei]ne")
_PLURAL = "w?o+c+h?(?:u|ach[ie]?(?:n|ew|hu))?"
_NOUN_SUFFIX = f"(?:{_PLURAL}|[wy]?u|w|wa|ye|a?ch[ie]?(?:n|ew|hu)|[ie]?net)?(?:[ie]?n)?(?:[ie]?m|[ie]?n+a|s)?"


class LatinSpellingIndex:
    """Finds the Ethiopic words of which a Latin token is a spelling, with or without noun affixes."""

    def __init__(self, words: Iterable[str]) -> None:
        self._patterns: dict[str, list[tuple[re.Pattern[str], str]]] = defaultdict(list)  # by first letter
        for word in words:
            if all(letter in LETTERS for letter in word):
                pattern = re.compile(_build_word_pattern(word))
                initials = {spelling[0] for spelling in _get_consonant_spellings(word[0])} or set("aeiou")
                for initial in initials:
                    self._patterns[initial].append((pattern, word))

    def find_words(self, token: str) -> set[str]:
        """Return the words that the lowercase `token` spells. Frequent English and Oromo words spell none."""
        if len(token) < MIN_TOKEN_LENGTH or token in lexicon.load_word_list("foreign"):
            return set()
        prefix = _PREFIX.match(token)
        stems = [token, token[prefix.end() :]] if prefix else [token]
        return {
            word
            for stem in stems
            for pattern, word in self._patterns.get(stem[:1], ())
            if pattern.fullmatch(stem)
        }


def _get_consonant_spellings(letter: str) -> list[str]:
    consonant = CONSONANTS[LETTERS[letter].consonant]
    return _CONSONANT_SPELLINGS.get(consonant, consonant.lower().lstrip("`")).split()


def _build_word_pattern(word: str) -> str:
    parts = []
    for letter in word:
        _, order, labialized = LETTERS[letter]
        # A geminated or elongated consonant is repeated. The input has at most two equal letters in a row.
        spellings = [f"{text[0]}{{1,2}}{text[1:]}" for text in _get_consonant_spellings(letter)]
        glide = "[wu]?" if labialized and order != len(_VOWEL_PATTERNS) else ""
        parts += [f"(?:{'|'.join(spellings)}){glide}", _VOWEL_PATTERNS[order - 1].replace("+", "{1,2}")]
    # The plural suffix replaces a final vowel: leba, leboch.
    parts[-1] = f"(?:{parts[-1]}|(?={_PLURAL}))"
    return "".join(parts) + _NOUN_SUFFIX
