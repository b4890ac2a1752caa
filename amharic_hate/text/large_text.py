"""A vectorized equivalent of the default `normalize` steps, for large texts.

NumPy folds the letters and converts the unambiguous full stops. The few words around any other trigger go
through the regular rules.
"""

import re
from collections.abc import Callable, Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from amharic_hate.text.code_points import CodePoints, Offsets, build_category_table, encode_text
from amharic_hate.text.letters import HIDDEN, JOINER, LETTER

_BLOCK_LENGTH = 500_000  # characters; amortizes NumPy's per-call overhead and bounds the memory
_LOOKUP_LENGTH = 16_384  # `take` converts its indices to 64 bits, and this many fit in the CPU cache
_URL_LOOKAHEAD = 32
_PADDING = "\n" * _URL_LOOKAHEAD
_COLON, _WORDSPACE, _FULL_STOP, _SPACE = map(ord, ":፡። ")
_LETTER, _COLON_LIKE, _HIDDEN, _JOINER = range(1, 5)
# No rule matches across a line break, or across a space between two Ethiopic letters.
_NEXT_BOUNDARY = re.compile(f"\n| (?<=[{LETTER}] )(?=[{LETTER}])")
_LAST_BOUNDARY = re.compile(f"(?s).*(?:{_NEXT_BOUNDARY.pattern})")


class LargeTextNormalizer:
    """Normalizes a large text.

    Args:
        fold_map: The letter replacements.
        punctuation: Whether the `punctuation` step is enabled.
        normalize_lines: The equivalent non-vectorized function.
    """

    def __init__(
        self, fold_map: dict[str, str], punctuation: bool, normalize_lines: Callable[[str], str]
    ) -> None:
        self.punctuation = punctuation
        self.normalize_lines = normalize_lines
        self.categories = build_category_table(
            {LETTER: _LETTER, ":፡": _COLON_LIKE, HIDDEN: _HIDDEN, JOINER: _JOINER}
        )
        self.categories[-1] = _JOINER  # tag characters are above the table
        self.is_trigger = self.categories > _LETTER
        self.is_trigger[encode_text("".join(fold_map) + "w")] = True
        self.folds = np.zeros(len(self.categories), np.uint32)
        self.folds[encode_text("".join(fold_map))] = encode_text("".join(fold_map.values()))

    def __call__(self, text: str) -> str:
        """Return the normalized text."""
        segments: list[str] = []
        start = 0
        while start < len(text):
            boundary = _NEXT_BOUNDARY.search(text, start + _BLOCK_LENGTH)
            end = boundary.end() if boundary else len(text)
            segments += self._normalize_block(f"\n\n{text[start:end]}{_PADDING}")
            start = end
        return "".join(segments)

    def _normalize_block(self, block: str) -> list[str]:
        """Return segments that concatenate to the normalized block, without its padding."""
        array = np.array(block)  # UTF-32, and converted faster than by `str.encode`
        codes = array.reshape(1).view(np.uint32)
        is_trigger = np.empty(len(codes), bool)
        for start in range(0, len(codes), _LOOKUP_LENGTH):
            window = slice(start, start + _LOOKUP_LENGTH)
            self.is_trigger.take(codes[window], mode="clip", out=is_trigger[window])
        offsets = np.flatnonzero(is_trigger)
        folded_codes = self.folds.take(codes[offsets], mode="clip")
        is_folded = folded_codes > 0
        stops, complex_offsets = self._classify_triggers(codes, offsets[~is_folded])
        codes[offsets[is_folded]] = folded_codes[is_folded]
        codes[stops] = _FULL_STOP
        folded = array.item()

        contexts = list(_find_contexts(block, complex_offsets.tolist()))
        joined_contexts = "\n".join([block[start:end] for start, end in contexts])
        replacements = self.normalize_lines(joined_contexts).split("\n")
        edits = [(*span, replacement) for span, replacement in zip(contexts, replacements, strict=False)]
        edits += [(offset + 1, offset + 2, "") for offset in stops.tolist()]
        segments: list[str] = []
        position = 2
        for start, end, replacement in sorted(edits):
            if start >= position:  # otherwise it is a full stop inside a context
                segments += folded[position:start], replacement
                position = end
        return [*segments, folded[position : -len(_PADDING)]]

    def _classify_triggers(self, codes: CodePoints, offsets: Offsets) -> tuple[Offsets, Offsets]:
        """Return the offsets of the two-character full stops, and of the triggers that need the rules."""
        neighborhood = codes[np.arange(-2, 4)[:, None] + offsets]
        _, previous, current, following, second, third = neighborhood
        categories = self.categories.take(neighborhood, mode="clip")
        is_letter, is_colon_like = categories == _LETTER, categories == _COLON_LIKE

        follows_word = is_letter[1] | (is_letter[0] & (previous == _SPACE))
        is_pair = is_colon_like[2] & (current == following) & ~is_colon_like[1] & ~is_colon_like[4]
        is_stop = is_pair & ((current == _WORDSPACE) | follows_word) & self.punctuation
        is_complex = (current == _WORDSPACE) | (
            is_colon_like[2] & ((following == _COLON) | (following == ord("-")))
        )
        is_complex &= ~(is_stop | np.roll(is_stop, 1))
        is_complex |= (categories[2] == _HIDDEN) | ((categories[2] == _JOINER) & is_letter[1])

        is_url = (current == _COLON) & (following == ord("/"))
        is_url |= (following == ord("w")) & (second == ord("w")) & (third == ord("."))
        # A URL needs no protection if only printable ASCII follows it up to the next space or line break.
        tails = sliding_window_view(codes, _URL_LOOKAHEAD)[offsets[is_url]]
        terminators = tails[np.arange(len(tails)), (tails - ord("!") > ord("~") - ord("!")).argmax(axis=1)]
        is_complex[is_url] |= (terminators != _SPACE) & (terminators != ord("\n"))
        return offsets[is_stop], offsets[is_complex]


def _find_contexts(block: str, offsets: list[int]) -> Iterator[tuple[int, int]]:
    """Yield the disjoint spans between rule boundaries that contain `offsets`."""
    end = 0
    for offset in offsets:
        if offset >= end:
            before, after = _LAST_BOUNDARY.match(block, end, offset + 1), _NEXT_BOUNDARY.search(block, offset)
            assert before and after  # the padding is line breaks
            end = after.start()
            yield before.end(), end
