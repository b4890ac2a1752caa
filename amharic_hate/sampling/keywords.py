"""Keyword extraction with RAKE, and keyword matching that ignores affixes and spelling variants."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

import numpy as np

from amharic_hate.errors import UserError
from amharic_hate.features import Preprocessor
from amharic_hate.features.terms import Terms, remove_group_masks
from amharic_hate.features.watchlist import Watchlist

MAX_PHRASE_LENGTH = 3  # words; caps a word's RAKE degree per occurrence
MIN_DOCUMENT_FREQUENCY = 2
PSEUDOCOUNT = 3  # shrinks the lift of rare phrases

_CLAUSE_BOUNDARY = re.compile(r"[\n.,;!?()\[\]\"«»“”።፣፤፥፦፧]+|::|፡፡")
_URL = re.compile(r"(?:https?://|www\.)\S+")
Phrase = tuple[str, ...]


def parse_keywords(values: Sequence[str]) -> list[str]:
    """Split the values of --keywords at commas, Ethiopic commas and line breaks."""
    keywords = [part.strip() for part in re.split("[,፣\n]", ",".join(values)) if part.strip()]
    if values and not keywords:
        raise UserError("--keywords is empty; pass words or phrases separated by commas")
    return keywords


def extract_keywords(
    hate: Sequence[str],
    others: Sequence[str] = (),
    count: int = 30,
    preprocessor: Preprocessor | None = None,
) -> list[str]:
    """Return at most `count` unigrams and bigrams of `hate`, highest score first.

    RAKE ranks phrases regardless of class, so its score is multiplied by the log ratio of the phrase's
    frequency in `hate` to its frequency in `others`.

    Args:
        hate: Texts labeled as hate.
        others: Normal or unlabeled texts.
        count: Maximum number of keywords.
        preprocessor: The tokenizer. Default: the models' default.
    """
    preprocessor = remove_group_masks(preprocessor or Preprocessor.from_options())
    phrases_by_post = _split_phrases([*hate, *others], preprocessor)
    hate_phrases, other_phrases = phrases_by_post[: len(hate)], phrases_by_post[len(hate) :]
    degrees: Counter[str] = Counter()
    frequencies: Counter[str] = Counter()
    for phrase in (phrase for phrases in hate_phrases for phrase in phrases):
        frequencies.update(phrase)
        for word in phrase:
            degrees[word] += min(len(phrase), MAX_PHRASE_LENGTH)
    other_counts = _count_candidates(other_phrases)
    scores = {}
    for phrase, hate_count in _count_candidates(hate_phrases).items():
        expected_count = other_counts[phrase] * len(hate) / max(len(others), 1)
        lift = np.log((hate_count + PSEUDOCOUNT) / (expected_count + PSEUDOCOUNT))
        if hate_count >= MIN_DOCUMENT_FREQUENCY and lift > 0:
            rake_score = sum(degrees[word] / frequencies[word] for word in phrase)
            scores[phrase] = lift * rake_score / len(phrase) ** 0.5
    selected: list[Phrase] = []
    for phrase in sorted(scores, key=lambda phrase: (-scores[phrase], phrase)):
        if len(selected) < count and not any((word,) in selected for word in phrase):
            selected.append(phrase)
    return [" ".join(phrase) for phrase in selected]


def match_keywords(posts: Sequence[str], keywords: Sequence[str]) -> list[list[str]]:
    """Return the keywords that occur in each post, by the rules of `Watchlist`."""
    return Watchlist(keywords).match(posts)


def _split_phrases(posts: Sequence[str], preprocessor: Preprocessor) -> list[list[Phrase]]:
    """Return each post's runs of content words, delimited by punctuation and stop words."""
    clauses_by_post = [_CLAUSE_BOUNDARY.split(_URL.sub(".", post)) for post in posts]
    all_clauses = [clause for clauses in clauses_by_post for clause in clauses]
    terms = Terms.from_batch(preprocessor.encode_texts(all_clauses))
    content_words = {terms.names[index] for index in np.flatnonzero(terms.content_mask).tolist()}
    sentences = terms.batch.iter_sentences()

    def iter_runs(words: list[str]) -> Iterator[Phrase]:
        return (tuple(run) for is_content, run in groupby(words, content_words.__contains__) if is_content)

    return [[run for _ in clauses for run in iter_runs(next(sentences))] for clauses in clauses_by_post]


def _count_candidates(phrases_by_post: list[list[Phrase]]) -> Counter[Phrase]:
    """Return the document frequency of each unigram and bigram."""
    return Counter(
        candidate
        for phrases in phrases_by_post
        for candidate in {ngram for phrase in phrases for ngram in (*zip(phrase), *pairwise(phrase))}
    )
