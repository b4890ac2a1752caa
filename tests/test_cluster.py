"""Tests with a real scheduler and workers on loopback, each with a separate directory and cache."""

import json
import operator
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

import psutil
import pytest

from amharic_hate import Config, UserError, train
from amharic_hate.exports import files as exports
from amharic_hate.parallel import cluster
from amharic_hate.parallel.workers import iter_completed, open_worker_pool
from amharic_hate.search import Space, search

distributed = pytest.importorskip("distributed")

LOOPBACK_FLAGS = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
FAST_SETTINGS = {"data": "starter", "model": "ngram", "classes": 3, "folds": 3}
TIMEOUT_SECONDS = 120


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@contextmanager
def start_dask_process(directory, *args):
    env = {**os.environ, "AMHARIC_HATE_CACHE": str(directory), "DASK_TEMPORARY_DIRECTORY": str(directory)}
    command = [sys.executable, "-m", "dask", *args, *LOOPBACK_FLAGS]
    with subprocess.Popen(command, cwd=directory, env=env) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def start_scheduler(directory):
    path = directory / "scheduler.json"
    with start_dask_process(directory, "scheduler", "--port", "0", "--scheduler-file", path) as process:
        wait_until(lambda: path.exists() and path.read_text().rstrip().endswith("}"))
        yield json.loads(path.read_text())["address"], process


def start_worker(directory, address):
    return start_dask_process(directory, "worker", address, "--nthreads", "1", "--no-nanny")


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    """A client of a scheduler with one worker. A test that kills a process must start that process itself."""
    with (
        start_scheduler(tmp_path_factory.mktemp("scheduler")) as (address, _),
        start_worker(tmp_path_factory.mktemp("worker"), address),
        distributed.Client(address, set_as_default=False) as client,
    ):
        client.wait_for_workers(1, timeout=TIMEOUT_SECONDS)
        yield client


def test_classify_on_cluster_equals_local(client, ngram_run, starter_posts, tmp_path, run_cli, monkeypatch):
    monkeypatch.setattr(exports, "CHUNK_ROWS", 40)
    starter_posts[["text"]].to_csv(tmp_path / "posts.csv", index=False)
    command = ["classify", tmp_path / "posts.csv", "--model", ngram_run.folder, "--recall", "0.9"]
    run_cli(*command, "--out", tmp_path / "local.csv")
    run_cli(*command, "--out", tmp_path / "cluster.csv", "--cluster", client.scheduler.address)
    assert (tmp_path / "cluster.csv").read_bytes() == (tmp_path / "local.csv").read_bytes()


def test_report_on_cluster_equals_local(client, starter_posts, tmp_path, run_cli, monkeypatch):
    starter_posts[["text"]][:60].to_csv(tmp_path / "posts.csv", index=False)
    for name, flags in {"local": [], "cluster": ["--cluster", client.scheduler.address]}.items():
        monkeypatch.setenv("AMHARIC_HATE_CACHE", str(tmp_path / f"{name}-cache"))
        run_cli("report", tmp_path / "posts.csv", "--fast", "--out", tmp_path / name, *flags)
    assert (tmp_path / "cluster/report.json").read_bytes() == (tmp_path / "local/report.json").read_bytes()


def test_killed_worker_changes_no_result(client, ngram_run, tmp_path, tmp_path_factory):
    address, shared_workers = client.scheduler.address, set(client.nthreads())
    with (
        start_worker(tmp_path_factory.mktemp("worker"), address) as process,
        ThreadPoolExecutor(1) as executor,
    ):
        client.wait_for_workers(2, timeout=TIMEOUT_SECONDS)
        [worker_address] = set(client.nthreads()) - shared_workers
        wait_until(lambda: not any(client.processing().values()))
        future = executor.submit(train, Config(**FAST_SETTINGS, cluster=address, out=tmp_path / "run"))
        wait_until(lambda: future.done() or client.processing()[worker_address])
        assert not future.done(), future.result()
        process.kill()
        run = future.result()
    assert set(client.nthreads()) == shared_workers
    assert run.metrics == ngram_run.metrics
    for name in ("predictions.csv", "model/weights.safetensors", "config.toml"):
        assert (run.folder / name).read_bytes() == (ngram_run.folder / name).read_bytes()


def test_search_on_cluster_equals_local(client, tmp_path):
    space = Space.read({"trials": 3, "batch": 2, "space": {"ngram.c": {"low": 0.1, "high": 9.0}}})
    expected, _ = search(space, Config(**FAST_SETTINGS, jobs=1, out=tmp_path / "local"))
    actual, _ = search(
        space, Config(**FAST_SETTINGS, cluster=client.scheduler.address, out=tmp_path / "cluster")
    )
    for actual_trial, expected_trial in zip(actual.trials, expected.trials, strict=True):
        assert (actual_trial.values, actual_trial.scores) == (expected_trial.values, expected_trial.scores)
    assert actual.metrics == expected.metrics


def test_worker_of_another_version_is_rejected(client, monkeypatch):
    monkeypatch.setattr(cluster, "version", lambda package: "0.0.0")
    with (
        cluster.connect_cluster(client.scheduler.address) as pool,
        pytest.raises(UserError, match="same version"),
    ):
        list(pool.map(abs, [-1]))


def test_lost_scheduler_ends_the_run(tmp_path):
    with (
        start_scheduler(tmp_path) as (address, process),
        pytest.raises(UserError, match="lost the scheduler"),
        cluster.connect_cluster(address) as pool,
    ):
        future = pool.submit(abs, -1)  # it stays pending, because there is no worker
        process.kill()
        future.result(timeout=TIMEOUT_SECONDS)
        pool.get_result(future)


@pytest.mark.parametrize("address", ["", "127.0.0.1", "http://127.0.0.1:1", "127.0.0.1:port"])
def test_malformed_address_is_rejected(address):
    with pytest.raises(UserError, match="cannot reach a Dask scheduler"), cluster.connect_cluster(address):
        pass


def test_crashed_process_fails_only_its_task():
    results, tasks = {}, [partial(os._exit, 1), partial(abs, -2), int]
    with open_worker_pool(2, None) as pool:
        for index, get_result in iter_completed(pool, operator.call, tasks):
            try:
                results[index] = get_result()
            except cluster.WorkerDiedError:
                results[index] = "died"
    assert results == {0: "died", 1: 2, 2: 0}


def test_local_workers_exit_when_parent_is_killed():
    script = (
        "import os; from amharic_hate.parallel.workers import ProcessPool; pool = ProcessPool(1); "
        "print(pool.submit(lambda _: os.getpid(), None).result(), flush=True); input()"
    )
    with subprocess.Popen(
        [sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as parent:
        worker = psutil.Process(int(parent.stdout.readline()))
        parent.kill()

    def has_exited():
        try:
            return worker.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_until(has_exited)
