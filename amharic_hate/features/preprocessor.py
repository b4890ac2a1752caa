"""The single path from raw text to tokens, in training and in prediction."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import groupby
from operator import itemgetter
from typing import Any

from amharic_hate.features.batch import Batch
from amharic_hate.features.groups import Group, load_groups
from amharic_hate.features.word_cache import WordCache
from amharic_hate.serialization.serializable import Serializable, serialized_field
from amharic_hate.text import Normalizer
from amharic_hate.text.lexicon import fold_letters
from amharic_hate.text.reading import Reader

Span = tuple[int, int]

MODEL_NORMALIZER_OPTIONS = {"keep_hashtags": True, "keep_latin": True, "keep_marks": True}

# "Ethnic group" and "faith" plus a rare letter: not real words, but they share n-grams with real ones.
_MASK_TOKENS = {"ethnic": "ብሄርጛ", "religious": "እምነትጛ"}
# Plural, article and object suffixes are masked with the stem. አማራ followed by ጭ is the word "option".
_SUFFIX_PATTERN = "(?![ጨ-ጮ])[ዎወችቹቻቸውዉዊዋያዬንኑኖናምሙሞስሱሶትቱቶክኩኮ]*"


class Preprocessor(Serializable, serialized_name="Reading"):
    """Undoes disguises, cleans, tokenizes and masks group names.

    Attributes:
        normalizer: Keyword arguments of `Normalizer`.
        undisguise: Whether to undo disguises before cleaning.
        masks: For each mask token, the stems that it replaces. A leading space anchors a stem to the start
            of a word.
    """

    normalizer: dict[str, Any] = serialized_field("normalizer", default_factory=dict)
    undisguise: bool = serialized_field("undisguise", default=False)
    masks: dict[str, list[str]] = serialized_field("masks", default_factory=dict)

    @classmethod
    def from_options(
        cls,
        normalizer_options: Mapping[str, Any] = MODEL_NORMALIZER_OPTIONS,
        undisguise: bool = True,
        mask_groups: bool = True,
    ) -> "Preprocessor":
        """Build a preprocessor for training.

        Args:
            normalizer_options: Keyword arguments of `Normalizer`.
            undisguise: Whether to undo disguises. Applies only to the "amharic" profile.
            mask_groups: Whether to replace each group name with the mask token of its kind, so that no
                score depends on which group is named. Applies only to the "amharic" profile.
        """
        normalizer = Normalizer(**normalizer_options)
        if normalizer.settings["profile"] != "amharic":
            return cls(normalizer.settings)
        groups_by_kind = load_groups() if mask_groups else {}
        masks = {
            _MASK_TOKENS[kind]: _collect_stems(groups.values(), normalizer)
            for kind, groups in groups_by_kind.items()
        }
        return cls(normalizer.settings, undisguise, masks)

    @property
    def is_amharic(self) -> bool:
        """Whether the normalizer's profile is "amharic"."""
        return bool(self.normalizer.get("profile", "amharic") == "amharic")

    def encode_texts(self, texts: Sequence[str], cache: WordCache | None = None) -> Batch:
        """Return the raw `texts` as a tokenized batch, with the vocabulary of `cache` if there is one."""
        cleaned_texts = self.clean_texts(texts)
        if cache is None:
            return Batch.from_cleaned(cleaned_texts, self._mask_words, texts)
        return Batch(*cache.encode_texts(cleaned_texts), texts, cleaned_texts=cleaned_texts)

    def locate_tokens(self, batch: Batch, post_indices: list[int], positions: list[int]) -> Iterator[Span]:
        """Yield the span in its raw text of the token at each position of each post of `batch`.

        Args:
            batch: From `encode_texts`.
            post_indices: The post of each token, in ascending order.
            positions: The index of each token in its post.
        """
        for index, pairs in groupby(zip(post_indices, positions, strict=True), itemgetter(0)):
            text, cleaned_text = batch.raw_texts[index], batch.cleaned_texts[index]
            words, folded_text, tokens = cleaned_text.split(), fold_letters(text), None
            for _, position in pairs:
                span = _find_verbatim_word(words[position], folded_text, cleaned_text)
                if span is None:  # tracking offsets through every edit is exact, but 20 times as slow
                    tokens = tokens or self._reader.tokens(text)
                    span = tokens[position].start, tokens[position].end
                yield span

    def create_word_cache(self) -> WordCache:
        """Return an empty cache for `encode_texts`."""
        return WordCache(self._mask_words)

    def clean_texts(self, texts: Sequence[str]) -> list[str]:
        """Return the tokens of each text before masking, joined by spaces."""
        return self._reader.read(texts)

    def find_masks(self, cleaned_text: str) -> Iterator[tuple[int, str]]:
        """Yield the end offset and mask token of each stem in `cleaned_text`, which starts with a space."""
        pattern, token_by_stem = self._stem_matcher
        return ((match.end(1), token_by_stem[match[1]].strip()) for match in pattern.finditer(cleaned_text))

    def _mask_words(self, words: list[str]) -> list[str]:
        if not self.masks:
            return words
        pattern, token_by_stem = self._stem_matcher
        return pattern.sub(lambda match: token_by_stem[match[1]], " " + " ".join(words)).split()

    @cached_property
    def _reader(self) -> Reader:
        return Reader(self.normalizer, self.undisguise)

    @cached_property
    def _stem_matcher(self) -> tuple[re.Pattern[str], dict[str, str]]:
        token_by_stem = {
            stem: f" {token}" if stem.startswith(" ") else token
            for token, stems in self.masks.items()
            for stem in stems
        }
        # Grouped by first character, because `re` tries alternatives sequentially.
        tails_by_head: dict[str, list[str]] = {}
        for stem in sorted(token_by_stem, key=len, reverse=True):
            tails_by_head.setdefault(re.escape(stem[0]), []).append(re.escape(stem[1:]))
        alternatives = "|".join(f"{head}(?:{'|'.join(tails)})" for head, tails in tails_by_head.items())
        return re.compile(f"({alternatives}){_SUFFIX_PATTERN}"), token_by_stem


def _find_verbatim_word(word: str, text: str, cleaned_text: str) -> Span | None:
    """Return the span of the first `word` in `text`, or None if cleaning may have moved or changed it."""
    if "<" in text or text.count(word) != cleaned_text.count(word):
        return None
    start, cleaned_start = text.find(word), cleaned_text.find(word)
    end, cleaned_end = start + len(word), cleaned_start + len(word)
    neighbors = text[start - 1 : start], text[end : end + 1]
    cleaned_neighbors = (
        cleaned_text[cleaned_start - 1 : cleaned_start],
        cleaned_text[cleaned_end : cleaned_end + 1],
    )
    return None if any(map(str.isalpha, neighbors + cleaned_neighbors)) else (start, end)


def _collect_stems(groups: Collection[Group], normalizer: Normalizer) -> list[str]:
    def clean_forms(*forms: str) -> set[str]:
        words = {normalizer.clean(word) for group in groups for form in forms for word in group[form]}
        return {word for word in words if " " not in word}

    stems = clean_forms("stems")
    # A name that contains no stem also occurs inside other words, so it matches only at a word's start.
    names = {
        name if any(stem in name for stem in stems) else f" {name}" for name in clean_forms("names", "people")
    }
    return sorted(stems | names)
