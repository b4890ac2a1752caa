"""A batch of tokenized posts, as arrays of token IDs."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count, pairwise
from typing import Any

import numpy as np

from amharic_hate.features.ngrams import (
    HashedVocabulary,
    WordFunction,
    build_count_matrix,
    compute_offsets,
    expand_ranges,
    sum_rows,
)


def split_tokens(cleaned_texts: Sequence[str]) -> tuple[list[str], np.ndarray]:
    """Return the tokens of all `cleaned_texts`, concatenated, and each text's token count."""
    lengths = np.array([text.count(" ") + 1 if text else 0 for text in cleaned_texts], np.int32)
    return " ".join(cleaned_texts).split(), lengths


@dataclass(eq=False)
class Batch:
    """Tokenized posts. Each distinct word is stored once, so per-word features are computed once.

    Attributes:
        vocabulary: The distinct words. In prediction it is a cache that also has other batches' words.
        token_ids: Indices into `vocabulary` of the tokens of all posts, concatenated, shape (n_tokens,).
        lengths: The token count of each post, shape (n_posts,).
        raw_texts: The posts before preprocessing.
        source_indices: For a batch of windows, the index in `raw_texts` of each window's post.
        cleaned_texts: The tokens of each of `raw_texts` before masking, joined by spaces.
        offsets: The start of each post in `token_ids`, followed by n_tokens, shape (n_posts + 1,).
    """

    vocabulary: HashedVocabulary
    token_ids: np.ndarray
    lengths: np.ndarray
    raw_texts: Sequence[str] = ()
    source_indices: np.ndarray | None = None
    cleaned_texts: Sequence[str] = ()

    def __post_init__(self) -> None:
        self.offsets = compute_offsets(self.lengths)

    def __len__(self) -> int:
        return len(self.lengths)

    @classmethod
    def from_cleaned(
        cls,
        cleaned_texts: Sequence[str],
        map_words: Callable[[list[str]], list[str]] = list,
        raw_texts: Sequence[str] = (),
    ) -> "Batch":
        """Build a batch from posts whose tokens are joined by single spaces.

        Args:
            cleaned_texts: The posts after cleaning.
            map_words: Returns a replacement for each distinct word.
            raw_texts: The posts before cleaning.
        """
        tokens, lengths = split_tokens(cleaned_texts)
        id_by_word: dict[str, int] = defaultdict(count().__next__)
        token_ids = np.fromiter(map(id_by_word.__getitem__, tokens), np.int32, len(tokens))
        vocabulary = HashedVocabulary(map_words(list(id_by_word)))
        return cls(vocabulary, token_ids, lengths, raw_texts, cleaned_texts=cleaned_texts)

    @classmethod
    def from_lengths(cls, lengths: np.ndarray) -> "Batch":
        """Build a batch with consecutive token IDs, to index a table that has one row per token."""
        return cls(HashedVocabulary(()), np.arange(lengths.sum(), dtype=np.int32), lengths)

    def build_count_matrix(self) -> Any:
        """Return the word counts as a sparse matrix of shape (n_posts, n_words)."""
        return build_count_matrix(self.token_ids, self.offsets, len(self.vocabulary))

    def compute_word_table(self, owner: object, function: WordFunction) -> np.ndarray:
        """Return the rows of `function`, indexable by `token_ids`. The caller must not modify them.

        Args:
            owner: Identifies `function` to a vocabulary that caches its rows.
            function: Computes the rows of any list of words.
        """
        return self.vocabulary.compute_table(owner, function, self.token_ids)

    def sum_by_post(self, table: np.ndarray) -> np.ndarray:
        """Sum the rows of `table` (n_words, n_columns) over each post's tokens: (n_posts, n_columns)."""
        return sum_rows(table, self.token_ids, self.offsets)

    def extract_windows(
        self, post_indices: np.ndarray, starts: np.ndarray | int, lengths: np.ndarray
    ) -> "Batch":
        """Return a batch whose row i is `lengths[i]` tokens of post `post_indices[i]`, from `starts[i]`."""
        token_indices = expand_ranges(self.offsets[post_indices] + starts, lengths)
        source_indices = post_indices if self.source_indices is None else self.source_indices[post_indices]
        return Batch(self.vocabulary, self.token_ids[token_indices], lengths, self.raw_texts, source_indices)

    def pad_token_ids(self, post_indices: np.ndarray, width: int) -> np.ndarray:
        """Return the posts' token IDs, truncated or padded with -1: shape (len(post_indices), width)."""
        if not len(self.token_ids):
            return np.full((len(post_indices), width), -1, np.int32)
        positions = np.arange(width)
        token_ids = self.token_ids.take(self.offsets[post_indices, None] + positions, mode="clip")
        token_ids[positions >= self.lengths[post_indices, None]] = -1
        return token_ids

    def iter_sentences(self) -> Iterator[list[str]]:
        """Yield the words of each post."""
        tokens = list(map(self.vocabulary.words.__getitem__, self.token_ids.tolist()))
        return (tokens[start:end] for start, end in pairwise(self.offsets))
