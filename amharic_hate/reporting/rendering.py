"""Template rendering and JSON output. It does not import Matplotlib, which is slow to load."""

import base64
import json
import re
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined, select_autoescape

from amharic_hate.console.escaping import escape_multiline_text
from amharic_hate.io.paths import ASSETS_DIRECTORY
from amharic_hate.reporting.tables import escape_markdown, format_markdown

_ENVIRONMENT = Environment(
    loader=FileSystemLoader(ASSETS_DIRECTORY / "templates"),
    autoescape=select_autoescape(),
    undefined=StrictUndefined,
    trim_blocks=True,
    keep_trailing_newline=True,
)
_ENVIRONMENT.filters["markdown"] = format_markdown
_ENVIRONMENT.filters["escape_markdown"] = escape_markdown
_TERMINAL_CONTROLS = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f]")


def render_template(template_name: str, path: Path, **values: Any) -> None:
    """Render a template of assets/templates with `values`, and write it to `path`."""
    text = _ENVIRONMENT.get_template(template_name).render(values)
    path.write_text(
        _TERMINAL_CONTROLS.sub(lambda match: escape_multiline_text(match[0]), text), encoding="utf-8"
    )


def write_json(value: Any, path: Path) -> None:
    """Write `value` to `path` as indented UTF-8 JSON."""
    text = escape_multiline_text(json.dumps(value, ensure_ascii=False, indent=1))
    path.write_text(text + "\n", encoding="utf-8")


def encode_data_url(png_path: Path) -> str:
    """Return a data: URL of a PNG file."""
    return "data:image/png;base64," + base64.b64encode(png_path.read_bytes()).decode()
