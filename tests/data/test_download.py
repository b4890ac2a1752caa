import hashlib
import io
import tarfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from amharic_hate.data import download, get_default_text_sources, load_corpus, load_default_corpus, read_text
from amharic_hate.data.download import CorpusUnavailableError, RemoteFile
from amharic_hate.data.pages import compute_pages_digest
from amharic_hate.data.public import PUBLIC
from amharic_hate.errors import UserError

BODY = '1\thate\tunsure\t__label__hate\t"ሰላም\n2\tnormal\tnormal\t__label__normal\tቡና\n'.encode()
FILE = RemoteFile("ranlp2023", "https://corpus.invalid/train.csv", hashlib.sha256(BODY).hexdigest())


class CorpusRequestHandler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests.append(f"{self.command} {self.path}")
        if self.server.mode == "timeout":
            self.server.stop_event.wait()
        if self.server.mode in ("timeout", "disconnect"):
            return False
        self.send_response(403 if self.server.mode == "forbidden" else 200)
        self.send_header("Content-Length", str(len(self.server.body) + (self.server.mode == "cut off")))
        self.end_headers()
        return True

    def do_GET(self):
        if self.do_HEAD():
            time.sleep(1.2 if self.server.mode == "slow" else 0)
            self.wfile.write(self.server.body)

    def log_message(self, *args):
        pass


@pytest.fixture
def corpus_server(monkeypatch, tmp_path):
    server = ThreadingHTTPServer(("127.0.0.1", 0), CorpusRequestHandler)
    server.mode, server.body, server.requests, server.stop_event = "ok", BODY, [], threading.Event()
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    monkeypatch.setenv("AMHARIC_HATE_MIRROR", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setenv("AMHARIC_HATE_DATA", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("AMHARIC_HATE_OFFLINE")
    monkeypatch.setattr(download, "_timeout_times", {})
    monkeypatch.setitem(PUBLIC, "ranlp2023", replace(PUBLIC["ranlp2023"], splits={"train": [FILE]}))
    yield server
    server.stop_event.set()
    server.shutdown()
    server.server_close()


def list_file_names(directory):
    return [path.name for path in directory.rglob("*") if path.is_file()]


def test_a_corpus_is_downloaded_once(corpus_server, tmp_path):
    for _ in range(2):
        posts = load_corpus(["ranlp2023:train"]).posts
    assert posts[["text", "votes"]].to_numpy().tolist() == [['"ሰላም', ("hate",)], ["ቡና", ("normal", "normal")]]
    assert corpus_server.requests == ["HEAD /ranlp2023/train.csv", "GET /ranlp2023/train.csv"]
    assert list_file_names(tmp_path) == ["train.csv"]


def test_concurrent_downloads_share_the_directory(corpus_server, tmp_path):
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda _: FILE.fetch().read_bytes(), range(4))) == {BODY}
    assert list_file_names(tmp_path) == ["train.csv"]


def test_probe_timeout_does_not_limit_a_download(corpus_server, monkeypatch):
    corpus_server.mode = "slow"
    monkeypatch.setattr(download, "PROBE_TIMEOUT_SECONDS", 1)
    assert FILE.fetch().read_bytes() == BODY


@pytest.mark.parametrize(
    ("mode", "body", "message"), [("ok", b"other", "checksum"), ("cut off", BODY, "cut off")]
)
def test_failed_download_leaves_no_file(corpus_server, tmp_path, mode, body, message):
    corpus_server.mode, corpus_server.body = mode, body
    with pytest.raises(UserError, match=message):
        load_default_corpus()
    assert list_file_names(tmp_path) == []


def test_a_damaged_file_is_named(corpus_server):
    FILE.fetch().write_bytes(BODY[:-1])
    with pytest.raises(UserError, match=r"train\.csv has the wrong checksum"):
        FILE.fetch()


@pytest.mark.parametrize("mode", ["forbidden", "disconnect", "timeout", "offline"])
def test_only_the_default_corpus_is_replaced(corpus_server, monkeypatch, mode):
    corpus_server.mode = mode
    monkeypatch.setattr(download, "PROBE_TIMEOUT_SECONDS", 0.3)
    if mode == "offline":
        monkeypatch.setenv("AMHARIC_HATE_OFFLINE", "1")
    corpus = load_default_corpus()
    assert corpus.name == "starter"
    assert "in place of trac2024" in corpus.notes[0]
    assert get_default_text_sources() == ([], ["enh", "afrisenti", "ranlp2023:train"])
    with pytest.raises(CorpusUnavailableError):
        load_corpus(["trac2024"])
    if mode in ("timeout", "offline"):
        assert len(corpus_server.requests) == (mode == "timeout")


def build_archive(pages):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz") as tar:
        for name, page in pages:
            member = tarfile.TarInfo(name)
            member.size = len(page.encode())
            tar.addfile(member, io.BytesIO(page.encode()))
    return content.getvalue()


def test_an_archive_is_checked_by_its_pages(corpus_server, monkeypatch, tmp_path):
    pages = [("ሀ.html", "\ufeff<title>ርዕስ</title><p>ሰላም</p>"), ("ለ.html", "<p>ቡና</p>")]
    (tmp_path / "reference").write_bytes(build_archive(pages))
    file = replace(PUBLIC["enh"].files[0], sha256=compute_pages_digest(tmp_path / "reference"))
    monkeypatch.setitem(PUBLIC, "enh", replace(PUBLIC["enh"], splits={"all": [file]}))
    corpus_server.body = build_archive([("README.md", "new"), *pages[::-1]])
    assert get_default_text_sources() == (["enh"], ["afrisenti", "ranlp2023:train"])
    assert read_text(["enh"]) == ["ሰላም", "ቡና"]
    file.path.write_bytes(corpus_server.body[:80])
    with pytest.raises(UserError, match="checksum"):
        read_text(["enh"])


def test_fetch_and_list(corpus_server, run_cli):
    assert "ranlp2023 (not downloaded" in run_cli("corpus")[1]
    assert run_cli("corpus", "fetch", "ranlp2023")[:2] == (0, f"{FILE.path}\n")
    assert "ranlp2023 (downloaded" in run_cli("corpus", "list")[1]
    assert "there are: trac2024" in run_cli("corpus", "fetch", "nope", expected_code=2)[2]
