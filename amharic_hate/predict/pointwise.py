"""The fast form of a network whose first layers read one word at a time."""

import numpy as np

from amharic_hate.features import Batch, HashedVocabulary, WordVectors
from amharic_hate.features.word_vectors import Embedder
from amharic_hate.predict.network import NetworkInputs, NetworkScorer
from amharic_hate.predict.scorers import PredictFunction
from amharic_hate.serialization.serializable import serialized_field


class ProjectedEmbedder(Embedder, serialized_name="ProjectedVectors", since_format=2):
    """Applies a network's per-word layers once per distinct word, instead of once per token.

    Attributes:
        vectors: The word vectors.
        projection: Maps vectors (n_words, n_dimensions) to feature maps (n_words, n_filters).
    """

    vectors: WordVectors = serialized_field("vectors")
    projection: PredictFunction = serialized_field("projection")

    def embed_batch(self, batch: Batch) -> tuple[np.ndarray, Batch]:
        """Return the feature maps of the batch's vocabulary, and `batch` itself."""
        return batch.compute_word_table(self, self._project_words), batch

    def _project_words(self, vocabulary: HashedVocabulary) -> np.ndarray:
        [feature_maps] = self.projection(self.vectors.lookup_vectors(vocabulary))
        feature_maps[-1] = 0  # the padding row
        return feature_maps


class IndexedInputs(NetworkInputs):
    """Inputs for a graph that gathers its own rows from the table, which avoids a copy per token."""

    def build_arrays(self, post_indices: np.ndarray, width: int) -> list[np.ndarray]:
        """Return the table, and token IDs of shape (n_posts, width rounded up to even), padded with -1."""
        return [self.table, self.tokens.pad_token_ids(post_indices, width + width % 2)]


class IndexedNetworkScorer(NetworkScorer, serialized_name="IndexedNetwork", since_format=2):
    """A `NetworkScorer` whose body takes `IndexedInputs`."""

    def build_inputs(self, batch: Batch) -> NetworkInputs:
        """Embed `batch`."""
        return IndexedInputs(*self.embedder.embed_batch(batch))
