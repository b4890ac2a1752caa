"""Startup of the HTTP server."""

import gc
import html
import secrets
import socket
import threading
import urllib.parse
import webbrowser
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import uvicorn
from fastapi import FastAPI

from amharic_hate.console.progress import print_notice
from amharic_hate.errors import UserError
from amharic_hate.features.watchlist import Watchlist
from amharic_hate.predict import Classifier
from amharic_hate.serve.app import create_app
from amharic_hate.serve.limits import SHUTDOWN_TIMEOUT_SECONDS, TimeoutProtocol
from amharic_hate.serve.security import TOKEN_INSTRUCTIONS, is_loopback, validate_token


def run_server(
    classifier: Classifier,
    *,
    host: str = "127.0.0.1",
    port: int = 8000,
    token: str | None = None,
    db: Path | None = None,
    watchlist: Watchlist | None = None,
    load_options: dict[str, Any] | None = None,
    api_only: bool = False,
    open_browser: bool = False,
) -> None:
    """Serve the API and the review page until Ctrl-C.

    Args:
        classifier: The model to serve.
        host: The address to listen on. Any but a loopback address requires `token`.
        port: The port, or 0 for a free one.
        token: Protects every route. If None, a generated token protects the review routes. If empty,
            a generated token protects every route.
        db: The review database. By default, review.sqlite in the user's data directory.
        watchlist: The terms of the watchlist queue.
        load_options: The keyword arguments of `load` for `classifier`, and so for an adapted model.
        api_only: Whether to omit the review page, so that nothing is written to disk.
        open_browser: Whether to open the page, signed in, if `host` is a loopback address.
    """
    host = host.strip("[]")
    if not token and not is_loopback(host):
        raise UserError(f"other machines could reach {host!r}, so it needs a token; {TOKEN_INSTRUCTIONS}")
    if api_only and (db or watchlist):
        raise UserError("--db and --watchlist apply to the review page; omit them or omit --api-only")
    review_token = token or secrets.token_urlsafe()
    api_token = None if token is None else review_token
    validate_token(api_token)

    with ExitStack() as stack:
        listener = stack.enter_context(_create_listener(host, port))
        url_host = f"[{host}]" if ":" in host else host
        url = f"http://{url_host}:{listener.getsockname()[1]}/"
        workspace = None
        if api_only:
            print_notice(f"API: {url}")
        else:
            from amharic_hate.serve.review.workspace import open_workspace

            workspace = stack.enter_context(
                open_workspace(db, classifier, watchlist, load_options=load_options)
            )
            # A URL fragment reaches no proxy and no log. The user's own token is never printed.
            sign_in_url = f"{url}#token={urllib.parse.quote(review_token, safe='')}"
            print_notice(f"Review page and API: {url if token else sign_in_url}")
            print_notice(f"Uploads and decisions are kept in {workspace.database.path}.")
            if open_browser and is_loopback(host):
                _open_browser(sign_in_url, workspace.temporary_directory)
        if token == "":
            print_notice(f"The token is empty, so the API requires this generated one: {api_token}")
        if not is_loopback(host):
            print_notice("Plain HTTP shows the token and the posts to the network; put a TLS proxy in front.")
        print_notice("Ctrl-C stops the server.")

        app = create_app(classifier, workspace, token=api_token, review_token=review_token)
        gc.freeze()  # otherwise each large batch makes the collector traverse every loaded library
        uvicorn.Server(build_uvicorn_config(app)).run([listener])


def build_uvicorn_config(app: FastAPI) -> uvicorn.Config:
    """Return a configuration that logs no request and times out stalled clients."""
    return uvicorn.Config(
        app,
        http=TimeoutProtocol,
        ws="none",
        access_log=False,  # a URL may hold a file name, or a post sent by mistake
        log_level="warning",
        log_config=None,  # uvicorn's own would close the logging handlers of the calling program
        server_header=False,
        timeout_graceful_shutdown=SHUTDOWN_TIMEOUT_SECONDS + 2,
    )


def _create_listener(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise UserError(
            f"cannot listen on {host}, port {port} ({error.strerror}); choose another --port or --host"
        ) from error
    # Nagle's algorithm would delay the second segment of each keep-alive response by about 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _open_browser(url: str, private_directory: Path) -> None:
    """Open `url` through a redirect file, since other accounts can read a browser's command line."""
    redirect_path = private_directory / "open.html"
    redirect_path.write_text(
        f'<!doctype html><meta http-equiv="refresh" content="0; url={html.escape(url)}">', encoding="utf-8"
    )
    threading.Thread(target=webbrowser.open, args=[redirect_path.as_uri()], daemon=True).start()
