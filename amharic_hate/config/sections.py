"""The typed sections of a `Config`."""

from dataclasses import fields
from functools import cache
from pathlib import Path
from typing import Annotated, Any, get_type_hints

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, create_model

from amharic_hate.features.preprocessor import MODEL_NORMALIZER_OPTIONS
from amharic_hate.models import MODELS
from amharic_hate.text import Normalizer
from amharic_hate.text.settings import NormalizerSettings


def _parse_sources(value: Any) -> Any:
    """Accept one name or path for a list of them, and "none" for an empty list."""
    values = [value] if isinstance(value, str | Path) else value
    if not isinstance(values, list | tuple):
        return values
    return [str(item) for item in values if item != "none"]


Sources = Annotated[tuple[str, ...], BeforeValidator(_parse_sources)]
Location = Annotated[str, BeforeValidator(lambda value: str(value) if isinstance(value, Path) else value)]


class Section(BaseModel):
    """An immutable table of settings that rejects unknown keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class GuardSettings(Section):
    """The `[guards]` section."""

    undisguise: bool = True
    """Undo obfuscated spellings, such as spaced or romanized letters, before scoring."""
    mask_groups: bool = True
    """Replace the names of ethnic and religious groups with placeholders."""
    harmless_sentences: bool = True
    """Add harmless and hostile sentences that name groups to the training set."""
    passages: bool = True
    """Score a long post by its highest-scoring window as well as a whole."""
    decline: bool = True
    """Make the saved model decline posts that are not Amharic."""


class CalibrationSettings(Section):
    """The `[calibration]` section."""

    share: float = Field(default=0.1, ge=0, le=0.5)
    """Proportion of the training set held out for calibration; 0 disables calibration."""
    refit: bool = False
    """After calibration, train again on the whole training set."""
    balance: float = Field(default=0.4, ge=0, le=1)
    """Exponent of the class priors that divide the probabilities when the label is selected."""
    normal_weight: float = Field(default=1.0, gt=0)
    """Multiplies the probability of `normal` when the label is selected. Above 1, fewer posts are flagged."""
    cascade: float = Field(default=0.0, ge=0, lt=1)
    """If positive, a blend runs only its n-gram member where that gives `normal` this probability."""


def _create_normalizer_section() -> type[Section]:
    types = get_type_hints(NormalizerSettings)
    defaults = Normalizer().settings | MODEL_NORMALIZER_OPTIONS
    definitions: dict[str, Any] = {name: (types[name], default) for name, default in defaults.items()}
    return create_model("NormalizerSection", __base__=Section, **definitions)


NormalizerSection = _create_normalizer_section()


@cache
def get_model_section_class(model_name: str) -> type[Section]:
    """Return the section class of a model: its dataclass fields, except the shared ones.

    The `model` and `models` fields of a wrapper take the names of its submodels.
    """
    model_class: Any = MODELS[model_name]
    types = get_type_hints(model_class, include_extras=True)
    definitions: dict[str, Any] = {}
    for field in fields(model_class):
        default: Any = field.default
        if field.name == "models":
            names = tuple(submodel.name for submodel in default)
            definitions["models"] = Annotated[Sources, Field(min_length=1)], names
        elif field.name == "model":
            definitions["model"] = str, default.name
        elif not field.metadata.get("shared"):
            definitions[field.name] = types[field.name], default
    return create_model(model_name, __base__=Section, **definitions)


def get_shared_fields(model_name: str) -> list[str]:
    """Return the fields of a model that come from top-level settings, such as `seed` and `vectors`."""
    model_class: Any = MODELS[model_name]
    return [field.name for field in fields(model_class) if field.metadata.get("shared")]
