"""Notices and progress displays, on standard error."""

import multiprocessing
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from amharic_hate.console.escaping import escape_control_characters

LOG_INTERVAL_SECONDS = 10
_is_active = False


def print_notice(message: str) -> None:
    """Print one line to standard error, with control characters escaped."""
    print(escape_control_characters(message), file=sys.stderr, flush=True)


@contextmanager
def show_progress(title: str, total: int | None) -> Iterator[Callable[[int], None]]:
    """Display the progress of the outermost job of the main process.

    Args:
        title: The job's name.
        total: The number of steps, or None if it is unknown.

    Yields:
        A callback that takes the number of steps completed since its last call.
    """
    global _is_active
    if _is_active or multiprocessing.parent_process() is not None:
        yield lambda steps: None
        return
    _is_active = True
    try:
        if sys.stderr.isatty():
            with _open_progress_bar(title, total) as advance:
                yield advance
        else:
            yield _create_progress_logger(title, total)
    finally:
        _is_active = False


@contextmanager
def _open_progress_bar(title: str, total: int | None) -> Iterator[Callable[[int], None]]:
    from rich import progress as rich
    from rich.console import Console

    with rich.Progress(
        rich.TextColumn("{task.description}", markup=False),
        rich.BarColumn(),
        rich.MofNCompleteColumn(),
        rich.TimeElapsedColumn(),
        rich.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        speed_estimate_period=24 * 3600,
    ) as bar:
        task = bar.add_task(escape_control_characters(title), total=total)
        bar.advance(task, 0)  # Rich needs two samples to estimate the remaining time
        yield lambda steps: bar.advance(task, steps)


def _create_progress_logger(title: str, total: int | None) -> Callable[[int], None]:
    start_time = last_log_time = time.monotonic()
    completed = 0

    def log_progress(steps: int) -> None:
        nonlocal completed, last_log_time
        completed += steps
        now = time.monotonic()
        if completed and now - last_log_time >= LOG_INTERVAL_SECONDS:
            last_log_time = now
            if total is None:
                print_notice(f"{title}: {completed:,}")
            else:
                remaining = timedelta(seconds=round((now - start_time) * (total - completed) / completed))
                print_notice(f"{title}: {completed:,} of {total:,}, about {remaining} left")

    return log_progress
