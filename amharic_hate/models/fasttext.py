"""fastText's supervised classifier."""

import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import PositiveFloat, PositiveInt

from amharic_hate.errors import UserError
from amharic_hate.features import HashedVocabulary, NgramIndex, Preprocessor
from amharic_hate.models.base import Model, shared_field
from amharic_hate.models.dataset import Dataset
from amharic_hate.models.ngram import validate_ngram_range
from amharic_hate.predict.scorers import FastTextScorer, Scorer

MIN_UPDATES = 30_000  # a small corpus gets more epochs, to reach this many gradient updates
BUCKET_TABLE_SIZE = 2**24  # floats. With one thread, fastText relies on a large table's zeroed memory.
_LABEL_PREFIX = "__label__"
_END_OF_SENTENCE = "</s>"


@dataclass(repr=False, eq=False)
class FastText(Model):
    """Trains with the fastText library, and stores the product of its two matrices as a linear model."""

    name = "fasttext"
    is_fast = True

    dimensions: PositiveInt = 32
    """Size of the hidden layer."""
    shortest: PositiveInt = 2
    """Minimum character n-gram length."""
    longest: PositiveInt = 4
    """Maximum character n-gram length."""
    epochs: PositiveInt = 5
    """Training epochs. A small corpus gets more, up to 30,000 updates."""
    learning_rate: PositiveFloat = 0.3
    """Initial learning rate."""
    preprocessor: Preprocessor | None = shared_field(None)
    seed: int = shared_field(0)

    def validate_params(self) -> None:
        validate_ngram_range(self.name, self.shortest, self.longest)

    def _fit(self, dataset: Dataset, validation_set: Dataset | None) -> None:
        native_model = self.train_native_model(dataset)
        class_indices = [int(label.removeprefix(_LABEL_PREFIX)) for label in native_model.labels]
        output_matrix = np.zeros((len(dataset.classes), self.dimensions), np.float32)
        output_matrix[class_indices] = native_model.get_output_matrix()
        logits = native_model.get_input_matrix() @ output_matrix.T

        words = [word for word in native_model.words if word != _END_OF_SENTENCE]
        # fastText lists a word before its n-grams, and `hash_ngrams` lists it after them.
        input_rows = np.concatenate([np.roll(native_model.get_subwords(word)[1], -1) for word in words])
        all_keys, _ = HashedVocabulary(words).hash_ngrams((self.shortest, self.longest))
        keys, first_indices = np.unique(all_keys, return_index=True)
        table = np.pad(logits[input_rows[first_indices]], ((0, 1), (0, 0)))  # a zero row for unknown n-grams
        table = np.pad(table, ((0, 0), (1, 0)), constant_values=1)  # a first column that counts n-grams
        index = NgramIndex(keys, self.shortest, self.longest)
        bias = logits[native_model.get_word_id(_END_OF_SENTENCE)]
        self.scorer_ = FastTextScorer(index, table, bias, {"label": len(dataset.classes)})

    def train_native_model(self, dataset: Dataset) -> Any:
        """Return the fastText library's model of `dataset`. Its labels are the class indices."""
        import fasttext

        sentences = self.get_preprocessor().encode_texts(dataset.texts).iter_sentences()
        lines = [
            f"{_LABEL_PREFIX}{label_index} {' '.join(words)}\n"
            for label_index, words in zip(dataset.label_indices, sentences, strict=True)
        ]
        np.random.default_rng(self.seed).shuffle(lines)
        with tempfile.TemporaryDirectory() as directory:
            path = Path(directory, "posts.txt")
            path.write_text("".join(lines), encoding="utf-8")
            try:
                return fasttext.train_supervised(
                    str(path),
                    dim=self.dimensions,
                    minn=self.shortest,
                    maxn=self.longest,
                    bucket=BUCKET_TABLE_SIZE // self.dimensions,
                    epoch=max(self.epochs, MIN_UPDATES // len(lines)),
                    lr=self.learning_rate,
                    seed=self.seed % 2**31,
                    thread=1,  # deterministic only with one thread
                    verbose=0,
                )
            except RuntimeError as error:
                raise UserError(
                    f"training diverged; set fasttext.learning_rate below {self.learning_rate}"
                ) from error

    def build_scorer(self, portable: bool = False) -> Scorer:
        return self.scorer_
