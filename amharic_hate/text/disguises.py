"""Synthetic obfuscations, for measuring a model's robustness."""

import random
import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from amharic_hate.text.letters import LETTER, LETTERS, change_order
from amharic_hate.text.lexicon import fold_letters

Disguise = Callable[[str, random.Random], str]

_WORD = re.compile(f"[{LETTER}]+")
_SERIES = "ሀለመረሰሸቀቐበቨተቸኀነኘከኸወዘዠየደጀገጠጨጰፀፈፐ"


class RomanizationStyle(NamedTuple):
    """One convention for typing Amharic in Latin letters. The first three fields are space-separated."""

    consonants: str  # in the order of _SERIES
    vowels: str  # of the eight orders
    standalone_vowels: str
    epenthetic_vowel: str  # sometimes typed after a sixth-order letter
    gemination_rate: float = 0.0


_STYLES = {
    "plain": RomanizationStyle(
        "h l m r s sh k k b v t ch h n gn k h w z zh y d j g t ch p ts f p",
        "e u i a e - o wa", "a u i a e e o", "i",
    ),
    "careful": RomanizationStyle(
        "h l m r s sh q q b v t ch h n ny k kh w z zh y d j g t' ch' p' ts' f p",
        "e u i a ie - o wa", "a u i a ie i o", "i", gemination_rate=0.1,
    ),
    "texting": RomanizationStyle(
        "h l m r s sh k k b v t ch h n gn k h w z j y d j g t ch p s f p",
        "e u i a e - o ua", "a u e a e e o", "e",
    ),
    "keyboard": RomanizationStyle(
        "h l m r s x q q b v t c h n gn k h w z zh y d j g t c p tz f p",
        "e u i a ee - o ua", "a u i a ee i o", "", gemination_rate=0.05,
    ),
}  # fmt: skip


def _insert_separators(separators: Sequence[str], text: str, rng: random.Random) -> str:
    """Separate the letters of all words or of about half, with one separator or a random one in each gap."""
    word_rate = rng.choice([1.0, 1.0, 0.5])
    separators = separators if rng.random() < 0.3 else [rng.choice(separators)]

    def separate_letters(match: re.Match[str]) -> str:
        word = match[0]
        if rng.random() >= word_rate:
            return word
        return word[0] + "".join(rng.choice(separators) + letter for letter in word[1:])

    return _WORD.sub(separate_letters, text)


def _insert_spaces(text: str, rng: random.Random) -> str:
    if rng.random() < 0.5:
        return _insert_separators(" ", text, rng)
    return (" " * rng.randint(1, 3)).join(" ".join(word) for word in text.split())


def _elongate_words(text: str, rng: random.Random) -> str:
    def elongate_word(match: re.Match[str]) -> str:
        word = match[0]
        index = rng.randrange(len(word))
        letter, draw = word[index], rng.random()
        if letter in LETTERS and draw < 0.25:
            letter = "አኡኢአኤእኦአ"[LETTERS[letter].order - 1]
        elif letter in LETTERS and draw < 0.4:
            letter = change_order(letter, 6)
        return word[: index + 1] + letter * rng.randint(2, 5) + word[index + 1 :]

    return _WORD.sub(elongate_word, text)


def romanize_text(style_name: str, text: str, rng: random.Random) -> str:
    """Return `text` in Latin letters, in the style that `style_name`, a key of ROMANIZATIONS, names."""
    style = _STYLES[style_name]
    consonants = dict(zip(_SERIES, style.consonants.split(), strict=True))

    def romanize_word(match: re.Match[str]) -> str:
        word, romanized = fold_letters(match[0]), ""
        for index, letter in enumerate(word):
            series, order, _ = LETTERS.get(letter, ("አ", 1, False))
            if series not in consonants:
                romanized += style.standalone_vowels.split()[min(order, 7) - 1]
                continue
            consonant = consonants[series]
            vowel = "a" if letter == "ሀ" else style.vowels.split()[order - 1].strip("-")
            if order == 6 and index < len(word) - 1 and rng.random() < (0.3 if index else 0.8):
                vowel = style.epenthetic_vowel
            is_geminated = index and vowel and len(consonant) == 1 and rng.random() < style.gemination_rate
            romanized += consonant * (2 if is_geminated else 1) + vowel
        return romanized

    return _WORD.sub(romanize_word, text).translate(str.maketrans("።፣፤፡፥፦", ".,; ::"))


ROMANIZATIONS: dict[str, Disguise] = {name: partial(romanize_text, name) for name in _STYLES}
DISGUISES: dict[str, Disguise] = {
    "dots": partial(_insert_separators, "."),
    "spaces": _insert_spaces,
    "symbols": partial(_insert_separators, "*-_/|+~#@^=,"),
    "emoji": partial(_insert_separators, ["😀", "🔥", "🙂", "⭐", "❤️", "👍🏽", "🇪🇹"]),
    "invisible": partial(_insert_separators, "\u200b\u200c\u200d\u2060\u00ad\ufeff"),
    "stretched": _elongate_words,
    "no-spaces": lambda text, _: "".join(text.split()),
    "latin": lambda text, rng: romanize_text(rng.choice(list(_STYLES)), text, rng),
}
