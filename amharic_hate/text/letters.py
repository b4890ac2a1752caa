"""Tables of the Ethiopic script, and the character classes that the steps have in common."""

import re
from typing import NamedTuple

# Bodies of regex character classes.
LETTER = "\u1200-\u135a\u135d-\u135f\u1380-\u138f\u2d80-\u2dde\uab01-\uab2e"
NUMERAL = "\u1369-\u137c"
LATIN = "A-Za-zÀ-ÖØ-öø-įı-ɏ"  # without İ, whose lower case is two characters
# Small capital, circled, fullwidth, mathematical and squared letters. 🅰, 🅱, 🅾 and 🅿 also serve as emoji.
STYLED_LATIN = (
    "\u0262\u026a\u0274\u0280\u028f\u0299\u029c\u029f\u1d00-\u1d22\u210a-\u2134\u24b6-\u24e9\ua730\ua731"
    "\uff21-\uff3a\uff41-\uff5a\U0001d400-\U0001d6a3\U0001f130-\U0001f189"
)
EMOJI = (
    "\u231a-\u23ff\u2600-\u27bf\u2b05-\u2b55\U0001f000-\U0001f1e5\U0001f200-\U0001f3fa\U0001f400-\U0001faff"
)
REGIONAL_INDICATOR = "\U0001f1e6-\U0001f1ff"
HIDDEN = (
    "\u00ad\u034f\u061c\u115f\u1160\u180e\u200b\u200e\u200f\u202a-\u202e\u2060-\u2064\u2066-\u206f"
    "\u3164\ufeff\uffa0"
)
# Also invisible, but required inside emoji sequences and by some scripts.
JOINER = "\u200c\u200d\ufe00-\ufe0f\U000e0000-\U000e01ef"

# Only attribute values may contain Ethiopic, so angle brackets around ordinary words are not a tag.
HTML_TAG = r"""<[/!]?[A-Za-z](?:[\t\n\r !#-&(-;=?-~]|"[^"<>\0]*"|'[^'<>\0]*')*>"""

# The first letter of each series, and its consonant in SERA. The glottal series አ has none.
CONSONANTS = dict(
    zip(
        "ሀለሐመሠረሰሸቀቐበቨተቸኀነኘአከኸወዐዘዠየደዸጀገጘጠጨጰጸፀፈፐ",
        "h,l,H,m,`s,r,s,x,q,Q,b,v,t,c,`h,n,N,,k,K,w,`,z,Z,y,d,D,j,g,G,T,C,P,S,`S,f,p".split(","),  # noqa: SIM905
        strict=True,
    )
)
# Series with a full set of labialized letters, and the first letter of that set.
LABIALIZED_SERIES = dict(zip("ቀቐኀከኸገ", "ቈቘኈኰዀጐ", strict=True))


def parse_ranges(characters: str) -> list[tuple[int, int]]:
    """Return the first and last code point of each range in the body of a regex character class."""
    return [(ord(first), ord(last or first)) for first, last in re.findall("(?s)(.)(?:-(.))?", characters)]


def build_class_with_astral(characters: str) -> str:
    """Return a class of `characters` and all code points above U+FFFF: `re` scans it faster than a subset."""
    ranges = sorted((first, last) for first, last in parse_ranges(characters) if first <= 0xFFFF)
    gap_starts = [0, *(last + 1 for _, last in ranges)]
    gap_ends = [*(first - 1 for first, _ in ranges), 0xFFFF]
    gaps = zip(gap_starts, gap_ends, strict=True)
    return "[^" + "".join(rf"\u{first:04x}-\u{last:04x}" for first, last in gaps if first <= last) + "]"


class Letter(NamedTuple):
    """The position of a letter in the syllabary."""

    consonant: str  # the first letter of its series
    order: int  # 1 to 7; 8 is the labialized -wa
    labialized: bool = False


def _build_letter_table() -> dict[str, Letter]:
    letters = {}
    for first in CONSONANTS:
        for offset in range(7):
            letters[chr(ord(first) + offset)] = Letter(first, offset + 1)
        if first not in LABIALIZED_SERIES and first not in "ሀአወዐየፀ":
            letters[chr(ord(first) + 7)] = Letter(first, 8, labialized=True)
    for first, start in LABIALIZED_SERIES.items():
        for offset, order in {0: 1, 2: 3, 3: 8, 4: 5, 5: 6}.items():
            letters[chr(ord(start) + offset)] = Letter(first, order, labialized=True)
    return letters


LETTERS = _build_letter_table()


def decompose(letter: str) -> Letter | None:
    """Return the series and order of `letter` (ሉ is order 2 of ለ), or None for any other character."""
    return LETTERS.get(letter)


def change_order(letter: str, order: int) -> str:
    """Return the letter of the same series as `letter` in `order`, which is 1 to 7."""
    return chr(ord(LETTERS[letter].consonant) + order - 1)


def _map_series(*pairs: str) -> dict[str, str]:
    return {
        change_order(pair[0], order): change_order(pair[1], order) for pair in pairs for order in range(1, 8)
    }


def _map_letters(sources: str, targets: str) -> dict[str, str]:
    return dict(zip(sources, targets, strict=True))


_ARCHAIC_SPELLINGS = _map_letters("ሧጐኰቈቍጕኵ", "ሷጎኮቆቁጉኩ")
FOLDS: dict[str, dict[str, str]] = {
    "amharic": _map_series("ሐሀ", "ኀሀ", "ሠሰ", "ዐአ", "ጸፀ")
    | _map_letters("ሃሓኃኣዓሗ", "ሀሀሀአአኋ")
    | _ARCHAIC_SPELLINGS,
    "tigrinya": _map_series("ኀሀ", "ሠሰ", "ጸፀ") | _map_letters("ሧ", "ሷ"),
    "geez": {},
    "neutral": {},
}

# Approximate log odds of Tigrinya against Amharic, for the unfolded letters that discriminate between them.
TIGRINYA_LOG_ODDS = {
    letter: weight
    for weight, letters in {
        4: "ቐቑቒቓቔቕቖቘቚቛቜቝኻኹኺኽኾዀዂዃዄዅ",
        3: "ሓኣሕሒሑዒ",
        2: "ዝዕዩፂጺቲኸዓኡ",
        1: "ዚብካዘናኩሎፀጸኮኪኒ",
        -1: "ያውላነበጠማሚቀጣ",
        -2: "የአሆቻጨቹኔ",
        -3: "ሀቸሁኛ",
        -4: "ኝች",
    }.items()
    for letter in letters
}
MIN_TIGRINYA_LOG_ODDS = 10  # the sum over a substring from which a post's words are examined

MIN_VECTORIZED_BATCH = 12  # posts; below this, NumPy's per-call overhead exceeds the gain
