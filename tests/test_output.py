import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from amharic_hate import UserError
from amharic_hate.io.output import OutputDirectory

FILES = ("result.txt", "figures/plot-[0-9].png")


@pytest.fixture(autouse=True)
def _change_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("path", [None, "out"])
def test_concurrent_runs_keep_every_result(path):
    barrier = threading.Barrier(6)

    def write_result(index):
        output = OutputDirectory(path, "name", FILES, overwrite=False)
        with output.write_atomically() as directory:
            (directory / "result.txt").write_text(str(index))
            barrier.wait(timeout=60)
        return output.path

    with ThreadPoolExecutor(6) as executor:
        paths = list(executor.map(write_result, range(6)))
    assert [(path / "result.txt").read_text() for path in paths] == list("012345")
    assert set(paths[0].parent.iterdir()) == set(paths)


def test_file_saved_during_the_run_is_not_overwritten():
    Path("out/figures").mkdir(parents=True)
    output = OutputDirectory("out", "name", FILES, overwrite=True)
    with output.write_atomically() as directory:
        (directory / "result.txt").touch()
        Path("out/figures/mine.png").touch()
    assert Path("out/figures/mine.png").exists() and output.path == Path("out-1")


def test_empty_directory_is_used():
    Path("out").mkdir()
    Path("out/.DS_Store").touch()
    output = OutputDirectory("out", "name", FILES, overwrite=False)
    with output.write_atomically() as directory:
        (directory / "result.txt").touch()
    assert Path("out/result.txt").exists()


def test_failed_write_leaves_the_earlier_result():
    Path("out").mkdir()
    Path("out/result.txt").write_text("earlier")
    with pytest.raises(KeyError), OutputDirectory("out", "name", FILES, overwrite=True).write_atomically():
        raise KeyError
    assert Path("out/result.txt").read_text() == "earlier" and list(Path().iterdir()) == [Path("out")]


@pytest.mark.parametrize(
    ("path", "message"), [("out", "the input"), (".", "current directory"), (None, "--out")]
)
def test_unsafe_or_meaningless_overwrite_is_rejected(path, message):
    Path("out").mkdir()
    Path("out/result.txt").touch()
    with pytest.raises(UserError, match=message):
        OutputDirectory(path, "name", FILES, overwrite=True, inputs=["out/result.txt"])
