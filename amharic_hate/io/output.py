"""The checks that protect existing files from being overwritten, and the output directory of a command."""

import os
import re
import secrets
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from fnmatch import fnmatchcase
from itertools import count
from pathlib import Path

from amharic_hate.errors import UserError
from amharic_hate.io.atomic import write_directory_atomically

RUNS_DIRECTORY = Path("runs")
_SYSTEM_FILES = (".DS_Store", "Thumbs.db")


def check_output_path(
    path: str | Path, *, inputs: Iterable[str | Path | None] = (), overwrite: bool = False
) -> None:
    """Raise UserError if `path` is or contains one of `inputs`, or has content and `overwrite` is false."""
    path = Path(path)
    if not path.exists():
        return
    if any(_contains_input(path, str(name)) for name in inputs if name):
        raise UserError(f"{path} is or contains the input, which is never overwritten; choose another name")
    if not overwrite and (not path.is_dir() or any(path.iterdir())):
        raise UserError(f"{path} already exists; choose another name, or add --overwrite to replace it")


def _contains_input(path: Path, name: str) -> bool:
    if name == "-":
        try:
            return os.path.samestat(path.stat(), os.fstat(sys.stdin.fileno()))
        except (OSError, ValueError):
            return False
    source = Path(name).expanduser()
    if not source.exists():
        source = Path(str(source).rpartition("#")[0] or source)  # WORKBOOK#SHEET
    return source.exists() and any(map(path.samefile, [source, *source.resolve().parents]))


class OutputDirectory:
    """The directory of a command's result. The constructor validates it, before a long job starts.

    Args:
        path: The value of --out. None selects a new directory in `RUNS_DIRECTORY`.
        default_name: The name of that new directory, to which a number is appended.
        file_patterns: Glob patterns of the relative paths that the command writes. Any other file, at any
            depth, is the user's and prevents overwriting.
        overwrite: Whether an earlier result in `path` may be replaced.
        inputs: The command's input files, which the directory must not contain.
        checkpoint_name: A file whose presence marks a job to resume, which needs no `overwrite`.
    """

    def __init__(
        self,
        path: str | Path | None,
        default_name: str,
        file_patterns: Iterable[str],
        overwrite: bool,
        inputs: Iterable[str | Path] = (),
        checkpoint_name: str | None = None,
    ) -> None:
        if overwrite and path is None:
            raise UserError("--overwrite has no effect without --out, because each run gets a new directory")
        safe_name = re.sub(r"[^\w.-]+", "-", default_name).strip("-.")[:80]
        self._stem = RUNS_DIRECTORY / safe_name if path is None else Path(path).expanduser()
        self._file_patterns, self._checkpoint_name = tuple(file_patterns), checkpoint_name
        self._overwrite = overwrite
        self.path = self._find_unused_path() if path is None else self._stem
        if Path.cwd().is_relative_to(self.path.resolve()):
            raise UserError(f"{self.path} is or contains the current directory; give another --out")
        check_output_path(self.path, inputs=inputs, overwrite=True)
        if conflict := self._describe_conflict():
            raise UserError(conflict)
        existing_parent = next(parent for parent in self.path.resolve().parents if parent.exists())
        if not existing_parent.is_dir() or not os.access(existing_parent, os.W_OK):
            raise UserError(f"cannot write in {existing_parent}; give another --out")

    @contextmanager
    def write_atomically(self) -> Iterator[Path]:
        """Yield an empty temporary directory, which becomes `self.path` if the block succeeds.

        If a concurrent run or the user has written to `self.path` meanwhile, a number is appended to it.
        """
        target = self.path.resolve()
        staging_path = target.with_name(f".{target.name[:40]}.{secrets.token_hex(4)}.partial")
        try:
            with write_directory_atomically(staging_path) as temporary_path:
                yield temporary_path
            if self._may_replace and not self._describe_conflict():
                with write_directory_atomically(target) as temporary_path:
                    temporary_path.rmdir()
                    staging_path.rename(temporary_path)
            else:
                while not _rename_if_unused(staging_path, self.path.resolve()):
                    self.path = self._find_unused_path()
        finally:
            shutil.rmtree(staging_path, ignore_errors=True)

    @property
    def _may_replace(self) -> bool:
        return self._overwrite or bool(
            self._checkpoint_name and (self.path / self._checkpoint_name).is_file()
        )

    def _find_unused_path(self) -> Path:
        paths = (Path(f"{self._stem}-{number}") for number in count(1))
        return next(path for path in paths if not os.path.lexists(path))

    def _describe_conflict(self) -> str | None:
        """Return why `self.path` must not be replaced, or None if it may be."""
        if self.path.is_file():
            return f"{self.path} is a file; --out names a directory"
        has_result = False
        for entry in self.path.rglob("*"):
            name = entry.relative_to(self.path).as_posix()
            if entry.name in _SYSTEM_FILES:
                continue
            if entry.is_symlink() or not any(
                _matches_pattern(name, pattern) for pattern in self._file_patterns
            ):
                return f"{self.path} contains {name}, which this command did not write; give another --out"
            has_result = True
        if has_result and not self._may_replace:
            return f"{self.path} contains an earlier result; give another --out, or --overwrite"
        return None


def _matches_pattern(name: str, pattern: str) -> bool:
    """Return whether the relative path `name` matches `pattern` or is one of its parent directories."""
    return fnmatchcase(name, pattern) or pattern.startswith(f"{name}/")


def _rename_if_unused(source: Path, target: Path) -> bool:
    """Rename a directory unless `target` has content. Of concurrent calls, exactly one succeeds."""
    with suppress(OSError):  # `target` is missing, or not empty
        mode = target.stat().st_mode
        for name in _SYSTEM_FILES:
            (target / name).unlink(missing_ok=True)
        target.rmdir()  # Windows cannot rename onto an empty directory
        source.chmod(mode)
    try:
        source.rename(target)
    except OSError:
        if not target.is_file() and not any(target.glob("*")):
            raise
        return False
    return True
