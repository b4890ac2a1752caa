"""Ordered scoring of chunks in a thread, in worker processes or on a Dask cluster."""

import multiprocessing
import os
import pickle
import signal
import tempfile
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from amharic_hate.errors import UserError
from amharic_hate.predict import Classifier, PredictionBatch
from amharic_hate.predict.network import get_thread_count

if TYPE_CHECKING:
    from amharic_hate.data import Table

ChunkFunction = Callable[[list[str]], PredictionBatch]
# Maps chunks of posts to their predictions, in order. It may read ahead by a bounded number of chunks.
ChunkScorer = Callable[[Iterable[list[str]]], Iterable[PredictionBatch]]

WORKER_START_SECONDS = 0.3  # a shorter job would end before a worker process is ready
_MAX_PROCESSES = 4  # each holds a copy of the model, and one reader cannot supply more
_CHUNKS_PER_WORKER = 3

_worker_function: Callable[[list[str]], Any]


def scoring_ahead(classifier: Classifier, *, explain: bool = False) -> ChunkScorer:
    """Return a scorer that scores each chunk in a thread, while the caller writes and reads its neighbors."""
    return partial(map_in_thread, partial(classifier.columns, explain=explain))


@contextmanager
def open_chunk_mapper(
    function: ChunkFunction, cluster: str | None = None, *, use_processes: bool = False
) -> Iterator[ChunkScorer]:
    """Yield a scorer that applies the picklable `function` to each chunk.

    Args:
        function: Scores one chunk.
        cluster: The address of a Dask scheduler, or None for this machine.
        use_processes: Whether a long local job may start worker processes, which import `__main__` again.
            The scorer must then run in the main thread.
    """
    if cluster is None:
        yield partial(map_in_processes if use_processes else map_in_thread, function)
        return
    from amharic_hate.parallel.cluster import connect_cluster

    with connect_cluster(cluster) as workers:
        yield partial(workers.map, function)


def score_tables(tables: Iterable["Table"], score: ChunkScorer) -> Iterator[tuple["Table", PredictionBatch]]:
    """Yield each table with the predictions for its posts."""
    pending: deque[Table] = deque()  # itertools.tee would retain dozens of chunks

    def iter_chunks() -> Iterator[list[str]]:
        for table in tables:
            pending.append(table)
            yield table.texts

    for predictions in score(iter_chunks()):
        yield pending.popleft(), predictions


def map_in_thread(function: ChunkFunction, chunks: Iterable[list[str]]) -> Iterator[PredictionBatch]:
    """Apply `function` in one background thread, reading one chunk ahead."""
    executor = ThreadPoolExecutor(1)
    pending: deque[Future[PredictionBatch]] = deque()
    try:
        for posts in chunks:
            pending.append(executor.submit(function, posts))
            if len(pending) > 1:
                yield pending.popleft().result()
        yield from map(Future.result, pending)
    finally:
        executor.shutdown(wait=False, cancel_futures=True)


def map_in_processes(function: Callable[[list[str]], Any], chunks: Iterable[list[str]]) -> Iterator[Any]:
    """Apply `function` in worker processes, and in this process while they are starting or all busy."""
    worker_count = get_thread_count(_MAX_PROCESSES) - 1
    max_queued = _CHUNKS_PER_WORKER * worker_count
    start_time, executor, warm_up = time.monotonic(), None, Future[Any]()
    pending: deque[Future[Any]] = deque()
    with ExitStack() as stack:
        for index, posts in enumerate(chunks):
            is_long_job = index > 0 and time.monotonic() - start_time >= WORKER_START_SECONDS
            if executor is None and worker_count and is_long_job:
                executor = stack.enter_context(_open_process_pool(function, worker_count))
                warm_up = _start_workers(executor, worker_count, posts[:10])
            is_ready = warm_up.done() and not warm_up.exception()
            if executor and is_ready and sum(not future.done() for future in pending) < max_queued:
                pending.append(executor.submit(_call_worker_function, posts))
            else:
                pending.append(Future())
                pending[-1].set_result(function(posts))
            while pending and (pending[0].done() or len(pending) > 2 * max_queued):
                yield pending.popleft().result()
        yield from map(Future.result, pending)


@contextmanager
def _open_process_pool(
    function: Callable[[list[str]], Any], worker_count: int
) -> Iterator[ProcessPoolExecutor]:
    """Yield a pool of workers that have `function`, and terminate them on exit without waiting."""
    other_children = set(multiprocessing.active_children())
    # Passing the model as an argument would block this process until each worker had started.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as directory:
        function_path = Path(directory, "function.pickle")
        function_path.write_bytes(pickle.dumps(function))
        context = multiprocessing.get_context("spawn")  # forking is unsafe with ONNX Runtime's threads
        with ProcessPoolExecutor(worker_count, context, _initialize_worker, (function_path,)) as executor:
            try:
                yield executor
            except BrokenExecutor as error:
                raise UserError(
                    "a worker process ended unexpectedly, probably for lack of memory; "
                    "set OMP_NUM_THREADS=1 to use one process"
                ) from error
            finally:
                for worker in set(multiprocessing.active_children()) - other_children:
                    worker.terminate()


def _start_workers(
    executor: ProcessPoolExecutor, worker_count: int, posts: list[str]
) -> Future[PredictionBatch]:
    """Submit `posts` once per worker, and return the first future."""
    # Workers inherit the ignored signal, so that Ctrl-C during their imports prints no traceback.
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        futures = [executor.submit(_call_worker_function, posts) for _ in range(worker_count)]
    finally:
        signal.signal(signal.SIGINT, handler)
    return futures[0]


def _initialize_worker(function_path: Path) -> None:
    global _worker_function
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl-C
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    os.environ["OMP_NUM_THREADS"] = "1"
    _worker_function = pickle.loads(function_path.read_bytes())


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)


def _call_worker_function(posts: list[str]) -> Any:
    return _worker_function(posts)
