"""The base classes of the Keras models."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from amharic_hate.features import Batch, Preprocessor, WordVectors
from amharic_hate.features.post_features import PostFeature
from amharic_hate.features.word_vectors import Embedder
from amharic_hate.models.base import LearningCurves, Model, shared_field
from amharic_hate.models.dataset import Dataset
from amharic_hate.models.fit_cache import get_or_compute
from amharic_hate.models.neural.training_loop import TrainingLoop, ValidationFunction, build_network_targets
from amharic_hate.predict.network import NetworkInputs, NetworkScorer
from amharic_hate.vectors.sources import VectorSource, load_pretrained_source

OptimizerName = Literal["adamw", "adam", "adamax", "nadam", "rmsprop", "sgd", "adadelta", "adagrad"]

MIN_STEPS = 250  # with the one-cycle schedule, a small corpus gets smaller batches to reach this step count
MIN_BATCH_SIZE = 8
THREAT_DROPOUT = 0.3


@dataclass(eq=False)
class TrainedNetwork:
    """A trained Keras model, the scorer that runs it, and its learning curves."""

    keras_model: Any
    scorer: NetworkScorer
    curves: LearningCurves

    @cached_property
    def portable_scorer(self) -> NetworkScorer:
        """`scorer`, with the Keras model exported to ONNX."""
        from amharic_hate.models.neural.keras_export import export_network

        return replace(self.scorer, body=export_network(self.keras_model))


@dataclass(repr=False, eq=False)
class KerasModel(Model):
    """A Keras network. A subclass implements `fit_embedder` and `build_outputs`."""

    optimizer: OptimizerName = "adamw"
    """The Keras optimizer."""
    learning_rate: PositiveFloat = 0.003
    """Peak learning rate."""
    schedule: Literal["one-cycle", "constant"] = "one-cycle"
    """Learning rate schedule: warmup and cosine decay, or constant."""
    weight_decay: NonNegativeFloat = 0.05
    """Decoupled weight decay."""
    batch_size: PositiveInt = 64
    """Posts per step. With one-cycle, a small corpus gets smaller batches, to reach 250 steps."""
    epochs: PositiveInt = 8
    """Training epochs."""
    votes: bool = True
    """Use the annotators' votes as soft targets, if the corpus has them."""
    preprocessor: Preprocessor | None = shared_field(None)
    seed: int = shared_field(0)

    def fit_embedder(self, batch: Batch, dataset: Dataset) -> tuple[Embedder, NetworkInputs]:
        """Return the embedder for the training posts `batch`, and its output on them."""
        raise NotImplementedError

    def fit_post_features(self, batch: Batch, dataset: Dataset) -> list[PostFeature]:
        """Return the extractors of the per-post inputs that follow the vectors and the mask."""
        return []

    def build_outputs(self, inputs: list[Any], training_inputs: NetworkInputs, class_count: int) -> list[Any]:
        """Apply the layers to the symbolic `inputs`.

        Args:
            inputs: Vectors, shape (n_posts, n_tokens, n_dimensions); the padding mask, shape
                (n_posts, n_tokens, 1); and one tensor per post feature.
            training_inputs: The training posts, for data-dependent initialization.
            class_count: The number of classes.

        Returns:
            Scores, shape (n_posts, class_count), and features, shape (n_posts, n_features).
        """
        raise NotImplementedError

    def compute_loss(self, scores: Any, features: Any, targets: Any, progress: Any) -> Any:
        """Return the loss of each post, shape (n_posts,).

        Args:
            scores: The first output of `build_outputs`.
            features: The second output of `build_outputs`.
            targets: From `build_network_targets`.
            progress: The proportion of training steps completed.
        """
        from amharic_hate.models.neural.keras_backend import keras

        # Keras's own cross-entropy requires each row of targets, and of scores, to sum to 1.
        return -keras.ops.sum(targets * keras.ops.log(scores + 1e-9), axis=1)

    def build_network(
        self, training_inputs: NetworkInputs, class_count: int, has_threat_output: bool = False
    ) -> Any:
        """Return the untrained `keras.Model`. A threat output adds two columns to its scores."""
        from amharic_hate.models.neural.keras_backend import keras

        feature_shapes = [features.shape[1:] for features in training_inputs.post_features]
        shapes = [(None, training_inputs.table.shape[1]), (None, 1), *feature_shapes]
        inputs = [keras.Input(shape) for shape in shapes]
        scores, features = self.build_outputs(inputs, training_inputs, class_count)
        if has_threat_output:
            threat_features = keras.layers.Dropout(THREAT_DROPOUT)(features)
            scores = keras.layers.Concatenate()([scores, keras.layers.Dense(2, "softmax")(threat_features)])
        return keras.Model(inputs, [scores, features])

    def _fit(self, dataset: Dataset, validation_set: Dataset | None) -> None:
        batch = self.get_preprocessor().encode_texts(dataset.texts)
        self.network_ = self._train_network(batch, dataset, validation_set)

    def build_scorer(self, portable: bool = False) -> Any:
        return self.network_.portable_scorer if portable else self.network_.scorer

    def get_learning_curves(self) -> LearningCurves:
        return self.network_.curves

    def _train_network(
        self, batch: Batch, dataset: Dataset, validation_set: Dataset | None
    ) -> TrainedNetwork:
        from amharic_hate.models.neural import keras_training
        from amharic_hate.models.neural.keras_backend import keras

        embedder, inputs = self.fit_embedder(batch, dataset)
        post_features = self.fit_post_features(batch, dataset)
        inputs = replace(inputs, post_features=[extractor(batch) for extractor in post_features])
        keras.utils.clear_session()  # otherwise memory grows with every fold
        keras.utils.set_random_seed(self.seed)
        has_threat_output = dataset.has_threat_labels and not self.is_detector
        network = self.build_network(inputs, len(dataset.classes), has_threat_output)
        predict_function = keras_training.build_predict_function(network)
        scorer = NetworkScorer(
            embedder, predict_function, None, inputs.max_words, post_features, has_threat_output
        )

        batch_size = self.batch_size
        if self.schedule == "one-cycle":
            batch_size = min(batch_size, max(len(batch) * self.epochs // MIN_STEPS, MIN_BATCH_SIZE))
        targets = build_network_targets(dataset, self.votes, has_threat_output)
        loop = TrainingLoop(inputs, targets, len(dataset.classes), self.epochs, batch_size, self.seed)
        optimizer_config = keras_training.OptimizerConfig(
            self.optimizer, self.learning_rate, self.schedule, self.weight_decay, loop.step_count
        )
        train_step = keras_training.build_train_step(
            network, self.compute_loss, optimizer_config, targets.shape[1]
        )
        validate = None if validation_set is None else self._build_validation_function(scorer, validation_set)
        return TrainedNetwork(network, scorer, loop.run_epochs(train_step, self.name, validate))

    def _build_validation_function(
        self, scorer: NetworkScorer, validation_set: Dataset
    ) -> ValidationFunction:
        inputs = scorer.build_inputs(self.get_preprocessor().encode_texts(validation_set.texts))
        label_indices, class_count = validation_set.label_indices, len(validation_set.classes)
        return lambda: (scorer.run_body(inputs, lambda scores, _: scores[:, :class_count]), label_indices)


@dataclass(repr=False, eq=False)
class WordVectorModel(KerasModel):
    """A Keras network on frozen word vectors."""

    vectors: VectorSource | None = shared_field(None)

    def fit_embedder(self, batch: Batch, dataset: Dataset) -> tuple[Embedder, NetworkInputs]:
        vectors = get_word_vectors(self.vectors, batch, dataset, self.get_preprocessor())
        return vectors, NetworkInputs(*vectors.embed_batch(batch))


def get_word_vectors(
    source: VectorSource | None, batch: Batch, dataset: Dataset, preprocessor: Preprocessor
) -> WordVectors:
    """Return the vectors of `source` (default: pretrained) for the training posts `batch`, once per fold."""
    cache_key = source and source.key, dataset.fingerprint, repr(preprocessor)
    return get_or_compute(cache_key, lambda: (source or load_pretrained_source())(batch))


def sample_input_arrays(inputs: NetworkInputs, sample_size: int, seed: int) -> list[np.ndarray]:
    """Return the input arrays of `sample_size` random posts, truncated just above the median length."""
    post_indices = np.random.default_rng(seed).permutation(len(inputs.tokens))[:sample_size]
    return inputs.build_arrays(post_indices, int(np.median(inputs.tokens.lengths)) + 1)
