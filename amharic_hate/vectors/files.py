"""Reading and writing of fastText and word2vec files: .bin and .vec, optionally gzipped for reading."""

import codecs
import gzip
import shutil
import tempfile
from collections import defaultdict
from dataclasses import replace
from io import BufferedIOBase
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
from gensim.models import FastText, KeyedVectors
from gensim.models.fasttext import load_facebook_vectors, save_facebook_model

from amharic_hate.errors import UserError
from amharic_hate.features import HashedVocabulary, Preprocessor, WordVectors
from amharic_hate.io.atomic import write_file_atomically
from amharic_hate.text import Normalizer
from amharic_hate.vectors.compact import set_word_vectors
from amharic_hate.vectors.embedding import Embedding
from amharic_hate.vectors.settings import VectorSettings

VECTOR_SUFFIXES = (".bin", ".vec")
_FASTTEXT_MAGIC = (793712314).to_bytes(4, "little")
_PROBE_LINE_COUNT = 100  # lines that determine the dimensions of a .vec file without a header


def is_vector_file(name: str | Path) -> bool:
    """Return whether `name` ends in .bin, .vec, .bin.gz or .vec.gz."""
    return str(name).removesuffix(".gz").lower().endswith(VECTOR_SUFFIXES)


def open_vectors(path: Path) -> Any:
    """Return the file at `path` as gensim's `KeyedVectors`. A .bin file may be fastText's or word2vec's."""
    if not is_vector_file(path):
        raise UserError(f"{path}: a vector file must end in .bin, .vec, .bin.gz or .vec.gz")
    if not path.is_file():
        raise UserError(f"{path}: no such vector file")
    absolute_path = str(path.absolute())  # gensim would parse some relative paths as URLs
    is_compressed = path.suffix == ".gz"
    try:
        with gzip.open(path) if is_compressed else path.open("rb") as file:
            if file.peek(4).startswith(_FASTTEXT_MAGIC):
                return (
                    _load_compressed_fasttext(file) if is_compressed else load_facebook_vectors(absolute_path)
                )
            if path.name.removesuffix(".gz").lower().endswith(".bin"):
                return KeyedVectors.load_word2vec_format(absolute_path, binary=True, unicode_errors="replace")
            return _parse_text_vectors(file)
    except MemoryError:
        raise UserError(
            f"{path} does not fit in memory; use a .vec file, which has no n-gram table"
        ) from None
    except Exception as error:  # gensim raises many types, including AssertionError
        if isinstance(error, OSError) and error.strerror:
            raise UserError(f"cannot read or decompress {path}: {error.strerror}") from error
        raise UserError(
            f"{path} is truncated, or is not a fastText or word2vec file ({type(error).__name__}); "
            "download or export it again"
        ) from error


def _load_compressed_fasttext(file: BufferedIOBase) -> Any:
    """Decompress `file` to a temporary file, since gensim reads the matrices from the raw file descriptor."""
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "vectors.bin")
        with path.open("wb") as output_file:
            shutil.copyfileobj(file, output_file)
        return load_facebook_vectors(str(path))


def _parse_text_vectors(file: BufferedIOBase) -> KeyedVectors:
    """Parse a .vec file. Unlike gensim's parser, this accepts a token that contains spaces."""
    first_line = file.readline().removeprefix(codecs.BOM_UTF8)
    header = first_line.split()
    has_header = len(header) == 2 and all(field.isdigit() for field in header)
    lines = filter(bytes.strip, file if has_header else chain([first_line], file))
    probe_lines = list(islice(lines, _PROBE_LINE_COUNT))
    field_counts = [len(line.split()) for line in probe_lines]
    dimensions = int(header[1]) if has_header else int(np.bincount(field_counts).argmax()) - 1
    vector_by_token: dict[str, np.ndarray] = {}
    line_count = 0
    for line_count, line in enumerate(chain(probe_lines, lines), 1):  # noqa: B007
        fields = line.rsplit(None, dimensions)
        token = fields[0].decode(errors="replace") if len(fields) > dimensions else " "
        vector_by_token.setdefault(token, np.array(fields[-dimensions:], np.float32).reshape(dimensions))
    if has_header and line_count < int(header[0]):
        raise EOFError
    vectors = KeyedVectors(dimensions)
    vectors.add_vectors(list(vector_by_token), np.asarray_chkfinite(list(vector_by_token.values())))
    vectors.expandos["count"] = np.arange(len(vectors), 0, -1)  # a file is sorted by decreasing frequency
    return vectors


def read_vectors(path: Path, preprocessor: Preprocessor, settings: VectorSettings) -> WordVectors:
    """Return the vectors of the file at `path`, keyed by the spellings that `preprocessor` produces."""
    embedding = Embedding.from_gensim(open_vectors(path))
    cleaned_words = Normalizer(**preprocessor.normalizer).clean_many(embedding.words)
    # Cleaning would turn a phrase or a token with an invalid byte into another word.
    spellings = [
        "" if " " in spelling or " " in word or "\ufffd" in word else spelling
        for word, spelling in zip(embedding.words, cleaned_words, strict=True)
    ]
    if not any(spellings):
        raise UserError(f"{path} has no words in the model's script; check that it is for this language")
    vectors = embedding.to_word_vectors(settings.max_words, settings.max_ngrams, spellings)
    words = [spelling for spelling in dict.fromkeys(spellings) if spelling][: settings.max_words]
    return _add_mask_vectors(vectors, words, preprocessor)


def _add_mask_vectors(vectors: WordVectors, words: list[str], preprocessor: Preprocessor) -> WordVectors:
    """Give each masked form of `words` the mean vector of the group names that it replaces."""
    masked_sentences = replace(preprocessor, undisguise=False).encode_texts(words).iter_sentences()
    names_by_form = defaultdict(list)
    for word, tokens in zip(words, masked_sentences, strict=True):
        if len(tokens) == 1 and any(mask_token in tokens[0] for mask_token in preprocessor.masks):
            names_by_form[tokens[0]].append(word)
    for mask_token in preprocessor.masks:
        # Without a bare name, use the inflected names, or else the word that the mask token is derived from.
        inflected_names = [
            name for form, names in names_by_form.items() if mask_token in form for name in names
        ]
        names_by_form.setdefault(mask_token, inflected_names or [mask_token[:-1]])
    if not names_by_form:
        return vectors
    means = [
        vectors.lookup_vectors(HashedVocabulary(names))[:-1].mean(axis=0) for names in names_by_form.values()
    ]
    return set_word_vectors(vectors, list(names_by_form), np.array(means))


def write_vectors(model: Any, path: Path) -> None:
    """Write the gensim `model` to `path`, in the format of its suffix."""
    with write_file_atomically(path) as temporary_path:
        is_binary = path.suffix.lower() == ".bin"
        if is_binary and isinstance(model, FastText):
            save_facebook_model(model, str(temporary_path))
        else:
            model.wv.save_word2vec_format(str(temporary_path), binary=is_binary)


def check_vector_suffix(path: Path) -> None:
    """Raise `UserError` unless `write_vectors` can write `path`."""
    if path.suffix.lower() not in VECTOR_SUFFIXES:
        raise UserError(f"{path}: an output vector file must end in .bin or .vec")
