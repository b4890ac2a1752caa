"""Training of standalone word vectors, for gensim, fastText and `--emb FILE`."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

from amharic_hate.config import Config, pipeline
from amharic_hate.config.sources import read_excluded_keys
from amharic_hate.config.usage import check_keys_used
from amharic_hate.console.progress import print_notice
from amharic_hate.errors import UserError
from amharic_hate.evaluation.experiment import get_input_paths
from amharic_hate.io.output import check_output_path
from amharic_hate.text import Normalizer
from amharic_hate.vectors.files import check_vector_suffix, write_vectors
from amharic_hate.vectors.settings import TRAINERS
from amharic_hate.vectors.trainer import NO_WORDS, EmbeddingTrainer

_USED_KEYS = ("preset", "emb", "text", "text_column", "exclude", "seed", "normalizer", "vectors")
_MODEL_VECTOR_KEYS = ("vectors.tuning_epochs", "vectors.max_words", "vectors.max_ngrams")


def train_vectors(
    config: Config,
    output_path: Path | None = None,
    overwrite: bool = False,
    explicit_keys: Collection[str] = (),
) -> Any:
    """Train `config.emb` on `config.text`.

    Args:
        config: The settings. `emb` must be one of `TRAINERS`.
        output_path: A .bin or .vec file to write, if any.
        overwrite: Whether `output_path` may be replaced.
        explicit_keys: The keys of `config` that are an error if they have no effect.

    Returns:
        The vectors, as gensim's `KeyedVectors`.
    """
    if config.emb not in TRAINERS:
        raise UserError(f"--emb must be a trainer, one of {', '.join(TRAINERS)}, got {config.emb!r}")
    unused_keys = [key for key in config.to_flat_dict() if key.partition(".")[0] not in _USED_KEYS]
    reasons = dict.fromkeys([*unused_keys, *_MODEL_VECTOR_KEYS], "embed does not use it")
    # The model is replaced by one that uses vectors, so that their settings are checked.
    check_keys_used(config, explicit_keys, reasons, [config.with_overrides({"model": "cnn-gru"})])
    if overwrite and not output_path:
        raise UserError("--overwrite has no effect, because no file is written; add --out")
    if output_path:
        check_vector_suffix(output_path)
        check_output_path(output_path, inputs=get_input_paths(config), overwrite=overwrite)
    sources = pipeline.get_text_sources(config)
    if not sources:
        raise UserError("there is no text to train on; give --text a file, a directory or a public corpus")
    print_notice(f"Vectors are trained on {', '.join(sources)}.")
    trainer = EmbeddingTrainer(config.emb, config.vectors, config.seed)
    # Group names are not masked, because other programs will look them up.
    preprocessor = pipeline.build_preprocessor(config.with_overrides({"guards.mask_groups": False}))
    embedding = pipeline.train_text_embedding(
        trainer, sources, preprocessor, read_excluded_keys(config), config.text_column
    )
    if embedding is None:
        raise UserError(NO_WORDS)
    gensim_model = trainer.to_gensim(embedding)
    if output_path:
        write_vectors(gensim_model, output_path)
    return gensim_model.wv


def find_neighbors(vectors: Any, word: str, count: int = 10) -> list[tuple[str, float]]:
    """Return the `count` words of `vectors` nearest to any spelling of `word`, with cosine similarities."""
    normalizer = Normalizer()
    normalized = normalizer.normalize(word)
    spellings = (key for key in vectors.index_to_key if normalizer.normalize(key) == normalized)
    query = word if word in vectors.key_to_index else next(spellings, normalized)
    if query not in vectors:
        raise UserError(f"{word} is not in the vocabulary; only fastText's .bin files cover every word")
    return list(vectors.most_similar(query, topn=count))
