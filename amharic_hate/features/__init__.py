"""Conversion of raw posts to arrays, shared by training and prediction. Needs only the base install."""

from amharic_hate.features.batch import Batch
from amharic_hate.features.ngrams import HashedVocabulary, NgramIndex
from amharic_hate.features.preprocessor import Preprocessor
from amharic_hate.features.word_vectors import WordVectors

__all__ = ["Batch", "HashedVocabulary", "NgramIndex", "Preprocessor", "WordVectors"]
