"""Assembly of the routes, the review page's static files and the middleware."""

from importlib.metadata import version
from typing import TYPE_CHECKING

from fastapi import Depends, FastAPI, Request, Response
from fastapi.security import HTTPBearer

from amharic_hate.io.paths import ASSETS_DIRECTORY
from amharic_hate.predict import Classifier
from amharic_hate.serve import api, moderations
from amharic_hate.serve.limits import LimitsMiddleware
from amharic_hate.serve.responses import HANDLED_ERRORS, ErrorResponse, handle_error
from amharic_hate.serve.security import SecurityMiddleware, validate_token

if TYPE_CHECKING:
    from amharic_hate.serve.review.workspace import Workspace

PAGE_DIRECTORY = ASSETS_DIRECTORY / "review"
# Explicit, because on Windows `mimetypes` reads a registry that other programs change.
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


def create_app(
    classifier: Classifier,
    workspace: "Workspace | None" = None,
    *,
    token: str | None = None,
    review_token: str | None = None,
) -> FastAPI:
    """Return the ASGI application.

    Args:
        classifier: The model behind the /v1 routes.
        workspace: The state behind the review page. If None, only the API is served.
        token: Protects the API and the review routes. If None, only loopback hosts are answered.
        review_token: Protects the review routes alone.
    """
    validate_token(token)
    app = FastAPI(
        title="amharic-hate",
        version=version("amharic-hate"),
        description="Ranks Amharic posts for a person to review.",
        docs_url=None,  # both viewers load their scripts from a CDN
        redoc_url=None,
        # An environment configured for OpenTelemetry would otherwise export requests and errors.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        responses={"4XX": {"model": ErrorResponse}},
        exception_handlers=dict.fromkeys(HANDLED_ERRORS, handle_error),
    )
    app.state.classifier = classifier
    # This only documents the scheme in openapi.json; SecurityMiddleware enforces it.
    security_scheme = [Depends(HTTPBearer(auto_error=False))] if token else []
    for router in (api.router, moderations.router):
        app.include_router(router, dependencies=security_scheme)

    @app.get("/health")
    async def get_health() -> dict[str, str]:
        """Respond once the model is loaded. No token is required."""
        return {"status": "ok"}

    page_paths = _add_review_routes(app, workspace) if workspace else []
    app.add_middleware(LimitsMiddleware)
    app.add_middleware(
        SecurityMiddleware,
        api_token=token,
        review_token=review_token,
        public_paths={"/health", "/openapi.json", *page_paths},
    )
    return app


def _add_review_routes(app: FastAPI, workspace: "Workspace") -> list[str]:
    """Add the review routes and the static files, and return the URL paths of the static files."""
    from amharic_hate.serve.review.routes import router  # imports pandas, which the API does not need

    app.state.workspace = workspace
    app.include_router(router, include_in_schema=False)
    files_by_path = {
        f"/{file.name}": file for file in PAGE_DIRECTORY.iterdir() if file.suffix in _MEDIA_TYPES
    }
    files_by_path["/"] = files_by_path.pop("/index.html")

    async def get_static_file(request: Request) -> Response:
        file = files_by_path[request.scope["path"]]
        return Response(file.read_bytes(), media_type=_MEDIA_TYPES[file.suffix])

    for path in files_by_path:
        app.add_route(path, get_static_file, include_in_schema=False)
    return list(files_by_path)
