"""Tokens, origins and logging, and deployment behind a proxy."""

import asyncio
import os
import shutil
import signal
import ssl
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import httpx
import pytest
import trustme
from fastapi.testclient import TestClient

from amharic_hate import UserError
from amharic_hate.predict import Classifier
from amharic_hate.serve import run_server, server
from amharic_hate.serve.review.workspace import open_workspace

TOKEN = "a-token-for-the-tests"
AUTHORIZATION = {"Authorization": f"Bearer {TOKEN}"}
POST = "ሰላም ነው ወንድሜ"


@pytest.mark.parametrize(
    ("headers", "status_code"),
    [
        ({"Host": "localhost:8000"}, 200),
        ({"Host": "[::1]:8000"}, 200),
        ({"Origin": "http://127.0.0.1:8000", "Sec-Fetch-Site": "same-origin"}, 200),
        ({"Host": "other.example:8000"}, 403),
        ({"Host": "localhost.other.example"}, 403),
        ({"Host": "127.0.0.1.other.example"}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:9000"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}, 403),
    ],
)
def test_cross_origin_requests_are_rejected(client, headers, status_code):
    for response in (
        client.post("/v1/classify", json={"posts": [POST]}, headers=headers),
        client.get("/review/decisions.csv", headers=headers),
    ):
        assert response.status_code == status_code
        assert "access-control-allow-origin" not in response.headers
        assert "default-src 'none'" in response.headers["content-security-policy"]


def test_a_link_may_open_the_page_but_a_frame_may_not(client):
    for destination, status_code in [("document", 200), ("iframe", 403)]:
        headers = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": destination}
        assert client.get("/", headers=headers).status_code == status_code


def test_a_token_protects_every_route_that_has_posts(open_client):
    client = open_client(token=TOKEN)
    for path in ("/v1/model", "/review/workspace", "/review/decisions.csv", "/review/history.csv"):
        assert client.get(path).status_code == 401
        assert client.get(path, headers={"Authorization": f"Bearer {TOKEN}x"}).status_code == 401
        assert client.get(path, headers=AUTHORIZATION | {"Host": "review.example"}).status_code == 200
    assert [client.get(path).status_code for path in ("/", "/page.js", "/health")] == [200] * 3


@pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX permissions and signals")
def test_a_default_server_is_private_and_opens_the_browser(
    start_server, create_reviewer, encode_csv, tmp_path
):
    browser = tmp_path / "browser"
    browser.write_text(
        f'#!/bin/sh\necho "$1" > "{tmp_path}/partial" && mv "{tmp_path}/partial" "{tmp_path}/url"'
    )
    browser.chmod(0o700)
    environment = {name: value for name, value in os.environ.items() if name != "AMHARIC_HATE_TOKEN"}
    with (
        start_server("--db", tmp_path / "db", env=environment | {"BROWSER": str(browser)}) as process,
        httpx.Client(base_url=process.url, timeout=120) as client,
    ):
        assert client.get("/review/decisions.csv").status_code == 401
        assert client.post("/v1/classify", json={"posts": [POST]}).status_code == 200
        client.headers["Authorization"] = f"Bearer {process.token}"
        reviewer = create_reviewer(client, "Abebe")
        reviewer.upload_file(encode_csv(text=[POST]))  # through the worker process
        assert reviewer.list_texts() == [POST]

        while not (tmp_path / "url").exists():
            time.sleep(0.05)
        browser_argument = (tmp_path / "url").read_text().strip()
        redirect_path = Path(url2pathname(urlsplit(browser_argument).path))
        assert process.token not in browser_argument
        assert f"{process.url}/#token={process.token}" in redirect_path.read_text()
        assert [path.stat().st_mode & 0o077 for path in (redirect_path.parent, tmp_path / "db")] == [0, 0]

        process.send_signal(signal.SIGTERM)
        process.wait(60)
    assert not redirect_path.parent.exists()
    assert not any(text in process.log for text in (POST, "/v1", "Traceback", "leaked"))


def test_an_empty_token_protects_every_route(run_cli, classifier, monkeypatch, tmp_path):
    status_codes = []

    def request_routes(self, sockets):
        client = TestClient(self.config.app, base_url="http://127.0.0.1")
        for headers in ({}, {"Authorization": "Bearer "}):
            status_codes.extend(
                client.get(path, headers=headers).status_code for path in ("/v1/model", "/review/team")
            )

    monkeypatch.setenv("AMHARIC_HATE_TOKEN", "")
    monkeypatch.setattr("amharic_hate.predict.load", lambda *args, **options: classifier)
    monkeypatch.setattr("signal.signal", lambda *args: None)
    monkeypatch.setattr("gc.freeze", lambda: None)
    monkeypatch.setattr("uvicorn.Server.run", request_routes)
    assert "empty" in run_cli("serve", "--port", 0, "--db", tmp_path / "db", "--no-browser").stderr
    assert status_codes == [401] * 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"host": "0.0.0.0"}, "needs a token"),
        ({"host": ""}, "needs a token"),
        ({"host": "0.0.0.0", "token": ""}, "needs a token"),
        ({"token": "abc"}, "16"),
        ({"api_only": True}, "omit"),
    ],
)
def test_unsafe_or_contradictory_options_are_rejected(classifier, options, message, tmp_path, monkeypatch):
    monkeypatch.setattr(server, "_create_listener", lambda *args: pytest.fail("the server listened"))
    with pytest.raises(UserError, match=message):
        run_server(classifier, db=tmp_path / "db", **options)


def test_two_servers_cannot_share_a_database(client, classifier, tmp_path):
    with (
        pytest.raises(UserError, match="another server"),
        open_workspace(tmp_path / "review.sqlite", classifier),
    ):
        pass


def test_api_only_writes_nothing(start_server, tmp_path):
    variables = ("HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME", "AMHARIC_HATE_CACHE", "TMPDIR", "LOCALAPPDATA")
    environment = os.environ | dict.fromkeys(variables, str(tmp_path)) | {"AMHARIC_HATE_TOKEN": TOKEN}
    with start_server("--api-only", env=environment) as process:
        client = httpx.Client(base_url=process.url, headers=AUTHORIZATION, timeout=120)
        assert client.post("/v1/classify", json={"posts": [POST]}).json()["results"][0]["label"]
        assert [client.get(path).status_code for path in ("/", "/review/decisions.csv")] == [404, 404]
    assert list(tmp_path.iterdir()) == []
    assert TOKEN not in process.log


def test_failures_log_no_post(client, abebe, encode_csv, monkeypatch, capsys):
    def raise_error(self, posts, explain=False):
        raise KeyError(posts[0])

    monkeypatch.setattr(Classifier, "columns", raise_error)
    response = client.post("/v1/classify", json={"posts": [POST]})
    job_response = abebe.finish_job("POST", "uploads?name=a.csv", content=encode_csv(text=[POST]))
    log = capsys.readouterr().err
    assert response.status_code == 500
    assert "its log" in job_response.json()["error"]["message"]
    assert log.count("KeyError") >= 2
    assert POST not in log + response.text + job_response.text


def test_the_page_and_the_api_work_behind_a_tls_proxy(open_app, serve_in_thread, encode_csv):
    """The proxy terminates TLS for the host review.example, and passes the Host header on."""
    authority = trustme.CA()
    server_context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("review.example").configure_cert(server_context)
    client_context = ssl.create_default_context(cadata=authority.cert_pem.bytes().decode())

    async def copy_stream(reader, writer):
        while chunk := await reader.read(2**16):
            writer.write(chunk)
        writer.close()

    async def send_requests(upstream_port):
        async def forward_connection(reader, writer):
            upstream_reader, upstream_writer = await asyncio.open_connection("127.0.0.1", upstream_port)
            await asyncio.gather(copy_stream(reader, upstream_writer), copy_stream(upstream_reader, writer))

        proxy = await asyncio.start_server(forward_connection, "127.0.0.1", 0, ssl=server_context)
        base_url = f"https://127.0.0.1:{proxy.sockets[0].getsockname()[1]}"
        headers = {
            "Host": "review.example",
            "Origin": "https://review.example",
            "Sec-Fetch-Site": "same-origin",
        }
        async with (
            proxy,
            httpx.AsyncClient(base_url=base_url, headers=headers, verify=client_context) as client,
        ):
            requests = [
                ("GET", "/", {}),
                ("GET", "/review/workspace", {}),
                ("GET", "/review/workspace", {"headers": AUTHORIZATION}),
                (
                    "POST",
                    "/review/uploads?name=a.csv",
                    {"headers": AUTHORIZATION, "content": encode_csv(text=[POST])},
                ),
                ("POST", "/v1/classify", {"headers": AUTHORIZATION, "json": {"posts": [POST]}}),
                (
                    "GET",
                    "/review/workspace",
                    {"headers": AUTHORIZATION | {"Origin": "https://other.example"}},
                ),
            ]
            extensions = {"sni_hostname": "review.example"}
            return [
                (await client.request(method, path, extensions=extensions, **options)).status_code
                for method, path, options in requests
            ]

    with serve_in_thread(open_app(token=TOKEN)) as url:
        assert asyncio.run(send_requests(urlsplit(url).port)) == [200, 401, 200, 202, 200, 403]
    with serve_in_thread(open_app(review_token=TOKEN)) as url:  # without --token, the proxy's host is refused
        assert asyncio.run(send_requests(urlsplit(url).port)) == [403] * 6


# Runs in a new network namespace, whose only interface gets an address that is not loopback.
NAMESPACE_SCRIPT = """
import subprocess, sys, httpx
subprocess.run("ip link set lo up && ip address add 192.0.2.1/32 dev lo", shell=True, check=True)
command = [sys.executable, "-m", "amharic_hate", "serve", "--host", "192.0.2.1", "--db", sys.argv[1]]
with subprocess.Popen([*command, "--token", sys.argv[2]], stderr=subprocess.PIPE, text=True) as server:
    try:
        for line in server.stderr:
            print(line)
            if "Ctrl-C" in line:
                break
        client = httpx.Client(base_url="http://192.0.2.1:8000", timeout=120, trust_env=False)
        paths = ["/", "/v1/model", "/review/team"]
        for headers in ({}, {"Authorization": "Bearer " + sys.argv[2]}):
            print([client.get(path, headers=headers).status_code for path in paths])
    finally:
        server.kill()
"""


def test_a_non_loopback_host_requires_the_token(tmp_path):
    unshare = ["unshare", "--net", "--map-root-user"]
    if (
        not shutil.which("unshare")
        or subprocess.run([*unshare, "ip", "link"], capture_output=True).returncode
    ):
        pytest.skip("needs unshare, ip and permission to create a network namespace")
    output = subprocess.check_output(
        [*unshare, sys.executable, "-c", NAMESPACE_SCRIPT, tmp_path / "db", TOKEN], text=True
    )
    assert output.splitlines()[-2:] == ["[200, 401, 401]", "[200, 200, 200]"]
    assert "TLS proxy" in output
