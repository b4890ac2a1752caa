"""Detection of a file's format from its content, and the two formats with one post per line."""

import re
from collections.abc import Generator, Iterable, Iterator
from functools import partial
from itertools import chain

import pandas as pd

from amharic_hate.constants import MAX_ROW_CHARS
from amharic_hate.data.columns import SAMPLE_ROWS
from amharic_hate.data.errors import EmptyFileError, NoPostsError
from amharic_hate.data.formats import delimited, json_text, parquet, telegram_html, whatsapp, workbook
from amharic_hate.data.formats.source import RESAVE_ADVICE, Source, split_columns
from amharic_hate.data.pages import HTML_SUFFIXES, extract_paragraphs
from amharic_hate.errors import UserError

_FASTTEXT_PREFIX = re.compile(r"\s*((?:__label__[^\s,;]+ +)*__label__[^\s,;]+)(?:\s|\Z)")
_FASTTEXT_SUFFIX = re.compile(r" (__label__\S+)\s*\Z")
_MARKUP = re.compile(r"\s*<(!doctype html|html[\s>]|\?xml)", re.IGNORECASE)


def iter_frames(source: Source) -> Generator[pd.DataFrame, None, None]:
    """Yield the rows of `source` in at least one DataFrame."""
    if source.signature.startswith(workbook.SIGNATURES):
        yield from workbook.read_workbook(source)
    elif source.signature.startswith(parquet.SIGNATURE) or source.suffix == ".parquet":
        yield from parquet.read_parquet(source)
    else:
        yield from _read_text_file(source)


def _read_text_file(source: Source) -> Iterator[pd.DataFrame]:
    with source.open_text() as text:
        if source.suffix in (".json", ".js"):  # a document may be one line, longer than the limit for a row
            prefix = text.read(1000)
            if source.suffix == ".js" and not json_text.is_document_start(prefix):
                raise NoPostsError(f"{source.name} is a script; in an X archive, name data/tweets.js")
            yield from json_text.read_document(source, source.iter_blocks(text, prefix))
            return
        lines = source.iter_lines(text)
        sample = _read_sample(lines)
        first_line = next((line for line in sample if line.strip()), None)
        if first_line is None:
            raise EmptyFileError(source.name)
        if first_line.count("\0") > 1:
            raise UserError(f"{source.name} is not UTF-8 text, a workbook or Parquet; {RESAVE_ADVICE}")
        lines, prefix = chain(sample, lines), "".join(sample)
        is_json_line = json_text.is_json_object(first_line)
        if json_text.is_document_start(prefix) and not is_json_line:
            yield from json_text.read_document(source, source.iter_blocks(text, prefix))
        elif is_json_line or source.suffix in (".jsonl", ".ndjson"):
            yield from json_text.read_lines(source, lines)
        elif _MARKUP.match(prefix) or source.suffix in HTML_SUFFIXES:
            yield from _read_html(source, source.iter_blocks(text, prefix), prefix)
        elif whatsapp.is_chat(sample):
            yield from whatsapp.read_chat(source, "".join(source.iter_blocks(text, prefix)))
        else:
            yield from _read_lines(source, lines, sample, first_line)


def _read_html(source: Source, blocks: Iterator[str], prefix: str) -> Iterator[pd.DataFrame]:
    if not source.include_web_pages or 'class="message ' in prefix:
        return telegram_html.read_messages(source, blocks)
    source.default_text_column = "text"
    return source.build_frames(
        enumerate(extract_paragraphs("".join(blocks)), 1), lambda posts: {"text": posts}
    )


def _read_lines(
    source: Source, lines: Iterator[str], sample: list[str], first_line: str
) -> Iterator[pd.DataFrame]:
    layout = None if _FASTTEXT_PREFIX.match(first_line) else delimited.detect_layout(source, sample)
    if layout and (len(layout.names) > 1 or not _is_fasttext(sample)):
        return delimited.read_rows(source, lines, layout)
    source.has_column_names = False
    if _is_fasttext(sample):
        rows = ((number, _parse_fasttext_line(line)) for number, line in _iter_nonblank_lines(lines))
        return source.build_frames(rows, partial(split_columns, ["label", "text"]))
    return source.build_frames(_iter_nonblank_lines(lines), lambda posts: {"text": posts})


def _read_sample(lines: Iterator[str]) -> list[str]:
    """Consume and return up to `SAMPLE_ROWS` non-blank lines, or fewer if they are long."""
    sample, nonblank_count, char_count = [], 0, 0
    for line in lines:
        sample.append(line)
        nonblank_count += not line.isspace()
        char_count += len(line)
        max_chars = MAX_ROW_CHARS // 10 if nonblank_count > 30 else MAX_ROW_CHARS
        if nonblank_count >= SAMPLE_ROWS or char_count > max_chars:
            break
    return sample


def _iter_nonblank_lines(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    return ((number, line.rstrip("\r\n")) for number, line in enumerate(lines, 1) if not line.isspace())


def _is_fasttext(sample: list[str]) -> bool:
    has_label = [bool(_parse_fasttext_line(line)[0]) for _, line in _iter_nonblank_lines(sample)]
    return has_label[0] or 2 * sum(has_label) > len(has_label)


def _parse_fasttext_line(line: str) -> tuple[str, str]:
    """Return the label, or "" if there is none, and the post."""
    if match := _FASTTEXT_PREFIX.match(line):
        return match[1], line[match.end() :]
    if match := _FASTTEXT_SUFFIX.search(line):
        return match[1], line[: match.start()]
    return "", line
