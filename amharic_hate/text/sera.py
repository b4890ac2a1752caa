"""SERA, the System for Ethiopic Representation in ASCII (the 1996 FAQ's tables), in a reversible form.

An apostrophe separates two letters that would otherwise be read as one (r'Is is ርእስ). Text that would be
read as SERA, such as Latin words, is enclosed in backslashes, and a literal backslash is doubled.
"""

import re
from collections.abc import Iterator
from itertools import pairwise

from amharic_hate.text.letters import CONSONANTS, LETTERS
from amharic_hate.text.numerals import from_geez, to_geez

_VOWELS = ["e", "u", "i", "a", "E", "", "o", "a"]
_STANDALONE_VOWELS = {"አ": "a u i A E I o", "ዐ": "`e `u `i `a `E `I `o"}
# Letters of Gurage and Bilen that LETTERS lacks: the first letter of each series or labialized set.
_EXTENDED_SERIES = {"`q": "ⷀ", "`k": "ⷈ", "X": "ⷐ", "`g": "ⷘ"}
_EXTENDED_LABIALIZED = {"m": "ᎀ", "b": "ᎄ", "f": "ᎈ", "p": "ᎌ", "G": "ⶓ"}
_SINGLE_LETTERS = {"ኧ": "ea", "ዯ": "yWa", "ፘ": "rYa", "ፙ": "mYa", "ፚ": "fYa"}
_PUNCTUATION = {
    "።": "::", "፡": ":", "፣": ",", "፤": ";", "፥": "-:", "፦": ":-", "፧": "`?", "፨": ":|:",
    "«": "<<", "»": ">>",
}  # fmt: skip
_CASE_INSENSITIVE_CONSONANTS = "bfjlmrvy"


def _spell_letter(letter: str) -> str:
    series, order, labialized = LETTERS[letter]
    if series in _STANDALONE_VOWELS:
        return _STANDALONE_VOWELS[series].split()[order - 1]
    if not labialized:
        return CONSONANTS[series] + _VOWELS[order - 1]
    consonant = "h" if series == "ኀ" else CONSONANTS[series]  # ሀ has no labialized letters
    return f"{consonant}W{_VOWELS[order - 1] or 'u'}"


def _build_encoding() -> dict[str, str]:
    encoding = {letter: _spell_letter(letter) for letter in LETTERS} | _SINGLE_LETTERS | _PUNCTUATION
    for consonant, first in _EXTENDED_SERIES.items():
        encoding |= {chr(code): consonant + vowel for code, vowel in enumerate(_VOWELS[:7], ord(first))}
    for consonant, first in _EXTENDED_LABIALIZED.items():
        encoding |= {chr(code): f"{consonant}W{vowel}" for code, vowel in enumerate("eiEu", ord(first))}
    encoding |= {chr(code): f"`{from_geez(chr(code))}" for code in range(ord("፩"), ord("፼") + 1)}
    return encoding | {digit: digit for digit in "0123456789"}


def _iter_equivalents(spelling: str) -> Iterator[str]:
    """Yield `spelling` and the other spellings that the specification allows for the same letter."""
    variants = [spelling]
    # A bare W is the sixth order in a series with a full labialized set, and -wa in any other.
    if spelling.endswith("Wu" if spelling[0] in "qQhkKgG" else "Wa"):
        variants.append(spelling[:-1])
    if spelling.startswith("hW"):
        variants += [f"`{variant}" for variant in variants]
    for variant in variants:
        yield variant
        if variant[0] in _CASE_INSENSITIVE_CONSONANTS:
            yield variant[0].upper() + variant[1:]
        if variant[0] == "`" and variant[1].isalpha():
            yield f"{variant[1]}2{variant[2:]}"


_ENCODING = _build_encoding()
_DECODING = {
    equivalent: character
    for character, spelling in _ENCODING.items()
    for equivalent in _iter_equivalents(spelling)
} | {"e": "አ", "U": "ኡ", "O": "ኦ", "`U": "ዑ", "`A": "ዓ", "`O": "ዖ", "'": ""}
_PREFIXES = {spelling[:end] for spelling in _DECODING for end in range(2, len(spelling) + 1)}
_RESERVED = r"[A-Za-z`':,;|<>-]"
_ENCODABLE = re.compile(rf"([{''.join(_ENCODING)}]+)|\\|{_RESERVED}(?:[ -\[\]-~]*{_RESERVED})?")
_NUMERAL_DIGIT = re.compile("[1-9]0{0,8}")
_DECODABLE = re.compile(
    rf"\\(?P<literal>[^\\]*)\\|`(?P<numeral>(?:{_NUMERAL_DIGIT.pattern})+)|"
    + "|".join(map(re.escape, sorted(_DECODING, key=len, reverse=True)))
)


def _needs_separator(previous: str, spelling: str) -> bool:
    if previous + spelling[0] in _PREFIXES or (previous[1:].isdigit() and spelling.isdigit()):
        return True
    # Other SERA readers also expect the apostrophe between a bare consonant and any vowel.
    return spelling[0] in "AI" and previous[-1:].isalpha() and previous[-1] not in "aeiouAEI"


def _encode_match(match: re.Match[str]) -> str:
    if not match[1]:
        return "\\\\" if match[0] == "\\" else f"\\{match[0]}\\"
    spellings = ["", *(_ENCODING[character] for character in match[1])]
    return "".join(
        "'" * _needs_separator(previous, spelling) + spelling for previous, spelling in pairwise(spellings)
    )


def _decode_match(match: re.Match[str]) -> str:
    if match["numeral"]:  # `10`9`100`80`7, `109100807 and `10900807 are all 1987
        return "".join(to_geez(int(digit)) for digit in _NUMERAL_DIGIT.findall(match["numeral"]))
    return _DECODING[match[0]] if match["literal"] is None else match["literal"] or "\\"


def to_sera(text: str) -> str:
    """Return `text` in SERA: ሰላም is selam. `from_sera` inverts this exactly, for any text."""
    return _ENCODABLE.sub(_encode_match, text)


def from_sera(text: str) -> str:
    """Return SERA `text` in Ethiopic script. It accepts equivalent spellings, such as mW for mWa."""
    return _DECODABLE.sub(_decode_match, text)
