"""Most tests use a keyword model, so that they are fast and do not depend on the shipped model's scores."""

import csv
import io
import itertools
import re
import socket
import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager

import numpy as np
import pandas as pd
import pytest
import uvicorn
from fastapi.testclient import TestClient

from amharic_hate.data import load_corpus
from amharic_hate.features import Preprocessor
from amharic_hate.predict import Classifier
from amharic_hate.predict.saved_model import SavedModel
from amharic_hate.predict.scorers import Scorer, softmax
from amharic_hate.serve import create_app
from amharic_hate.serve.review.workspace import open_workspace
from amharic_hate.serve.server import build_uvicorn_config

# Logits of hate, offensive, normal and threat.
LOGITS_BY_WORD = {"ጠላት": [4, 0, 0, 0], "ደደብ": [0, 4, 0, 0], "ግደሉ": [4, 0, 0, 8], "ምናልባት": [1.8, 0, 0, 0]}


class KeywordScorer(Scorer, serialized_name=None):
    """Longer posts score slightly higher for hate, so that queues have a definite order."""

    def score(self, batch):
        logits = np.array(
            [
                np.sum(
                    [[len(words) / 100, 0, 2, -4], *(LOGITS_BY_WORD.get(word, [0] * 4) for word in words)], 0
                )
                for words in batch.iter_sentences()
            ]
        )
        targets = np.tile([1.0, 0, 0, 0], (len(logits), 1))
        return {
            "label": softmax(logits[:, :3]),
            "threat": 1 / (1 + np.exp(-logits[:, 3:])),
            "target": targets,
        }


@pytest.fixture(scope="session")
def classifier():
    classes, priors = ["hate", "offensive", "normal"], np.full(3, 1 / 3)
    return Classifier(
        SavedModel(classes, Preprocessor.from_options(), KeywordScorer(), {}, None, priors, np.ones(3), True)
    )


@pytest.fixture(scope="session")
def posts():
    """Distinct texts, none a near-duplicate of another, that the keyword model labels normal."""
    texts = load_corpus("starter").posts["text"].tolist()[::5]
    return [text for text in texts if not any(word in text for word in LOGITS_BY_WORD)]


@pytest.fixture(scope="session")
def encode_csv():
    def encode_csv(**columns):
        """A string is repeated for every row."""
        row_count = len(next(column for column in columns.values() if not isinstance(column, str)))
        cells = [[column] * row_count if isinstance(column, str) else column for column in columns.values()]
        stream = io.StringIO()
        csv.writer(stream).writerows([columns, *zip(*cells, strict=True)])
        return stream.getvalue().encode()

    return encode_csv


class Reviewer:
    """A client of the review routes that makes the page's requests."""

    _session_ids = itertools.count()

    def __init__(self, client, name):
        self.client, self.name = client, name
        self.session_id, self.sequence = f"session-{next(self._session_ids)}", 0

    def request_json(self, method, path, **options):
        response = self.client.request(method, f"/review/{path}", **options)
        assert response.is_success, response.text
        return response.json()

    def finish_job(self, method, path, **options):
        """Start a job, and return the response that ends it."""
        job_id = self.request_json(method, path, **options)["job_id"]
        while (response := self.client.get(f"/review/jobs/{job_id}")).json().get("is_done") is False:
            pass
        return response

    def run_job(self, method, path, **options):
        response = self.finish_job(method, path, **options)
        assert response.is_success, response.text
        return response.json()["result"]

    def upload_file(self, content, name="posts.csv", **options):
        return self.run_job("POST", "uploads", params={"name": name, **options}, content=content)

    def list_uploads(self):
        return self.request_json("GET", "workspace")["uploads"]

    def lease_cards(self, queue="worst", filters=None, **fields):
        body = {"reviewer": self.name, "client_id": self.session_id, "queue": queue, "filters": filters or {}}
        return self.request_json("POST", "leases", json=body | fields)

    def list_cards(self, queue="worst", **filters):
        """Skip through a whole queue, which leaves no lease."""
        cards = []
        while page := self.lease_cards(queue, filters, excluded_ids=[card["id"] for card in cards])["cards"]:
            cards += page
        return cards

    def list_texts(self, queue="worst", **filters):
        return [card["text"] for card in self.list_cards(queue, **filters)]

    def build_decision(self, card, label, queue="worst", **fields):
        self.sequence += 1
        return {
            **self.build_action(queue),
            "text_id": card["id"],
            "label": label,
            "post_id": card["copies"][0]["id"],
            "sample_id": card.get("sample_id", ""),
            "seen_decision_id": max((decision["id"] for decision in card["decisions"]), default=0),
            "seen_upload_sequence": card["upload_sequence"],
            **fields,
        }

    def build_action(self, queue="worst"):
        return {
            "reviewer": self.name,
            "queue": queue,
            "session_id": self.session_id,
            "sequence": self.sequence,
        }

    def decide_card(self, card, label, queue="worst", **fields):
        decision = self.build_decision(card, label, queue, **fields)
        return self.request_json("POST", "decisions", json=decision)["cards"][0]

    def undo_last_action(self):
        return self.request_json("POST", "undo", json=self.build_action())

    def download_table(self, name="decisions.csv"):
        return pd.read_csv(
            io.BytesIO(self.client.get(f"/review/{name}").content), dtype=str, keep_default_na=False
        )


@pytest.fixture(scope="session")
def create_reviewer():
    return Reviewer


@pytest.fixture
def open_app(classifier, tmp_path):
    """A function that starts an app on this test's database, after stopping the previous one."""
    with ExitStack() as stack:

        def open_app(classifier=classifier, watchlist=None, **tokens):
            stack.close()
            path = tmp_path / "review.sqlite"
            workspace = stack.enter_context(open_workspace(path, classifier, watchlist, use_process=False))
            return create_app(classifier, workspace, **tokens)

        yield open_app


@pytest.fixture
def open_client(open_app):
    return lambda *args, **options: TestClient(open_app(*args, **options), base_url="http://127.0.0.1:8000")


@pytest.fixture
def client(open_client):
    return open_client()


@pytest.fixture
def abebe(client):
    return Reviewer(client, "Abebe")


@pytest.fixture
def sara(client):
    return Reviewer(client, "Sara")


@pytest.fixture(scope="session")
def start_server():
    """The real command, with the shipped model, on a free port. It is killed at the end of the block."""

    @contextmanager
    def start_server(*options, **popen_options):
        command = [sys.executable, "-m", "amharic_hate", "serve", "--port", "0", *map(str, options)]
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
        with subprocess.Popen(command, **streams, **popen_options) as server:
            try:
                server.log = ""
                while "Ctrl-C" not in server.log:
                    line = server.stdout.readline()
                    assert line, server.log
                    server.log += line
                server.url, server.token = re.search(
                    r"(http://[\d.:]+)/(?:#token=(\S+))?", server.log
                ).groups()
                yield server
            finally:
                server.kill()
                server.log += server.stdout.read()

    return start_server


@pytest.fixture(scope="session")
def serve_in_thread():
    """Serve an app on a free loopback port, as `run_server` configures it, and yield its URL."""

    @contextmanager
    def serve_in_thread(app):
        server = uvicorn.Server(build_uvicorn_config(app))
        with socket.create_server(("127.0.0.1", 0)) as listener:
            thread = threading.Thread(target=server.run, args=[[listener]])
            thread.start()
            try:
                yield f"http://127.0.0.1:{listener.getsockname()[1]}"
            finally:
                server.should_exit = True
                thread.join()

    return serve_in_thread
