"""Adaptation of a saved model to a user's labels. It needs only the base install."""

from amharic_hate.training.adaptation.adapt import adapt_classifier
from amharic_hate.training.adaptation.result import AdaptationResult

__all__ = ["AdaptationResult", "adapt_classifier"]
