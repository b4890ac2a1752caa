"""JSON responses, and the conversion of exceptions to them."""

import traceback
from collections.abc import Sequence
from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from pydantic_core import to_json
from starlette.exceptions import HTTPException

from amharic_hate.console.progress import print_notice
from amharic_hate.errors import UserError, format_validation_error
from amharic_hate.io.encoding import replace_lone_surrogates

HANDLED_ERRORS = (HTTPException, RequestValidationError, UserError, OSError)
DATABASE_ERROR_CODE = "database"
INTERNAL_ERROR_MESSAGE = "the server failed; its log has the traceback"
_HEADERS_BY_STATUS = {
    401: {"WWW-Authenticate": "Bearer"},
    408: {"Connection": "close"},
    429: {"Retry-After": "5"},
}


class ErrorDetails(BaseModel):
    """An error in the shape of OpenAI's, so that its clients show the message."""

    message: str
    type: str
    param: str | None = None
    code: str | None = None


class ErrorResponse(BaseModel):
    """The body of every 4xx and 5xx response."""

    error: ErrorDetails


def build_json_response(content: Any, status_code: int = 200) -> Response:
    """Serialize `content` directly: FastAPI's encoder would cost more than the model."""
    body = to_json(content, inf_nan_mode="null")
    return Response(body, status_code, _HEADERS_BY_STATUS.get(status_code), "application/json")


def build_error_response(
    status_code: int, message: str, code: str | None = None, choices: Sequence[str] = ()
) -> Response:
    """Return an `ErrorResponse`, with the valid `choices` if there are any."""
    error_type = "server_error" if status_code >= 500 else "invalid_request_error"
    error = ErrorDetails(message=replace_lone_surrogates(message), type=error_type, code=code).model_dump()
    if choices:
        error["choices"] = list(map(replace_lone_surrogates, choices))
    return build_json_response({"error": error}, status_code)


async def handle_error(request: Request, error: Exception) -> Response:
    """Convert one of `HANDLED_ERRORS` to a response that does not quote the request's posts."""
    if isinstance(error, HTTPException):
        return build_error_response(error.status_code, error.detail)
    if isinstance(error, UserError):
        status_code = 503 if error.code == DATABASE_ERROR_CODE else 400
        return build_error_response(status_code, str(error), error.code, error.choices)
    if not isinstance(error, RequestValidationError):
        return build_error_response(503, str(error))
    details = error.errors()[0]
    if details["type"] == "json_invalid" or tuple(details["loc"]) == ("body",):
        return build_error_response(400, "send a JSON object, with the header Content-Type: application/json")
    return build_error_response(
        400, format_validation_error(details, details["loc"][1:], include_input=False)
    )


def log_internal_error(error: Exception) -> None:
    """Print the type and the stack frames of `error`, but not its message, which may quote a post."""
    # For an error in a worker process, the cause is that process's formatted traceback.
    remote_frames = [line for line in str(error.__cause__).splitlines() if line.startswith('  File "')]
    for line in [*"".join(traceback.format_tb(error.__traceback__)).splitlines(), *remote_frames]:
        print_notice(line)
    print_notice(type(error).__name__)
