"""Rewrite rules. Each can transform a text directly, or yield its edits so that offsets can be tracked."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

Edit = tuple[int, int, str]  # start, end, replacement


class Substitution:
    """Replaces each match of a regular expression.

    Patterns start with a literal character where possible and use lookbehind after it, which `re` scans many
    times faster. No pattern matches across a NUL, which separates the posts of a batch.

    Args:
        pattern: The regular expression.
        replacement: A literal string, or a function of the match.
        trigger: A substring of every match. `apply_rules` skips the rule for a text without it.
    """

    def __init__(
        self, pattern: str, replacement: str | Callable[[re.Match[str]], str], trigger: str = ""
    ) -> None:
        self.pattern = re.compile(pattern)
        self.replacement = replacement
        self.trigger = trigger

    def rewrite_text(self, text: str) -> str:
        """Return `text` with every match replaced."""
        return self.pattern.sub(self.replacement, text)

    def find_edits(self, text: str) -> Iterator[Edit]:
        """Yield the edits of `rewrite_text`, from left to right."""
        for match in self.pattern.finditer(text):
            replacement = self.replacement if isinstance(self.replacement, str) else self.replacement(match)
            yield match.start(), match.end(), replacement


class CharacterMap(Substitution):
    """Replaces single characters by `mapping`, none of whose values may be a key."""

    def __init__(self, mapping: dict[str, str]) -> None:
        super().__init__(f"[{''.join(mapping)}]", lambda match: mapping[match[0]])
        self.mapping = mapping

    def rewrite_text(self, text: str) -> str:
        """Return `text` with every key of `mapping` replaced."""
        for character in set(self.pattern.findall(text)):
            text = text.replace(character, self.mapping[character])
        return text


class FunctionRule(NamedTuple):
    """A rule defined by a function that yields non-overlapping edits from left to right."""

    find_edits: Callable[[str], Iterable[Edit]]
    trigger: str = ""

    def rewrite_text(self, text: str) -> str:
        """Return `text` with the edits applied."""
        edits = list(self.find_edits(text))
        return apply_edits(text, edits) if edits else text


Rule = Substitution | FunctionRule
NamedRules = list[tuple[str, Rule]]  # each rule with the name of its step


def apply_edits(text: str, edits: Iterable[Edit]) -> str:
    """Return `text` with `edits` applied. They must be sorted and must not overlap."""
    segments: list[str] = []
    position = 0
    for start, end, replacement in edits:
        segments += text[position:start], replacement
        position = end
    segments.append(text[position:])
    return "".join(segments)


def apply_rules(rules: NamedRules, text: str) -> str:
    """Return `text` after each of `rules`, in order."""
    for _, rule in rules:
        if rule.trigger in text:
            text = rule.rewrite_text(text)
    return text
