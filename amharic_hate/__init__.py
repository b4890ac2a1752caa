"""Find hate and offensive speech in Amharic, and normalize Ethiopic text."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from amharic_hate.errors import UserError, translate_import_errors
from amharic_hate.text import Normalizer, clean, normalize, tokenize

if TYPE_CHECKING:
    from amharic_hate.config import Config
    from amharic_hate.predict import load
    from amharic_hate.training.adaptation import adapt_classifier
    from amharic_hate.training.run import train

__all__ = [
    "Config",
    "Normalizer",
    "UserError",
    "adapt_classifier",
    "clean",
    "load",
    "normalize",
    "tokenize",
    "train",
]

# Imported on first use, so that the normalizer alone does not load NumPy.
_LAZY_MODULES = {
    "load": "predict",
    "Config": "config",
    "train": "training.run",
    "adapt_classifier": "training.adaptation",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY_MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    with translate_import_errors():
        return getattr(import_module(f"{__name__}.{_LAZY_MODULES[name]}"), name)
