"""Render the report as one self-contained HTML page."""

import unicodedata
from functools import cache
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from amharic_hate.io.paths import ASSETS_DIRECTORY
from amharic_hate.monitoring import estimation, near_duplicates, summary
from amharic_hate.predict.decision import LIKELY_THREAT

_TICK_STEPS = (0.0025, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2)
MAX_TICKS = 5


def render_report(report: dict[str, Any]) -> str:
    """Return the page for the result of `build_report`. It has no script and loads no resource."""
    return _get_environment().get_template("page.html").render(report=report)


def compute_ticks(max_value: float) -> list[float]:
    """Return round axis values from 0 to at least `max_value`, a proportion."""
    step = next((step for step in _TICK_STEPS if step * MAX_TICKS >= max_value), _TICK_STEPS[-1])
    return [index * step for index in range(MAX_TICKS + 1) if index < 2 or (index - 1) * step < max_value]


def format_emoji_names(term: str) -> str:
    """Return the names of the emoji in `term`, for printers and systems without an emoji font."""
    symbols = (character for character in term if unicodedata.category(character) == "So")
    return ", ".join(unicodedata.name(symbol).lower() for symbol in symbols)


@cache
def _get_environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(ASSETS_DIRECTORY / "templates" / "monitoring"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        number="{:,}".format,
        percent=summary.format_percent,
        counted=summary.format_count,
        estimate=summary.format_estimate,
        change=summary.format_change,
        date=summary.format_date,
        emoji_names=format_emoji_names,
        group=summary.format_group,
    )
    environment.globals.update(
        compute_ticks=compute_ticks,
        format_date_range=summary.format_date_range,
        explain_missing_estimate=summary.explain_missing_estimate,
        LIKELY_THREAT=LIKELY_THREAT,
        MIN_LABELS=estimation.MIN_LABELS,
        MIN_SIMILARITY=near_duplicates.MIN_SIMILARITY,
    )
    return environment
