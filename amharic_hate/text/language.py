"""Language identification of posts: which are Amharic, and which parts of them."""

import re
from collections.abc import Sequence
from functools import cache
from itertools import pairwise

from amharic_hate.text import steps, word_language
from amharic_hate.text.letters import (
    LETTER,
    MIN_TIGRINYA_LOG_ODDS,
    MIN_VECTORIZED_BATCH,
    NUMERAL,
    TIGRINYA_LOG_ODDS,
)
from amharic_hate.text.romanized import label_latin_words, remove_letter_styles
from amharic_hate.text.rules import FunctionRule, NamedRules, apply_edits, apply_rules
from amharic_hate.text.tracking import TrackedText

_MIN_TIGRINYA_SCORE = 5.0  # of a segment that counts as Tigrinya
_MIN_TIGRINYA_POST_SCORE = 3.0  # of a post without an Amharic segment
_MIN_AMHARIC_SCORE = 5.0  # of a segment that counts as Amharic in a post that also has Tigrinya

_ETHIOPIC_WORD = re.compile(f"[{LETTER}]+")
_TWO_ETHIOPIC_WORDS = re.compile(f"[{LETTER}] [{LETTER}]")
_LATIN_PHRASE = re.compile(r"[A-Za-z](?<![\w@#/].)[A-Za-z']*+[!-/:-?]*+ (?!http)[A-Za-z]")
_DISCRIMINATIVE_LETTER = re.compile(f"[{''.join(TIGRINYA_LOG_ODDS)}]")
_MENTION = re.compile(r"@[A-Za-z0-9_]+")
_ANY_LETTER = re.compile(rf"[^\W\d_{NUMERAL}]")
_TRAILING_SYMBOLS = re.compile(r"[^\w@#<&]*")

Span = tuple[int, int]
LabeledSpan = tuple[int, int, bool]


@cache
def _build_repair_rules() -> NamedRules:
    rules = steps.build_rules(["html", "invisible", "urls", "rejoin", "shorten", "segment"])
    return [*rules, ("transliterate", FunctionRule(remove_letter_styles))]


def _has_tigrinya_letters(text: str) -> bool:
    """Return whether the letters of `text`, or of a substring, are more typical of Tigrinya than Amharic."""
    total = minimum = 0
    for log_odds in map(TIGRINYA_LOG_ODDS.__getitem__, _DISCRIMINATIVE_LETTER.findall(text)):
        total += log_odds
        if total < minimum:
            minimum = total
        elif total - minimum >= MIN_TIGRINYA_LOG_ODDS:
            return True
    return total > 0


def _label_ethiopic_words(text: str) -> list[LabeledSpan]:
    """Return each Ethiopic word's span and whether it is Amharic, or [] if Tigrinya is not evident."""
    scores = list(map(word_language.score_ethiopic_word, _ETHIOPIC_WORD.findall(text)))
    if -sum(score for score in scores if score < 0) < _MIN_TIGRINYA_POST_SCORE:
        return []
    matches = list(_ETHIOPIC_WORD.finditer(text))
    labels = word_language.label_words(matches, scores)
    tigrinya_score = word_language.compute_max_segment_score(labels, scores, False)
    if tigrinya_score < (_MIN_TIGRINYA_SCORE if any(labels) else _MIN_TIGRINYA_POST_SCORE):
        return []
    # The second bound keeps two appended Tigrinya words from hiding a short Amharic post.
    min_amharic_score = min(_MIN_AMHARIC_SCORE, tigrinya_score / 4)
    has_amharic = word_language.compute_max_segment_score(labels, scores, True) >= min_amharic_score
    return [(*match.span(), has_amharic and label) for match, label in zip(matches, labels, strict=True)]


def _find_foreign_spans(text: str, may_be_tigrinya: bool) -> list[Span] | None:
    """Return the spans of the foreign segments of two or more words, or None if no word is Amharic."""
    latin = label_latin_words(text)
    words = [(*match.span(), label) for match, label in zip(latin.matches, latin.labels, strict=True)]
    if may_be_tigrinya and (ethiopic_words := _label_ethiopic_words(text)):
        words = sorted(words + ethiopic_words)
        has_amharic = any(is_amharic for _, _, is_amharic in words)
    else:
        has_amharic = any(latin.labels) or _ETHIOPIC_WORD.search(text) is not None
    if not has_amharic:
        return None

    spans: list[Span] = []
    # A single foreign word is a loanword or a name, so spans grow by pairs of adjacent foreign words.
    for (start, gap_start, first_is_amharic), (gap_end, end, second_is_amharic) in pairwise(words):
        if not (first_is_amharic or second_is_amharic or _ETHIOPIC_WORD.search(text, gap_start, gap_end)):
            if spans and spans[-1][1] == gap_start:
                start = spans.pop()[0]
            spans.append((start, end))
    return [(start, symbols.end()) for start, end in spans if (symbols := _TRAILING_SYMBOLS.match(text, end))]


def _blank_spans(post: str, spans: list[Span]) -> str:
    return apply_edits(post, [(start, end, " " * (end - start)) for start, end in spans]) if spans else post


def _analyze_post(post: str, may_be_tigrinya: bool) -> tuple[str, str | None]:
    """Return the post with its foreign segments blanked, and the reason to decline it or None."""
    # Most posts are recognized as Amharic without the cost of repairing markup and obfuscation.
    if _TWO_ETHIOPIC_WORDS.search(post) and (spans := _find_foreign_spans(post, may_be_tigrinya)) is not None:
        return _blank_spans(post, spans), None
    if not post.strip():
        return post, "empty"
    text = apply_rules(_build_repair_rules(), post)
    spans = _find_foreign_spans(text, may_be_tigrinya)
    if spans is None:
        if _ETHIOPIC_WORD.search(text):
            return post, "Tigrinya, not Amharic"
        return post, "not Amharic" if _ANY_LETTER.search(_MENTION.sub("", text)) else "no words"
    if spans:
        tracked = TrackedText(post)
        tracked.apply_rules(_build_repair_rules())
        spans = [tracked.get_source_span(*span) for span in spans]
    return _blank_spans(post, spans), None


def extract_amharic(posts: Sequence[str]) -> tuple[list[str], list[str | None]]:
    """Return the Amharic part of each post, and the reason to decline each post that has none.

    Returns:
        texts: Each post, with every Tigrinya, Oromo or English segment of two or more words replaced by as
            many spaces, so that offsets do not change. A declined post is unchanged.
        reasons: None for a post with Amharic in any script or disguise. Otherwise "empty", "no words",
            "not Amharic" or "Tigrinya, not Amharic".
    """
    texts = list(posts)
    reasons: list[str | None] = [None] * len(texts)
    if len(texts) >= MIN_VECTORIZED_BATCH:
        from amharic_hate.text.prefilters import select_foreign_candidates

        tigrinya_indices, indices = select_foreign_candidates(texts)
    else:
        tigrinya_indices = {index for index, post in enumerate(texts) if _has_tigrinya_letters(post)}
        indices = list(range(len(texts)))
    for index in indices:
        post, may_be_tigrinya = texts[index], index in tigrinya_indices
        if may_be_tigrinya or _LATIN_PHRASE.search(post) or not _TWO_ETHIOPIC_WORDS.search(post):
            texts[index], reasons[index] = _analyze_post(post, may_be_tigrinya)
    return texts, reasons


def why_unreadable(posts: Sequence[str]) -> list[str | None]:
    """Return, for each post, None if it contains Amharic, or else the reason to decline it."""
    return extract_amharic(posts)[1]
