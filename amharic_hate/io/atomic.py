"""Atomic replacement of files and directories."""

import errno
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from amharic_hate.errors import UserError


@contextmanager
def write_file_atomically(path: str | Path) -> Iterator[Path]:
    """Yield a temporary path with the same file name, which replaces `path` if the block succeeds."""
    path = Path(path).resolve()
    if path.exists() and not path.is_file():
        raise UserError(f"{path} is a directory or a device; name a file")
    with _create_staging_directory(path) as staging_directory:
        temporary_path = staging_directory / path.name
        yield temporary_path
        _sync_to_disk(temporary_path, path)
        temporary_path.replace(path)


@contextmanager
def write_directory_atomically(path: str | Path) -> Iterator[Path]:
    """Yield an empty temporary directory, which replaces `path` and its content if the block succeeds."""
    path = Path(path).resolve()
    if path.is_file():
        raise UserError(f"{path} is a file; name a directory")
    with _create_staging_directory(path) as staging_directory:
        temporary_path = staging_directory / path.name
        temporary_path.mkdir()
        yield temporary_path
        _sync_to_disk(temporary_path, path)
        _replace_directory(temporary_path, path)


def _replace_directory(temporary_path: Path, path: Path) -> None:
    # No portable system call swaps two directories. If the process is killed between the two renames,
    # the previous directory remains intact at `backup_path`, which is not hidden.
    backup_path = path.with_name(f"{path.name}.earlier-{secrets.token_hex(4)}")
    try:
        while temporary_path.exists():
            shutil.rmtree(backup_path, ignore_errors=True)
            with suppress(FileNotFoundError):
                path.rename(backup_path)
            try:
                temporary_path.rename(path)
            except OSError as error:
                if error.errno not in (errno.ENOTEMPTY, errno.EEXIST):  # a concurrent writer: retry
                    raise
    finally:
        if temporary_path.exists() and backup_path.exists() and not path.exists():
            backup_path.rename(path)
    shutil.rmtree(backup_path, ignore_errors=True)


@contextmanager
def _create_staging_directory(path: Path) -> Iterator[Path]:
    """Yield a hidden sibling directory of `path`: a rename is atomic only within one file system."""
    directory = path.with_name(f".{path.name[:40]}.{secrets.token_hex(4)}.partial")
    try:
        directory.mkdir(parents=True)
    except OSError as error:
        raise UserError(
            f"cannot write in {path.parent} ({error.strerror}); choose another directory"
        ) from error
    try:
        yield directory
    finally:
        shutil.rmtree(directory, ignore_errors=True)


def _sync_to_disk(temporary_path: Path, path: Path) -> None:
    """Flush `temporary_path` to disk, and copy the permissions of `path` to it if `path` exists."""
    for file in temporary_path.rglob("*") if temporary_path.is_dir() else [temporary_path]:
        if file.is_file() and os.access(file, os.W_OK):
            with file.open("r+b") as stream:
                os.fsync(stream.fileno())
    with suppress(FileNotFoundError):
        shutil.copymode(path, temporary_path)
