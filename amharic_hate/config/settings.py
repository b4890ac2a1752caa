"""The configuration of a run. Flags, TOML files, presets and searches all produce a `Config`."""

import difflib
import tomllib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, Literal

import tomli_w
from pydantic import Field, PositiveInt, SerializeAsAny, ValidationError

from amharic_hate.config.overrides import expand_dotted_keys, merge_dicts, read_toml
from amharic_hate.config.sections import (
    CalibrationSettings,
    GuardSettings,
    Location,
    NormalizerSection,
    Section,
    Sources,
    get_model_section_class,
)
from amharic_hate.errors import UserError, format_validation_error
from amharic_hate.features.preprocessor import MODEL_NORMALIZER_OPTIONS
from amharic_hate.io.paths import ASSETS_DIRECTORY
from amharic_hate.models import MODELS
from amharic_hate.models.heads import Head
from amharic_hate.models.neural.encoders import DEFAULT_BASE
from amharic_hate.text import Normalizer
from amharic_hate.vectors.settings import VectorSettings

PRESETS_DIRECTORY = ASSETS_DIRECTORY / "presets"
MACHINE_KEYS = ("out", "jobs", "cluster")  # they do not affect results, so config.toml omits them


class Config(Section):
    """The validated settings of a run. docs/settings.md lists the keys.

    Each model's section is a keyword too: `Config(cnn_gru={"epochs": 4})` or `Config(**{"cnn-gru": ...})`.
    """

    preset: str | None = None
    """A built-in config that supplies the defaults: `thesis`."""
    data: Sources = ()
    """Labeled files or corpus names, pooled. Empty selects the default corpus."""
    test: Sources = ()
    """Labeled files or corpus names to score on instead of cross-validating."""
    unlabelled: Sources = ()
    """Files or corpus names whose posts count as `normal`."""
    exclude: Sources = ()
    """Files or corpus names whose posts neither the model nor its vectors may train on."""
    background: bool = False
    """Also train on news, chat and contrast sentences, as the shipped model does. They are never scored."""
    classes: Literal[2, 3, 4] | None = None
    """The number of classes. If unset, the finest scheme that the labels allow."""
    labels: dict[str, str] = Field(default={})
    """A table that maps labels to classes or to `skip`."""
    text_column: str | None = None
    """The column of the posts in input files. If unset, it is detected."""
    label_column: str | None = None
    """The column of the labels in input files. If unset, it is detected."""
    folds: int = Field(default=10, ge=2)
    """The number of cross-validation folds."""
    seed: int = Field(default=0, ge=0, lt=2**32)
    """The random seed of the folds and the models."""
    model: str = "blend"
    """The name of the model to train. Each model has a section of that name."""
    head: Head = "softmax"
    """The classifier on top of the CNN-GRU's features."""
    emb: Location | None = None
    """A vector trainer, `pretrained` or a file. If unset, `fasttext-sg`, or `pretrained` for your corpus."""
    text: Sources | None = None
    """Unlabeled text for the vectors, or `shipped` to fine-tune the shipped vectors."""
    base: Location = DEFAULT_BASE
    """The name or directory of a Hugging Face encoder."""
    out: Location | None = None
    """The output directory. If unset, a new directory in `runs/`."""
    jobs: PositiveInt | None = None
    """The number of worker processes. If unset, as many as the cores and free memory allow."""
    cluster: str | None = None
    """The address of a Dask scheduler whose workers run the fits."""
    normalizer: SerializeAsAny[Section] = NormalizerSection()
    vectors: VectorSettings = VectorSettings()
    guards: GuardSettings = GuardSettings()
    calibration: CalibrationSettings = CalibrationSettings()
    sections: dict[str, SerializeAsAny[Section]] = Field(default={})  # by model name

    _normalizer_keys: tuple[str, ...] = ()  # `to_dict` lists only these, in this order

    def __init__(self, **settings: Any) -> None:
        preset = _read_preset(settings.get("preset"))
        values = merge_settings({"normalizer": MODEL_NORMALIZER_OPTIONS}, preset, settings)
        if "sections" in values:
            raise UserError("unknown setting sections; a model's section has its name, as in cnn-gru.epochs")
        normalizer_options = values["normalizer"]
        Normalizer(**normalizer_options)  # validates combinations of options
        values["normalizer"] = NormalizerSection(**normalizer_options)
        sections = {}
        for name in MODELS:
            section_values = merge_dicts(values.pop(name, {}))  # rejects a value that is not a table
            try:
                sections[name] = get_model_section_class(name)(**section_values)
            except ValidationError as error:
                raise _to_user_error(error, name) from None
        try:
            super().__init__(**{**values, "sections": sections})
        except ValidationError as error:
            raise _to_user_error(error) from None
        self._normalizer_keys = tuple(normalizer_options)
        check_model_name(self.model)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the values: the section classes are generated, so pickle cannot import them."""
        return partial(Config, **self.to_dict()), ()

    @classmethod
    def read(cls, path: str | Path | None, overrides: Mapping[str, Any] | None = None) -> "Config":
        """Read a TOML file. `overrides`, by dotted key, override the file, which overrides its preset."""
        return cls(**merge_settings(read_toml(path) if path else {}, expand_dotted_keys(overrides or {})))

    def with_overrides(self, overrides: Mapping[str, Any]) -> "Config":
        """Return a copy with other values, by dotted key: `config.with_overrides({"cnn-gru.epochs": 4})`."""
        return Config(**merge_settings(self.to_dict(), expand_dotted_keys(overrides)))

    def get_model_names(self) -> list[str]:
        """Return the names of `model` and of all its submodels."""
        names = [self.model]
        for name in names:
            section = dict(self.sections.get(name, {}))
            submodel_names = [section["model"]] if "model" in section else section.get("models", ())
            names += [submodel_name for submodel_name in submodel_names if submodel_name not in names]
        return names

    def to_dict(self) -> dict[str, Any]:
        """Return the keyword arguments that recreate this config."""
        values = self.model_dump(mode="json", exclude_none=True)
        values["normalizer"] = {key: values["normalizer"][key] for key in self._normalizer_keys}
        sections = values.pop("sections")
        return values | sections

    def to_flat_dict(self) -> dict[str, Any]:
        """Return every setting, unset ones included, by dotted key."""
        values = self.model_dump(mode="json")
        sections = {name: values.pop(name) for name in ("normalizer", "vectors", "guards", "calibration")}
        sections |= values.pop("sections")
        for name, section in sections.items():
            values |= {f"{name}.{key}": value for key, value in section.items()}
        return values

    def to_toml(self) -> str:
        """Return the config as TOML, without `MACHINE_KEYS` and the unchanged sections of unused models."""
        unchanged = [name for name, section in self.sections.items() if section == type(section)()]
        omitted = {*MACHINE_KEYS, *unchanged} - set(self.get_model_names())
        return tomli_w.dumps({key: value for key, value in self.to_dict().items() if key not in omitted})


def normalize_key(key: str) -> str:
    """Return a dotted key with its section spelled as the model is: `cnn_gru.epochs` is `cnn-gru.epochs`."""
    section, dot, name = key.partition(".")
    model_name = section.replace("_", "-")
    return model_name + dot + name if model_name in MODELS else key


def merge_settings(*layers: Mapping[str, Any]) -> dict[str, Any]:
    """Merge nested settings. Later layers take precedence, however each spells its section names."""
    return merge_dicts(*({normalize_key(key): value} for layer in layers for key, value in layer.items()))


def parse_overrides(assignments: Iterable[str]) -> dict[str, Any]:
    """Parse KEY=VALUE strings into values by dotted key. A value is TOML, or else a bare string."""
    overrides: dict[str, Any] = {}
    for assignment in assignments:
        key, separator, value = assignment.partition("=")
        if not separator:
            raise UserError(f"--set takes KEY=VALUE, as in cnn-gru.epochs=4, got {assignment!r}")
        key = normalize_key(key.strip())
        with suppress(tomllib.TOMLDecodeError):
            value = tomllib.loads(f"value = {value}")["value"]
        if overrides.setdefault(key, value) != value:
            raise UserError(f"--set gives {key} two values; keep one")
    return overrides


def check_model_name(name: str) -> None:
    """Raise `UserError` unless `name` is a key of `MODELS`."""
    if name not in MODELS:
        raise UserError(f"unknown model {name!r}; choose one of: {', '.join(MODELS)}")


def _read_preset(name: str | None) -> dict[str, Any]:
    if name is None:
        return {}
    paths = {path.stem: path for path in PRESETS_DIRECTORY.glob("*.toml")}
    if name not in paths:
        raise UserError(f"unknown preset {name!r}; choose one of: {', '.join(sorted(paths))}")
    return read_toml(paths[name])


def _to_user_error(error: ValidationError, *section_name: str) -> UserError:
    details = error.errors()[0]
    location = (*section_name, *details["loc"])
    if details["type"] != "extra_forbidden":
        return UserError(format_validation_error(details, location))
    key, valid_keys = ".".join(map(str, location)), list(Config().to_flat_dict())
    suggestions = [valid_key for valid_key in valid_keys if valid_key.endswith(f".{key}")]
    suggestions = suggestions or difflib.get_close_matches(key, valid_keys, 1)
    return UserError(f"unknown setting {key}" + (f"; did you mean {suggestions[0]}?" if suggestions else ""))
