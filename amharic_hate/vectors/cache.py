"""The disk cache of embeddings that were trained on unlabeled text."""

import hashlib
import json
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np
from filelock import FileLock
from safetensors import SafetensorError

from amharic_hate.console.progress import print_notice
from amharic_hate.errors import UserError
from amharic_hate.io.atomic import write_file_atomically
from amharic_hate.io.paths import get_cache_directory
from amharic_hate.vectors.embedding import Embedding
from amharic_hate.vectors.trainer import EmbeddingTrainer, Sentences


def load_or_train_embedding(
    trainer: EmbeddingTrainer, source_key: str, read_sentences: Callable[[], Sentences]
) -> Embedding | None:
    """Return the embedding of `read_sentences()`, or None if there are no sentences.

    An embedding is stored under a digest of its sentences, so that different sources can share it. Reading
    the sentences is slow too, so a pointer file maps each `source_key` to that digest. If the cache is not
    writable, the embedding is trained without it.

    Args:
        trainer: Trains the embedding on a cache miss.
        source_key: A string that changes whenever the result of `read_sentences` may change.
        read_sentences: Returns the tokenized text.
    """
    settings = trainer.settings.model_dump(exclude={"tuning_epochs", "max_words", "max_ngrams"})
    digest = hashlib.sha256(json.dumps([trainer.name, settings, trainer.seed]).encode())
    directory = get_cache_directory() / "vectors"
    pointer_path = directory / f"{hashlib.sha256(digest.digest() + source_key.encode()).hexdigest()[:24]}.txt"
    with suppress(OSError, ValueError, SafetensorError):
        return Embedding.load_file(directory / pointer_path.read_text(encoding="utf-8"))

    if not (sentences := read_sentences()):
        return None
    for sentence in sentences:
        digest.update(" ".join(sentence).encode() + b"\n")
    path = directory / f"{trainer.name}-{digest.hexdigest()[:24]}.safetensors"
    with ExitStack() as stack:
        with suppress(OSError):  # a concurrent run waits for the lock, and then loads the result
            directory.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(path.with_suffix(".lock")))
        embedding = _load_or_train(trainer, sentences, path)
    with suppress(OSError, UserError), write_file_atomically(pointer_path) as temporary_path:
        temporary_path.write_text(path.name, encoding="utf-8")
    return embedding


def _load_or_train(trainer: EmbeddingTrainer, sentences: Sentences, path: Path) -> Embedding:
    with suppress(OSError, SafetensorError):
        return Embedding.load_file(path)
    print_notice(f"Training {trainer.name} vectors on {sum(map(len, sentences)):,} words, for the cache.")
    embedding = trainer.train_embedding(sentences).cast_tables(np.float16)  # halves disk and worker memory
    try:
        with write_file_atomically(path) as temporary_path:
            embedding.save_file(temporary_path)
    except (OSError, SafetensorError, UserError):
        print_notice(f"Cannot write to {path.parent}; set AMHARIC_HATE_CACHE to reuse the vectors.")
    return embedding
