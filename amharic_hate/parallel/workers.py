"""Parallel execution of single-threaded tasks, in local processes or on a cluster."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import closing, contextmanager, suppress
from functools import partial
from itertools import islice
from typing import Any

import loky
import psutil
from threadpoolctl import threadpool_limits

from amharic_hate.parallel.cluster import ClusterPool, ResultT, TaskT, WorkerDiedError, connect_cluster

_WORKER_ENV = {
    **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"),
    "MALLOC_ARENA_MAX": "1",  # lets the main thread reuse memory that TensorFlow's threads have freed
}


class ProcessPool:
    """Local worker processes. Each has a separate executor, so that a crash fails only its own task."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._idle_executors: list[Any] = []
        self._busy_executors: dict[Future[Any], Any] = {}

    def submit(self, function: Callable[[TaskT], ResultT], task: TaskT) -> "Future[ResultT]":
        """Start `function(task)`. Return a future to wait on and then pass to `get_result`."""
        executor = self._idle_executors.pop() if self._idle_executors else _start_executor()
        future = executor.submit(function, task)
        self._busy_executors[future] = executor
        return future

    def get_result(self, future: "Future[ResultT]") -> ResultT:
        """Release the worker of a future from `submit`, and return its result or raise its exception."""
        executor = self._busy_executors.pop(future)
        if isinstance(future.exception(), loky.BrokenProcessPool):
            executor.shutdown(kill_workers=True)
            raise WorkerDiedError(
                "a worker process died, possibly out of memory; run this again with fewer --jobs"
            ) from future.exception()
        self._idle_executors.append(executor)
        return future.result()

    def close(self) -> None:
        """Kill all workers."""
        for executor in (*self._idle_executors, *self._busy_executors.values()):
            executor.shutdown(kill_workers=True)


WorkerPool = ProcessPool | ClusterPool


@contextmanager
def open_worker_pool(jobs: int, cluster: str | None) -> Iterator[WorkerPool]:
    """Yield a pool of `jobs` local processes or, if `cluster` is an address, of all its workers."""
    with closing(ProcessPool(jobs)) if cluster is None else connect_cluster(cluster) as pool:
        yield pool


def iter_completed(
    pool: WorkerPool, function: Callable[[TaskT], ResultT], tasks: Sequence[TaskT]
) -> Iterator[tuple[int, Callable[[], ResultT]]]:
    """Run `function` on each task.

    Yields:
        In order of completion, the task's index and a callback that returns its result or raises its
        exception. Call the callback before advancing the iterator.
    """
    # Tasks contain large vectors, so each is submitted only when a worker is idle.
    single_threaded = partial(_run_single_threaded, function)
    submissions = ((pool.submit(single_threaded, task), index) for index, task in enumerate(tasks))
    running = dict(islice(submissions, pool.size))
    while running:
        # The timeout lets a worker that joins a cluster start before another task completes.
        for future in wait(running, timeout=5, return_when=FIRST_COMPLETED).done:
            yield running.pop(future), partial(pool.get_result, future)
        running.update(islice(submissions, max(pool.size - len(running), 0)))


def run_tasks(
    function: Callable[[TaskT], ResultT], tasks: Sequence[TaskT], jobs: int, cluster: str | None = None
) -> Iterator[tuple[int, ResultT]]:
    """Yield each task's index and result, in order of completion. The first failure cancels the rest."""
    if not tasks or (cluster is None and min(jobs, len(tasks)) == 1):
        yield from ((index, _run_single_threaded(function, task)) for index, task in enumerate(tasks))
        return
    with open_worker_pool(jobs, cluster) as pool:
        yield from ((index, get_result()) for index, get_result in iter_completed(pool, function, tasks))


def get_max_workers(task_gigabytes: float) -> int:
    """Return how many tasks of `task_gigabytes` the cores and free memory allow at once, at least 1."""
    available_gigabytes = psutil.virtual_memory().available / 1e9
    return max(min(loky.cpu_count(), int(available_gigabytes / task_gigabytes)), 1)


def _start_executor() -> Any:
    return loky.ProcessPoolExecutor(
        1, initializer=_exit_with_parent, initargs=(os.getpid(),), env=_WORKER_ENV
    )


def _exit_with_parent(parent_pid: int) -> None:
    """Make this worker exit when its parent does. Otherwise a killed run would leave orphan processes."""

    def wait_for_parent() -> None:
        with suppress(psutil.NoSuchProcess):
            psutil.Process(parent_pid).wait()
        os._exit(1)

    threading.Thread(target=wait_for_parent, daemon=True).start()


def _run_single_threaded(function: Callable[[TaskT], ResultT], task: TaskT) -> ResultT:
    with threadpool_limits(1):
        return function(task)
