"""Request sizes, concurrent work and stalled clients."""

import json
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from urllib.parse import urlsplit

import httpx
import pytest

from amharic_hate.serve import api, create_app, limits

JSON_HEADERS = {"Content-Type": "application/json"}
SMALL_BODY = json.dumps({"posts": ["ሰላም ነው"]}).encode()
LARGE_BODY = SMALL_BODY + b" " * limits.LARGE_BODY_BYTES
HEADERS = (
    b"POST %s HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n"
)


def connect_client(url, data):
    connection = socket.socket()
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    connection.settimeout(60)
    connection.connect(("127.0.0.1", urlsplit(url).port))
    connection.sendall(data)
    return connection


def read_until_closed(connection):
    data = bytearray()
    with connection, suppress(ConnectionResetError):
        while chunk := connection.recv(2**16):
            data += chunk
    return bytes(data)


@pytest.mark.parametrize("path", ["/v1/classify", "/review/uploads?name=a.txt", "/review/totals"])
@pytest.mark.parametrize("is_declared", [True, False])
def test_an_oversized_body_is_rejected(client, monkeypatch, tmp_path, path, is_declared):
    for name in ("MAX_REQUEST_BYTES", "MAX_UPLOAD_BYTES", "MAX_REVIEW_REQUEST_BYTES"):
        monkeypatch.setattr(limits, name, 100)
    response = client.post(
        path, content=b" " * 101 if is_declared else iter([b" " * 60] * 2), headers=JSON_HEADERS
    )
    assert response.status_code == 413
    assert "limit" in response.json()["error"]["message"]
    assert list(tmp_path.glob("*-temporary/*")) == []


@pytest.mark.parametrize(
    ("body", "slot_count"),
    [(LARGE_BODY, limits.MAX_LARGE_BODIES), (SMALL_BODY, limits.MAX_ACTIVE_REQUESTS)],
    ids=["large", "small"],
)
def test_excess_requests_wait_and_are_then_refused(open_app, serve_in_thread, monkeypatch, body, slot_count):
    started, release, score_posts = threading.Semaphore(0), threading.Event(), api.score_posts

    def score_when_released(*args, **options):
        started.release()
        release.wait(60)
        return score_posts(*args, **options)

    monkeypatch.setattr(api, "score_posts", score_when_released)
    with (
        serve_in_thread(open_app()) as url,
        ThreadPoolExecutor(8) as pool,
        httpx.Client(base_url=url, timeout=60) as client,
    ):

        def submit_request():
            return pool.submit(client.post, "/v1/classify", content=body, headers=JSON_HEADERS)

        try:
            requests = [submit_request() for _ in range(slot_count)]
            assert all(started.acquire(timeout=60) for _ in requests)
            with monkeypatch.context() as patch:
                patch.setattr(limits, "QUEUE_TIMEOUT_SECONDS", 0.05)
                refusal = submit_request().result()
            assert (refusal.status_code, refusal.headers["Retry-After"]) == (429, "5")
            with monkeypatch.context() as patch:
                patch.setattr(limits, "MAX_PENDING_REQUESTS", slot_count)
                assert submit_request().result().status_code == 429
            assert client.get("/review/workspace").status_code == 200
            requests += [submit_request() for _ in range(3)]
        finally:
            release.set()
        assert {request.result().status_code for request in requests} == {200}


def test_stalled_clients_time_out(classifier, serve_in_thread, monkeypatch):
    monkeypatch.setattr(limits, "IDLE_TIMEOUT_SECONDS", 0.5)
    monkeypatch.setattr(limits, "MAX_ACTIVE_REQUESTS", 1)
    many_posts = json.dumps({"input": [""] * 20_000}).encode()  # its response exceeds the socket buffers
    with serve_in_thread(create_app(classifier)) as url:
        in_body = connect_client(url, HEADERS % (b"/v1/classify", 100) + b"{")
        in_headers = connect_client(url, b"POST /v1/cla")
        assert read_until_closed(in_body).startswith(b"HTTP/1.1 408")
        assert read_until_closed(in_headers) == b""

        with connect_client(url, HEADERS % (b"/v1/moderations", len(many_posts)) + many_posts) as not_reading:
            assert not_reading.recv(12) == b"HTTP/1.1 200"
            assert httpx.post(
                f"{url}/v1/classify", content=SMALL_BODY, headers=JSON_HEADERS, timeout=60
            ).is_success

        with (
            connect_client(url, HEADERS % (b"/v1/classify", 1000)) as trickling,
            pytest.raises(ConnectionError),
        ):
            for _ in range(999):
                trickling.sendall(b" ")
                time.sleep(0.05)


def test_a_stalled_client_does_not_block_shutdown(classifier, serve_in_thread, monkeypatch):
    monkeypatch.setattr(limits, "IDLE_TIMEOUT_SECONDS", 3600)
    monkeypatch.setattr(limits, "SHUTDOWN_TIMEOUT_SECONDS", 0.1)
    with serve_in_thread(create_app(classifier)) as url:
        stalled = connect_client(url, HEADERS % (b"/v1/classify", 100) + b"{")
        assert httpx.get(f"{url}/health", timeout=60).is_success
    assert read_until_closed(stalled) == b""
