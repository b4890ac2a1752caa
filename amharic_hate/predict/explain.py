"""Word attributions: how strongly each token, scored alone, indicates the post's label.

Removing one word at a time instead would miss both of two insults, because either keeps the score high.
"""

import re
from functools import cached_property
from typing import NamedTuple

import numpy as np

from amharic_hate.features import Batch, HashedVocabulary, Preprocessor
from amharic_hate.predict.decision import LIKELY_THREAT
from amharic_hate.predict.scorers import Scorer, compute_log_probabilities
from amharic_hate.text.lexicon import load_word_list

MAX_WORDS = 5
MIN_RELATIVE_WEIGHT = 0.25  # as a proportion of the post's highest weight

# Marks, and forms of "you" that the stop word list lacks. Hate corpora have "you" mostly in insults.
_FUNCTION_WORD_PATTERN = re.compile(r"[?!]|ነክ|(?:[የለበከ]?[አእ]|[ያላባካየለበከ])ና?ን[ተቺች][ንምስማውኑ]*")


class WordAttribution(NamedTuple):
    """A word that contributed to a label.

    Attributes:
        text: The word as written, `post[start:end]`.
        start: Its first character's index in the post.
        end: The index after its last character.
        weight: How much higher the label's log odds are for this word alone than for a neutral word.
    """

    text: str
    start: int
    end: int
    weight: float


class Explainer:
    """Attributes labels to tokens, with one extra evaluation of `scorer` per distinct word.

    Args:
        scorer: The model.
        preprocessor: The model's preprocessor.
        harmful_mask: True for each harmful class, shape (n_classes,).
    """

    def __init__(self, scorer: Scorer, preprocessor: Preprocessor, harmful_mask: np.ndarray) -> None:
        self._scorer, self._preprocessor, self._harmful_mask = scorer, preprocessor, harmful_mask

    def explain_batch(
        self, posts: list[str], batch: Batch, class_indices: np.ndarray, threats: np.ndarray | None
    ) -> list[tuple[WordAttribution, ...]]:
        """Return up to `MAX_WORDS` distinct words of each post, by descending weight.

        Args:
            posts: The posts as written.
            batch: The encoded posts. Parts of them may have been replaced by as many spaces.
            class_indices: Each post's label, shape (n_posts,).
            threats: Threat scores, shape (n_posts, 1). A likely threat is also explained by that output.
        """
        attributions: list[tuple[WordAttribution, ...]] = [()] * len(batch)
        if not len(batch.token_ids):
            return attributions
        word_ids, word_indices = np.unique(batch.token_ids, return_inverse=True)
        post_indices = np.arange(len(batch)).repeat(batch.lengths)
        # The first occurrence of each word in each post.
        tokens = np.unique(post_indices * len(word_ids) + word_indices, return_index=True)[1]
        post_indices, word_indices = post_indices[tokens], word_indices[tokens]

        word_weights = self._compute_log_odds(batch.vocabulary, word_ids) - self._neutral_log_odds
        weights = word_weights[word_indices, class_indices[post_indices]]
        if threats is not None:
            is_threat = threats[post_indices, 0] >= LIKELY_THREAT
            weights = np.where(is_threat, np.maximum(weights, word_weights[word_indices, -1]), weights)
        weights = weights.round(3)
        function_word_mask = batch.compute_word_table(self, _flag_function_words)[word_ids[word_indices], 0]

        selected = _select_words(weights, post_indices, function_word_mask, tokens)
        post_indices, positions = (
            post_indices[selected],
            tokens[selected] - batch.offsets[post_indices[selected]],
        )
        spans = self._preprocessor.locate_tokens(batch, post_indices.tolist(), positions.tolist())
        for index, (start, end), weight in zip(
            post_indices.tolist(), spans, weights[selected].tolist(), strict=True
        ):
            attributions[index] += (WordAttribution(posts[index][start:end], start, end, weight),)
        return attributions

    def _compute_log_odds(self, vocabulary: HashedVocabulary, word_ids: np.ndarray) -> np.ndarray:
        """Score each word as a post. Returns a column per class and, if the model has it, one for threats."""
        words = list(map(vocabulary.words.__getitem__, word_ids.tolist()))
        scores = self._scorer.score(Batch(vocabulary, word_ids, np.ones(len(words), np.int32), words))
        probabilities = scores["label"].astype(float)
        # A harmful class is compared with the harmless ones, and a harmless class with the harmful ones.
        alternatives = probabilities @ (self._harmful_mask[:, None] != self._harmful_mask)
        if "threat" in scores:
            probabilities = np.hstack([probabilities, scores["threat"]])
            alternatives = np.hstack([alternatives, 1 - scores["threat"]])
        return compute_log_probabilities(probabilities) - compute_log_probabilities(alternatives)

    @cached_property
    def _neutral_log_odds(self) -> np.ndarray:
        """The median over the stop words, capped at even odds."""
        stop_words = sorted(load_word_list("stop_words"))
        log_odds = self._compute_log_odds(
            HashedVocabulary(stop_words), np.arange(len(stop_words), dtype=np.int32)
        )
        return np.minimum(np.median(log_odds, axis=0), 0)


def _flag_function_words(vocabulary: HashedVocabulary) -> np.ndarray:
    stop_words = load_word_list("stop_words")
    flags = [word in stop_words or bool(_FUNCTION_WORD_PATTERN.fullmatch(word)) for word in vocabulary.words]
    return np.array(flags)[:, None]


def _select_words(
    weights: np.ndarray, post_indices: np.ndarray, function_word_mask: np.ndarray, positions: np.ndarray
) -> np.ndarray:
    """Return the indices of the words to report, by post, then by descending weight, then by position."""
    has_content_word = np.bincount(post_indices, (weights > 0) & ~function_word_mask) > 0
    [candidates] = ((weights > 0) & ~(function_word_mask & has_content_word[post_indices])).nonzero()
    candidates = candidates[
        np.lexsort((positions[candidates], -weights[candidates], post_indices[candidates]))
    ]
    top_indices = post_indices[candidates].searchsorted(post_indices[candidates])
    ranks = np.arange(len(candidates)) - top_indices
    is_significant = weights[candidates] >= MIN_RELATIVE_WEIGHT * weights[candidates[top_indices]]
    return candidates[(ranks < MAX_WORDS) & is_significant]
