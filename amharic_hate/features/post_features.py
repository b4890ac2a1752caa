"""Post-level features that a network takes in addition to its word vectors."""

from functools import partial

import numpy as np
import regex

from amharic_hate.features.batch import Batch
from amharic_hate.features.ngrams import NgramIndex
from amharic_hate.serialization.serializable import Serializable, serialized_field

_SOCIAL_PATTERNS = (r"#\w", r"@\w", "!", r"[?፧]", r"\p{Extended_Pictographic}")


class PostFeature(Serializable, serialized_name=None):
    """A function from a batch to an array of shape (n_posts, n_features)."""

    def __call__(self, batch: Batch) -> np.ndarray:
        raise NotImplementedError


class SocialFeatures(PostFeature, serialized_name="Social"):
    """Log counts of hashtags, mentions, exclamation marks, question marks and emoji."""

    def __call__(self, batch: Batch) -> np.ndarray:
        patterns = [regex.compile(pattern) for pattern in _SOCIAL_PATTERNS]
        counts = np.array(
            [[len(pattern.findall(text)) for pattern in patterns] for text in batch.raw_texts], np.float32
        )
        return np.log1p(counts if batch.source_indices is None else counts[batch.source_indices])


class LexiconFeatures(PostFeature, serialized_name="WordList"):
    """The log of the summed weights of a post's lexicon words.

    Attributes:
        index: The keys of the lexicon's words.
        weights: Shape (len(index) + 1, n_features). The last row, for all other words, is zero.
    """

    index: NgramIndex = serialized_field("index")
    weights: np.ndarray = serialized_field("weights")

    def __call__(self, batch: Batch) -> np.ndarray:
        word_weights = batch.compute_word_table(self, partial(self.index.sum_by_word, self.weights))
        return np.log1p(batch.sum_by_post(word_weights))
