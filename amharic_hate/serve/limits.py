"""Limits on request size, on concurrent work and on how long a client may stall."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from uvicorn.protocols.http.h11_impl import H11Protocol

from amharic_hate.constants import MAX_UPLOAD_BYTES

MAX_REQUEST_BYTES = 32 * 2**20
MAX_REVIEW_REQUEST_BYTES = 2 * 2**20
LARGE_BODY_BYTES = 2**19
MAX_LARGE_BODIES = 2  # in memory at once
MAX_ACTIVE_REQUESTS = 4  # being scored or answered at once
MAX_PENDING_REQUESTS = 256
QUEUE_TIMEOUT_SECONDS = 60
IDLE_TIMEOUT_SECONDS = 20
MIN_BYTES_PER_SECOND = 8 * 2**10
SHUTDOWN_TIMEOUT_SECONDS = 3
_RESPONSE_CHUNK_BYTES = 2**16
_BUSY_MESSAGE = "the server is busy with other requests; retry in a few seconds"


class LimitsMiddleware:
    """Bounds the memory of concurrent API requests, and the size and duration of every transfer.

    An API request with a large body waits for a slot before the body is read. Every API request then
    waits for a work slot, which it keeps until its response is sent. Review requests take no slot,
    so API clients cannot lock reviewers out.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._large_body_slots = asyncio.Semaphore(MAX_LARGE_BODIES)
        self._work_slots = asyncio.Semaphore(MAX_ACTIVE_REQUESTS)
        self._pending_count = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        headers = Headers(scope=scope)
        declared_bytes = int(headers.get("content-length", 0))
        transfer = _Transfer(receive, send, _get_size_limit(scope["path"]))
        transfer.check_size(declared_bytes)
        if scope["method"] != "POST" or not scope["path"].startswith("/v1/"):
            return await self._app(scope, transfer.receive, transfer.send)

        async def receive_and_queue() -> Message:
            message = await transfer.receive()
            if message["type"] == "http.request" and not message.get("more_body"):
                await slots.enter_async_context(_acquire_slot(self._work_slots))
            return message

        if self._pending_count >= MAX_PENDING_REQUESTS:
            raise HTTPException(429, _BUSY_MESSAGE)
        self._pending_count += 1
        try:
            async with AsyncExitStack() as slots:
                if declared_bytes > LARGE_BODY_BYTES or "transfer-encoding" in headers:
                    await slots.enter_async_context(_acquire_slot(self._large_body_slots))
                await self._app(scope, receive_and_queue, transfer.send)
        finally:
            self._pending_count -= 1


def _get_size_limit(path: str) -> int:
    if path == "/review/uploads":
        return MAX_UPLOAD_BYTES
    return MAX_REVIEW_REQUEST_BYTES if path.startswith("/review/") else MAX_REQUEST_BYTES


@asynccontextmanager
async def _acquire_slot(slots: asyncio.Semaphore) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(QUEUE_TIMEOUT_SECONDS):
            await slots.acquire()
    except TimeoutError:
        raise HTTPException(429, _BUSY_MESSAGE) from None
    try:
        yield
    finally:
        slots.release()


class _Transfer:
    """One request's body and response, with a size limit and a minimum transfer rate."""

    def __init__(self, receive: Receive, send: Send, max_bytes: int) -> None:
        self._receive, self._send, self._max_bytes = receive, send, max_bytes
        self._received_bytes = 0
        self._remaining_seconds: float = IDLE_TIMEOUT_SECONDS

    def check_size(self, byte_count: int) -> None:
        if byte_count > self._max_bytes:
            raise HTTPException(
                413, f"this is over the limit of {self._max_bytes // 2**20} MB; send it in parts"
            )

    async def receive(self) -> Message:
        start_time = time.monotonic()
        try:
            async with asyncio.timeout(self._remaining_seconds):
                message = await self._receive()
        except TimeoutError:
            raise HTTPException(408, "the request body arrived too slowly; send it again") from None
        byte_count = len(message.get("body", b""))
        self._update_timeout(start_time, byte_count)
        self._received_bytes += byte_count
        self.check_size(self._received_bytes)
        return message

    async def send(self, message: Message) -> None:
        body = message.get("body", b"")
        if not body:
            return await self._send(message)
        # uvicorn applies flow control between messages only, and would buffer a whole body of any size.
        for start in range(0, len(body), _RESPONSE_CHUNK_BYTES):
            end = start + _RESPONSE_CHUNK_BYTES
            has_more = end < len(body) or message.get("more_body", False)
            start_time = time.monotonic()
            try:
                async with asyncio.timeout(self._remaining_seconds):
                    await self._send({**message, "body": body[start:end], "more_body": has_more})
            except TimeoutError:
                raise ClientDisconnect from None
            self._update_timeout(start_time, _RESPONSE_CHUNK_BYTES)

    def _update_timeout(self, start_time: float, byte_count: int) -> None:
        """Waiting uses up the timeout and transferred bytes restore it, so a trickle also times out."""
        balance = byte_count / MIN_BYTES_PER_SECOND - (time.monotonic() - start_time)
        self._remaining_seconds = min(IDLE_TIMEOUT_SECONDS, self._remaining_seconds + balance)


class TimeoutProtocol(H11Protocol):
    """Aborts connections that stall outside a request handler, or that would delay shutdown.

    uvicorn itself waits without limit for a request's headers, and for a response to be read.
    """

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._idle_timer = self.loop.call_later(IDLE_TIMEOUT_SECONDS, self._abort_if_idle, None)

    def connection_lost(self, exc: Exception | None) -> None:
        self._idle_timer.cancel()
        super().connection_lost(exc)

    def shutdown(self) -> None:
        super().shutdown()
        self.loop.call_later(SHUTDOWN_TIMEOUT_SECONDS, self.transport.abort)

    def _abort_if_idle(self, idle_cycle: Any) -> None:
        """`idle_cycle` is the request that had already ended at the previous check."""
        if self.cycle is idle_cycle:
            self.transport.abort()
            return
        has_ended = self.cycle.response_complete or self.transport.is_closing()
        idle_cycle = self.cycle if has_ended else None
        self._idle_timer = self.loop.call_later(IDLE_TIMEOUT_SECONDS, self._abort_if_idle, idle_cycle)
