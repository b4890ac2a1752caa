from concurrent.futures import Future
from contextlib import nullcontext

import pytest

from amharic_hate import Config
from amharic_hate.search import report, run


class InProcessPool:
    """A worker pool that records each fit, and raises what `get_error(fit)` returns instead of running it."""

    size = 1

    def __init__(self):
        self.fits, self.get_error = [], lambda fit: None

    def submit(self, function, task):
        future, (_, fit) = Future(), task
        if error := self.get_error(fit):
            future.set_exception(error)
        else:
            self.fits.append(fit)
            future.set_result(function(task))
        return future

    def get_result(self, future):
        return future.result()


@pytest.fixture
def pool(monkeypatch):
    pool = InProcessPool()
    monkeypatch.setattr(run, "open_worker_pool", lambda jobs, cluster: nullcontext(pool))
    return pool


@pytest.fixture
def config(tmp_path, monkeypatch):
    """A config that fits quickly. The fixture also disables figures."""
    monkeypatch.setattr(report.SearchResult, "_plot_parameter", lambda *args: None)
    monkeypatch.setattr(report, "encode_data_url", str)
    guards = {"harmless_sentences": False, "passages": False, "undisguise": False, "mask_groups": False}
    settings = {"guards": guards, "calibration": {"share": 0}, "folds": 2, "jobs": 1}
    return Config(data="starter", model="ngram", out=tmp_path / "out", **settings)
