"""Escaping of the characters that a terminal interprets."""

import re

# C0 and C1 controls other than the newline, Unicode line separators, and bidirectional controls.
_CONTROL_CHARACTERS = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]")


def escape_control_characters(text: str) -> str:
    """Replace control characters, newlines included, with JSON escapes. A line of JSON keeps its value."""
    return escape_multiline_text(text).replace("\n", "\\u000a")


def escape_multiline_text(text: str) -> str:
    """Replace control characters other than newlines with JSON escapes."""
    return _CONTROL_CHARACTERS.sub(lambda match: f"\\u{ord(match[0]):04x}", text)
