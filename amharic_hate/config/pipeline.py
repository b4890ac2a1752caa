"""Construction of the unfitted model that a config describes, with its vectors, guards and calibration."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from amharic_hate.config.sections import get_shared_fields
from amharic_hate.config.settings import Config, check_model_name
from amharic_hate.config.sources import compute_source_digests, read_posts
from amharic_hate.console.progress import print_notice
from amharic_hate.data import get_default_text_sources
from amharic_hate.data.background import Background
from amharic_hate.errors import UserError
from amharic_hate.features import Preprocessor
from amharic_hate.models import MODELS, Augmented, Calibrated, Model, Windowed
from amharic_hate.text.duplicates import compute_duplicate_keys
from amharic_hate.vectors.cache import load_or_train_embedding
from amharic_hate.vectors.embedding import Embedding
from amharic_hate.vectors.files import is_vector_file, read_vectors
from amharic_hate.vectors.settings import PRETRAINED, SHIPPED_TEXT, SHIPPED_TRAINER, TRAINERS, VectorSettings
from amharic_hate.vectors.sources import (
    FixedVectorSource,
    TrainedVectorSource,
    TunedVectorSource,
    VectorSource,
    load_pretrained_source,
)
from amharic_hate.vectors.trainer import EmbeddingTrainer

TEXTS_PER_BATCH = 10_000


def build_preprocessor(config: Config) -> Preprocessor:
    """Return the preprocessor of the `normalizer` and `guards` sections."""
    guards = config.guards
    return Preprocessor.from_options(dict(config.normalizer), guards.undisguise, guards.mask_groups)


def build_model(
    config: Config,
    get_vectors: Callable[[], VectorSource | None] = lambda: None,
    background: Background | None = None,
) -> Model:
    """Return the unfitted model of `config`, inside its calibration and guard wrappers.

    Args:
        config: The run's settings.
        get_vectors: Returns the word vectors. It is called only if a model needs them.
        background: The text to add to every training set, if any.
    """
    preprocessor = build_preprocessor(config)
    shared_values = {
        "preprocessor": preprocessor,
        "head": config.head,
        "base": config.base,
        "seed": config.seed,
    }

    def build_submodel(name: str, ancestors: tuple[str, ...]) -> Model:
        check_model_name(name)
        if name in ancestors:
            raise UserError(f"the section {ancestors[-1]} nests {name} inside itself")
        params: dict[str, Any] = dict(config.sections[name])
        if "models" in params:
            params["models"] = tuple(build_submodel(child, (*ancestors, name)) for child in params["models"])
        if "model" in params:
            params["model"] = build_submodel(params["model"], (*ancestors, name))
        for field in get_shared_fields(name):
            params[field] = get_vectors() if field == "vectors" else shared_values[field]
        return MODELS[name](**params)

    model = build_submodel(config.model, ())
    add_templates = config.guards.harmless_sentences and preprocessor.is_amharic
    if add_templates or background:
        model = Augmented(model, config.seed, add_templates, background)
    model = Calibrated(model, **config.calibration.model_dump(), seed=config.seed)
    return Windowed(model, background=background) if config.guards.passages else model


def resolve_vector_settings(config: Config, public: bool) -> Config:
    """Return `config` with `emb` and `text` set, so that the saved config records what was used.

    Args:
        config: The run's settings.
        public: Whether the corpus is public. If so, the default is to fine-tune the shipped vectors.
    """
    emb = config.emb
    if emb is None:
        has_default_settings = config.text is None and config.vectors == Config().vectors
        can_use_pretrained = not public and has_default_settings and build_preprocessor(config).is_amharic
        emb = PRETRAINED if can_use_pretrained else SHIPPED_TRAINER
    if emb not in (*TRAINERS, PRETRAINED) and not is_vector_file(emb):
        raise UserError(
            f"--emb must be {', '.join(TRAINERS)}, {PRETRAINED} or a .bin or .vec file (or .gz), got {emb!r}"
        )
    text_sources = config.text
    if emb not in TRAINERS:
        if text_sources:
            raise UserError(f"--text trains vectors, but --emb {emb} is already trained; remove one of them")
        text_sources = ()
    elif text_sources is None:
        text_sources = SHIPPED_TEXT if _can_tune_shipped_vectors(config, emb) else get_text_sources(config)
    elif SHIPPED_TEXT[0] in text_sources and not (
        text_sources == SHIPPED_TEXT and _can_tune_shipped_vectors(config, emb)
    ):
        raise UserError(
            f"--text shipped requires --emb {SHIPPED_TRAINER}, the amharic profile, no other --text and no "
            "[vectors] setting but tuning_epochs; name the text instead, as in --text enh afrisenti"
        )
    return config.with_overrides({"emb": emb, "text": text_sources})


def get_text_sources(config: Config) -> tuple[str, ...]:
    """Return `config.text` or, if it is unset, the default unlabeled corpora that are available."""
    if config.text is not None:
        return config.text
    available, missing = get_default_text_sources()
    if missing:
        print_notice(f"Not available, so the vectors are trained without: {', '.join(missing)}.")
    return tuple(available)


def _can_tune_shipped_vectors(config: Config, emb: str) -> bool:
    has_default_settings = config.vectors == VectorSettings(tuning_epochs=config.vectors.tuning_epochs)
    return emb == SHIPPED_TRAINER and has_default_settings and build_preprocessor(config).is_amharic


def build_vector_source(config: Config, excluded_keys: Collection[str]) -> VectorSource:
    """Load or train the word vectors of a config from `resolve_vector_settings`.

    Args:
        config: The run's settings, with `emb` and `text` set.
        excluded_keys: Duplicate keys of the posts to remove from the unlabeled text.
    """
    if config.emb == PRETRAINED:
        return load_pretrained_source()
    preprocessor = build_preprocessor(config)
    if config.emb not in TRAINERS:
        path = Path(str(config.emb)).expanduser()
        return FixedVectorSource(read_vectors(path, preprocessor, config.vectors))
    trainer = EmbeddingTrainer(config.emb, config.vectors, config.seed)
    if config.text == SHIPPED_TEXT:
        return TunedVectorSource(trainer, load_pretrained_source())
    # The expensive step uses the default seed, so that runs with any seed share its cache entry.
    base_trainer = EmbeddingTrainer(config.emb, config.vectors)
    base_embedding = train_text_embedding(
        base_trainer, config.text or (), preprocessor, excluded_keys, config.text_column
    )
    return TrainedVectorSource(trainer, base_embedding)


def train_text_embedding(
    trainer: EmbeddingTrainer,
    sources: Sequence[str],
    preprocessor: Preprocessor,
    excluded_keys: Collection[str] = (),
    text_column: str | None = None,
) -> Embedding | None:
    """Return the cached or newly trained embedding of the text in `sources`, or None if it has no words."""
    digests = compute_source_digests(sources, text_column)
    cache_key = repr((version("amharic-hate"), preprocessor, sorted(excluded_keys), digests))
    return load_or_train_embedding(
        trainer,
        cache_key,
        lambda: read_unlabeled_sentences(sources, preprocessor, excluded_keys, text_column),
    )


def read_unlabeled_sentences(
    sources: Sequence[str],
    preprocessor: Preprocessor,
    excluded_keys: Collection[str] = (),
    text_column: str | None = None,
) -> list[list[str]]:
    """Return the tokens of each distinct text in `sources` whose duplicate key is not in `excluded_keys`."""
    texts = list(dict.fromkeys(read_posts(sources, text_column)))
    if excluded_keys:
        keys = compute_duplicate_keys(texts)
        texts = [text for text, key in zip(texts, keys, strict=True) if key not in excluded_keys]
    preprocessor = replace(
        preprocessor, undisguise=False
    )  # slow on long text, and rare disguises are harmless
    sentences: list[list[str]] = []
    for start in range(0, len(texts), TEXTS_PER_BATCH):
        batch = preprocessor.encode_texts(texts[start : start + TEXTS_PER_BATCH])
        sentences += filter(None, batch.iter_sentences())
    return sentences
