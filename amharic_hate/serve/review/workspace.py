"""The review page's state, and the operations that change it."""

import shutil
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import lru_cache, partial
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple

import pandas as pd
from filelock import FileLock, Timeout

from amharic_hate.errors import UserError
from amharic_hate.features.watchlist import Watchlist
from amharic_hate.predict import Classifier
from amharic_hate.serve.review import analysis, history, reports, uploads
from amharic_hate.serve.review.adaptation import ModelStore
from amharic_hate.serve.review.database import ReviewDatabase, begin_transaction, get_default_database_path
from amharic_hate.serve.review.export import build_decision_table
from amharic_hate.serve.review.filters import Filters, QueueSelection, select_posts
from amharic_hate.serve.review.index import PostIndex, build_index
from amharic_hate.serve.review.jobs import JobRunner
from amharic_hate.serve.review.leases import Leases
from amharic_hate.serve.review.queues import Queues

_SELECTION_CACHE_SIZE = 32


class Snapshot(NamedTuple):
    """What a request reads. It is replaced as a whole, so an upload appears all at once."""

    queues: Queues
    select_posts: Callable[[Filters], QueueSelection]
    version: int


@contextmanager
def open_workspace(
    path: Path | None,
    classifier: Classifier,
    watchlist: Watchlist | None = None,
    *,
    load_options: dict[str, Any] | None = None,
    use_process: bool = True,
) -> Iterator["Workspace"]:
    """Lock and open the database at `path`, by default in the user's data directory.

    `ModelStore` describes `load_options`, and `JobRunner` describes `use_process`.
    """
    path = (path or get_default_database_path()).expanduser().resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(f"{path}-lock").acquire(blocking=False)
    except Timeout:
        raise UserError(
            f"another server uses {path}; stop it, name another --db, or use --api-only"
        ) from None
    with lock:
        models = ModelStore(ReviewDatabase(path), classifier, load_options or {})
        with closing(Workspace(models.database, models, watchlist, JobRunner(use_process))) as workspace:
            yield workspace


class Workspace:
    """One locked database, with its index and leases in memory. Thread-safe.

    Methods whose name ends in `_job` take long, and must run through `self.jobs`.
    """

    def __init__(
        self, database: ReviewDatabase, models: ModelStore, watchlist: Watchlist | None, jobs: JobRunner
    ) -> None:
        self.database, self.models, self.watchlist, self.jobs = database, models, watchlist, jobs
        self.classifier = models.load_classifier()
        self.leases = Leases()
        self.report_files: dict[str | None, dict[str, bytes]] = {}  # by period, then by suffix
        self.temporary_directory = Path(f"{database.path}-temporary")
        self._write_lock = Lock()  # keeps the verdicts in memory in step with the history on disk
        self._report_states: dict[str | None, tuple[int, int]] = {}
        self._action_count = 0

        shutil.rmtree(self.temporary_directory, ignore_errors=True)
        self.temporary_directory.mkdir(mode=0o700)
        uploads.delete_unused_posts(database)
        analysis.refresh_matches(database, watchlist)
        with database.open_connection() as connection:
            self._verdicts = history.read_verdicts(connection)
        self.snapshot = self._build_snapshot(build_index(database), version=0)

    def close(self) -> None:
        """Stop the jobs and delete the temporary files."""
        self.jobs.close()
        shutil.rmtree(self.temporary_directory, ignore_errors=True)

    def get_verdicts(self) -> dict[int, history.Verdict]:
        """Return a copy of the verdicts, by text id."""
        return self._verdicts.copy()

    def export_decisions(self) -> pd.DataFrame:
        """Return the rows of decisions.csv."""
        return build_decision_table(self.database, self.snapshot.queues.index, self.get_verdicts())

    def save_decision(self, values: dict[str, Any], post_id: int | None, similar_ids: list[int]) -> list[int]:
        """Append a decision, and the same for those of `similar_ids` that are open for its reviewer.

        Args:
            values: Columns of the table `decisions`.
            post_id: The copy that the card showed.
            similar_ids: Text ids of near-duplicates.

        Returns:
            The text ids that were decided. Empty if the text is no longer stored.
        """
        with self._write_lock, self.database.open_connection() as connection:
            queues = self.snapshot.queues
            positions = queues.index.find_positions(similar_ids)
            open_ids = queues.index.text_ids[positions[queues.get_open_mask(values["reviewer"])[positions]]]
            similar_values = values | {"queue": history.SIMILAR_QUEUE, "sample_id": "", "seen_decision_id": 0}
            with begin_transaction(connection):
                if not history.append_decision(connection, values, post_id):
                    return []
                text_ids = [values["text_id"]]
                for text_id in open_ids.tolist():
                    if history.append_decision(connection, similar_values | {"text_id": text_id}):
                        text_ids.append(text_id)
            self._update_verdicts(connection, text_ids)
        return text_ids

    def undo_action(self, reviewer: str, session_id: str, sequence: int) -> list[int]:
        """Undo an action of `reviewer`, and return its text ids."""
        with self._write_lock, self.database.open_connection() as connection:
            text_ids = history.append_undo(connection, reviewer, session_id, sequence)
            self._update_verdicts(connection, text_ids)
        return text_ids

    def set_double_review_share(self, share: float) -> None:
        """Set the proportion of texts that need two reviewers, including texts already decided by one."""
        with self._write_lock:
            self.database.set_setting("double_review_share", share)
            self.snapshot = self._build_snapshot(self.snapshot.queues.index, self.snapshot.version + 1)

    def add_uploads_job(self, file: uploads.UploadedFile) -> dict[str, Any]:
        """Store `file`, which is alone in a temporary directory, and delete that directory."""
        try:
            return self._run_and_reindex(uploads.add_uploads, self.classifier, self.watchlist, file)
        finally:
            shutil.rmtree(file.path.parent, ignore_errors=True)

    def remove_upload_job(self, upload_id: int) -> None:
        """Erase an upload's undecided posts."""
        self._run_and_reindex(uploads.remove_upload, upload_id)

    def draw_sample_job(self) -> int:
        """Extend the random sample to the new uploads, and return the number of added posts."""
        post_count = self._run_and_reindex(reports.draw_sample)
        self.database.set_setting("sampled_sequence", self.snapshot.queues.index.upload_sequence)
        return post_count

    def build_report_job(self, period: str | None) -> None:
        """Bring `report_files[period]` up to date."""
        state = self.snapshot.version, self._action_count
        if self._report_states.get(period) != state:
            arguments = self.database, self.export_decisions(), self.watchlist, period
            self.report_files[period] = self.jobs.run_in_worker(reports.build_report_files, *arguments)
            self._report_states[period] = state

    def adapt_model_job(self) -> dict[str, Any]:
        """Adapt the base model to the decisions and, if that is a gain, rescore the undecided posts."""
        result = self.jobs.run_in_worker(self.models.adapt_model, self.export_decisions())
        return result | {"rescored_count": self._rescore_posts() if result["is_improved"] else 0}

    def reset_model_job(self) -> dict[str, Any]:
        """Delete the adapted model, and rescore the undecided posts with the base model."""
        self.models.delete_model()
        return {"rescored_count": self._rescore_posts()}

    def _rescore_posts(self) -> int:
        self.classifier = self.models.load_classifier()
        return self._run_and_reindex(analysis.rescore_undecided_texts, self.classifier)

    def _run_and_reindex(self, function: Callable[..., Any], *args: Any) -> Any:
        result = self.jobs.run_in_worker(function, self.database, *args)
        index = self.jobs.run_in_worker(build_index, self.database)
        with self._write_lock:
            self.snapshot = self._build_snapshot(index, self.snapshot.version + 1)
        self.report_files.clear()
        return result

    def _build_snapshot(self, index: PostIndex, version: int) -> Snapshot:
        queues = Queues(index, self._verdicts, self.database.get_setting("double_review_share", 0.0))
        return Snapshot(
            queues, lru_cache(_SELECTION_CACHE_SIZE)(partial(select_posts, self.database, index)), version
        )

    def _update_verdicts(self, connection: sqlite3.Connection, text_ids: list[int]) -> None:
        self._action_count += 1
        for text_id in text_ids:
            verdict = history.compute_verdict(history.read_history(connection, text_id))
            self.snapshot.queues.set_verdict(text_id, verdict)
