"""The tokenizer and input embeddings of a pretrained encoder."""

from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from amharic_hate.errors import translate_import_errors
from amharic_hate.features.batch import Batch
from amharic_hate.features.ngrams import HashedVocabulary
from amharic_hate.features.word_vectors import Embedder
from amharic_hate.serialization.serializable import serialized_field


class SubwordEmbedder(Embedder, serialized_name="Subwords"):
    """Embeds subword tokens. The matrix is outside the encoder's graph, as ONNX files are limited to 2 GB.

    Attributes:
        tokenizer: The bytes of tokenizer.json.
        rows: The embedding matrix, float16, shape (n_subwords, n_dimensions).
        max_tokens: The encoder's maximum sequence length.
    """

    tokenizer: np.ndarray = serialized_field("tokenizer")
    rows: np.ndarray = serialized_field("rows")
    max_tokens: int = serialized_field("most")

    def embed_batch(self, batch: Batch) -> tuple[np.ndarray, Batch]:
        """Return the embeddings of the subwords that occur in `batch`, and the posts as subword IDs."""
        encodings = self._tokenizer.encode_batch([" ".join(words) for words in batch.iter_sentences()])
        sequences = [encoding.ids for encoding in encodings]
        subword_ids = np.fromiter(chain.from_iterable(sequences), np.int32)
        unique_ids, token_ids = np.unique(subword_ids, return_inverse=True)
        lengths = np.array([len(sequence) for sequence in sequences], np.int32)
        table = np.pad(self.rows[unique_ids], ((0, 1), (0, 0)))
        return table, Batch(HashedVocabulary(()), token_ids, lengths)

    @cached_property
    def _tokenizer(self) -> Any:
        with translate_import_errors():
            from tokenizers import Tokenizer

        tokenizer = Tokenizer.from_buffer(self.tokenizer.tobytes())
        tokenizer.no_padding()
        tokenizer.enable_truncation(self.max_tokens)
        return tokenizer
