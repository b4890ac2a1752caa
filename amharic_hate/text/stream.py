"""The normalizer as a line filter: one output line for each input line."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Literal

from amharic_hate.errors import UserError
from amharic_hate.io.encoding import iter_lines, open_text
from amharic_hate.io.jsonl import format_json_line
from amharic_hate.text.normalizer import Normalizer

OutputMode = Literal["normalized", "clean", "tokens", "changes"]


def parse_step_flags(enabled: list[str], disabled: list[str]) -> dict[str, bool]:
    """Return Normalizer options from the values of --on and --off, which may be comma-separated."""
    valid_names = [name for name, default in Normalizer().settings.items() if isinstance(default, bool)]
    options: dict[str, bool] = {}
    for value, names in ((True, enabled), (False, disabled)):
        for name in ",".join(names).replace("-", "_").replace(",", " ").split():
            if name not in valid_names:
                raise UserError(f"unknown step {name!r}; choose from: {', '.join(valid_names)}")
            if options.setdefault(name, value) != value:
                raise UserError(f"step {name!r} is in both --on and --off; remove it from one")
    return options


def read_lines(path: Path) -> Iterator[str]:
    """Yield the lines of a file, or of standard input for "-", with their line endings unchanged."""
    is_stdin = path == Path("-")
    name = "standard input" if is_stdin else str(path)
    with (
        nullcontext(sys.stdin.buffer) if is_stdin else path.open("rb") as stream,
        open_text(stream, name) as text,
    ):
        yield from iter_lines(text, name)


def read_short_forms(path: Path) -> dict[str, str]:
    """Return the expansions in a file whose lines each hold a short form, whitespace and its expansion."""
    rows = (line.split() for line in read_lines(path) if line.strip() and not line.startswith("#"))
    return {short_form: " ".join(words) for short_form, *words in rows}


def transform_lines(lines: Iterable[str], normalizer: Normalizer, mode: OutputMode) -> Iterator[str]:
    """Yield the output line of each of `lines`: text, or JSON for the modes "tokens" and "changes"."""
    for line in lines:
        text = line.rstrip("\r\n")
        if mode in ("normalized", "clean"):
            output = normalizer.clean(text) if mode == "clean" else normalizer.normalize(text)
        else:
            records = normalizer.tokens(text) if mode == "tokens" else normalizer.explain(text)
            output = format_json_line([record._asdict() for record in records])
        line_ending = line[len(text) :] or "\n"
        yield output + line_ending
