"""Expansion of short forms (abbreviations) such as ዶ/ር and ዓ.ም."""

import re
from collections.abc import Mapping
from functools import cache

from amharic_hate.text.letters import LETTER
from amharic_hate.text.lexicon import TEXT_ASSETS_DIRECTORY, fold_letters
from amharic_hate.text.rules import Substitution

SHORT_FORM_PATTERN = f"[{LETTER}]+(?:[/.][{LETTER}]+)+"
_PREFIXES = ("", "የ", "በ", "ለ", "ከ", "ወደ", "እንደ", "ስለ")
_SUFFIXES = ("", "ን", "ም", "ና", "ስ", "ንም", "ንና")


def _normalize_key(short_form: str) -> str:
    return fold_letters(short_form).replace(".", "/")


@cache
def _load_default_expansions() -> dict[str, str]:
    lines = (TEXT_ASSETS_DIRECTORY / "short_forms.txt").read_text(encoding="utf-8").splitlines()
    rows = (line.split(" ", 1) for line in lines if not line.startswith("#"))
    return {_normalize_key(short_form): expansion for short_form, expansion in rows}


def _find_expansion(word: str, expansions: Mapping[str, str]) -> str | None:
    key = _normalize_key(word)
    for prefix in filter(key.startswith, _PREFIXES):
        for suffix in filter(key.endswith, _SUFFIXES):
            if expansion := expansions.get(key[len(prefix) : len(key) - len(suffix)]):
                return prefix + expansion + suffix
    return None


def is_short_form(word: str) -> bool:
    """Return whether `word` is a built-in short form, with or without affixes."""
    return _find_expansion(word, _load_default_expansions()) is not None


def build_expansion_rule(custom_expansions: Mapping[str, str]) -> Substitution:
    """Return the rule that expands the built-in short forms and the keys of `custom_expansions`."""
    expansions = _load_default_expansions() | {
        _normalize_key(short_form): expansion for short_form, expansion in custom_expansions.items()
    }
    pattern = rf"(?<![{LETTER}])(?=([{LETTER}]+))(\1(?:[/.][{LETTER}]+)+)(\.(?![.]))?"

    def expand_match(match: re.Match[str]) -> str:
        _, short_form, trailing_dot = match.groups("")
        expansion = _find_expansion(short_form, expansions)
        if expansion is None:
            return match[0]
        # A dot after a dotted form (እ.ኤ.አ.) belongs to the form and does not end the sentence.
        return expansion if "." in short_form else expansion + trailing_dot

    return Substitution(pattern, expand_match)
