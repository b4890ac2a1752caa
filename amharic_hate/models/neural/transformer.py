"""Fine-tuning of a pretrained encoder."""

import hashlib
from dataclasses import dataclass, replace

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from amharic_hate.features import Preprocessor
from amharic_hate.io.paths import get_cache_directory
from amharic_hate.models.base import LearningCurves, Proportion, shared_field
from amharic_hate.models.dataset import Dataset
from amharic_hate.models.neural.encoders import EncoderModel
from amharic_hate.models.neural.training_loop import TrainingLoop, build_network_targets
from amharic_hate.predict.network import NetworkScorer


@dataclass(repr=False, eq=False)
class Transformer(EncoderModel):
    """The encoder `base`, fine-tuned with a softmax layer on its mean token state."""

    name = "transformer"

    learning_rate: PositiveFloat = 5e-5
    """Peak learning rate."""
    warm_up: Proportion = 0.1
    """Proportion of the steps in which the learning rate increases."""
    weight_decay: NonNegativeFloat = 0.01
    """Decoupled weight decay."""
    batch_size: PositiveInt = 32
    """Posts per step."""
    epochs: PositiveInt = 3
    """Training epochs. An interrupted fit resumes after its last completed epoch."""
    frozen_layers: NonNegativeInt = 0
    """Number of lower encoder layers that are not trained, which saves time and memory."""
    preprocessor: Preprocessor | None = shared_field(None)
    seed: int = shared_field(0)

    def _fit(self, dataset: Dataset, validation_set: Dataset | None) -> None:
        encoder = self.load_encoder()  # first, since it names the extra if PyTorch is missing
        from amharic_hate.models.neural import torch_backend

        if self.frozen_layers:
            encoder.freeze_layers(self.frozen_layers)
        class_count, has_threat_output = len(dataset.classes), dataset.has_threat_labels
        self.module_ = torch_backend.SequenceClassifier(encoder, class_count, has_threat_output, self.seed)
        predict_function = torch_backend.build_predict_function(self.module_)
        self.scorer_ = NetworkScorer(encoder.subwords, predict_function, has_threat_output=has_threat_output)
        self.portable_scorer_: NetworkScorer | None = None

        inputs = self.scorer_.build_inputs(self.get_preprocessor().encode_texts(dataset.texts))
        targets = build_network_targets(dataset, True, has_threat_output)
        loop = TrainingLoop(inputs, targets, class_count, self.epochs, self.batch_size, self.seed)
        fit_key = hashlib.sha256(repr((self.get_params(), dataset.fingerprint)).encode()).hexdigest()[:24]
        checkpoint_path = get_cache_directory() / "checkpoints" / f"{fit_key}.pt"
        trainer = torch_backend.ModuleTrainer(
            self.module_,
            self.learning_rate,
            self.weight_decay,
            self.warm_up,
            loop.step_count,
            checkpoint_path,
        )
        self.curves_ = loop.run_epochs(trainer.train_step, self.name, checkpoint=trainer)
        checkpoint_path.unlink(missing_ok=True)

    def build_scorer(self, portable: bool = False) -> NetworkScorer:
        if not portable:
            return self.scorer_
        if self.portable_scorer_ is None:
            from amharic_hate.models.neural.torch_backend import export_module

            graph = export_module(self.module_, self.module_.encoder.embedding_size)
            self.portable_scorer_ = replace(self.scorer_, body=graph)
        return self.portable_scorer_

    def get_learning_curves(self) -> LearningCurves:
        return self.curves_
