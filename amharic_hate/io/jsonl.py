"""Serialization to JSON Lines that is safe to print to a terminal."""

import json
import math
from collections.abc import Callable, Mapping, Sequence
from json.encoder import encode_basestring
from typing import Any

from amharic_hate.console.escaping import escape_multiline_text


def format_json_line(value: Any) -> str:
    """Return `value` as one line of JSON, without a line ending and with control characters escaped."""
    return escape_multiline_text(json.dumps(value, ensure_ascii=False))


def format_json_records(columns: Mapping[str, Sequence[Any]], default: Callable[[Any], Any] = str) -> str:
    """Return one JSON object per row, each followed by a newline. NaN and infinity become null.

    Args:
        columns: Equally long columns, by name.
        default: Converts a value that JSON cannot represent.
    """
    encode_value = json.JSONEncoder(ensure_ascii=False, default=default).encode

    def encode_cell(cell: Any) -> str:
        if isinstance(cell, float):
            return float.__repr__(cell) if math.isfinite(cell) else "null"
        if cell is None:
            return "null"
        return str(cell) if type(cell) is int else encode_value(cell)

    # Encoding by column is several times faster than encoding one dict per row.
    fields = [encode_basestring(str(name)).replace("%", "%%") + ": %s" for name in columns]
    template = "{" + ", ".join(fields) + "}\n"
    encoded_columns = [
        [encode_basestring(cell) if type(cell) is str else encode_cell(cell) for cell in cells]
        for cells in columns.values()
    ]
    lines = [template % cells for cells in zip(*encoded_columns, strict=True)]
    return escape_multiline_text("".join(lines))  # some readers also split lines at U+2028 and U+0085
