"""Layers of config values: TOML files and dotted keys."""

import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from amharic_hate.errors import UserError


def read_toml(path: str | Path) -> dict[str, Any]:
    """Return the content of a TOML file, or raise `UserError`."""
    try:
        return tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise UserError(f"cannot read {path} as TOML: {getattr(error, 'strerror', error)}") from None


def expand_dotted_keys(overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Convert `{"a.b": 1}` to `{"a": {"b": 1}}`."""
    layers = []
    for key, value in overrides.items():
        for name in reversed(key.split(".")):
            value = {name: value}
        layers.append(value)
    return merge_dicts(*layers)


def iter_dotted_keys(values: Mapping[str, Any]) -> Iterator[str]:
    """Yield the dotted key of each value in nested mappings."""
    for key, value in values.items():
        if isinstance(value, Mapping) and value:
            yield from (f"{key}.{nested_key}" for nested_key in iter_dotted_keys(value))
        else:
            yield key


def merge_dicts(*layers: Any) -> dict[str, Any]:
    """Merge nested mappings recursively. Later layers take precedence."""
    merged: dict[str, Any] = {}
    for layer in layers:
        if not isinstance(layer, Mapping):
            raise UserError(f"a config section must contain KEY = VALUE lines, got {layer!r}")
        for key, value in layer.items():
            merged[key] = merge_dicts(merged[key], value) if isinstance(merged.get(key), Mapping) else value
    return merged
