"""Long operations. They run one at a time, and the page polls their status."""

import multiprocessing
import os
import secrets
import signal
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing.connection import wait
from typing import Any, TypeVar

from starlette.exceptions import HTTPException

from amharic_hate.errors import MissingExtraError, UserError
from amharic_hate.serve.responses import INTERNAL_ERROR_MESSAGE, log_internal_error

MAX_PENDING_JOBS = 16
_MAX_STORED_JOBS = 256

T = TypeVar("T")


class JobRunner:
    """A queue of jobs, and the worker process for their heavy steps.

    In the server's own process those steps would compete with requests for Python's global lock.

    Args:
        use_process: If False, heavy steps run in the job's thread.
    """

    def __init__(self, use_process: bool = True) -> None:
        self._use_process = use_process
        self._thread = ThreadPoolExecutor(1, "review-job")
        self._worker: ProcessPoolExecutor | None = None
        self._worker_id = 0
        self._is_closed = False
        self._jobs: dict[str, Future[Any]] = {}

    def check_capacity(self) -> None:
        """Raise status 429 if too many jobs are waiting."""
        if sum(not job.done() for job in list(self._jobs.values())) >= MAX_PENDING_JOBS:
            raise HTTPException(429, "the server is busy with other uploads; retry when they have finished")

    def submit_job(self, function: Callable[..., Any], *args: Any) -> str:
        """Queue `function(*args)`, and return the job's id."""
        self.check_capacity()
        job_id = secrets.token_hex(8)
        self._jobs[job_id] = self._thread.submit(_run_job, function, *args)
        for old_job_id in list(self._jobs)[:-_MAX_STORED_JOBS]:
            self._jobs.pop(old_job_id, None)
        return job_id

    def get_job(self, job_id: str) -> Future[Any]:
        """Return the future of a job, which fails only with `UserError`."""
        if job_id not in self._jobs:
            raise HTTPException(404, "the server was restarted during this operation; repeat it")
        return self._jobs[job_id]

    def run_in_worker(self, function: Callable[..., T], *args: Any) -> T:
        """Return `function(*args)`, computed in the worker process. Only jobs may call this."""
        if self._is_closed:
            raise UserError("the server is stopping")
        if not self._use_process:
            return function(*args)
        try:
            if self._worker is None:
                self._worker = ProcessPoolExecutor(
                    1, multiprocessing.get_context("spawn"), _initialize_worker
                )
                self._worker_id = self._worker.submit(os.getpid).result()
            return self._worker.submit(function, *args).result()
        except BrokenExecutor:
            self._worker = None
            raise UserError(
                "the worker process ended, probably for lack of memory; try a smaller file"
            ) from None

    def close(self) -> None:
        """Abandon all jobs. The next start erases an unfinished upload."""
        self._is_closed = True
        for process in multiprocessing.active_children():
            if process.pid == self._worker_id:
                process.kill()
        self._thread.shutdown(cancel_futures=True)
        if self._worker:
            self._worker.shutdown()


def _run_job(function: Callable[..., T], *args: Any) -> T:
    try:
        return function(*args)
    except UserError:
        raise
    except (MissingExtraError, OSError) as error:
        raise UserError(str(error)) from None
    except Exception as error:
        log_internal_error(error)
        raise UserError(INTERNAL_ERROR_MESSAGE) from None


def _initialize_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole process group
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        wait([parent.sentinel])
        os._exit(1)
