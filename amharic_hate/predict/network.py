"""Inference with a neural network over posts of variable length."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from threading import current_thread, main_thread

import numpy as np

from amharic_hate.features import Batch
from amharic_hate.features.ngrams import expand_ranges
from amharic_hate.features.post_features import PostFeature
from amharic_hate.features.word_vectors import Embedder
from amharic_hate.predict.scorers import PredictFunction, Scorer, Scores
from amharic_hate.serialization.serializable import serialized_field

TOKENS_PER_BUCKET = 2048  # keeps a network's activations in the CPU cache
MAX_UNSORTED_TOKENS = 128  # with padding; up to this many, one call is faster than length buckets
MAX_THREADS = 4


@dataclass(eq=False)
class NetworkInputs:
    """The embedded posts of a batch.

    Attributes:
        table: Input vectors, shape (n_rows, n_dimensions). The last row is zero, for padding.
        tokens: The posts as indices into `table`.
        post_features: Arrays of shape (n_posts, n_features).
        max_words: The length that posts are truncated to, if any.
    """

    table: np.ndarray
    tokens: Batch
    post_features: list[np.ndarray] = field(default_factory=list)
    max_words: int | None = None

    def build_arrays(self, post_indices: np.ndarray, width: int) -> list[np.ndarray]:
        """Return vectors (n, width, n_dimensions), a mask (n, width, 1; 0 at padding) and post features."""
        token_ids = self.tokens.pad_token_ids(post_indices, width)
        vectors = self.table[token_ids].astype(np.float32, copy=False)
        mask = (token_ids >= 0).astype(np.float32)[..., None]
        return [vectors, mask, *(features[post_indices] for features in self.post_features)]

    def iter_length_buckets(self) -> Iterator[tuple[np.ndarray, int]]:
        """Yield the post indices and padded width of each bucket of similar lengths, shortest first."""
        order = self.tokens.lengths.argsort(kind="stable")
        widths = np.minimum(np.maximum(self.tokens.lengths[order], 1), self.max_words or 2**30)
        start = 0
        while start < len(order):
            min_width = int(widths[start])
            end = int(widths.searchsorted(min_width + min_width // 4 + 2, "right"))
            end = min(end, start + TOKENS_PER_BUCKET // min_width + 1)
            yield order[start:end], int(widths[end - 1])
            start = end

    def map_buckets(self, function: Callable[[np.ndarray, int], np.ndarray]) -> np.ndarray:
        """Call `function(post_indices, width)` on each bucket, and return its rows in post order."""
        max_length = max(int(self.tokens.lengths.max()), 1)
        if len(self.tokens) * max_length <= MAX_UNSORTED_TOKENS:
            return function(np.arange(len(self.tokens)), min(max_length, self.max_words or max_length))
        buckets, widths = zip(*self.iter_length_buckets(), strict=True)
        # In any other thread, the caller already runs batches in parallel.
        if (
            len(self.tokens.token_ids) < MAX_THREADS * TOKENS_PER_BUCKET
            or current_thread() is not main_thread()
        ):
            sorted_rows = np.concatenate(list(map(function, buckets, widths)))
        else:
            with ThreadPoolExecutor(get_thread_count(MAX_THREADS)) as pool:
                sorted_rows = np.concatenate(list(pool.map(function, buckets, widths)))
        rows = np.empty_like(sorted_rows)
        rows[np.concatenate(buckets)] = sorted_rows
        return rows


class NetworkScorer(Scorer, serialized_name="Network"):
    """Scores posts with a neural network.

    Attributes:
        embedder: Produces the network's input vectors.
        body: Maps `NetworkInputs.build_arrays` to class probabilities and features.
        head: If set, maps the features to the class probabilities, replacing those of `body`.
        max_words: The length that posts are truncated to, if any.
        post_features: Additional inputs of `body`.
        has_threat_output: Whether the probabilities of `body` end with the columns (no threat, threat).
    """

    embedder: Embedder = serialized_field("vectors")
    body: PredictFunction = serialized_field("body")
    head: PredictFunction | None = serialized_field("head", default=None)
    max_words: int | None = serialized_field("max_words", default=None)
    post_features: Sequence[PostFeature] = serialized_field("signals", default=())
    has_threat_output: bool = serialized_field("has_threat_output", since_format=2, default=False)

    def score(self, batch: Batch) -> Scores:
        def apply_head(probabilities: np.ndarray, features: np.ndarray) -> np.ndarray:
            if self.head is None:
                return probabilities
            class_probabilities = self.head(features)[-1]
            return np.hstack([class_probabilities, probabilities[:, class_probabilities.shape[1] :]])

        outputs = self.run_body(self.build_inputs(batch), apply_head)
        if self.has_threat_output:
            return {"label": outputs[:, :-2], "threat": outputs[:, -1:]}
        return {"label": outputs}

    def build_inputs(self, batch: Batch) -> NetworkInputs:
        """Embed `batch` and compute its post features."""
        table, tokens = self.embedder.embed_batch(batch)
        return NetworkInputs(
            table, tokens, [feature(batch) for feature in self.post_features], self.max_words
        )

    def run_body(
        self, inputs: NetworkInputs, select_output: Callable[[np.ndarray, np.ndarray], np.ndarray]
    ) -> np.ndarray:
        """Return `select_output(probabilities, features)` of the body, with one row per post."""

        def run_bucket(post_indices: np.ndarray, width: int) -> np.ndarray:
            return select_output(*self.body(*inputs.build_arrays(post_indices, width)))

        return inputs.map_buckets(run_bucket)


class EncoderEmbedder(Embedder, serialized_name="States"):
    """Embeds each token as the hidden state of a frozen encoder.

    Attributes:
        tokens: Produces the encoder's input embeddings.
        encoder: Maps embeddings and a mask to hidden states, shape (n, width, n_dimensions).
    """

    tokens: Embedder = serialized_field("tokens")
    encoder: PredictFunction = serialized_field("encoder")

    def embed_batch(self, batch: Batch) -> tuple[np.ndarray, Batch]:
        """Return a table of shape (n_tokens + 1, n_dimensions), and the posts as indices into it."""
        inputs = NetworkInputs(*self.tokens.embed_batch(batch))
        offsets, lengths = inputs.tokens.offsets, inputs.tokens.lengths
        sample_state = self.encoder(*inputs.build_arrays(np.zeros(1, int), 1))[0]
        table = np.zeros((offsets[-1] + 1, sample_state.shape[-1]), sample_state.dtype)

        def encode_bucket(post_indices: np.ndarray, width: int) -> np.ndarray:
            vectors, mask = inputs.build_arrays(post_indices, width)
            states = self.encoder(vectors, mask)[0]
            table[expand_ranges(offsets[post_indices], lengths[post_indices])] = states[mask[..., 0] > 0]
            return post_indices

        inputs.map_buckets(encode_bucket)
        return table, Batch.from_lengths(lengths)


def get_thread_count(max_count: int) -> int:
    """Return OMP_NUM_THREADS if it is set, otherwise the CPU count capped at `max_count`."""
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return max(int(limit), 1) if limit.isdecimal() else min(os.cpu_count() or 1, max_count)
