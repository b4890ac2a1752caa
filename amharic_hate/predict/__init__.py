"""Saved models and the `Classifier` that runs them. Nothing here imports a training library."""

from amharic_hate.predict.classifier import Classifier, load
from amharic_hate.predict.explain import WordAttribution
from amharic_hate.predict.operating_point import OperatingPoint
from amharic_hate.predict.results import Prediction, PredictionBatch

__all__ = ["Classifier", "OperatingPoint", "Prediction", "PredictionBatch", "WordAttribution", "load"]
