"""Hyperparameter search, with a final evaluation on a separate test set."""

from amharic_hate.errors import translate_import_errors

with translate_import_errors():
    from amharic_hate.search.run import search
    from amharic_hate.search.space import Space

__all__ = ["Space", "search"]
