"""Vectorized tokenization of many posts, over one NumPy array of their code points."""

import numpy as np

from amharic_hate.text.code_points import TABLE_SIZE, CodePoints, Offsets, build_category_table, encode_text
from amharic_hate.text.letters import EMOJI, LATIN, LETTER, REGIONAL_INDICATOR
from amharic_hate.text.settings import NormalizerSettings

_SPACE = ord(" ")
_OTHER, _ETHIOPIC, _LATIN, _EMOJI, _FLAG, _MARK, _POST_END = range(7)


class BatchTokenizer:
    """A vectorized equivalent of a Normalizer's folding, word pattern and lowercasing."""

    def __init__(self, fold_map: dict[str, str], settings: NormalizerSettings) -> None:
        optional = {
            LATIN: _LATIN * settings.keep_latin,
            EMOJI: _EMOJI * settings.keep_emoji,
            REGIONAL_INDICATOR: _FLAG * settings.keep_emoji,
            "?!": _MARK * settings.keep_marks,
        }
        self.categories = build_category_table({LETTER: _ETHIOPIC, "\0": _POST_END} | optional)
        self.translation = np.arange(TABLE_SIZE, dtype="<u4")
        lowercase_map = {chr(code): chr(code).lower()[0] for code in range(0x250)}
        for source, target in (fold_map | lowercase_map).items():
            self.translation[ord(source)] = ord(target)
        self.translation[self.categories == _OTHER] = _SPACE

    def __call__(self, joined_posts: str) -> list[str]:
        """Return the space-separated words of each of the NUL-separated posts."""
        codes = self.translation.take(encode_text(f"\0{joined_posts}\0ሀ"), mode="clip")
        in_word = codes > _SPACE
        keep_mask = codes != _SPACE
        keep_mask[1:] |= in_word[:-1]  # one space after each word
        codes = codes[keep_mask]
        # Adjacent tokens of different categories need a space. Only the rare non-Ethiopic ones are examined.
        offsets = np.flatnonzero(((codes < 0x1200) & (codes > _SPACE)) | (codes >= 0x2000))
        if len(offsets):
            codes = self._insert_spaces(codes, offsets)
        text = codes.view(f"<U{len(codes)}").item()  # this strips trailing NULs, hence the final letter
        return [post.rstrip(" ") for post in text.split("\0")[1:-1]]

    def _insert_spaces(self, codes: CodePoints, offsets: Offsets) -> CodePoints:
        category, previous, following = (self.categories[codes[offsets + shift]] for shift in (0, -1, 1))
        flag_run_starts = np.maximum.accumulate(np.where(previous != _FLAG, offsets, 0))
        continues_token = (category == previous) & (
            (category <= _LATIN)
            | ((category == _FLAG) & ((offsets - flag_run_starts) % 2 == 1))
            | ((category == _MARK) & (codes[offsets] == codes[offsets - 1]))
        )
        space_before = ~continues_token & (previous != _OTHER) & (previous != _POST_END)
        # An Ethiopic letter above U+2000 is in `offsets` itself.
        space_after = (category != _ETHIOPIC) & (following == _ETHIOPIC) & (codes[offsets + 1] < 0x2000)
        insertions = np.concatenate([offsets[space_before], offsets[space_after] + 1])
        deletions = offsets[continues_token & (category == _MARK)]
        return np.insert(
            np.delete(codes, deletions), insertions - np.searchsorted(deletions, insertions), _SPACE
        )
