"""Comparison of several models on the same folds, with paired significance tests."""

from amharic_hate.errors import translate_import_errors

with translate_import_errors():
    from amharic_hate.comparison.run import compare

__all__ = ["compare"]
