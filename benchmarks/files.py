"""Speed and memory of reading each source, and of the classify command against the library.

    python benchmarks/files.py sources [--rows 20000 200000] [--only telegram.json posts.csv]
    python benchmarks/files.py command [--rows 1000000] [--model-options=--fast]

`sources` reads each file in a separate process, and reports CPU time. `command` reports wall time, and so
needs an idle machine.
"""

import argparse
import gzip
import json
import os
import random
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

import pandas as pd
import psutil
from export_writers import EXPORT_FORMATS, ISO_TIME

from amharic_hate import load
from amharic_hate.data import load_corpus, read_text, stream_table, write_table
from amharic_hate.errors import UserError

TABLE_NAMES = ("posts.csv", "posts.jsonl", "posts.txt", "posts.parquet", "posts.xlsx", "csv.gz", "csv.zip")
CHUNK_ROWS = 10_000


def generate_posts(count: int) -> list[str]:
    """Return posts of 5 to 25 words from trac2024 or, without it, from the starter corpus."""
    try:
        words = " ".join(read_text("trac2024")).split()
    except UserError:
        words = " ".join(load_corpus("starter").posts["text"]).split()
    rng = random.Random(0)
    starts = (rng.randrange(len(words) - 25) for _ in range(count))
    return [" ".join([*words[start : start + rng.randint(4, 24)], rng.choice(words)]) for start in starts]


def write_source(path: Path, posts: list[str]) -> None:
    if path.name in EXPORT_FORMATS:
        path.write_text(EXPORT_FORMATS[path.name](posts), "utf-8")
    elif path.suffix == ".txt":
        path.write_text("\n".join(posts), "utf-8")
    elif path.suffix in (".gz", ".zip"):
        table_path = path.with_name("member.csv")
        write_source(table_path, posts)
        if path.suffix == ".gz":
            path.write_bytes(gzip.compress(table_path.read_bytes(), 1))
        else:
            with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
                archive.write(table_path, table_path.name)
    else:
        ids = [str(10**18 + index) for index in range(len(posts))]
        write_table(pd.DataFrame({"id": ids, "date": ISO_TIME, "text": posts}), path, overwrite=True)


def measure_reading(path: str) -> None:
    """Print the number of posts, the CPU seconds, and the largest resident size after a chunk, in MB."""
    start_time, post_count, peak_bytes = time.process_time(), 0, 0
    for chunk in stream_table(path):
        post_count += len(chunk.texts)
        peak_bytes = max(peak_bytes, psutil.Process().memory_info().rss)
    print(json.dumps([post_count, time.process_time() - start_time, peak_bytes / 2**20]))


def measure_scoring(posts: list[str], fast: bool) -> tuple[float, float]:
    """Return the wall and CPU seconds for `Classifier.columns` in chunks, with the model already loaded."""
    classifier = load(fast=fast)
    start_time, start_cpu_time = time.perf_counter(), time.process_time()
    for start in range(0, len(posts), CHUNK_ROWS):
        classifier.columns(posts[start : start + CHUNK_ROWS])
    return time.perf_counter() - start_time, time.process_time() - start_cpu_time


def benchmark_sources(directory: Path, row_counts: list[int], names: list[str]) -> None:
    posts = generate_posts(max(row_counts))
    print("| source |", *(f"µs per post at {count:,} |" for count in row_counts), "MB |")
    print("|---|" + "--:|" * (len(row_counts) + 1))
    for name in names:
        cells = []
        for row_count in row_counts:
            write_source(directory / name, posts[:row_count])
            output = subprocess.check_output([sys.executable, __file__, "read", "--path", directory / name])
            post_count, seconds, megabytes = json.loads(output)
            assert post_count == row_count, (name, post_count)
            cells.append(f"{1e6 * seconds / row_count:.1f} |")
        (directory / name).unlink()
        print(f"| {name} |", *cells, f"{megabytes:.0f} |", flush=True)
    for fast in (False, True):
        cells = [f"{1e6 * measure_scoring(posts[:count], fast)[1] / count:.1f} |" for count in row_counts]
        print(f"| scoring{' with --fast' * fast} |", *cells, "|")


def benchmark_command(directory: Path, row_count: int, options: list[str]) -> None:
    posts = generate_posts(row_count)
    write_source(directory / "posts.csv", posts)
    library_seconds, library_cpu_seconds = measure_scoring(posts, "--fast" in options)
    command = [sys.executable, "-m", "amharic_hate", "classify", directory / "posts.csv", *options]
    start_times = os.times()
    subprocess.run([*command, "--out", directory / "scored.csv"], check=True, stderr=subprocess.DEVNULL)
    end_times = os.times()
    seconds = end_times.elapsed - start_times.elapsed
    cpu_seconds = sum(end_times[2:4]) - sum(start_times[2:4])
    print(f"library: {row_count / library_seconds:,.0f} posts/s, {library_cpu_seconds:.1f} s of CPU")
    print(f"command: {row_count / seconds:,.0f} posts/s, {cpu_seconds:.1f} s of CPU, start-up included")
    print(f"ratio: {library_seconds / seconds:.0%}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("mode", choices=["sources", "command", "read"])
    parser.add_argument("--rows", type=int, nargs="+")
    parser.add_argument("--only", nargs="+", choices=[*TABLE_NAMES, *EXPORT_FORMATS])
    parser.add_argument("--model-options", default="--fast")
    parser.add_argument("--path", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.mode == "read":
        return measure_reading(args.path)
    with tempfile.TemporaryDirectory() as directory:
        if args.mode == "sources":
            names = args.only or [*TABLE_NAMES, *EXPORT_FORMATS]
            benchmark_sources(Path(directory), args.rows or [20_000, 200_000], names)
        else:
            benchmark_command(Path(directory), (args.rows or [1_000_000])[0], args.model_options.split())


if __name__ == "__main__":
    main()
