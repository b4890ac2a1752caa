"""Lossless splitting into sentences and words."""

import re
from collections.abc import Iterator
from itertools import pairwise

from amharic_hate.text.letters import JOINER, LETTER
from amharic_hate.text.lexicon import fold_letters
from amharic_hate.text.steps import URL

L = f"[{LETTER}]"
# A dot ends a sentence only after two letters and before a space, which excludes ዓ.ም. and 3.5.
_TERMINATOR = rf"(?:[።፧፨?!]|፡ ?፡|(?<![A-Za-z:])::|(?<={L}{{2}}|[a-z]{{2}})\.(?=\s))"
_CLOSER = r"(?:[)\]\"'»›”’]| ?(?:[»›”]|>>))"
_SENTENCE_END = re.compile(rf"{URL.pattern}|{_TERMINATOR}[።፧፨?!፡:.]*(?P<closers>{_CLOSER}*)\s*|\n\s*")
_QUOTATION = re.compile(r'«[^«»\n]*»|‹[^‹›\n]*›|“[^“”\n]*”|‘[^‘’\n]*’|<<[^<>\n]*>>|"[^"\n]*"')
# A quotation is the object of a form of አለ ("say") that follows it, at most three words later.
_FOLLOWING_WORDS = re.compile(rf"[ ፣,]*((?:{L}+ ){{0,3}}{L}+)")
_VERB_ENDING = "[ችቸቹኝኛንነናህሀሽሻውዉዋትታኩኳክሁምልላለሉ]"
_REPORTING_VERB = re.compile(
    rf"\b(?!አለም)(?:(?:[አያባካሲቢሊይትእ]|እያ|ስላ|እንዳ|[ስብልሳአ][ትንይ]|እን|[የበለከ](?:ሚ|ም|ምት|ምን)|እንደሚ|አላ)[ልለሉላሏ]"
    rf"|ተ?ብ[ሎላለዬየሏ]|[በከለ]?ማለ[ትቱቴቷታ]|(?:[ተሲይ]|እ?የተ|የሚ|በመ)ባ[ለልሉላ]|ስል|ስ[ለላ](?=\w)|በ[ልሉ])"
    rf"{_VERB_ENDING}{{0,4}}\b"
)
_TOKEN_PATTERNS = [
    URL.pattern,
    r"[@#]\w+",
    f"{L}+(?:(?<!{L}{{3}})[/.]{L}+)*",  # a word or a short form
    r"\d+(?:[.,:፡]\d+)*",
    rf"[^\W\d{LETTER}]+",
    r"\s+",
    "::+|፡፡+",
    f"[\U0001f1e6-\U0001f1ff]{{2}}|.(?:\u200d[^\\w\\s]|[{JOINER}\U0001f3fb-\U0001f3ff])*",
]
_TOKEN = re.compile("|".join(_TOKEN_PATTERNS))


def _precedes_reporting_verb(text: str, offset: int) -> bool:
    words = _FOLLOWING_WORDS.match(text, offset)
    return bool(words and _REPORTING_VERB.search(fold_letters(words[1])))


def _find_sentence_boundaries(text: str) -> Iterator[int]:
    quoted_offsets: set[int] = set()
    for quotation in _QUOTATION.finditer(text):
        if _precedes_reporting_verb(text, quotation.end()):
            quoted_offsets.update(range(*quotation.span()))
    for match in _SENTENCE_END.finditer(text, len(text) - len(text.lstrip())):
        is_url = match[1] is not None
        # This also covers a quotation in apostrophes or without its opening mark.
        is_reported = match["closers"] and _precedes_reporting_verb(text, match.end("closers"))
        if not (is_url or is_reported or match.start() in quoted_offsets):
            yield match.end()


def split_sentences(text: str) -> list[str]:
    """Return the sentences with their closing punctuation and trailing space. They concatenate to `text`.

    A quotation stays in one sentence with the reporting verb that follows it.
    """
    boundaries = [0, *_find_sentence_boundaries(text), len(text)]
    return [text[start:end] for start, end in pairwise(boundaries) if start < end]


def split_words(text: str) -> list[str]:
    """Return the words, numbers, URLs, punctuation and whitespace runs. They concatenate to `text`."""
    return [match[0] for match in _TOKEN.finditer(text)]
