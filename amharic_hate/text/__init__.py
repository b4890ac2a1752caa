"""Ethiopic text: normalizing, cleaning, splitting and transliterating it."""

from amharic_hate.text.letters import Letter, decompose
from amharic_hate.text.normalizer import Normalizer
from amharic_hate.text.numerals import from_geez, to_geez
from amharic_hate.text.sera import from_sera, to_sera
from amharic_hate.text.splitting import split_sentences, split_words
from amharic_hate.text.tracking import Change, Token

_default_normalizer = Normalizer()
normalize = _default_normalizer.normalize
clean = _default_normalizer.clean
tokenize = _default_normalizer.tokenize

__all__ = [
    "Change",
    "Letter",
    "Normalizer",
    "Token",
    "clean",
    "decompose",
    "from_geez",
    "from_sera",
    "normalize",
    "split_sentences",
    "split_words",
    "to_geez",
    "to_sera",
    "tokenize",
]
