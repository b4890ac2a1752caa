"""The route /v1/moderations, which follows the schema of OpenAI's moderation API."""

import secrets
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, HTTPException, Response
from pydantic import BaseModel, BeforeValidator, Field

from amharic_hate.constants import OFFENSIVE, is_hate
from amharic_hate.exports.columns import DECIMALS
from amharic_hate.predict import PredictionBatch
from amharic_hate.predict.decision import LIKELY_THREAT
from amharic_hate.serve.api import MAX_BATCH_SIZE, ClassifierDependency, check_batch_size, score_posts
from amharic_hate.serve.responses import build_json_response

CATEGORIES = (
    "harassment",
    "harassment/threatening",
    "hate",
    "hate/threatening",
    "illicit",
    "illicit/violent",
    "self-harm",
    "self-harm/instructions",
    "self-harm/intent",
    "sexual",
    "sexual/minors",
    "violence",
    "violence/graphic",
)

router = APIRouter(prefix="/v1")


def _parse_input(value: Any) -> Any:
    """A list of strings is many posts, while a list of content parts is one post."""
    if isinstance(value, str):
        return [value]
    if isinstance(check_batch_size(value), list) and value and all(isinstance(part, dict) for part in value):
        if not all(part.get("type") == "text" and isinstance(part.get("text"), str) for part in value):
            raise HTTPException(
                400, 'this model reads only text; send parts like {"type": "text", "text": "..."}'
            )
        return ["\n".join(part["text"] for part in value)]
    return value


class ModerationRequest(BaseModel):
    """The posts to moderate."""

    input: Annotated[
        list[str],
        Field(max_length=MAX_BATCH_SIZE),
        BeforeValidator(_parse_input, json_schema_input_type=str | list[str] | list[dict[str, str]]),
    ]
    model: str | None = Field(None, description="Ignored.")


class Moderation(BaseModel):
    """The result for one post."""

    flagged: bool
    categories: dict[str, bool]
    category_scores: dict[str, float]
    category_applied_input_types: dict[str, list[str]]
    not_judged: str | None = Field(description="Why the post was not judged. It is then not flagged.")
    categories_not_judged: list[str] = Field(description="Their values, false and 0, are placeholders.")


class ModerationResponse(BaseModel):
    """One result for each post, in order."""

    id: str
    model: str
    results: list[Moderation]


@router.post("/moderations", response_model=ModerationResponse)
def moderate_posts(body: ModerationRequest, classifier: ClassifierDependency) -> Response:
    """Map the hate classes to `hate`, offensive to `harassment` and the threat score to `violence`."""
    if not any(is_hate(label) or label == OFFENSIVE for label in classifier.classes):
        raise HTTPException(400, "this model has no class that is one of these categories; use /v1/classify")
    predictions = score_posts(classifier, body.input)
    flags, scores = _compute_categories(predictions)
    flag_rows = np.column_stack(list(flags.values())).tolist()
    score_rows = np.column_stack(list(scores.values())).clip(0, 1).round(DECIMALS).tolist()

    not_judged_result = _build_placeholders([])
    judged_result = _build_placeholders(list(scores))
    results = []
    for reason, row_flags, row_scores in zip(predictions.reasons, flag_rows, score_rows, strict=True):
        if reason:
            results.append(not_judged_result | {"not_judged": reason})
            continue
        values = {
            "flagged": any(row_flags),
            "categories": judged_result["categories"] | dict(zip(flags, row_flags, strict=True)),
            "category_scores": judged_result["category_scores"] | dict(zip(scores, row_scores, strict=True)),
        }
        results.append(judged_result | values)
    response = {"id": f"modr-{secrets.token_hex(16)}", "model": "amharic-hate", "results": results}
    return build_json_response(response)


def _compute_categories(predictions: PredictionBatch) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    """Return the flags and the scores of each category that the model judges, each of shape (n_posts,)."""
    flags, scores = {}, {}
    for category, is_member in [("hate", is_hate), ("harassment", lambda label: label == OFFENSIVE)]:
        class_mask = np.array([is_member(label) for label in predictions.classes])
        if class_mask.any():
            flags[category] = np.array([is_member(label) for label in predictions.labels], dtype=bool)
            scores[category] = predictions.scores @ class_mask
    if not np.isnan(predictions.threats).all():
        flags["violence"] = predictions.threats >= LIKELY_THREAT
        scores["violence"] = predictions.threats
        if "hate" in scores:
            flags["hate/threatening"] = flags["hate"] & flags["violence"]
            scores["hate/threatening"] = np.minimum(scores["hate"], scores["violence"])
    return flags, scores


def _build_placeholders(judged_categories: list[str]) -> dict[str, Any]:
    """Return an unflagged result. The schema requires a boolean and a number for every category."""
    input_types = {category: ["text"] if category in judged_categories else [] for category in CATEGORIES}
    return {
        "flagged": False,
        "categories": dict.fromkeys(CATEGORIES, False),
        "category_scores": dict.fromkeys(CATEGORIES, 0.0),
        "category_applied_input_types": input_types,
        "not_judged": None,
        "categories_not_judged": [category for category in CATEGORIES if category not in judged_categories],
    }
