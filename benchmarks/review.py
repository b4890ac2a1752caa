"""Latency of the review routes with many stored posts and reviewers, and the API's memory under load.

    python benchmarks/review.py latency [--posts 1000000] [--reviewers 10] [--seconds 30] [--db FILE] [--fast]
    python benchmarks/review.py memory [--clients 50] [--megabytes 30] [--fast]

Latencies are wall times, so run it on a quiet machine. With --db, a later run reuses the stored posts.
Each simulated reviewer opens a random queue, half of the time with a random filter, and decides five posts
with the page's requests, with random pauses of --pause seconds on average. A text search is timed apart.
"""

import argparse
import json
import random
import secrets
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, count
from pathlib import Path
from typing import Any

import httpx
import numpy as np
from interfaces import build_export, generate_batches, monitor_process, start_server

from amharic_hate.serve.review.queues import QUEUE_NAMES

UPLOAD_POSTS = 100_000
CHANNEL_COUNT = 50
DECISIONS_PER_QUEUE = 5
Latencies = dict[str, list[float]]


def encode_upload(post_count: int, seed: int) -> bytes:
    """Return a CSV file of distinct posts in `CHANNEL_COUNT` channels."""
    export = build_export(list(chain.from_iterable(generate_batches(post_count, seed))), seed * UPLOAD_POSTS)
    export["chat"] = [f"channel {index % CHANNEL_COUNT}" for index in range(post_count)]
    return export.to_csv(index=False).encode()


def upload_file(client: httpx.Client, content: bytes) -> None:
    """Upload `content`, and wait until its posts are in the queues."""
    job_id = client.post("/review/uploads?name=posts.csv", content=content).json()["job_id"]
    while not client.get(f"/review/jobs/{job_id}").json()["is_done"]:
        pass


def simulate_reviewer(
    client: httpx.Client,
    seed: int,
    pause_seconds: float,
    is_running: Callable[[], bool],
    latencies: Latencies,
) -> None:
    """Review until `is_running` is false, and append each request's duration to `latencies`."""
    rng, session_id, sequences = random.Random(seed), secrets.token_hex(), count(1)
    workspace = client.get("/review/workspace").json()

    def send_request(operation: str, path: str, body: dict[str, Any]) -> Any:
        start_time = time.perf_counter()
        response = client.post(f"/review/{path}", json=body)
        latencies[operation].append(time.perf_counter() - start_time)
        return response.json()

    def pause_randomly() -> None:
        time.sleep(rng.uniform(0, 2 * pause_seconds))

    pause_randomly()
    while is_running():
        day = f"2024-01-{rng.randint(1, 28):02}"
        filter_options = [
            {"chat": rng.choice(workspace["chats"])},
            {"upload": rng.choice(workspace["uploads"])["id"]},
            {"start": day, "end": day},
            {"group": rng.choice(list(workspace["groups"]))},
            {"label": "normal"},
        ]
        filters = rng.choice(filter_options) if rng.random() < 0.5 else {}
        request = {"reviewer": f"reviewer {seed}", "queue": rng.choice(QUEUE_NAMES), "filters": filters}
        lease_request = request | {"client_id": session_id}
        cards = send_request("open a queue", "leases", lease_request)["cards"]
        send_request("load the totals", "totals", filters)
        pause_randomly()
        for index, card in enumerate(cards[:DECISIONS_PER_QUEUE]):
            send_request("highlight words", "explanations", {"text": card["text"]})
            pause_randomly()
            action = {"session_id": session_id, "sequence": next(sequences), "text_id": card["id"]}
            send_request(
                "save a decision", "decisions", request | action | {"label": rng.choice(workspace["classes"])}
            )
            upcoming_ids = [other["id"] for other in cards[index + 1 :]]
            cards += send_request(
                "renew the leases", "leases", lease_request | {"upcoming_ids": upcoming_ids}
            )["cards"]


def print_latencies(phase: str, latencies: Latencies) -> None:
    """Print one table row for each operation."""
    for operation, seconds in latencies.items():
        median, high, maximum = 1000 * np.percentile(seconds, [50, 95, 100])
        print(
            f"| {phase} | {operation} | {len(seconds):,} | {median:.0f} | {high:.0f} | {maximum:.0f} |",
            flush=True,
        )


def measure_latency(args: argparse.Namespace, database_path: Path) -> None:
    """Fill the database, then measure reviewers alone and during an upload."""
    token = secrets.token_hex()
    options = ["--db", str(database_path), "--token", token, "--no-browser", *["--fast"] * args.fast]
    start_time = time.perf_counter()
    with start_server(options) as (client, server), ThreadPoolExecutor(args.reviewers + 1) as pool:
        client.headers["Authorization"] = f"Bearer {token}"
        uploads = client.get("/review/workspace").json()["uploads"]
        stored_count, seeds = sum(upload["post_count"] for upload in uploads), count(len(uploads))
        print(f"Started in {time.perf_counter() - start_time:.1f} s with {stored_count:,} posts.")
        for start in range(stored_count, args.posts, UPLOAD_POSTS):
            upload_file(client, encode_upload(min(UPLOAD_POSTS, args.posts - start), next(seeds)))
        content = encode_upload(min(UPLOAD_POSTS, args.posts), next(seeds))

        print(
            "| phase | operation | requests | median ms | 95th percentile ms | maximum ms |"
            "\n|---|---|--:|--:|--:|--:|"
        )
        phases = {"idle": lambda: time.sleep(args.seconds), "upload": lambda: upload_file(client, content)}
        for phase, run_phase in phases.items():
            latencies: Latencies = defaultdict(list)
            start_time, task = time.perf_counter(), pool.submit(run_phase)
            reviewers = [
                pool.submit(
                    simulate_reviewer, client, seed, args.pause, lambda task=task: not task.done(), latencies
                )
                for seed in range(args.reviewers)
            ]
            task.result()
            phase_seconds = time.perf_counter() - start_time
            for reviewer in reviewers:
                reviewer.result()
            print_latencies(phase, latencies)
        search_seconds = [
            client.post("/review/totals", json={"text": text}).elapsed.total_seconds()
            for text in ("ሰላም", "ነው", "xyz")
        ]
        print_latencies("idle", {"search the text": search_seconds})
        print(
            f"The upload took {phase_seconds:.0f} s. The server uses {server.memory_info().rss / 1e6:.0f} MB."
        )


def measure_memory(args: argparse.Namespace) -> None:
    """Send large requests at once, and print the status codes and the server's peak memory."""
    posts = next(generate_batches(10_000))
    repeat_count = max(1, int(args.megabytes * 1e6 / len(" ".join(posts).encode())))
    body = json.dumps(
        {"posts": [" ".join([post] * repeat_count) for post in posts]}, ensure_ascii=False
    ).encode()
    with (
        start_server(["--api-only", *["--fast"] * args.fast]) as (client, server),
        ThreadPoolExecutor(args.clients) as pool,
    ):
        client.event_hooks = {}
        options = {"content": body, "headers": {"Content-Type": "application/json"}}
        requests = [pool.submit(client.post, "/v1/classify", **options) for _ in range(args.clients)]
        seconds, peak_megabytes = monitor_process(
            server, lambda: not all(request.done() for request in requests)
        )
        status_counts = Counter(request.result().status_code for request in requests)
    print(
        f"{args.clients} requests of {len(body) / 1e6:.0f} MB: "
        f"{dict(status_counts)} in {seconds:.0f} s, peak {peak_megabytes:.0f} MB"
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    commands = parser.add_subparsers(dest="command", required=True)
    latency = commands.add_parser("latency")
    latency.add_argument("--posts", type=int, default=1_000_000)
    latency.add_argument("--reviewers", type=int, default=10)
    latency.add_argument("--seconds", type=float, default=30)
    latency.add_argument("--pause", type=float, default=1)
    latency.add_argument("--db", type=Path)
    memory = commands.add_parser("memory")
    memory.add_argument("--clients", type=int, default=50)
    memory.add_argument("--megabytes", type=float, default=30)
    for command in (latency, memory):
        command.add_argument("--fast", action="store_true")
    args = parser.parse_args()
    if args.command == "memory":
        return measure_memory(args)
    with tempfile.TemporaryDirectory() as directory:
        measure_latency(args, args.db or Path(directory) / "review.sqlite")


if __name__ == "__main__":
    main()
