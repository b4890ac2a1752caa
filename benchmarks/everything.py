"""Each feature through each interface, on some posts and ten times as many: python benchmarks/everything.py

Every run is a new process, so the library's and the commands' times include their imports. A server's do not
include its start. Each post joins halves of two real ones. Run it on an idle machine.
"""

import argparse
import secrets
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
from interfaces import monitor_process, run_command, start_server
from review import upload_file
from training import recombine_posts

from amharic_hate.data import apply_scheme, load_corpus, write_table
from amharic_hate.reporting.tables import format_markdown

SCRIPT_PREFIX = (
    "import sys, amharic_hate as ah; posts = open(sys.argv[1], encoding='utf-8').read().splitlines(); "
)
LIBRARY_CALLS = {
    "normalize": "[ah.normalize(post) for post in posts]",
    "classify": "ah.load().classify(posts)",
    "classify, fast": "ah.load(fast=True).classify(posts)",
    "classify, explained": "ah.load().classify(posts, explain=True)",
}
COMMANDS = {
    "normalize": "normalize {txt}",
    "classify": "classify {csv} --out {out}.csv",
    "classify, fast": "classify {csv} --fast --out {out}.csv",
    "classify, explained": "classify {csv} --explain --out {out}.csv",
    "classify to a workbook": "classify {csv} --out {out}.xlsx",
    "corpus check": "corpus check {csv}",
    "corpus sample": "corpus sample {txt} --out {out}.csv",
    "topics": "topics {csv} --out {out}",
    "evaluate": "evaluate {csv} --out {out}",
    "audit": "audit --data {csv} --out {out}",
    "embed": "embed --emb word2vec-cbow --text {txt} --out {out}.bin",
    "train ngram": "train --data {csv} --model ngram --folds 2 --jobs 1 --out {out}",
}


Costs = dict[tuple[str, str], tuple[float, float]]  # seconds and peak megabytes, by feature and interface


def measure_server(directory: Path, texts: list[str], csv_path: Path) -> Costs:
    """Return the cost of each HTTP request."""
    requests = {
        "classify": lambda client: client.post("/v1/classify", json={"posts": texts}),
        "upload for review": lambda client: upload_file(client, csv_path.read_bytes()),
    }
    costs, token = {}, secrets.token_hex()
    options = ["--db", str(directory / "review.sqlite"), "--token", token, "--no-browser"]
    with start_server(options) as (client, server), ThreadPoolExecutor(1) as executor:
        client.headers["Authorization"] = f"Bearer {token}"
        for feature, send_request in requests.items():
            future = executor.submit(send_request, client)
            costs[feature, "HTTP"] = monitor_process(server, lambda future=future: not future.done())
            future.result()
    return costs


def measure_interfaces(directory: Path, posts: pd.DataFrame) -> Costs:
    """Return the cost of each feature through each interface, on `posts`."""
    csv_path, txt_path = directory / "posts.csv", directory / "posts.txt"
    write_table(posts, csv_path)
    txt_path.write_text("\n".join(posts["text"]), encoding="utf-8")
    costs = {}
    for feature, code in LIBRARY_CALLS.items():
        costs[feature, "library"] = run_command(
            SCRIPT_PREFIX + code, txt_path, program=[sys.executable, "-c"]
        )
    for index, (feature, command) in enumerate(COMMANDS.items()):
        paths = {"csv": csv_path, "txt": txt_path, "out": directory / str(index)}
        costs[feature, "command"] = run_command(*(arg.format(**paths) for arg in command.split()))
    return costs | measure_server(directory, list(posts["text"]), csv_path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--posts", type=int, default=1000, help="at most 1,000, a tenth of the API's limit")
    post_count = parser.parse_args().posts
    real_posts = apply_scheme(load_corpus("trac2024"), 3).posts
    cells: dict[tuple[str, str], list[str]] = {}
    for size in (post_count, post_count * 10):
        with tempfile.TemporaryDirectory() as directory:
            costs = measure_interfaces(Path(directory), recombine_posts(real_posts, size, seed=size))
        for key, (seconds, megabytes) in costs.items():
            cells.setdefault(key, []).extend([f"{seconds:.2f}", f"{megabytes:.0f}"])
    header = ["feature", "interface", f"{post_count:,} posts, s", "MB", f"{post_count * 10:,} posts, s", "MB"]
    print(format_markdown([header, *([*key, *values] for key, values in sorted(cells.items()))]))


if __name__ == "__main__":
    main()
