"""The routes /v1/classify and /v1/model."""

from collections.abc import Sequence
from threading import Lock
from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from pydantic import BaseModel, BeforeValidator, Field

from amharic_hate.constants import MAX_POST_CHARS, MAX_UPLOAD_BYTES
from amharic_hate.exports.columns import DECIMALS
from amharic_hate.io.encoding import replace_lone_surrogates
from amharic_hate.predict import Classifier, PredictionBatch
from amharic_hate.serve.limits import MAX_REQUEST_BYTES
from amharic_hate.serve.responses import build_json_response

MAX_BATCH_SIZE = 20_000
MAX_EXPLAINED_BATCH_SIZE = 200

router = APIRouter(prefix="/v1")
_scoring_lock = Lock()  # one batch at a time, which bounds the model's memory


async def _get_classifier(request: Request) -> Classifier:
    return request.app.state.classifier


ClassifierDependency = Annotated[Classifier, Depends(_get_classifier)]


def check_batch_size(posts: Any) -> Any:
    """Reject an oversized list before its items are validated, and return `posts`."""
    if isinstance(posts, list) and len(posts) > MAX_BATCH_SIZE:
        raise HTTPException(413, f"a request holds at most {MAX_BATCH_SIZE:,} posts; send them in parts")
    return posts


def score_posts(classifier: Classifier, posts: Sequence[str], *, explain: bool = False) -> PredictionBatch:
    """Validate a request's posts, and return their predictions with rounded scores."""
    for index, post in enumerate(posts):
        if len(post) > MAX_POST_CHARS:
            raise HTTPException(
                413, f"the post at index {index} is over the limit of {MAX_POST_CHARS:,} characters"
            )
    with _scoring_lock:
        predictions = classifier.columns(list(map(replace_lone_surrogates, posts)), explain=explain)
    predictions.scores = predictions.scores.round(DECIMALS)
    predictions.threats = predictions.threats.round(DECIMALS)
    predictions.intensities = predictions.intensities.round(1)
    return predictions


class ClassifyRequest(BaseModel, extra="forbid"):
    """The posts to classify."""

    posts: Annotated[
        list[str],
        Field(max_length=MAX_BATCH_SIZE, description=f"Each of at most {MAX_POST_CHARS:,} characters."),
        BeforeValidator(check_batch_size),
    ]
    explain: bool = Field(False, description=f"Add `words`, for at most {MAX_EXPLAINED_BATCH_SIZE} posts.")


class WordSchema(BaseModel):
    """A word and its contribution to the label."""

    text: str
    start: int = Field(description="In code points.")
    end: int
    weight: float = Field(description="The decrease in the label's log-odds when the word is removed.")


class PredictionSchema(BaseModel):
    """The prediction for one post."""

    label: str | None = Field(description="Null when the post was not judged.")
    scores: dict[str, float] = Field(description="A probability for each class; empty when not judged.")
    reason: str | None = Field(description="Why the post was not judged.")
    target: str | None = Field(description="For hate: ethnic, religious, political or other.")
    intensity: float | None = Field(description="From 0 to 10.")
    words: list[WordSchema] = Field(description="With `explain`: the words with the highest weights first.")
    threat: float | None = Field(description="The probability of a call to violence, if the model has it.")


class ClassifyResponse(BaseModel):
    """One prediction for each post, in order."""

    results: list[PredictionSchema]


@router.post("/classify", response_model=ClassifyResponse)
def classify_posts(body: ClassifyRequest, classifier: ClassifierDependency) -> Response:
    """Return a prediction for each post, in order."""
    if body.explain and len(body.posts) > MAX_EXPLAINED_BATCH_SIZE:
        raise HTTPException(413, f"with explain, a request holds at most {MAX_EXPLAINED_BATCH_SIZE} posts")
    predictions = score_posts(classifier, body.posts, explain=body.explain)
    return build_json_response({"results": [prediction.to_dict() for prediction in predictions]})


@router.get("/model")
async def describe_model(classifier: ClassifierDependency) -> dict[str, Any]:
    """Return the model's classes, metadata and threshold for hate, and the request limits."""
    return {
        "classes": classifier.classes,
        "about": classifier.model.metadata,
        "threshold": classifier.threshold,
        "limits": {
            "post_characters": MAX_POST_CHARS,
            "batch": MAX_BATCH_SIZE,
            "explained_batch": MAX_EXPLAINED_BATCH_SIZE,
            "request_bytes": MAX_REQUEST_BYTES,
            "upload_bytes": MAX_UPLOAD_BYTES,
        },
    }
