"""Vectorized tests that select the posts of a batch on which a slower function can have an effect.

They only save time: each selects every such post, and possibly a few more.
"""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from amharic_hate.text import undisguise
from amharic_hate.text.code_points import (
    TABLE_SIZE,
    CodePoints,
    Mask,
    Offsets,
    build_category_table,
    encode_text,
    iter_chunks,
)
from amharic_hate.text.letters import (
    HIDDEN,
    JOINER,
    LETTER,
    MIN_TIGRINYA_LOG_ODDS,
    STYLED_LATIN,
    TIGRINYA_LOG_ODDS,
)

_SPACE = ord(" ")
_ETHIOPIC, _LATIN, _SEPARATOR, _STYLED, _INVISIBLE = range(1, 6)


class _Chunk:
    """The code points of some posts. Each is prefixed with a line break and a space as a separator."""

    def __init__(self, posts: Sequence[str]) -> None:
        self.codes: CodePoints = encode_text("\n ".join(["", *posts, "", "", ""]))
        lengths = np.fromiter(map(len, posts), np.intp, len(posts)) + 2
        self.starts = lengths.cumsum() - lengths
        self.categories = _get_categories().take(self.codes, mode="clip")
        self.is_letter, self.is_space = self.categories == _ETHIOPIC, self.codes == _SPACE
        word_gaps = self.is_letter[:-2] & self.is_space[1:-1] & self.is_letter[2:]
        self.lacks_word_gap = ~np.logical_or.reduceat(word_gaps, self.starts)
        self.rare_offsets = (self.categories >= _STYLED).nonzero()[0]

    def mark_posts(self, offsets: Offsets) -> Mask:
        """Return whether each post contains any of `offsets`."""
        mask = np.zeros(len(self.starts), bool)
        mask[self.starts.searchsorted(offsets, "right") - 1] = True
        return mask

    def find_latin_words(self) -> Offsets:
        """Return the offsets of the Latin letters after a space, except those that start with "http"."""
        offsets = (self.is_space[:-1] & (self.categories[1:] == _LATIN)).nonzero()[0] + 1
        return offsets[(self.codes[offsets[:, None] + np.arange(4)] != encode_text("http")).any(axis=1)]


@cache
def _get_categories() -> NDArray[np.uint8]:
    table = build_category_table(
        {LETTER: _ETHIOPIC, "A-Za-z": _LATIN, STYLED_LATIN: _STYLED, HIDDEN + JOINER: _INVISIBLE}
    )
    table[encode_text(undisguise.WORD_SEPARATORS + " \n")] = _SEPARATOR
    table[-1] = _INVISIBLE  # tag characters are above TABLE_SIZE
    return table


@cache
def _get_tigrinya_log_odds() -> NDArray[np.int32]:
    table = np.zeros(TABLE_SIZE, np.int32)
    table[encode_text("".join(TIGRINYA_LOG_ODDS))] = list(TIGRINYA_LOG_ODDS.values())
    return table


@cache
def _get_vowel_mask() -> Mask:
    return build_category_table({undisguise.VOWELS: 1}).astype(bool)


def _select_indices(posts: Sequence[str], build_masks: Callable[[_Chunk], list[Mask]]) -> list[list[int]]:
    masks = np.concatenate([build_masks(_Chunk(chunk)) for chunk in iter_chunks(posts)], axis=1)
    return [mask.nonzero()[0].tolist() for mask in masks]


def _build_language_masks(chunk: _Chunk) -> list[Mask]:
    log_odds = _get_tigrinya_log_odds().take(chunk.codes, mode="clip")
    totals = np.add.reduceat(log_odds, chunk.starts, dtype=np.int32)
    # The maximum sum over a substring. Each post's first value makes its running sum a new minimum.
    positive_bound = max(TIGRINYA_LOG_ODDS.values()) * 2 * np.diff(chunk.starts)
    log_odds[chunk.starts[1:]] = -positive_bound
    running_sums = log_odds.cumsum(dtype=np.int64)
    running_sums -= np.minimum.accumulate(running_sums)
    peaks = np.maximum.reduceat(running_sums, chunk.starts)
    has_tigrinya_letters = (totals > 0) | (peaks >= MIN_TIGRINYA_LOG_ODDS)

    latin_words = chunk.find_latin_words()
    latin_phrases = latin_words[chunk.codes[latin_words - 2] - ord("!") <= ord("~") - ord("!")]
    return [
        has_tigrinya_letters,
        has_tigrinya_letters | chunk.lacks_word_gap | chunk.mark_posts(latin_phrases),
    ]


def select_foreign_candidates(posts: Sequence[str]) -> tuple[set[int], list[int]]:
    """Return the indices of exactly the posts with Tigrinya letters, and of all that may be foreign."""
    tigrinya_indices, indices = _select_indices(posts, _build_language_masks)
    return set(tigrinya_indices), indices


def _build_repair_masks(chunk: _Chunk) -> list[Mask]:
    codes, categories, is_letter = chunk.codes, chunk.categories, chunk.is_letter
    word_edges = (is_letter[1:] != is_letter[:-1]).nonzero()[0] + 1
    word_starts, word_ends = word_edges[::2], word_edges[1::2]
    word_lengths = word_ends - word_starts

    # The gaps next to a word of one or two letters, by the index of the word before each.
    indices = (np.minimum(word_lengths[:-1], word_lengths[1:]) <= 2).nonzero()[0]
    gap_starts, gap_ends = word_ends[indices], word_starts[indices + 1]
    gap_lengths = gap_ends - gap_starts
    in_chain = (word_lengths[indices] == 1) & (word_lengths[indices + 1] == 1)
    in_chain &= gap_lengths <= undisguise.MAX_GAP_LENGTH
    is_slash = (gap_lengths == 1) & (codes[gap_starts] == ord("/"))
    chain_continues = np.zeros_like(in_chain)
    chain_continues[:-1] = in_chain[1:] & (indices[1:] == indices[:-1] + 1)
    is_symbol = (gap_lengths <= 3) & (categories[gap_starts] != _SEPARATOR)
    is_symbol &= categories[gap_ends - 1] != _SEPARATOR

    doubled = ((codes[1:] == codes[:-1]) & is_letter[1:]).nonzero()[0]
    is_tripled = codes[doubled + 2] == codes[doubled]
    is_doubled_again = (codes[doubled + 2] == codes[doubled + 3]) & is_letter[doubled + 2]
    elongations = doubled[_get_vowel_mask()[codes[doubled]] | is_tripled | is_doubled_again]
    doubled_counts = np.bincount(chunk.starts.searchsorted(doubled, "right") - 1, minlength=len(chunk.starts))

    rare = chunk.rare_offsets
    is_styled = categories[rare] == _STYLED
    is_emoji_selector = (codes[rare] == 0xFE0F) & ~is_letter[rare - 1]
    return [
        chunk.mark_posts(rare[~is_styled & ~is_emoji_selector]),
        chunk.mark_posts(gap_starts[in_chain & (~is_slash | chain_continues)]),
        np.zeros(len(chunk.starts), bool),  # the second pass changes only what the first has changed
        chunk.mark_posts(gap_starts[is_symbol]),
        chunk.mark_posts(elongations) | (doubled_counts >= undisguise.MIN_DOUBLED_COUNT),
        chunk.mark_posts(word_starts[word_lengths >= undisguise.LONG_RUN_LENGTH]) | chunk.lacks_word_gap,
        chunk.mark_posts(rare[is_styled]),
        chunk.mark_posts(chunk.find_latin_words()) | chunk.lacks_word_gap,
    ]


def select_repair_candidates(posts: Sequence[str]) -> list[list[int]]:
    """Return, for each repair rule of a Reader in order, the indices of all posts that it may change."""
    return _select_indices(posts, _build_repair_masks)
