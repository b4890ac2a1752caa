"""Formatting of predictions as a table for a terminal."""

import shutil
from collections.abc import Iterator, Sequence

from amharic_hate.console.escaping import escape_control_characters
from amharic_hate.exports.columns import AnnotatedBatch
from amharic_hate.predict import PredictionBatch

_NOT_JUDGED = "not judged"
_MIN_POST_WIDTH = 40
_INDENT = " " * 9


def format_table_lines(
    rows: Sequence[int], posts: Sequence[str], predictions: PredictionBatch, *, header: bool, truncate: bool
) -> Iterator[str]:
    """Yield escaped lines whose column widths do not depend on the posts, so that chunks align.

    Args:
        rows: The row number of each post.
        posts: The posts.
        predictions: Their predictions.
        header: Whether to start with the column names.
        truncate: Whether to shorten posts to the terminal's width.
    """
    class_names = [escape_control_characters(name) for name in predictions.classes]
    score_names = [*class_names, "threat"]
    label_width = max(map(len, [_NOT_JUDGED, *class_names]))
    widths = [7, label_width, *(max(len(name), 4) for name in score_names), 19]
    terminal_width, used_width = shutil.get_terminal_size().columns, sum(widths) + 2 * len(widths)
    is_wide = terminal_width - used_width >= _MIN_POST_WIDTH  # otherwise each post goes below its scores
    post_width = max(_MIN_POST_WIDTH, terminal_width - (used_width if is_wide else len(_INDENT)))
    annotations = predictions.annotations if isinstance(predictions, AnnotatedBatch) else {}

    def format_line(cells: Sequence[str], post: str) -> str:
        prefix = "  ".join(map(str.ljust, cells, widths))
        return f"{prefix}  {post}" if is_wide else f"{prefix.rstrip()}\n{_INDENT}{post}"

    if header:
        yield format_line(["row", "label", *score_names, "target    intensity"], "post" * is_wide).rstrip()
    for index, (row, post, prediction) in enumerate(zip(rows, posts, predictions, strict=True)):
        scores = [*map(prediction.scores.get, predictions.classes), prediction.threat]
        score_cells = ["" if score is None else f"{score:.2f}" for score in scores]
        intensity = "" if prediction.intensity is None else f"{prediction.intensity:.1f}"
        text = f"({prediction.reason}) {post}" if prediction.reason else post
        text = escape_control_characters(" ".join(text.split()))
        if truncate and len(text) > post_width:
            text = text[: post_width - 1] + "…"
        label = escape_control_characters(prediction.label or _NOT_JUDGED)
        yield format_line([str(row), label, *score_cells, f"{prediction.target or '':9} {intensity}"], text)
        details = {"top words": ", ".join(word.text for word in prediction.words)}
        details |= {name.replace("_", " "): cells[index] for name, cells in annotations.items()}
        for name, value in details.items():
            if value:
                yield f"{_INDENT}{name}: {escape_control_characters(value)}"
