"""A CNN-LSTM on a frozen encoder (Anjum, 2024, chapter 7)."""

from dataclasses import dataclass
from typing import Any

from pydantic import PositiveFloat, PositiveInt

from amharic_hate.models.base import Proportion
from amharic_hate.models.neural.encoders import FrozenEncoderModel
from amharic_hate.predict.network import NetworkInputs


@dataclass(repr=False, eq=False)
class EncoderCnnLstm(FrozenEncoderModel):
    """A convolution and an LSTM on a frozen encoder's token states."""

    name = "encoder-cnn-lstm"

    filters: PositiveInt = 64
    """Number of convolution filters."""
    kernel_size: PositiveInt = 3
    """Width of the convolution, in tokens."""
    lstm_units: PositiveInt = 32
    """Size of the LSTM's state."""
    dropout: Proportion = 0.2
    """Dropout rate of the token states and of the features."""
    learning_rate: PositiveFloat = 0.001
    epochs: PositiveInt = 4

    def build_outputs(self, inputs: list[Any], training_inputs: NetworkInputs, class_count: int) -> list[Any]:
        from amharic_hate.models.neural.layers import (
            LastTimestep,
            add_output_layers,
            layers,
            standardize_vectors,
        )

        states, mask = inputs
        states = layers.SpatialDropout1D(self.dropout)(
            standardize_vectors(states, mask, training_inputs.table)
        )
        convolution = layers.Conv1D(self.filters, self.kernel_size, padding="same", activation="relu")
        feature_maps = convolution(states)
        lstm_states = layers.LSTM(self.lstm_units, return_sequences=True)(feature_maps)
        return add_output_layers([LastTimestep()(lstm_states, mask)], class_count, self.dropout)
