"""Match a user's terms in posts, including inflected, disguised and Latin-script forms."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
import regex

from amharic_hate.constants import MAX_POST_CHARS
from amharic_hate.errors import UserError
from amharic_hate.features.batch import Batch
from amharic_hate.features.latin_spellings import LatinSpellingIndex
from amharic_hate.features.preprocessor import Preprocessor
from amharic_hate.text import lexicon
from amharic_hate.text.affixes import guess_base_forms
from amharic_hate.text.transliteration import transliterate_word

MAX_TERMS = 10_000
MAX_TERM_CHARS = 200
TOKEN_CACHE_SIZE = 2**17

_NORMALIZER_OPTIONS = {"keep_hashtags": True, "keep_latin": True}
_LITERAL = regex.compile(r"\d+|\p{Regional_Indicator}{2}|[\p{Extended_Pictographic}\p{So}]+")
_EMOJI_MODIFIERS = re.compile("[\ufe0e\ufe0f\u200d\U0001f3fb-\U0001f3ff]")
_URL_OR_HANDLE = re.compile(r"(?:https?://|www\.)\S+|(?<!\w)@\w+")
_SPACED_LETTERS = re.compile(r"(?<!\w)[^\W_]([\W_])[^\W_](?:\1[^\W_])+(?![^\W_])")
_LATIN_LETTER = re.compile("[A-Za-z]")
_LEETSPEAK = re.compile(r"(?<=[A-Za-z])[013457@$'’]{1,2}(?=[A-Za-z])|(?<=[A-Za-z]{2})[034@](?!\w)")
_LEETSPEAK_LETTERS = str.maketrans("013457@$", "oieastas", "'’")
_ELONGATION = re.compile(r"([a-z])\1{2,}")


class _Pattern(NamedTuple):
    """One way to write a term: consecutive words, and emoji or numbers anywhere in the post."""

    term_index: int
    words: tuple[str, ...]
    literals: re.Pattern[str] | None


class Watchlist:
    """A list of words, phrases, emoji and numbers to find in posts.

    Args:
        terms: The terms as typed. A trailing * matches any ending of the last word.
        credit: The attribution to show with the results, for a third party's list.
    """

    def __init__(self, terms: Iterable[str], credit: str | None = None) -> None:
        self.terms = list(dict.fromkeys(" ".join(term.split()) for term in terms if term.strip()))
        self.credit = credit
        if len(self.terms) > MAX_TERMS:
            raise UserError(f"the watchlist has {len(self.terms):,} terms; the limit is {MAX_TERMS:,}")
        self._preprocessor = Preprocessor.from_options(_NORMALIZER_OPTIONS, True, False)
        self._plain_preprocessor = Preprocessor.from_options(_NORMALIZER_OPTIONS, False, False)
        self._patterns = [pattern for item in enumerate(self.terms) for pattern in self._parse_term(*item)]
        self._words_by_form: dict[str, set[str]] = defaultdict(set)
        for word in {word for pattern in self._patterns for word in pattern.words}:
            for form in _get_word_forms(word):
                self._words_by_form[form].add(word)
        self._wildcard_stems = tuple(form[:-1] for form in self._words_by_form if form.endswith("*"))
        self._latin_index = LatinSpellingIndex(self._words_by_form)
        self._find_words = lru_cache(TOKEN_CACHE_SIZE)(self._find_words_uncached)

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(Watchlist, self.terms, self.credit), ()

    def match(self, texts: Sequence[str]) -> list[list[str]]:
        """Return the terms that occur in each text, in the order of `self.terms`."""
        texts = [text[:MAX_POST_CHARS] for text in texts]
        # The second reading keeps Latin words untransliterated, and joins letters without a dictionary.
        reread = [
            index
            for index, text in enumerate(texts)
            if _LATIN_LETTER.search(text) or _SPACED_LETTERS.search(text)
        ]
        readings = [
            (self._preprocessor.encode_texts(texts), range(len(texts))),
            (self._plain_preprocessor.encode_texts([_undo_disguises(texts[i]) for i in reread]), reread),
        ]
        candidates = {
            (text_indices[post_index], pattern)
            for batch, text_indices in readings
            for post_index, pattern in self._iter_phrase_matches(batch)
        }
        wordless_patterns = [pattern for pattern in self._patterns if not pattern.words]
        if any(pattern.literals for pattern in self._patterns):
            texts = [_EMOJI_MODIFIERS.sub("", _URL_OR_HANDLE.sub(" ", text)) for text in texts]
        candidates.update(
            (index, pattern)
            for pattern in wordless_patterns
            for index, text in enumerate(texts)
            if _has_literals(text, pattern)
        )
        matches: list[list[str]] = [[] for _ in texts]
        pairs = {
            (index, pattern.term_index)
            for index, pattern in candidates
            if _has_literals(texts[index], pattern)
        }
        for index, term_index in sorted(pairs):
            matches[index].append(self.terms[term_index])
        return matches

    def _parse_term(self, term_index: int, term: str) -> Iterator[_Pattern]:
        if len(term) > MAX_TERM_CHARS:
            raise UserError(
                f"the term {term[:30]!r}... has over {MAX_TERM_CHARS} characters; write one term per line"
            )
        plain_term = _undo_disguises(term.removeprefix("@"))
        literals = [
            rf"(?<!\d)(?<!\d[.,]){literal}(?![.,]?\d)" if literal.isdigit() else re.escape(literal)
            for literal in _LITERAL.findall(_EMOJI_MODIFIERS.sub("", plain_term))
        ]
        words = next(self._plain_preprocessor.encode_texts([plain_term]).iter_sentences())
        if not words and not literals:
            raise UserError(f"the term {term!r} has no letters, digits or emoji; remove it")
        all_literals = re.compile("".join(f"(?=.*?{literal})" for literal in literals), re.DOTALL)
        spellings = [words, next(self._preprocessor.encode_texts([plain_term]).iter_sentences())]
        spellings.append(list(map(_transliterate_word, words)))
        if words and term.endswith("*"):
            spellings = [[*words[:-1], f"{words[-1]}*"]]
        for spelling in dict.fromkeys(map(tuple, spellings)):
            if spelling or not words:
                yield _Pattern(term_index, spelling, all_literals if literals else None)

    def _find_words_uncached(self, token: str) -> tuple[str, ...]:
        """Return the words of the patterns that `token` is a form of."""
        if token.isascii():
            doubled, single = (_ELONGATION.sub(replacement, token) for replacement in (r"\1\1", r"\1"))
            forms = {token, doubled, single, token.removesuffix("s"), *self._latin_index.find_words(doubled)}
        else:
            forms = guess_base_forms(token)
        for form in [form for form in forms if form.startswith(self._wildcard_stems)]:
            forms.update(f"{stem}*" for stem in self._wildcard_stems if form.startswith(stem))
        return tuple({word for form in forms for word in self._words_by_form.get(form, ())})

    def _iter_phrase_matches(self, batch: Batch) -> Iterator[tuple[int, _Pattern]]:
        """Yield the post index and the pattern of each occurrence of a pattern's words."""
        words_by_token = [self._find_words(token) for token in batch.vocabulary.words]
        matching_mask = np.array(list(map(bool, words_by_token)), bool)
        positions = np.flatnonzero(matching_mask[batch.token_ids])
        post_indices = batch.offsets.searchsorted(positions, "right") - 1
        occurrences: dict[str, set[tuple[int, int]]] = defaultdict(set)
        for post_index, position, token_id in np.c_[
            post_indices, positions, batch.token_ids[positions]
        ].tolist():
            for word in words_by_token[token_id]:
                occurrences[word].add((post_index, position))
        for pattern in self._patterns:
            for post_index, start in occurrences.get(pattern.words[0], ()) if pattern.words else ():
                following = enumerate(pattern.words[1:], start + 1)
                if all((post_index, position) in occurrences.get(word, ()) for position, word in following):
                    yield post_index, pattern


def _has_literals(text: str, pattern: _Pattern) -> bool:
    return pattern.literals is None or bool(pattern.literals.match(text))


def _undo_disguises(text: str) -> str:
    """Join letters that have one repeated separator, and replace leetspeak inside Latin words."""
    text = _SPACED_LETTERS.sub(lambda match: match[0][::2], _URL_OR_HANDLE.sub(" ", text))
    return _LEETSPEAK.sub(lambda match: match[0].translate(_LEETSPEAK_LETTERS), text)


def _transliterate_word(word: str) -> str:
    """Return the Ethiopic reading of a Latin word that is not a frequent English or Oromo word."""
    if not word.isascii() or word in lexicon.load_word_list("foreign"):
        return word
    return transliterate_word(word).spelling or word


def _get_word_forms(word: str) -> set[str]:
    """Return `word` and each of its base forms that is more frequent than it."""
    costs = lexicon.load_word_costs()
    bases = {base for base in guess_base_forms(word) if len(base) > 2 and base in costs}
    return {word, *(base for base in bases if costs[base] < costs.get(word, np.inf))}
