"""Decoding of input files: UTF-8, or UTF-16 with a byte order mark."""

import codecs
import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import BinaryIO

from amharic_hate.errors import UserError

DEFAULT_ADVICE = "save it as UTF-8 and try again"


def peek_bytes(stream: BinaryIO, byte_count: int) -> bytes:
    """Return up to `byte_count` bytes of a buffered or seekable `stream` without consuming them."""
    if hasattr(stream, "peek"):
        return stream.peek(byte_count)[:byte_count]
    prefix = stream.read(byte_count)
    stream.seek(-len(prefix), io.SEEK_CUR)
    return prefix


@contextmanager
def open_text(
    stream: BinaryIO, name: str, advice: str = DEFAULT_ADVICE, errors: str = "strict"
) -> Iterator[io.TextIOWrapper]:
    """Decode `stream` with its line endings unchanged, and leave it open on exit.

    Args:
        stream: A buffered or seekable binary stream.
        name: The input's name, for error messages.
        advice: The remedy that ends an error message.
        errors: The name of a codec error handler.

    Raises:
        UserError: The block read bytes that are invalid in the encoding.
    """
    is_utf16 = peek_bytes(stream, 2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    text = io.TextIOWrapper(stream, "utf-16" if is_utf16 else "utf-8-sig", errors, newline="")
    try:
        yield text
    except UnicodeError as error:
        raise UserError(f"{name} is not UTF-8 text; {advice}") from error
    finally:
        if not stream.closed:
            text.detach()


def iter_lines(
    text: io.TextIOWrapper, name: str, advice: str = DEFAULT_ADVICE, max_length: int | None = None
) -> Iterator[str]:
    """Yield the lines of a stream from `open_text`, with their line endings.

    Raises:
        UserError: A line is not decodable or exceeds `max_length` characters. The message names the line.
    """
    read_line = partial(text.readline, -1 if max_length is None else max_length + 1)
    line_number = 0
    try:
        for line_number, line in enumerate(iter(read_line, ""), 1):
            if line_number == 1 and "\0" in line[:2]:  # UTF-16 without a byte order mark is often valid UTF-8
                raise UserError(f"line 1 of {name} is not UTF-8 text; {advice}")
            if max_length is not None and len(line) > max_length:
                raise UserError(
                    f"{name}, line {line_number}: over the limit of {max_length:,} characters; shorten it"
                )
            yield line
    except UnicodeDecodeError as error:
        line_number += 1 + error.object.count(b"\n", 0, error.start)  # the decoder reads ahead in blocks
        raise UserError(f"line {line_number} of {name} is not UTF-8 text; {advice}") from error


def replace_lone_surrogates(text: str) -> str:
    """Replace each unpaired surrogate, such as half of a truncated emoji in JSON, with U+FFFD."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
