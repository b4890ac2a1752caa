"""The compiled prediction and training functions of a Keras model."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from amharic_hate.models.neural.keras_backend import keras, tf
from amharic_hate.models.neural.training_loop import TrainStep
from amharic_hate.predict.scorers import PredictFunction

LossFunction = Callable[[Any, Any, Any, Any], Any]  # (scores, features, targets, progress) -> loss per post

WARMUP_PROPORTION = 0.15  # of all steps
INITIAL_RATE_DIVISOR = 25


@dataclass(frozen=True)
class OptimizerConfig:
    """A Keras optimizer and its learning rate schedule over `step_count` steps."""

    name: str
    learning_rate: float
    schedule: str
    weight_decay: float
    step_count: int

    def build_optimizer(self) -> Any:
        """Return a new `keras.Optimizer`."""
        learning_rate: Any = self.learning_rate
        if self.schedule == "one-cycle":
            warmup_steps = int(self.step_count * WARMUP_PROPORTION)
            learning_rate = keras.optimizers.schedules.CosineDecay(
                self.learning_rate / INITIAL_RATE_DIVISOR,
                self.step_count - warmup_steps,
                warmup_target=self.learning_rate,
                warmup_steps=warmup_steps,
            )
        options = {"learning_rate": learning_rate, "weight_decay": self.weight_decay or None}
        return keras.optimizers.get({"class_name": self.name, "config": options})


def get_input_signature(network: Any) -> list[Any]:
    """Return a `tf.TensorSpec` for each input of `network`."""
    return [tf.TensorSpec(tensor.shape, name=f"input_{index}") for index, tensor in enumerate(network.inputs)]


def build_predict_function(network: Any) -> PredictFunction:
    """Return the forward pass of `network` as a function of NumPy arrays."""
    forward_pass = tf.function(
        lambda *inputs: network(list(inputs)), input_signature=get_input_signature(network), autograph=False
    )
    return lambda *inputs: [output.numpy() for output in forward_pass(*inputs)]


def build_train_step(
    network: Any, compute_loss: LossFunction, config: OptimizerConfig, target_count: int
) -> TrainStep:
    """Return a function that applies one gradient update to `network`."""
    optimizer = config.build_optimizer()
    optimizer.build(network.trainable_variables)
    signature = [*get_input_signature(network), tf.TensorSpec((None, target_count))]

    @tf.function(input_signature=signature, autograph=False)
    def update_weights(*arrays: Any) -> Any:
        *inputs, targets = arrays
        with tf.GradientTape() as tape:
            scores, features = network(inputs, training=True)
            progress = tf.cast(optimizer.iterations, "float32") / config.step_count
            loss = tf.reduce_mean(compute_loss(scores, features, targets, progress)) + sum(network.losses)
        optimizer.apply(tape.gradient(loss, network.trainable_variables))
        return scores, loss

    def train_step(*arrays: np.ndarray) -> tuple[np.ndarray, float]:
        scores, loss = update_weights(*arrays)
        return scores.numpy(), float(loss)

    return train_step
