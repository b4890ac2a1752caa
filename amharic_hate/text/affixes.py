"""Strips prepositions and noun suffixes from folded Amharic words. Verbs are not analyzed."""

from collections.abc import Iterator

MIN_BASE_LENGTH = 2

_PREFIXES = (*"የበለከ", "እንደ", "ስለ", "ወደ", "እስከ", "እነ", "የነ", "በየ")
_FUSED_PREFIXES = (*"ያባላካ", "እንዳ", "ስላ")  # fused with a word-initial አ, as in ባገር
_CLITICS = ("", *"ንምናስ", "ንም", "ንና", "ንስ", "ማ")
_PLURAL_SUFFIXES = ("ዎች", "ዎቹ", "ወች", "ወቹ", "ዎቻችን", "ዎቻቸው", "ዎቻችሁ")
_POSTVOCALIC_SUFFIXES = (*_PLURAL_SUFFIXES, *"ውዉዋዬ", "ችን", "ቸው", "ችሁ", "ዊ", "ነት")
# A vowel-initial suffix changes the order of the stem's last letter: ቤት, ቤቱ, ቤቶች, ቤታችን.
# The keys are that letter's offset in its series, which is its order minus one.
_SUFFIXES_BY_OFFSET = {
    1: ("",),
    3: ("ችን", "ቸው", "ችሁ", "ዊ", "ውያን"),
    6: ("ች", "ቹ", "ቻችን", "ቻቸው", "ቻችሁ"),
}
# The offsets that the letter can have in the base form. The plural also elides a final vowel: ሌባ, ሌቦች.
_BASE_OFFSETS = {1: (5,), 3: (5,), 6: (5, 2, 3, 4)}


def guess_base_forms(word: str) -> set[str]:
    """Return `word` and every candidate base form. Most candidates are not words: check them in a lexicon."""
    candidates = {base for remainder in _strip_prefixes(word) for base in _strip_suffixes(remainder)}
    return {base for base in candidates if len(base) >= MIN_BASE_LENGTH} | {word}


def _strip_prefixes(word: str) -> Iterator[str]:
    yield word
    if word.startswith(_PREFIXES + _FUSED_PREFIXES):
        yield from (word.removeprefix(prefix) for prefix in _PREFIXES if word.startswith(prefix))
        yield from ("አ" + word.removeprefix(prefix) for prefix in _FUSED_PREFIXES if word.startswith(prefix))


def _strip_suffixes(word: str) -> Iterator[str]:
    for noun in _remove_each_suffix(word, _CLITICS):
        yield noun
        yield from _remove_each_suffix(noun, _POSTVOCALIC_SUFFIXES)
        for offset, suffixes in _SUFFIXES_BY_OFFSET.items():
            for stem in _remove_each_suffix(noun, suffixes):
                if "ሀ" <= stem[-1] <= "ፗ" and ord(stem[-1]) % 8 == offset:
                    series_start = ord(stem[-1]) - offset
                    yield from (stem[:-1] + chr(series_start + base) for base in _BASE_OFFSETS[offset])


def _remove_each_suffix(word: str, suffixes: tuple[str, ...]) -> list[str]:
    if not word.endswith(suffixes):
        return []
    return [word.removesuffix(suffix) for suffix in suffixes if word.endswith(suffix) and word != suffix]
