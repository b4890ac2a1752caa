"""Repairs obfuscated words: separated letters, repeated letters and missing spaces.

Each public function yields its edits in order. prefilters.py selects the posts to run them on.
"""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby, pairwise

from amharic_hate.text import lexicon
from amharic_hate.text.letters import LETTER, LETTERS, change_order
from amharic_hate.text.rules import Edit
from amharic_hate.text.short_forms import is_short_form

L = f"[{LETTER}]"
MAX_GAP_LENGTH = 12  # fits an emoji sequence of several code points
LONG_RUN_LENGTH = 11  # few words are this long, and most of those are in the vocabulary
MIN_RUN_LENGTH = 4
MIN_DOUBLED_COUNT = 4
VOWELS = "አኡኢኣኤእኦዐዑዒዓዔዕዖ"
WORD_SEPARATORS = ":!?,()/\u1360\u1361\u1362\u1363\u1364\u1365\u1366\u1367\u1368"

_WORD = re.compile(f"{L}+")
_LETTER_CHAIN = re.compile(rf"{L}(?<!{L}.)(?:[^{LETTER}\n\r]{{1,{MAX_GAP_LENGTH}}}{L}(?!{L}))+")
_GAP = re.compile(f"[^{LETTER}]+")
_CONTENT = re.compile(r"[\dA-Za-z\u1362-\u137c]")
_WHITESPACE = re.compile(r"[\s፡]")
_SYMBOLS = rf"(?:[^\w\s{LETTER}{WORD_SEPARATORS}]|_){{1,3}}"
_FRAGMENTED_WORD = re.compile(rf"(?<!{L}){L}++(?:{_SYMBOLS}{L}+)+")
_SEPARATED_ASCII = re.compile(r"(?<!\S)[!-~]([\W_])[!-~](?:\1[!-~]){2,}(?![A-Za-z0-9])")
_ELONGATION = re.compile(rf"({L})\1(?:\1|(?<=[{VOWELS}])|({L})\2)")
_DOUBLED_LETTER = re.compile(rf"({L})\1")
# Necessary conditions of _LETTER_CHAIN and _FRAGMENTED_WORD that start at a non-letter, and so scan faster.
_CHAIN_GAP = re.compile(rf"[^{LETTER}\n\r](?<!{L}..)(?<={L}.)[^{LETTER}]{{0,{MAX_GAP_LENGTH}}}+{L}(?!{L})")
_FRAGMENT_GAP = re.compile(rf"[^ {LETTER}{WORD_SEPARATORS}](?<={L}.)[^ {LETTER}]{{0,2}}+{L}")
_SPACED_WORDS = re.compile(f"{L} {L}")
_LONG_RUN = re.compile(f"{L}{{{LONG_RUN_LENGTH},}}")
_LONG_RUN_START = re.compile(f"[^{LETTER}]{L}{{{LONG_RUN_LENGTH}}}")
_ANY_RUN = re.compile(f"(?<=[A-Za-z0-9])(?={L})|{L}{{{MIN_RUN_LENGTH},}}")


def _classify_gaps(gaps: list[str]) -> tuple[list[bool], bool]:
    """Return whether each gap of a letter chain is inside a word, and whether the others delimit words."""
    # A digit, a Latin letter or a full stop between letters is content, unless it is used as the separator.
    modal_gap, modal_count = Counter(gaps).most_common(1)[0]
    separator = modal_gap if modal_count > 1 and len(modal_gap) == 1 else None
    is_symbol = [
        not _WHITESPACE.search(gap) and (gap == separator or not _CONTENT.search(gap)) for gap in gaps
    ]
    if 3 * sum(is_symbol) >= len(gaps):
        return is_symbol, not all(is_symbol)
    modal_length = Counter(map(len, gaps)).most_common(1)[0][0]
    is_internal = [len(gap) <= modal_length and not _CONTENT.search(gap) for gap in gaps]
    wide_gap_count = sum(len(gap) > modal_length and gap.isspace() for gap in gaps)
    return is_internal, 12 * wide_gap_count >= len(gaps)


def _join_chain(chain: re.Match[str]) -> Iterator[Edit]:
    text = chain.string
    chain_offsets = [letter.start() for letter in _WORD.finditer(text, *chain.span())]
    is_internal, is_delimited = _classify_gaps([text[a + 1 : b] for a, b in pairwise(chain_offsets)])
    for should_join, group in groupby(range(len(is_internal)), is_internal.__getitem__):
        gap_indices = list(group)
        offsets = chain_offsets[gap_indices[0] : gap_indices[-1] + 2]
        source = text[offsets[0] : offsets[-1] + 1]
        if not should_join or is_short_form(source):
            continue
        word = lexicon.fold_letters("".join(text[offset] for offset in offsets))
        is_isolated_pair = len(word) == 2 and len(chain_offsets) < 4
        if is_isolated_pair and ("/" in source or not _is_likelier_joined(list(word))):
            continue
        is_one_word = word in lexicon.load_word_costs() or (
            len(word) < LONG_RUN_LENGTH and (is_delimited or " " not in source)
        )
        boundaries = set() if is_one_word else set(lexicon.find_word_boundaries(word))
        for index, (left, right) in enumerate(pairwise(offsets), 1):
            yield left + 1, right, " " if index in boundaries else ""


def _is_likelier_joined(fragments: list[str]) -> bool:
    return lexicon.compute_word_cost("".join(fragments)) < sum(map(lexicon.compute_word_cost, fragments))


def join_letters(text: str) -> Iterator[Edit]:
    """Yield edits that join words whose letters are all separated: ሰ.ላ.ም, ሰ😀ላ😀ም and ሰ ላ ም."""
    if not _CHAIN_GAP.search(text):
        return
    edits = [edit for chain in _LETTER_CHAIN.finditer(text) for edit in _join_chain(chain)]
    if len(edits) > 1:  # mentions and URLs were separated too, and their patterns match only when joined
        for match in _SEPARATED_ASCII.finditer(text):
            if re.search("[A-Za-z]", match[0]):
                edits += [(offset, offset + 1, "") for offset in range(match.start() + 1, match.end(), 2)]
    position = 0
    for edit in sorted(edits):
        if edit[0] >= position:
            position = edit[1]
            yield edit


def join_fragments(text: str) -> Iterator[Edit]:
    """Yield edits that join words with a symbol between only some of their letters: ኢት.ዮጵያ."""
    if not _FRAGMENT_GAP.search(text):
        return
    for match in _FRAGMENTED_WORD.finditer(text):
        fragments = _WORD.findall(lexicon.fold_letters(match[0]))
        if min(map(len, fragments)) <= 2 and not is_short_form(match[0]) and _is_likelier_joined(fragments):
            yield from ((*gap.span(), "") for gap in _GAP.finditer(text, *match.span()))


def _can_elongate(letter: str, previous: str, following: str) -> bool:
    """Return whether `letter` can be an elongation of the adjacent sound."""
    for neighbor in (previous, following):
        if neighbor in LETTERS and neighbor != letter and change_order(neighbor, 6) == letter:
            return True
    if previous not in LETTERS:
        return False
    return letter in VOWELS or LETTERS[previous].order in {"ው": (2, 7), "ይ": (3, 5)}.get(letter, ())


@lru_cache(maxsize=1 << 12)
def _select_run_lengths(word: str) -> list[tuple[int, int]]:
    """Return the length and the target length of each run of identical letters in a folded word."""
    runs = [(letter, len(list(run))) for letter, run in groupby(word)]
    letters = ["", *(letter for letter, _ in runs), ""]
    min_length = min(length for _, length in runs)
    options = []  # the possible target lengths of each run, most likely first
    for index, (letter, length) in enumerate(runs):
        if length == 1:
            options.append([1])
        elif _can_elongate(letter, letters[index], letters[index + 2]):
            options.append([0, 1, 2] if length > 2 or letter in VOWELS else [2, 1, 0])
        else:
            options.append([2, 1] if length == 2 * min_length else [1, 2])

    default = [lengths[0] for lengths in options]
    candidates = [default]
    if len(runs) <= 2 * lexicon.MAX_WORD_LENGTH:
        for index, lengths in enumerate(options):
            candidates += [[*default[:index], length, *default[index + 1 :]] for length in lengths[1:]]
        candidates.append([1] * len(runs))

    def compute_cost(lengths: list[int]) -> float:
        spelling = "".join(letter * length for (letter, _), length in zip(runs, lengths, strict=True))
        margin = 0 if lengths is default else 1
        return lexicon.load_word_costs().get(spelling, 99) + margin

    targets = min(candidates, key=compute_cost)
    return [(length, target) for (_, length), target in zip(runs, targets, strict=True)]


def collapse_repeats(text: str) -> Iterator[Edit]:
    """Yield edits that shorten elongated words: በጣጣጣም, በጣአአም and በጣምምም.

    Doubled letters are normal spelling, so they are shortened only in a text with other signs of elongation.
    """
    doubled_count = len(_DOUBLED_LETTER.findall(text))
    if not doubled_count or (doubled_count < MIN_DOUBLED_COUNT and not _ELONGATION.search(text)):
        return
    for match in _WORD.finditer(lexicon.fold_letters(text)):
        if _DOUBLED_LETTER.search(word := match[0]) and word not in lexicon.load_word_costs():
            offset = match.start()
            for length, target_length in _select_run_lengths(word):
                if target_length < length:
                    yield offset + target_length, offset + length, ""
                offset += length


def segment_words(text: str) -> Iterator[Edit]:
    """Yield edits that insert spaces into long letter runs or, in a text with no spaced words, into any."""
    is_spaced = _SPACED_WORDS.search(text)
    if is_spaced and not _LONG_RUN_START.search(" " + text):
        return
    for match in (_LONG_RUN if is_spaced else _ANY_RUN).finditer(text):
        start, word = match.start(), lexicon.fold_letters(match[0])
        if not word:  # the end of a URL or a Latin word
            yield start, start, " "
        elif word not in lexicon.load_word_costs():
            yield from (
                (start + offset, start + offset, " ") for offset in lexicon.find_word_boundaries(word)
            )
