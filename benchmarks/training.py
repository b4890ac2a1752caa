"""Wall time and peak memory of training, as whole commands with all their worker processes.

    python benchmarks/training.py default   # a default k-fold run against --preset thesis
    python benchmarks/training.py table     # Table 5.2 against its twelve separate runs
    python benchmarks/training.py growth    # each head at 6,000 and 60,000 posts

Run it on an idle machine. Unknown options, such as --set and --jobs, are passed to every command.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from multiprocessing import get_context
from pathlib import Path
from typing import Any, get_args

import numpy as np
import pandas as pd
import psutil
from threadpoolctl import threadpool_limits

from amharic_hate.config import Config
from amharic_hate.config.pipeline import build_model
from amharic_hate.data import apply_scheme, load_corpus
from amharic_hate.evaluation.experiment import Experiment
from amharic_hate.io.paths import get_cache_directory
from amharic_hate.models.dataset import Dataset
from amharic_hate.models.fit_cache import cache_scope
from amharic_hate.models.heads import Head
from amharic_hate.reporting.tables import Rows, format_markdown, format_with_interval
from amharic_hate.vectors.settings import TRAINERS
from amharic_hate.vectors.sources import load_pretrained_source


@dataclass
class Measurement:
    """The wall time and peak memory of a command, and its output directory."""

    seconds: float
    megabytes: float
    output_directory: Path

    @property
    def cells(self) -> list[str]:
        return [f"{self.seconds:,.0f}", f"{self.megabytes:,.0f}"]


class CommandRunner:
    """Runs commands with a copy of the cache that has no fold checkpoints, which would shorten a run."""

    def __init__(self, directory: Path, args: argparse.Namespace, extra_flags: list[str]) -> None:
        self.directory, self.args, self._extra_flags = directory, args, extra_flags
        self.corpus_flags = ["--data", args.data, "--folds", str(args.folds)]

    def cache_vectors(self, embs: list[str | None], preset: str | None = None) -> None:
        """Train the vectors of the unlabeled text before timing starts, as a user does once."""
        config = Config(data=self.args.data, folds=2, preset=preset)
        experiment = Experiment.from_config(config)
        for emb in embs:
            experiment.build_model(config.with_overrides({"emb": emb}))

    def measure_command(self, *args: str) -> Measurement:
        """Run `amharic-hate ARGS...`, and exit if it fails."""
        cache_directory, output_directory = (
            self.directory / "cache",
            Path(tempfile.mkdtemp(dir=self.directory)),
        )
        if get_cache_directory().exists() and not cache_directory.exists():
            ignored_names = ["folds", "vectors"] if self.args.cold else ["folds"]
            shutil.copytree(
                get_cache_directory(), cache_directory, ignore=shutil.ignore_patterns(*ignored_names)
            )
        command = [
            sys.executable,
            "-m",
            "amharic_hate",
            *args,
            "--out",
            str(output_directory),
            *self._extra_flags,
        ]
        print(*command[3:], file=sys.stderr, flush=True)
        env = {**os.environ, "AMHARIC_HATE_CACHE": str(cache_directory)}
        start_time, peak_bytes = time.perf_counter(), 0
        process = psutil.Popen(command, stdout=subprocess.DEVNULL, env=env)
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                process_tree = [process, *process.children(recursive=True)]
                peak_bytes = max(peak_bytes, sum(member.memory_info().rss for member in process_tree))
            time.sleep(0.2)
        if process.returncode:
            sys.exit(process.returncode)
        return Measurement(time.perf_counter() - start_time, peak_bytes / 2**20, output_directory)


def measure_default_run(runner: CommandRunner) -> tuple[Rows, str]:
    """Return the table and note of the `default` benchmark."""
    measurements = {}
    if runner.args.cold:
        measurements["default, first run"] = runner.measure_command("train", *runner.corpus_flags)
    else:
        runner.cache_vectors([None])
    measurements["default"] = runner.measure_command("train", *runner.corpus_flags)
    thesis = runner.measure_command("train", *runner.corpus_flags, "--preset", "thesis")
    rows = [["run", "seconds", "peak MB", "speedup", "macro F1"]]
    for name, measurement in (measurements | {"--preset thesis": thesis}).items():
        metrics = json.loads((measurement.output_directory / "metrics.json").read_text(encoding="utf-8"))
        speedup = f"{thesis.seconds / measurement.seconds:.1f}"
        rows.append([name, *measurement.cells, speedup, format_with_interval(metrics, "macro_f1")])
    return rows, "Except in a first run, the vectors of the unlabeled text come from the cache."


def measure_thesis_table(runner: CommandRunner) -> tuple[Rows, str]:
    """Return the table and note of the `table` benchmark."""
    preset = None if runner.args.defaults else "thesis"
    runner.cache_vectors(list(TRAINERS), preset)
    flags = [*runner.corpus_flags, "--classes", "4", *(["--preset", preset] if preset else [])]
    combined = runner.measure_command("compare", *flags)
    cells = [
        runner.measure_command(runner.args.alone, *flags, "--model", "cnn-gru", "--emb", emb, "--head", head)
        for emb, head in product(TRAINERS, get_args(Head))
    ]
    separate = Measurement(
        sum(cell.seconds for cell in cells), max(cell.megabytes for cell in cells), runner.directory
    )
    rows = [
        ["run", "seconds", "peak MB", "speedup"],
        ["compare", *combined.cells, f"{separate.seconds / combined.seconds:.1f}"],
        [f"twelve runs of {runner.args.alone}", *separate.cells, "1.0"],
    ]
    suffix = (
        " Each train also fits and saves a model of all the posts." if runner.args.alone == "train" else ""
    )
    return rows, f"Settings: {preset or 'default'}.{suffix}"


def measure_growth(runner: CommandRunner) -> tuple[Rows, str]:
    """Return the table and note of the `growth` benchmark."""
    costs_by_size = {}
    for size in runner.args.sizes:
        with ProcessPoolExecutor(1, get_context("spawn")) as executor:
            costs_by_size[size] = executor.submit(measure_heads, runner.args.data, size).result()
    rows = [["head", "posts", "seconds", "peak MB", "time ratio", "memory ratio"]]
    for head, baseline in costs_by_size[runner.args.sizes[0]].items():
        for size, costs in costs_by_size.items():
            ratios = [
                f"{cost / baseline_cost:.1f}"
                for cost, baseline_cost in zip(costs[head], baseline, strict=True)
            ]
            rows.append([head, f"{size:,}", *(f"{cost:,.0f}" for cost in costs[head]), *ratios])
    return rows, (
        "CPU time of the default model with the shipped vectors: the shared network plus the head. Each post "
        "joins halves of two real posts of one class, so the vocabulary grows less than a real corpus's."
    )


def measure_heads(source: str, size: int) -> dict[str, tuple[float, float]]:
    """Return, by head, the CPU seconds of a fit on `size` posts and the process's peak megabytes after it."""
    import resource  # unavailable on Windows

    from amharic_hate.models.neural import keras_backend  # noqa: F401  (excludes the import from the timing)

    corpus, vectors = apply_scheme(load_corpus([source]), None), load_pretrained_source()
    dataset = Dataset(recombine_posts(corpus.posts, size, seed=size), corpus.classes)
    overrides_by_head: dict[str, dict[str, Any]] = {head: {"head": head} for head in get_args(Head)}
    overrides_by_head["svm, RBF kernel"] = {"head": "svm", "cnn-gru.svm_kernel": "rbf", "cnn-gru.svm_c": 1.0}

    def measure_fit(overrides: dict[str, Any]) -> tuple[float, float]:
        start_time = time.process_time()
        build_model(Config().with_overrides(overrides), lambda: vectors).fit_dataset(dataset)
        units_per_megabyte = 2**20 if sys.platform == "darwin" else 2**10
        return time.process_time() - start_time, resource.getrusage(
            resource.RUSAGE_SELF
        ).ru_maxrss / units_per_megabyte

    with cache_scope(), threadpool_limits(1):
        uncached_seconds, _ = measure_fit({})
        costs = {head: measure_fit(overrides) for head, overrides in overrides_by_head.items()}
    network_seconds = uncached_seconds - costs["softmax"][0]
    return {head: (network_seconds + seconds, megabytes) for head, (seconds, megabytes) in costs.items()}


def recombine_posts(posts: pd.DataFrame, size: int, seed: int) -> pd.DataFrame:
    """Return `size` posts, each of which joins halves of two `posts` with the same label."""
    rng = np.random.default_rng(seed)
    texts_by_label = {label: group["text"].tolist() for label, group in posts.groupby("label")}
    rows = []
    for label in rng.choice(posts["label"].to_numpy(), size):
        texts = texts_by_label[label]
        first, second = (texts[index].split() for index in rng.integers(len(texts), size=2))
        rows.append((" ".join(first[: len(first) // 2] + second[len(second) // 2 :]), label))
    return pd.DataFrame(rows, columns=["text", "label"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.set_defaults(cold=False)
    subparsers = parser.add_subparsers(required=True)
    benchmarks = {
        "default": (measure_default_run, 5),
        "table": (measure_thesis_table, 3),
        "growth": (measure_growth, None),
    }
    parsers = {}
    for name, (benchmark, folds) in benchmarks.items():
        parsers[name] = subparsers.add_parser(name, allow_abbrev=False)
        parsers[name].add_argument("--data", default="trac2024")
        parsers[name].set_defaults(benchmark=benchmark, folds=folds)
        if folds:
            parsers[name].add_argument("--folds", type=int, default=folds, help=f"default: {folds}")
    parsers["default"].add_argument("--cold", action="store_true", help="also time a run that trains vectors")
    parsers["table"].add_argument("--defaults", action="store_true", help="use no preset")
    parsers["table"].add_argument(
        "--alone", choices=["train", "compare"], default="train", help="runs one cell"
    )
    parsers["growth"].add_argument("--sizes", type=int, nargs="+", default=[6_000, 60_000])
    args, extra_flags = parser.parse_known_args()
    if extra_flags and args.benchmark is measure_growth:
        parser.error(f"growth runs no command to pass {' '.join(extra_flags)} to")
    with tempfile.TemporaryDirectory() as directory:
        rows, note = args.benchmark(CommandRunner(Path(directory), args, extra_flags))
    method = f"{args.folds} folds" if args.folds else "one fit"
    print(f"{format_markdown(rows)}\n\n{args.data}, {method}, {psutil.cpu_count()} cores. {note}")
    print("Memory is the peak resident size, summed over a command's processes.")


if __name__ == "__main__":
    main()
