"""The overhead of the command line and the HTTP API, relative to the library.

    python benchmarks/interfaces.py [--posts 1000000] [--model DIR] [--fast]

Times are wall-clock, so run it on an idle machine. A command's time includes its startup. The posts are
distinct: 15 words each, sampled by frequency from the normalizer's word list.
"""

import argparse
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain
from pathlib import Path

import httpx
import numpy as np
import pandas as pd
import psutil

from amharic_hate import load
from amharic_hate.data import TableWriter
from amharic_hate.predict import Classifier
from amharic_hate.text.lexicon import load_word_costs

COMMAND = [sys.executable, "-m", "amharic_hate"]
BATCH_SIZE = 10_000
MAX_SAMPLE_SIZE = 100_000  # posts for the library and the API
WORDS_PER_POST = 15

Row = tuple[str, str, str, str]  # description, result, proportion of the library's rate, peak MB


def generate_batches(post_count: int, seed: int = 0) -> Iterator[list[str]]:
    """Yield `post_count` random posts in lists of `BATCH_SIZE`."""
    costs = load_word_costs()
    words, weights = np.array(list(costs), object), np.exp(-np.array(list(costs.values()), float))
    rng = np.random.default_rng(seed)
    for start in range(0, post_count, BATCH_SIZE):
        shape = min(BATCH_SIZE, post_count - start), WORDS_PER_POST
        yield [" ".join(row) + "።" for row in rng.choice(words, shape, p=weights / weights.sum()).tolist()]


def build_export(posts: list[str], first_index: int = 0) -> pd.DataFrame:
    """Return `posts` as a table with IDs and dates."""
    ids = range(10**18 + first_index, 10**18 + first_index + len(posts))
    dates = [f"2024-01-{1 + post_id % 28:02}T10:00:00" for post_id in ids]
    return pd.DataFrame({"id": list(map(str, ids)), "date": dates, "text": posts}, dtype=object)


def measure_seconds(function: Callable[..., object], *args: object, **kwargs: object) -> float:
    """Return the wall-clock duration of one call."""
    start_time = time.perf_counter()
    function(*args, **kwargs)
    return time.perf_counter() - start_time


def monitor_process(process: psutil.Process, is_running: Callable[[], bool]) -> tuple[float, float]:
    """Return the seconds until `is_running()` is false, and the peak RSS in MB, with child processes."""
    start_time, peak_bytes = time.perf_counter(), 0
    while True:
        with suppress(psutil.Error):
            processes = [process, *process.children(recursive=True)]
            peak_bytes = max(peak_bytes, sum(member.memory_info().rss for member in processes))
        if not is_running():
            return time.perf_counter() - start_time, peak_bytes / 1e6
        time.sleep(0.02)


def run_command(*args: str | Path, program: Sequence[str] = COMMAND) -> tuple[float, float]:
    """Run `program` with `args`, and return its seconds and peak RSS in MB."""
    with psutil.Popen([*program, *args], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        measurement = monitor_process(process, lambda: process.poll() is None)
    if process.returncode:
        raise SystemExit(f"exit status {process.returncode}: {' '.join(map(str, args))}")
    return measurement


@contextmanager
def start_server(options: Sequence[str]) -> Iterator[tuple[httpx.Client, psutil.Popen]]:
    """Run `amharic-hate serve` with `options` on a free local port, and yield a client and the process."""
    with psutil.Popen(
        [*COMMAND, "serve", "--port", "0", *options], stderr=subprocess.PIPE, encoding="utf-8"
    ) as server:
        try:
            url = next(match[0] for line in server.stderr if (match := re.search(r"http://[\d.:]+", line)))
            hooks = {"response": [httpx.Response.raise_for_status]}
            with httpx.Client(base_url=url, timeout=300, event_hooks=hooks) as client:
                yield client, server
        finally:
            server.kill()


def measure_library_rate(classifier: Classifier, posts: list[str], batch_size: int) -> float:
    """Return the posts per second of `classify`."""
    batches = [posts[start : start + batch_size] for start in range(0, len(posts), batch_size)]
    return len(posts) / sum(measure_seconds(classifier.classify, batch) for batch in batches)


def format_rate_row(description: str, rate: float, library_rate: float, peak_memory: str = "") -> Row:
    """Return the table row of a rate in posts per second."""
    return description, f"{rate:,.0f} posts/s", f"{rate / library_rate:.0%}", peak_memory


def measure_command(
    directory: Path, post_count: int, options: list[str], library_rate: float
) -> Iterator[Row]:
    """Yield rows for the startup time and the throughput of `classify`."""
    durations, peaks = zip(
        *(run_command("classify", "--text", "ሰላም ነው ወንድሜ", *options) for _ in range(5)), strict=True
    )
    yield (
        "`classify --text`, median of 5 starts",
        f"{statistics.median(durations):.2f} s",
        "",
        f"{max(peaks):.0f}",
    )
    with TableWriter(directory / "in.csv") as writer:
        for index, posts in enumerate(generate_batches(post_count)):
            writer.write(build_export(posts, index * BATCH_SIZE))
    for format_name, output_options in {
        "CSV": ["--out", str(directory / "out.csv")],
        "JSON Lines": [],
    }.items():
        seconds, peak = run_command("classify", directory / "in.csv", *output_options, *options)
        description = f"`classify`, {post_count:,} posts, CSV to {format_name}"
        yield format_rate_row(description, post_count / seconds, library_rate, f"{peak:.0f}")


def measure_api(options: list[str], sample_size: int, classifier: Classifier) -> Iterator[Row]:
    """Yield rows for one client that waits for each response. Its JSON encoding and decoding are included."""
    with start_server(["--api-only", *options]) as (client, _):

        def send_posts(path: str, field: str, batch_size: int, posts: list[str]) -> None:
            for start in range(0, len(posts), batch_size):
                client.post(path, json={field: posts[start : start + batch_size]}).json()

        send_posts("/v1/classify", "posts", BATCH_SIZE, next(generate_batches(BATCH_SIZE, seed=1)))  # warm-up
        send_one_by_one = partial(send_posts, "/v1/classify", "posts", 1)
        durations = [measure_seconds(send_one_by_one, [post]) for post in next(generate_batches(100))]
        yield (
            "`POST /v1/classify`, one post, median of 100",
            f"{statistics.median(durations) * 1000:.1f} ms",
            "",
            "",
        )
        cases = [
            ("/v1/classify", "posts", BATCH_SIZE, sample_size),
            ("/v1/classify", "posts", 1_000, sample_size),
            ("/v1/classify", "posts", 100, sample_size // 5),
            ("/v1/moderations", "input", 1_000, sample_size // 2),
        ]
        for seed, (path, field, batch_size, post_count) in enumerate(cases, 2):
            posts = list(chain.from_iterable(generate_batches(post_count, seed)))
            rate = post_count / measure_seconds(send_posts, path, field, batch_size, posts)
            library_rate = measure_library_rate(classifier, posts, batch_size)
            yield format_rate_row(f"`POST {path}`, batches of {batch_size:,}", rate, library_rate)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--posts", type=int, default=1_000_000)
    parser.add_argument("--model")
    parser.add_argument("--fast", action="store_true")
    args = parser.parse_args()
    options = [*(["--model", args.model] if args.model else []), *(["--fast"] if args.fast else [])]
    sample_size = min(args.posts, MAX_SAMPLE_SIZE)

    classifier = load(args.model, fast=args.fast)
    classifier.classify(next(generate_batches(BATCH_SIZE, seed=1)))  # warm-up
    library_rate = measure_library_rate(
        classifier, list(chain.from_iterable(generate_batches(sample_size))), BATCH_SIZE
    )

    print("| interface | result | of the library's rate at that batch size | peak MB |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as directory:
        for row in chain(
            [
                format_rate_row(
                    f"the library's `classify`, batches of {BATCH_SIZE:,}", library_rate, library_rate
                )
            ],
            measure_command(Path(directory), args.posts, options, library_rate),
            measure_api(options, sample_size, classifier),
        ):
            print("|", " | ".join(row), "|", flush=True)


if __name__ == "__main__":
    main()
