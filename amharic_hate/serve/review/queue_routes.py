"""The routes that lease, show and decide posts."""

from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Body, HTTPException, Response
from pydantic import BaseModel, Field, StringConstraints

from amharic_hate.serve.api import score_posts
from amharic_hate.serve.responses import build_json_response
from amharic_hate.serve.review.cards import MAX_LISTED_COUNT, PREVIEW_COUNT, CardBuilder
from amharic_hate.serve.review.dependencies import DatabaseInteger, WorkspaceDependency
from amharic_hate.serve.review.filters import Filters
from amharic_hate.serve.review.leases import Leases
from amharic_hate.serve.review.queues import QueueName
from amharic_hate.serve.review.workspace import Snapshot, Workspace

LEASED_COUNT = 9  # the text on screen and those listed below it

router = APIRouter()
Identifier = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=80)]


class QueueRequest(BaseModel, extra="forbid"):
    """Who asks, and which queue is open."""

    reviewer: Identifier
    queue: QueueName
    filters: Filters = Filters()


class LeaseRequest(QueueRequest):
    """A browser tab's position in its queue."""

    client_id: Identifier
    upcoming_ids: list[DatabaseInteger] = Field([], description="The listed texts from the current one on.")
    excluded_ids: list[DatabaseInteger] = Field([], description="The listed texts before the current one.")


class CardRequest(QueueRequest):
    """One text, with all its copies and near-duplicates."""

    text_id: DatabaseInteger


class ActionRequest(QueueRequest):
    """An action. A retry, and an undo, repeat its `session_id` and `sequence`."""

    session_id: Identifier
    sequence: DatabaseInteger


class DecisionRequest(ActionRequest):
    """A label, or None to clear the reviewer's decision. The other fields say what the card showed."""

    text_id: DatabaseInteger
    label: str | None
    is_threat: bool = False
    similar_ids: list[DatabaseInteger] = Field([], max_length=MAX_LISTED_COUNT)
    post_id: DatabaseInteger | None = None
    sample_id: str = Field("", max_length=200)
    seen_decision_id: DatabaseInteger = 0
    seen_upload_sequence: DatabaseInteger = 0


def _build_cards(
    workspace: Workspace,
    snapshot: Snapshot,
    body: QueueRequest,
    text_ids: list[int],
    max_listed_count: int = PREVIEW_COUNT,
) -> list[dict[str, Any]]:
    copy_mask = snapshot.select_posts(body.filters).copy_mask
    with workspace.database.open_connection() as connection:
        builder = CardBuilder(
            connection, snapshot.queues, body.reviewer, body.queue, copy_mask, max_listed_count
        )
        return builder.build_cards(text_ids)


@router.post("/leases")
def lease_posts(body: LeaseRequest, workspace: WorkspaceDependency) -> Response:
    """Renew a tab's leases and add to them. Return the new cards, the lost ids and each queue's size."""
    snapshot = workspace.snapshot
    queues = snapshot.queues
    text_mask = snapshot.select_posts(body.filters).text_mask
    member_masks = queues.get_member_masks(body.reviewer, text_mask, body.filters.label)
    counts = {queue: int(np.count_nonzero(mask)) for queue, mask in member_masks.items()}

    member_mask = member_masks[body.queue]
    upcoming_positions = queues.index.find_positions(body.upcoming_ids)
    excluded_positions = queues.index.find_positions(body.excluded_ids)
    renewed_ids = queues.index.text_ids[upcoming_positions[member_mask[upcoming_positions]]].tolist()
    skipped_count = int(np.count_nonzero(member_mask[excluded_positions]))
    member_mask[upcoming_positions] = member_mask[excluded_positions] = False
    # Anyone may browse the decided texts, so there each tab has a set of leases of its own.
    leases = workspace.leases
    if body.queue == "decided":
        leases.release_leases(body.client_id)
        leases = Leases()
    text_ids = leases.acquire_leases(
        body.client_id, renewed_ids, queues.iter_text_ids(body.queue, member_mask), LEASED_COUNT
    )

    new_ids = [text_id for text_id in text_ids if text_id not in body.upcoming_ids]
    response = {
        "cards": _build_cards(workspace, snapshot, body, new_ids),
        "lost_ids": list(set(body.upcoming_ids).difference(text_ids)),
        "counts": counts,
        "skipped_count": skipped_count,
        "version": snapshot.version,
        **queues.count_progress(text_mask),
    }
    return build_json_response(response)


@router.delete("/leases/{client_id}")
def release_posts(client_id: str, workspace: WorkspaceDependency) -> None:
    """Release the leases of a tab that closes or leaves the queue."""
    workspace.leases.release_leases(client_id)


@router.post("/cards")
def get_complete_card(body: CardRequest, workspace: WorkspaceDependency) -> Response:
    """Return one card, with up to `MAX_LISTED_COUNT` copies and near-duplicates."""
    cards = _build_cards(workspace, workspace.snapshot, body, [body.text_id], MAX_LISTED_COUNT)
    return build_json_response({"cards": cards})


@router.post("/decisions")
def save_decision(body: DecisionRequest, workspace: WorkspaceDependency) -> Response:
    """Append a decision to the history. Return the updated card, and the ids of all decided texts."""
    if body.label is not None and body.label not in workspace.classifier.classes:
        raise HTTPException(400, f"label must be one of: {', '.join(workspace.classifier.classes)}")
    if body.queue != "sample" and body.sample_id:
        raise HTTPException(400, "sample_id is valid only in the sample queue")
    values = body.model_dump(exclude={"filters", "similar_ids", "post_id"})
    values["kind"] = "clear" if body.label is None else "label"
    text_ids = workspace.save_decision(values, body.post_id, body.similar_ids if body.label else [])
    if not text_ids:
        raise HTTPException(404, "this post's upload was removed; skip the post")
    cards = _build_cards(workspace, workspace.snapshot, body, text_ids[:1])
    return build_json_response({"cards": cards, "text_ids": text_ids})


@router.post("/undo")
def undo_action(body: ActionRequest, workspace: WorkspaceDependency) -> Response:
    """Undo one of the reviewer's own actions, and return the card on which it was made."""
    text_ids = workspace.undo_action(body.reviewer, body.session_id, body.sequence)
    if not text_ids:
        raise HTTPException(404, f"{body.reviewer} made no such decision")
    return build_json_response({"cards": _build_cards(workspace, workspace.snapshot, body, text_ids[:1])})


@router.post("/explanations")
def explain_post(text: Annotated[str, Body(embed=True)], workspace: WorkspaceDependency) -> Response:
    """Classify `text` with the page's model, which may be adapted, and weigh its words."""
    (prediction,) = score_posts(workspace.classifier, [text], explain=True)
    return build_json_response(prediction.to_dict())
