"""Streaming access to .zip and .gz files, within limits on unpacked size and member count."""

import gzip
import io
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import IO, Any, BinaryIO, cast

from amharic_hate.constants import MAX_ARCHIVE_BYTES, MAX_ARCHIVE_MEMBERS
from amharic_hate.data.errors import FatalInputError
from amharic_hate.errors import UserError
from amharic_hate.io.encoding import peek_bytes

ZIP_SIGNATURE = b"PK\x03\x04"
_EMPTY_ZIP_SIGNATURE = b"PK\x05\x06"
_WORKBOOK_MEMBERS = {"[Content_Types].xml", "xl/workbook.xml", "mimetype"}
_BLOCK_BYTES = 2**20


@dataclass
class ArchiveBudget:
    """The running totals of an archive and the archives nested in it."""

    name: str
    byte_count: int = 0
    member_count: int = 0

    def add_bytes(self, byte_count: int) -> None:
        """Count unpacked bytes, and raise an error above `MAX_ARCHIVE_BYTES`."""
        self.byte_count += byte_count
        if self.byte_count > MAX_ARCHIVE_BYTES:
            raise FatalInputError(
                f"{self.name} is over the limit of {MAX_ARCHIVE_BYTES >> 20:,} MB unpacked; "
                "unpack it, and name the unpacked file or directory"
            )

    def add_members(self, member_count: int) -> None:
        """Count members, and raise an error above `MAX_ARCHIVE_MEMBERS`."""
        self.member_count += member_count
        if self.member_count > MAX_ARCHIVE_MEMBERS:
            raise FatalInputError(
                f"{self.name} is over the limit of {MAX_ARCHIVE_MEMBERS:,} files in an archive; "
                "unpack it, and name the directory"
            )


class _DecompressedStream(io.RawIOBase):
    """A forward-only stream that reports its byte counts and turns corruption into a UserError."""

    def __init__(self, stream: IO[bytes], name: str, on_read: Callable[[int], None] | None = None) -> None:
        self._stream, self._name, self._on_read, self._position = stream, name, on_read, 0

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def readinto(self, buffer: Any) -> int:
        try:
            block = self._stream.read(len(buffer))
        except (OSError, EOFError, zlib.error, zipfile.BadZipFile) as error:
            raise UserError(f"{self._name} is damaged or cut off ({error}); download it again") from error
        buffer[: len(block)] = block
        self._position += len(block)
        if self._on_read:
            self._on_read(len(block))
        return len(block)


def is_gzip(stream: BinaryIO) -> bool:
    """Return whether `stream` starts with the gzip signature."""
    return peek_bytes(stream, 2) == b"\x1f\x8b"


@contextmanager
def open_gzip(stream: BinaryIO, name: str, budget: ArchiveBudget) -> Iterator[BinaryIO]:
    """Yield the decompressed content of `stream`, and count it against `budget`."""
    with gzip.GzipFile(fileobj=stream, mode="rb") as content:
        if stream.seekable():
            # The trailer has the size modulo 2**32, which rejects most oversized files before they are read.
            # DEFLATE expands at most 1,032-fold, so a larger value is the end of a truncated file.
            start = stream.tell()
            compressed_size = stream.seek(0, io.SEEK_END) - start
            stream.seek(-min(4, compressed_size), io.SEEK_END)
            declared_size = int.from_bytes(stream.read(4), "little")
            stream.seek(start)
            if declared_size <= 1032 * compressed_size:
                ArchiveBudget(name).add_bytes(declared_size)
        raw = _DecompressedStream(cast(IO[bytes], content), name, budget.add_bytes)
        yield io.BufferedReader(raw, _BLOCK_BYTES)


@contextmanager
def open_seekable(stream: BinaryIO, name: str) -> Iterator[BinaryIO]:
    """Yield `stream` if it is seekable, or else a copy in an anonymous temporary file."""
    if stream.seekable():
        yield stream
        return
    budget = ArchiveBudget(name)
    with tempfile.TemporaryFile() as copy:
        while block := stream.read(_BLOCK_BYTES):
            budget.add_bytes(copy.write(block))
        copy.seek(0)
        yield copy


@contextmanager
def open_zip(
    stream: BinaryIO, name: str, budget: ArchiveBudget
) -> Iterator[tuple[BinaryIO, zipfile.ZipFile | None]]:
    """Yield the stream to use from here on, and its archive, or None for a workbook or any other file."""
    if peek_bytes(stream, 4) not in (ZIP_SIGNATURE, _EMPTY_ZIP_SIGNATURE):
        yield stream, None
        return
    with ExitStack() as stack:
        stream = stack.enter_context(open_seekable(stream, name))
        try:
            archive = stack.enter_context(_read_zip_directory(stream))
        except zipfile.BadZipFile as error:
            raise UserError(f"{name} is damaged or cut off ({error}); save or download it again") from error
        if _WORKBOOK_MEMBERS.intersection(archive.namelist()):
            stream.seek(0)
            yield stream, None
        else:
            budget.add_members(len(archive.infolist()))
            yield stream, archive


def _read_zip_directory(stream: BinaryIO) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(stream, metadata_encoding="utf-8")  # macOS omits the flag for UTF-8 names
    except UnicodeDecodeError:
        return zipfile.ZipFile(stream)


@contextmanager
def open_zip_member(archive: zipfile.ZipFile, info: zipfile.ZipInfo, archive_name: str) -> Iterator[BinaryIO]:
    """Yield the content of one member. zipfile reads no more than the size that the archive declares."""
    try:
        member = archive.open(info)
    except (RuntimeError, zipfile.BadZipFile) as error:
        raise FatalInputError(
            f"{archive_name} has a password, is damaged or uses an unsupported compression method; "
            "unpack it, and name the directory"
        ) from error
    with member:
        yield io.BufferedReader(_DecompressedStream(member, f"{archive_name}/{info.filename}"), _BLOCK_BYTES)
