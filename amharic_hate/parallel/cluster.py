"""Task execution on a Dask cluster. A task contains all of its inputs, so workers need no shared disk."""

import pickle
import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager
from importlib.metadata import version
from typing import Any, TypeVar
from urllib.parse import urlsplit

from amharic_hate.console.progress import print_notice
from amharic_hate.errors import UserError, translate_import_errors

TaskT = TypeVar("TaskT")
ResultT = TypeVar("ResultT")

_LOOPBACK_HOSTS = ("127.0.0.1", "::1", "localhost")
# Keras stores its seeds in globals, so concurrent fits in one process would not be reproducible.
_TASK_LOCK = threading.Lock()


class WorkerDiedError(UserError):
    """The process that ran a task exited without returning a result."""


class ClusterPool:
    """A worker pool backed by a `distributed.Client`."""

    def __init__(self, client: Any) -> None:
        self._client = client

    @property
    def size(self) -> int:
        """The current number of workers, at least 1. Workers may join and leave at any time."""
        return max(len(self._client.nthreads()), 1)

    def submit(self, function: Callable[[TaskT], Any], task: TaskT) -> "Future[Any]":
        """Schedule `function(task)`. Return a standard future to wait on and then pass to `get_result`."""
        # A future of Dask's executor would never complete if the scheduler were lost.
        future: Future[Any] = Future()
        self._submit_pickled(function, task).add_done_callback(future.set_result)
        return future

    def get_result(self, future: "Future[Any]") -> Any:
        """Return the result of a completed future from `submit`, or raise its exception."""
        return _get_dask_result(future.result())

    def map(self, function: Callable[[TaskT], ResultT], tasks: Iterable[TaskT]) -> Iterator[ResultT]:
        """Yield `function(task)` in order, with bounded read-ahead. Each worker receives `function` once."""
        remote_function = self._submit_pickled(_return_argument, function)
        pending: deque[Any] = deque()
        for task in tasks:
            pending.append(
                self._client.submit(_apply_function, remote_function, pickle.dumps(task), pure=False)
            )
            while len(pending) > 2 * self.size:
                yield _get_dask_result(pending.popleft())
        yield from map(_get_dask_result, pending)

    def _submit_pickled(self, function: Callable[[TaskT], Any], task: TaskT) -> Any:
        """Send the task as bytes, so that the scheduler never imports the training libraries."""
        payload = pickle.dumps((function, task))
        return self._client.submit(_run_pickled, version("amharic-hate"), payload, pure=False)


@contextmanager
def connect_cluster(address: str) -> Iterator[ClusterPool]:
    """Connect to the Dask scheduler at `address`. TLS certificates come from Dask's configuration."""
    with translate_import_errors():
        from distributed import Client
        from distributed.comm import CommClosedError

    try:
        url = urlsplit(address if "://" in address else f"tcp://{address}")
        if url.scheme not in ("tcp", "tls") or not url.hostname or not url.port:
            raise ValueError("expected tls://HOST:PORT or tcp://HOST:PORT")
        client = Client(url.geturl(), set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        cause = str(error).partition("\n")[0]
        raise UserError(
            f"cannot reach a Dask scheduler at {address} ({cause}); see docs/cluster.md for how to start one"
        ) from None
    with client, warnings.catch_warnings():
        # Dask suggests scattering large data, but scattered data is lost if its worker dies.
        warnings.filterwarnings("ignore", "Sending large graph")
        if url.scheme == "tcp" and url.hostname not in _LOOPBACK_HOSTS:
            print_notice(f"Posts are sent to {address} unencrypted. On an untrusted network, use tls://.")
        if not client.nthreads():
            print_notice(f"Waiting for a worker to join {address}.")
        try:
            yield ClusterPool(client)
        except (CancelledError, CommClosedError):
            raise UserError(f"lost the scheduler at {address}; start it, and run this again") from None


def _get_dask_result(dask_future: Any) -> Any:
    from distributed import KilledWorker

    try:
        return dask_future.result()
    except KilledWorker:
        raise WorkerDiedError(
            "a task killed every worker that ran it, possibly by exhausting memory; see the workers' logs"
        ) from None


def _run_pickled(client_version: str, payload: bytes) -> Any:
    worker_version = version("amharic-hate")
    if worker_version != client_version:
        raise UserError(
            f"a worker has amharic-hate {worker_version} and this machine {client_version}; "
            "install the same version on all"
        )
    with _TASK_LOCK, translate_import_errors():
        function, task = pickle.loads(payload)
        return function(task)


def _apply_function(function: Callable[[Any], ResultT], payload: bytes) -> ResultT:
    return function(pickle.loads(payload))


def _return_argument(value: TaskT) -> TaskT:
    return value
