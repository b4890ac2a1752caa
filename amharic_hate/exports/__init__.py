"""Streaming classification of files."""

from amharic_hate.exports.columns import ChunkAnnotator
from amharic_hate.exports.files import classify_file
from amharic_hate.exports.scoring import scoring_ahead

__all__ = ["ChunkAnnotator", "classify_file", "scoring_ahead"]
