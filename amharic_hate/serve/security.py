"""Authentication, cross-origin checks and security headers."""

import ipaddress
import re
import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from amharic_hate.errors import UserError
from amharic_hate.serve.responses import INTERNAL_ERROR_MESSAGE, build_error_response, log_internal_error

TOKEN_INSTRUCTIONS = (
    'set AMHARIC_HATE_TOKEN to what this prints: python -c "import secrets; print(secrets.token_urlsafe())"'
)
_TOKEN_PATTERN = re.compile(r"[!-~]{16,}")
_HOST_PATTERN = re.compile(r"(?:\[(.+)\]|([^:]+))(?::\d+)?")
_POLICY_HEADER = "Content-Security-Policy"
_SECURITY_HEADERS = {
    _POLICY_HEADER: "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; frame-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
# The page writes the monitoring report, which has inline styles and no script, into this empty document.
_REPORT_FRAME_PATH = "/frame.html"
_REPORT_FRAME_HEADERS = _SECURITY_HEADERS | {
    _POLICY_HEADER: "default-src 'none'; style-src 'unsafe-inline'; img-src data:; font-src data:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'self'"
}


def is_loopback(host: str) -> bool:
    """Return whether `host`, a name or an IP address without brackets, is a loopback host."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def validate_token(token: str | None) -> None:
    """Raise `UserError` if `token` is too short or cannot be sent in a header."""
    if token is not None and not _TOKEN_PATTERN.fullmatch(token):
        raise UserError(f"a token is 16 or more ASCII characters, without spaces; {TOKEN_INSTRUCTIONS}")


class SecurityMiddleware:
    """Rejects unauthorized requests, adds the security headers and keeps posts out of the log.

    Args:
        app: The wrapped application.
        api_token: The token of the /v1 routes. If None, the Host header must be a loopback host.
        review_token: The token of every other route. If None, they are treated like the /v1 routes.
        public_paths: Paths that hold no posts and need no token.
    """

    def __init__(
        self, app: ASGIApp, api_token: str | None, review_token: str | None, public_paths: set[str]
    ) -> None:
        self._app = app
        self._api_token = api_token
        self._review_token = review_token or api_token
        self._public_paths = public_paths

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        path, headers = scope["path"], Headers(scope=scope)
        has_response_started = False

        async def send_with_headers(message: Message) -> None:
            nonlocal has_response_started
            if message["type"] == "http.response.start":
                has_response_started = True
                security_headers = _REPORT_FRAME_HEADERS if path == _REPORT_FRAME_PATH else _SECURITY_HEADERS
                MutableHeaders(scope=message).update(security_headers)
            await send(message)

        try:
            self._check_origin(path, headers)
            self._check_token(path, headers)
            return await self._app(scope, receive, send_with_headers)
        except ClientDisconnect:
            return None
        except HTTPException as error:
            response = build_error_response(error.status_code, error.detail)
        except Exception as error:
            log_internal_error(error)
            response = build_error_response(500, INTERNAL_ERROR_MESSAGE)
        if not has_response_started:
            await response(scope, receive, send_with_headers)

    def _check_origin(self, path: str, headers: Headers) -> None:
        host = headers.get("host", "")
        host_match = _HOST_PATTERN.fullmatch(host)
        # DNS rebinding: another site can point its name at this machine, but cannot know the token.
        if self._api_token is None and not (host_match and is_loopback(host_match[1] or host_match[2])):
            raise HTTPException(403, "without --token, this server answers only as localhost or 127.0.0.1")
        is_same_origin = headers.get("origin") in (None, f"http://{host}", f"https://{host}")
        is_same_site = headers.get("sec-fetch-site") in (None, "none", "same-origin")
        is_navigation = path == "/" and headers.get("sec-fetch-dest") == "document"
        if not is_same_origin or not (is_same_site or is_navigation):
            raise HTTPException(403, "other web pages may not use this server")

    def _check_token(self, path: str, headers: Headers) -> None:
        expected_token = self._api_token if path.startswith("/v1/") else self._review_token
        if expected_token is None or path in self._public_paths:
            return
        scheme, _, token = headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not secrets.compare_digest(token.encode(), expected_token.encode()):
            raise HTTPException(401, "the token is missing or wrong; send Authorization: Bearer TOKEN")
