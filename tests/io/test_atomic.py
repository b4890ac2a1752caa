import errno
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from amharic_hate.errors import UserError
from amharic_hate.io.atomic import (
    write_directory_atomically,
    write_file_atomically,
)
from amharic_hate.io.output import check_output_path
from amharic_hate.io.paths import get_cache_directory


@pytest.fixture
def existing_file(tmp_path):
    (tmp_path / "model").mkdir()
    (tmp_path / "model" / "old.txt").write_text("previous")
    return tmp_path / "model" / "old.txt"


def test_success_replaces_the_content_and_removes_temporary_files(tmp_path, existing_file):
    with write_directory_atomically(existing_file.parent) as temporary_path:
        (temporary_path / "new.txt").write_text("first")
        assert existing_file.exists()
    with write_file_atomically(tmp_path / "model" / "new.txt") as temporary_path:
        temporary_path.write_text("second")
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["model", "new.txt"]
    assert (tmp_path / "model" / "new.txt").read_text() == "second"


@pytest.mark.parametrize("error", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left on device")])
def test_failure_preserves_the_existing_output(tmp_path, existing_file, error):
    with pytest.raises(type(error)), write_file_atomically(existing_file) as temporary_path:
        temporary_path.write_text("half")
        raise error
    with pytest.raises(type(error)), write_directory_atomically(existing_file.parent) as temporary_path:
        (temporary_path / "old.txt").write_text("half")
        raise error
    assert (existing_file.read_text(), len(list(tmp_path.rglob("*")))) == ("previous", 2)


def test_interrupt_between_renames_restores_the_directory(existing_file, monkeypatch):
    rename = Path.rename

    def rename_with_interrupt(path, target):
        if path == temporary_path:
            raise KeyboardInterrupt
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", rename_with_interrupt)
    with pytest.raises(KeyboardInterrupt), write_directory_atomically(existing_file.parent) as temporary_path:
        pass
    assert existing_file.read_text() == "previous"


def test_killed_process_preserves_the_existing_output(existing_file):
    code = (
        "import os, sys; from amharic_hate.io.atomic import write_directory_atomically\n"
        "with write_directory_atomically(sys.argv[1]) as path: "
        "(path / 'old.txt').write_text('half'); os._exit(9)"
    )
    assert subprocess.run([sys.executable, "-c", code, existing_file.parent]).returncode == 9
    assert existing_file.read_text() == "previous"


def test_concurrent_writers_leave_one_consistent_directory(tmp_path):
    def write_directory(number):
        with write_directory_atomically(tmp_path / "vectors") as temporary_path:
            for name in "ab":
                (temporary_path / name).write_text(str(number))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write_directory, range(12)))
    first, second = (path.read_text() for path in tmp_path.glob("*/*"))
    assert first == second


@pytest.mark.skipif(os.name == "nt", reason="POSIX permissions")
def test_permissions_are_default_or_preserved(tmp_path, existing_file):
    with write_file_atomically(tmp_path / "new") as temporary_path:
        temporary_path.touch()
    assert (tmp_path / "new").stat().st_mode == existing_file.stat().st_mode
    existing_file.chmod(0o600)
    with write_file_atomically(existing_file) as temporary_path:
        temporary_path.touch()
    assert existing_file.stat().st_mode & 0o777 == 0o600


def test_directory_that_contains_the_input_is_rejected(tmp_path, existing_file):
    with pytest.raises(UserError, match="contains the input"):
        check_output_path(existing_file.parent, inputs=["trac2024", existing_file], overwrite=True)
    with pytest.raises(UserError, match="--overwrite"):
        check_output_path(existing_file.parent)
    with pytest.raises(UserError, match="is a directory"), write_file_atomically(tmp_path):
        pass


def test_cache_directory(monkeypatch, tmp_path):
    monkeypatch.setenv("AMHARIC_HATE_CACHE", str(tmp_path))
    assert get_cache_directory() == tmp_path
    monkeypatch.delenv("AMHARIC_HATE_CACHE")
    assert "amharic-hate" in get_cache_directory().parts
