"""Applies edits while tracking each character's offset in the original text."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from amharic_hate.text.rules import Edit, NamedRules, apply_edits


class Token(NamedTuple):
    """A word of `clean`. `start` and `end` are offsets into the original text."""

    text: str
    start: int
    end: int


class Change(NamedTuple):
    """One edit made by one step. `start` and `end` are offsets into the original text."""

    step: str
    before: str
    after: str
    start: int
    end: int


class TrackedText:
    """A mutable text that records its changes and maps its spans back to the original."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.changes: list[Change] = []
        # The source span of each character, and of the end of the text.
        self._starts = list(range(len(text) + 1))
        self._ends = [*range(1, len(text) + 1), len(text)]

    def get_source_span(self, start: int, end: int) -> tuple[int, int]:
        """Return the span of the original text that `self.text[start:end]` came from."""
        return self._starts[start], self._ends[end - 1] if end > start else self._starts[start]

    def apply_edits(self, step: str, edits: Iterable[Edit]) -> None:
        """Apply sorted `edits`, and record each one that alters the text as a Change of `step`."""
        edits = [edit for edit in edits if self.text[edit[0] : edit[1]] != edit[2]]
        if not edits:
            return
        starts, ends, position = [], [], 0
        for start, end, replacement in edits:
            source_start, source_end = self.get_source_span(start, end)
            self.changes.append(Change(step, self.text[start:end], replacement, source_start, source_end))
            starts += self._starts[position:start] + [source_start] * len(replacement)
            ends += self._ends[position:start] + [source_end] * len(replacement)
            position = end
        self._starts, self._ends = starts + self._starts[position:], ends + self._ends[position:]
        self.text = apply_edits(self.text, edits)

    def apply_rules(self, rules: NamedRules) -> None:
        """Apply the edits of each of `rules`, in order."""
        for step, rule in rules:
            if rule.trigger in self.text:
                self.apply_edits(step, rule.find_edits(self.text))

    def find_tokens(self, word_pattern: re.Pattern[str]) -> Iterator[Token]:
        """Yield each match of `word_pattern` in lower case, with its source span."""
        for match in word_pattern.finditer(self.text):
            yield Token(match[0].lower(), *self.get_source_span(*match.span()))
