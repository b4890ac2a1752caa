"""Expansion of paths, directories and archives into open files. Archives are never extracted by name."""

import os
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import BinaryIO

from amharic_hate.data.archives import ArchiveBudget, is_gzip, open_gzip, open_zip, open_zip_member
from amharic_hate.data.errors import FatalInputError
from amharic_hate.data.long_posts import LONG_POSTS_FILE
from amharic_hate.errors import UserError

InputSource = str | Path | BinaryIO

_SUPPORTED_NAME = re.compile(
    r"\.([ct]sv|tab|txt|js|jsonl?|ndjson|x?html?|xls[xmb]?|ods|parquet|zip|gz)$", re.I
)
_MEDIA_NAME = re.compile(
    r"\.(jpe?g|png|gif|web[pm]|svg|ico|heic|tgs|mp[34]|mov|m4a|aac|ogg|opus|wav|css|ttf|woff2?)$", re.I
)
_UNSUPPORTED_ARCHIVES = (".tar", ".tgz", ".rar", ".7z", ".bz2", ".xz", ".zst")
_MAX_NAMED_MEDIA_FILES = 5
_MAX_ARCHIVE_DEPTH = 3
_TELEGRAM_PAGE = re.compile(r"(.*?)(?:chats/chat_\d+/)?messages\d*\.html")
_TELEGRAM_ATTACHMENT = re.compile(r"(.*?)(?:chats/chat_\d+/)?files/[^/]+")


@dataclass(frozen=True)
class InputFile:
    """A file to read.

    Attributes:
        name: The name for messages, relative to the directory that contains all inputs.
        open_stream: Opens the file.
        size: The number of bytes, or 0 if it is unknown.
        path: The file, or its outermost archive, on disk.
        sheet: The sheet that was named with PATH#SHEET.
        is_member: Whether it was found in a directory or an archive, and so is skipped if unreadable.
        progress_range: The interval of the overall progress that this file covers.
    """

    name: str
    open_stream: Callable[[], AbstractContextManager[BinaryIO]]
    size: int = 0
    path: Path | None = None
    sheet: str | None = None
    is_member: bool = False
    progress_range: tuple[float, float] | None = None

    def get_progress(self, proportion: float) -> float | None:
        """Return the overall progress when `proportion` of this file has been read."""
        if self.progress_range is None:
            return None
        start, end = self.progress_range
        return start + (end - start) * min(proportion, 1.0)


@dataclass
class InputWalker:
    """Opens each file of the inputs in turn, and appends a note for each file that it skips."""

    notes: list[str] = field(default_factory=list)
    member_names: set[str] = field(default_factory=set)

    def list_files(self, sources: Sequence[InputSource], name: str | None = None) -> list[InputFile]:
        """Return the files of `sources` in order, with directories expanded and duplicates removed."""
        locations = {source: _locate_path(str(source)) for source in sources if _is_path(source)}
        paths = [path for path, _ in locations.values()]
        base = _find_common_directory(paths)
        files: list[InputFile] = []
        for source in sources:
            if source not in locations:
                stream = sys.stdin.buffer if isinstance(source, str | Path) else source
                default_name = "standard input" if isinstance(source, str | Path) else "the file"
                files.append(InputFile(name or default_name, partial(_borrow_stream, stream)))
                continue
            path, sheet = locations[source]
            if path.is_dir():
                members = [_describe_file(file, base, sheet, True) for file in self._walk_directory(path)]
                files += self._select_members(members)
            else:
                file = _describe_file(path, base, sheet, False)
                files.append(replace(file, name=name or file.name))
        unique = {(file.path.resolve() if file.path else file.name, file.sheet): file for file in files}
        has_sizes = all(file.path and file.path.is_file() for file in files)
        return _assign_progress(list(unique.values()), (0.0, 1.0) if has_sizes else None)

    def iter_open_files(
        self, files: Sequence[InputFile], budget: ArchiveBudget | None = None, depth: int = 0
    ) -> Generator[tuple[InputFile, BinaryIO, Callable[[], float]], None, None]:
        """Yield each file that is not an archive, its stream, and a function for the proportion read."""
        for file in files:
            with self.skip_unreadable(file), ExitStack() as stack:
                if depth > _MAX_ARCHIVE_DEPTH:
                    raise UserError(f"{file.name} is in too many nested archives; unpack it first")
                stream = stack.enter_context(file.open_stream())
                get_proportion = partial(_get_proportion_read, stream, file.size)
                file_budget = budget or ArchiveBudget(file.name)
                if is_gzip(stream):
                    stream = stack.enter_context(open_gzip(stream, file.name, file_budget))
                if file.name.lower().removesuffix(".gz").endswith(_UNSUPPORTED_ARCHIVES):
                    raise UserError(f"{file.name} is an archive other than .zip or .gz; unpack it first")
                stream, archive = stack.enter_context(open_zip(stream, file.name, file_budget))
                if archive is None:
                    yield file, stream, get_proportion
                    continue
                members = self._select_members(
                    [
                        replace(
                            file,
                            name=f"{file.name}/{info.filename}".replace("\\", "/"),
                            open_stream=partial(open_zip_member, archive, info, file.name),
                            size=info.file_size,
                            is_member=True,
                        )
                        for info in archive.infolist()
                        if not info.is_dir() and not any(map(_is_hidden, info.filename.split("/")))
                    ]
                )
                file_budget.add_bytes(sum(member.size for member in members))
                members = _assign_progress(members, file.progress_range)
                yield from self.iter_open_files(members, file_budget, depth + 1)

    @contextmanager
    def skip_unreadable(self, file: InputFile) -> Iterator[None]:
        """Turn an error into a note if `file` is a member of a directory or an archive."""
        try:
            yield
        except (UserError, OSError) as error:
            if not file.is_member or isinstance(error, FatalInputError):
                raise
            reason = str(error).replace(file.name, "the file")
            self.notes.append(f"Skipped {file.name}: {reason}.")

    def _walk_directory(self, directory: Path) -> Iterator[Path]:
        for parent, directory_names, file_names in os.walk(
            directory, onerror=lambda error: self.notes.append(f"Skipped {error.filename}: {error.strerror}.")
        ):
            directory_names[:] = [name for name in directory_names if not _is_hidden(name)]
            links = [name for name in directory_names if Path(parent, name).is_symlink()]
            yield from (Path(parent, name) for name in file_names + links if not _is_hidden(name))

    def _select_members(self, members: Sequence[InputFile]) -> list[InputFile]:
        """Return the members that may contain posts, in natural order, and add notes for the others."""
        names = {member.name for member in members}
        self.member_names |= names
        selected, media_by_directory = [], defaultdict(list)
        members = sorted(members, key=lambda member: _get_natural_sort_key(member.name))
        for member in sorted(members, key=lambda member: not member.name.endswith(LONG_POSTS_FILE)):
            if _MEDIA_NAME.search(member.name):
                media_by_directory[PurePosixPath(member.name).parent].append(member.name)
            elif reason := _get_skip_reason(member, names):
                self.notes.append(f"Skipped {member.name}: {reason}.")
            else:
                selected.append(member)
        for directory, media in media_by_directory.items():
            named, remainder = media[:_MAX_NAMED_MEDIA_FILES], len(media) - _MAX_NAMED_MEDIA_FILES
            others = f" and {remainder:,} more in {directory}/" if remainder > 0 else ""
            self.notes.append(f"Skipped {', '.join(named)}{others}: media, not posts.")
        return selected


def _get_skip_reason(member: InputFile, sibling_names: set[str]) -> str | None:
    if not _SUPPORTED_NAME.search(member.name):
        return "not a supported file type"
    if member.path and not member.path.is_file():
        return "not a regular file"
    if (page := _TELEGRAM_PAGE.fullmatch(member.name)) and f"{page[1]}result.json" in sibling_names:
        return "result.json has the same messages"
    attachment = _TELEGRAM_ATTACHMENT.fullmatch(member.name)
    export_files = ("result.json", "messages.html", "export_results.html")
    if attachment and any(attachment[1] + name in sibling_names for name in export_files):
        return "an attachment of a Telegram export"
    return None


def _borrow_stream(stream: BinaryIO) -> AbstractContextManager[BinaryIO]:
    return nullcontext(stream)  # the caller closes it


def _is_path(source: InputSource) -> bool:
    return isinstance(source, str | Path) and source != "-"


def _is_hidden(name: str) -> bool:
    return name not in (".", "..") and name.startswith((".", "~$", "__MACOSX"))


def _locate_path(source: str) -> tuple[Path, str | None]:
    """Split PATH#SHEET, unless a file has that whole name."""
    path = Path(source).expanduser()
    if path.exists():
        return path, None
    workbook, _, sheet = str(path).rpartition("#")
    if workbook and Path(workbook).exists():
        return Path(workbook), sheet
    raise UserError(f"{source}: no such file; check the name and the directory")


def _find_common_directory(paths: Sequence[Path]) -> Path | None:
    directories = [os.path.abspath(path if path.is_dir() else path.parent) for path in paths]  # noqa: PTH100
    try:
        return Path(os.path.commonpath(directories))
    except ValueError:  # no paths, or several Windows drives
        return None


def _describe_file(path: Path, base: Path | None, sheet: str | None, is_member: bool) -> InputFile:
    relative_path = Path(os.path.relpath(path, base)) if base else path
    name = os.fsencode(relative_path.as_posix()).decode(errors="replace")
    size = path.stat().st_size if path.is_file() else 0
    return InputFile(name, lambda: path.open("rb"), size, path, sheet, is_member)


def _get_natural_sort_key(name: str) -> list[str]:
    """Order messages.html, messages2.html, messages10.html."""
    return [re.sub(r"\d+", lambda digits: digits[0].zfill(20), part) for part in name.split("/")]


def _assign_progress(files: Sequence[InputFile], interval: tuple[float, float] | None) -> list[InputFile]:
    """Divide `interval` among `files` in proportion to their sizes."""
    if interval is None:
        return list(files)
    total_size, offset, assigned = sum(file.size for file in files) or 1, 0, []
    start, span = interval[0], interval[1] - interval[0]
    for file in files:
        bounds = start + span * offset / total_size, start + span * (offset + file.size) / total_size
        assigned.append(replace(file, progress_range=bounds))
        offset += file.size
    return assigned


def _get_proportion_read(stream: BinaryIO, size: int) -> float:
    return stream.tell() / size if size else 0.0
