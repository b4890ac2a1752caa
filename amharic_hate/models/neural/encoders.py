"""The base classes of models that use a pretrained Hugging Face encoder."""

from dataclasses import dataclass, replace
from typing import Any

from amharic_hate.errors import translate_import_errors
from amharic_hate.features import Batch
from amharic_hate.features.word_vectors import Embedder
from amharic_hate.models.base import Model, shared_field
from amharic_hate.models.dataset import Dataset
from amharic_hate.models.fit_cache import get_or_compute
from amharic_hate.models.neural.base import KerasModel
from amharic_hate.predict.network import NetworkInputs, NetworkScorer

DEFAULT_BASE = "Davlan/afro-xlmr-base"


@dataclass(repr=False, eq=False)
class EncoderModel(Model):
    """A model that uses the encoder `base`, a Hugging Face name or a directory."""

    memory_gigabytes = 6.0

    base: str = shared_field(DEFAULT_BASE)

    def validate_params(self) -> None:
        with translate_import_errors("transformer"):
            from amharic_hate.models.neural.pretrained import load_tokenizer

        load_tokenizer(self.base, self.get_preprocessor().is_amharic)

    def load_encoder(self) -> Any:
        """Return the `PretrainedEncoder` of `base`."""
        with translate_import_errors("transformer"):
            from amharic_hate.models.neural.pretrained import PretrainedEncoder

        return PretrainedEncoder(self.base, self.get_preprocessor().is_amharic)


@dataclass(repr=False, eq=False)
class FrozenEncoderModel(EncoderModel, KerasModel):
    """A Keras network on a frozen encoder's token states."""

    def fit_embedder(self, batch: Batch, dataset: Dataset) -> tuple[Embedder, NetworkInputs]:
        self.encoder_ = get_or_compute(self.base, self.load_encoder)
        states = get_or_compute(
            (self.base, dataset.fingerprint, repr(self.preprocessor)),
            lambda: self.encoder_.build_embedder(half_precision=True).embed_batch(batch),
        )
        return self.encoder_.build_embedder(), NetworkInputs(*states)

    def _fit(self, dataset: Dataset, validation_set: Dataset | None) -> None:
        super()._fit(dataset, None)  # encoding `validation_set` is too slow for a learning curve

    def build_scorer(self, portable: bool = False) -> NetworkScorer:
        scorer = super().build_scorer(portable)
        return replace(scorer, embedder=self.encoder_.portable_embedder) if portable else scorer
