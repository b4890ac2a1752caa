"""Finds the Amharic that is typed in Latin letters ("selam endet neh") in a text, and transliterates it."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import NamedTuple

from amharic_hate.text import word_language
from amharic_hate.text.letters import HTML_TAG, LETTER, STYLED_LATIN, build_class_with_astral
from amharic_hate.text.rules import Edit
from amharic_hate.text.transliteration import load_conventional_spellings, transliterate_word

# Latin-script words are Amharic if one of these three sums of word scores is reached.
_MIN_SEGMENT_SCORE = 5.0  # over an Amharic segment, in any text
_MIN_POST_SCORE = 0.5  # over all words, in a Latin-script text
_MIN_INSERTION_SCORE = 4.0  # over all Latin-script words, in an Ethiopic text
_MIN_EVIDENCE = -3.0  # Amharic chat contains single English words, so each is weak evidence against it
_MIN_HOMOGRAPH_SCORE = -1.0  # "new", "man" and "and" are words of both languages
_MAX_NAME_SCORE = 0.7
_MAX_FIRST_WORD_SCORE = 4.0

_PREPOSITIONS = frozenset("የበለከ")
_STYLED_LETTER = re.compile(f"{build_class_with_astral(STYLED_LATIN)}(?<=[{STYLED_LATIN}])")
_STYLED_LETTER_NAME = re.compile(r"LATIN (?:(CAPITAL )?(?:SMALL )?LETTER|LETTER SMALL CAPITAL) ([A-Z])$")
_LATIN_LETTER = "[A-Za-zäéïñ]"
# Every alternative continues after one shared first character, which `re` scans for many times faster.
_TOKEN_TAILS = [
    r"(?<=h)ttps?://[!-~]*|(?<=w)ww\.[!-~]*",
    rf"(?<=[@#&])\w+|(?<=<){HTML_TAG[1:]}",
    r"(?<=[A-Za-z])(?<![\w.-].)[A-Za-z0-9.-]*+(?:@|(?<=\.me|\.et)/|(?<=\.com|\.org))[!-~]*",  # address
    r"(?<=[A-Za-z])(?<![\w'’].)(?P<separated>([ .*_-])[A-Za-z](?:\2[A-Za-z](?![\w'’]))+)",
    rf"(?<={_LATIN_LETTER})(?P<word>{_LATIN_LETTER}*+(?:['’]{_LATIN_LETTER}*+)*+)",
]
_TOKEN = re.compile(f"[A-Za-zäéïñ@#&<](?:{'|'.join(_TOKEN_TAILS)})")
_ELONGATION = re.compile(r"(.)\1\1+")
_TWO_ETHIOPIC_WORDS = re.compile(f"[{LETTER}] [{LETTER}]")
_LATIN_WORD_START = re.compile(" (?!http)[A-Za-z]")


class LatinWords(NamedTuple):
    """The Latin-script words of a text, as parallel lists."""

    matches: list[re.Match[str]]
    keys: list[str]  # normalized forms
    scores: list[float]  # log odds of Amharic
    labels: list[bool]  # whether each is in an Amharic segment


@cache
def _get_plain_letter(character: str) -> str:
    plain = unicodedata.normalize("NFKC", character)
    if len(plain) == 1 and plain.isascii():
        return plain
    # Small capitals and negative circled or squared letters have no compatibility decomposition.
    name = _STYLED_LETTER_NAME.search(unicodedata.name(character, ""))
    return name[2].lower() if name else character


def remove_letter_styles(text: str) -> Iterator[Edit]:
    """Yield edits that replace bold, italic, fullwidth, circled and small-capital Latin letters by ASCII."""
    return ((*match.span(), _get_plain_letter(match[0])) for match in _STYLED_LETTER.finditer(text))


@lru_cache(maxsize=1 << 16)
def normalize_latin_word(word: str) -> str:
    """Return `word` in lower case, with each run of three or more identical letters shortened to one."""
    return _ELONGATION.sub(r"\1", word.lower().replace("’", "'").rstrip("'"))


def _score_words(matches: list[re.Match[str]], keys: list[str], is_ethiopic: bool) -> list[float]:
    conventional_spellings = load_conventional_spellings()
    scores = list(map(word_language.score_latin_word, keys))
    for index, key in enumerate(keys):
        word = matches[index][0]
        if key in conventional_spellings:
            scores[index] = max(scores[index], _MIN_HOMOGRAPH_SCORE)
        elif scores[index] > 0 and word[0].isupper() and (is_ethiopic or not word.isupper()):
            # Ethiopian names also occur in English and Oromo, so a capitalized word is weak evidence.
            starts_text = (
                index == 0 and not is_ethiopic and not any(match[0].istitle() for match in matches[1:2])
            )
            scores[index] = min(scores[index], _MAX_FIRST_WORD_SCORE if starts_text else _MAX_NAME_SCORE)
    return scores


def _label_words(matches: list[re.Match[str]], scores: list[float], is_ethiopic: bool) -> list[bool]:
    min_total = _MIN_INSERTION_SCORE if is_ethiopic else _MIN_POST_SCORE
    if sum(score for score in scores if score > 0) >= min_total:
        evidence = [max(score, _MIN_EVIDENCE) for score in scores]
        labels = word_language.label_words(matches, evidence)
        if word_language.compute_max_segment_score(labels, evidence, True) >= _MIN_SEGMENT_SCORE:
            return labels
        if sum(evidence) >= min_total:
            return [True] * len(scores)
    return [False] * len(scores)


def label_latin_words(text: str) -> LatinWords:
    """Return the Latin-script words of `text`, except in URLs, mentions and hashtags, with their language."""
    is_ethiopic = _TWO_ETHIOPIC_WORDS.search(text) is not None
    if is_ethiopic and not _LATIN_WORD_START.search(" " + text):
        return LatinWords([], [], [], [])
    matches = [match for match in _TOKEN.finditer(text) if match.lastgroup]
    keys = [normalize_latin_word(match[0][::2] if match["separated"] else match[0]) for match in matches]
    scores = _score_words(matches, keys, is_ethiopic)
    labels = _label_words(matches, scores, is_ethiopic)
    if any(labels):
        scores = list(map(word_language.refine_latin_score, keys, scores))
        labels = _label_words(matches, scores, is_ethiopic)
    return LatinWords(matches, keys, scores, labels)


def transliterate_words(text: str) -> Iterator[Edit]:
    """Yield edits that convert the Latin-script Amharic words of `text` to Ethiopic."""
    words = label_latin_words(text)
    if not any(words.labels):
        return
    edits = [
        (*match.span(), spelling)
        for match, key, score, is_amharic in zip(*words, strict=True)
        if is_amharic and score > word_language.LOANWORD_SCORE
        if (spelling := transliterate_word(key).spelling)
    ]
    word_starts = {start for start, _, _ in edits}
    for start, end, spelling in edits:
        # Latin-script writers detach the prepositions that Ethiopic spelling attaches to the next word.
        is_prefix = spelling in _PREPOSITIONS and text[end : end + 1] == " " and end + 1 in word_starts
        yield start, end + 1 if is_prefix else end, spelling
