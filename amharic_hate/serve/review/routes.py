"""The routes of the review page. They are private to the page, and not part of the API."""

import asyncio
import hashlib
import re
import shutil
import tempfile
from pathlib import Path, PurePath
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, HTTPException, Query, Request, Response
from starlette.concurrency import run_in_threadpool

from amharic_hate.constants import MAX_UPLOAD_BYTES
from amharic_hate.serve.responses import build_json_response
from amharic_hate.serve.review import export, queue_routes
from amharic_hate.serve.review.dependencies import DatabaseInteger, WorkspaceDependency
from amharic_hate.serve.review.filters import Filters, compute_totals, list_filter_options
from amharic_hate.serve.review.uploads import UploadedFile, count_pending_posts

_JOB_POLL_SECONDS = 1
_MAX_FILE_STEM_CHARS = 50  # of up to 4 bytes each; file systems allow 255 bytes
_UNSAFE_FILE_NAME_CHARACTERS = re.compile(r'[\\/:*?"<>|\x00-\x1f]|^\.')

router = APIRouter(prefix="/review")
router.include_router(queue_routes.router)
Period = Literal["day", "week", "month"] | None


@router.get("/workspace")
def describe_workspace(workspace: WorkspaceDependency) -> Response:
    """Return the classes, uploads, filter options and settings."""
    snapshot = workspace.snapshot
    index = snapshot.queues.index
    is_adapted = workspace.classifier is not workspace.models.base_classifier
    description = {
        "classes": workspace.classifier.classes,
        "uploads": index.uploads,
        **list_filter_options(index),
        "has_decisions": bool(snapshot.queues.verdicts),
        "has_watchlist": workspace.watchlist is not None,
        "has_unsampled_uploads": index.upload_sequence
        > workspace.database.get_setting("sampled_sequence", 0),
        "double_review_share": snapshot.queues.double_review_share,
        "adapted_model": str(workspace.models.directory) if is_adapted else None,
        "max_upload_bytes": MAX_UPLOAD_BYTES,
        "version": snapshot.version,
    }
    return build_json_response(description)


@router.post("/totals")
def get_totals(filters: Filters, workspace: WorkspaceDependency) -> Response:
    """Return the model's totals for the posts that pass `filters`."""
    snapshot = workspace.snapshot
    return build_json_response(compute_totals(snapshot.queues.index, snapshot.select_posts(filters)))


@router.get("/jobs/{job_id}")
async def wait_for_job(job_id: str, workspace: WorkspaceDependency) -> Any:
    """Wait briefly for a job. Return its result, or the number of posts that an upload has stored."""
    job = workspace.jobs.get_job(job_id)
    deadline = asyncio.get_running_loop().time() + _JOB_POLL_SECONDS
    while not job.done() and asyncio.get_running_loop().time() < deadline:
        await asyncio.sleep(0.02)
    if job.done():
        return {"is_done": True, "result": job.result()}
    return {"is_done": False, "post_count": await run_in_threadpool(count_pending_posts, workspace.database)}


@router.post("/uploads", status_code=202)
async def add_upload(
    request: Request,
    workspace: WorkspaceDependency,
    name: Annotated[str, Query(min_length=1, max_length=255)],
    text_column: str | None = None,
    sheet: str | None = None,
) -> Any:
    """Receive one file or archive as the request body, and start a job that stores it."""
    workspace.jobs.check_capacity()
    safe_name = PurePath(_UNSAFE_FILE_NAME_CHARACTERS.sub("_", name))
    directory = Path(tempfile.mkdtemp(dir=workspace.temporary_directory))
    suffix = "".join(safe_name.suffixes[-2:])[-12:]
    path = directory / (safe_name.name.removesuffix(suffix)[:_MAX_FILE_STEM_CHARS] + suffix)
    digest = hashlib.sha256()
    try:
        with path.open("wb") as stream:
            async for chunk in request.stream():
                digest.update(chunk)
                stream.write(chunk)
        file = UploadedFile(path, digest.hexdigest(), text_column, sheet)
        return {"job_id": workspace.jobs.submit_job(workspace.add_uploads_job, file)}
    except BaseException:
        shutil.rmtree(directory)
        raise


@router.delete("/uploads/{upload_id}", status_code=202)
def remove_upload(upload_id: DatabaseInteger, workspace: WorkspaceDependency) -> Any:
    """Start a job that erases an upload's undecided posts."""
    if all(upload["id"] != upload_id for upload in workspace.snapshot.queues.index.uploads):
        raise HTTPException(404, "this upload was already removed or replaced; reload the page")
    return {"job_id": workspace.jobs.submit_job(workspace.remove_upload_job, upload_id)}


@router.post("/sample", status_code=202)
def draw_sample(workspace: WorkspaceDependency) -> Any:
    """Start a job that extends the random sample to the new uploads."""
    return {"job_id": workspace.jobs.submit_job(workspace.draw_sample_job)}


@router.post("/report", status_code=202)
def build_report(workspace: WorkspaceDependency, period: Period = None) -> Any:
    """Start a job that builds the monitoring report."""
    return {"job_id": workspace.jobs.submit_job(workspace.build_report_job, period)}


@router.get("/report.{suffix}")
def download_report(
    suffix: Literal["html", "xlsx", "json"], workspace: WorkspaceDependency, period: Period = None
) -> Response:
    """Return a file of the report that was last built."""
    files = workspace.report_files.get(period)
    if files is None:
        raise HTTPException(404, "the posts have changed; build the report again")
    return _build_download(files[suffix], f"report.{suffix}", "application/octet-stream")


@router.get("/decisions.csv")
def download_decisions(workspace: WorkspaceDependency) -> Response:
    """Return the decisions in force, as a corpus."""
    return _build_download(export.encode_csv(workspace.export_decisions()), "decisions.csv", "text/csv")


@router.get("/history.csv")
def download_history(workspace: WorkspaceDependency) -> Response:
    """Return every action of every reviewer."""
    history = export.build_history_table(workspace.database, workspace.get_verdicts())
    return _build_download(export.encode_csv(history), "history.csv", "text/csv")


@router.get("/team")
def get_team_statistics(workspace: WorkspaceDependency) -> Response:
    """Return the reviewers' decision counts and agreement."""
    return build_json_response(export.compute_team_statistics(workspace.get_verdicts()))


@router.put("/team")
def set_double_review_share(
    double_review_share: Annotated[float, Body(embed=True, ge=0, le=1)], workspace: WorkspaceDependency
) -> None:
    """Set the proportion of posts that go to two reviewers."""
    workspace.set_double_review_share(double_review_share)


@router.post("/model", status_code=202)
def adapt_model(workspace: WorkspaceDependency) -> Any:
    """Start a job that adapts the model to the decisions and rescores the undecided posts."""
    return {"job_id": workspace.jobs.submit_job(workspace.adapt_model_job)}


@router.delete("/model", status_code=202)
def reset_model(workspace: WorkspaceDependency) -> Any:
    """Start a job that rescores the undecided posts with the model that the server was started with."""
    return {"job_id": workspace.jobs.submit_job(workspace.reset_model_job)}


def _build_download(content: bytes, file_name: str, media_type: str) -> Response:
    return Response(
        content, media_type=media_type, headers={"Content-Disposition": f'attachment; filename="{file_name}"'}
    )
