"""The search space and search method: the content of a space file."""

from collections.abc import Iterator, Mapping
from itertools import product
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, ValidationError, model_validator

from amharic_hate.config.overrides import read_toml
from amharic_hate.config.sections import Section
from amharic_hate.config.settings import MACHINE_KEYS, Config, normalize_key
from amharic_hate.config.usage import explain_unused_in_all
from amharic_hate.errors import UserError, format_validation_error
from amharic_hate.io.paths import ASSETS_DIRECTORY

THESIS_SPACE_PATH = ASSETS_DIRECTORY / "thesis-space.toml"
# Trials that differed in these keys would not be scored on the same task.
TASK_KEYS = (
    *("preset", "data", "test", "unlabelled", "exclude"),
    *("classes", "labels", "text_column", "label_column", "folds"),
)
_SELECTOR_KEYS = ("model", "head", "emb", "text", "normalizer.profile", "calibration.share")
_UNUSED_KEYS = {"guards.decline": "trials score every post"}

TrialValues = dict[str, Any]  # by dotted config key


class Range(Section):
    """A closed interval: of integers if both bounds are, and sampled on a log scale if `log`."""

    low: int | float
    high: int | float
    log: bool = False

    @model_validator(mode="after")
    def _check_bounds(self) -> Self:
        if self.low >= self.high or (self.log and self.low <= 0):
            raise ValueError("low must be below high and, with log, above 0")
        return self

    @property
    def is_integer(self) -> bool:
        return isinstance(self.low, int) and isinstance(self.high, int)


class Space(Section):
    """The values to try for each dotted config key (`parameters`), and how to select trials."""

    method: Literal["grid", "one-at-a-time", "random", "bayesian"] = "bayesian"
    trials: PositiveInt = 30  # of a random or Bayesian search
    prune_after: NonNegativeInt = 2  # folds; 0 disables pruning
    batch: PositiveInt = 4  # concurrent trials; independent of the worker count, so that results are too
    parameters: dict[str, list[Any] | Range] = Field(min_length=1)

    @classmethod
    def read(cls, source: str | Path | Mapping[str, Any], **overrides: Any) -> Self:
        """Read and validate a space.

        Args:
            source: A TOML file, its parsed content, or "thesis" for the thesis's Table 4.1.
            overrides: Values that replace the file's, such as `trials`. None is ignored.
        """
        if source == "thesis" and not Path("thesis").is_file():
            source = THESIS_SPACE_PATH
        values = dict(source) if isinstance(source, Mapping) else read_toml(Path(source).expanduser())
        values |= {name: value for name, value in overrides.items() if value is not None}
        section = values.pop("space", None)
        if not section or not isinstance(section, Mapping):
            raise UserError('the space has no [space] section with lines such as "ngram.c = [0.5, 1.5]"')
        parameters = {key: _parse_domain(key, value) for key, value in _iter_dotted_items(section)}
        try:
            space = cls.model_validate({**values, "parameters": parameters})
        except ValidationError as error:
            raise _to_user_error(error) from None
        for key, domain in space.parameters.items():
            if isinstance(domain, Range) and space.is_exhaustive:
                raise UserError(f"a {space.method} search needs a list of values for {key}, not a range")
        if space.is_exhaustive and overrides.get("trials") is not None:
            raise UserError(
                f"--trials has no effect, because a {space.method} search tries every value; remove it"
            )
        return space

    @property
    def is_exhaustive(self) -> bool:
        return self.method in ("grid", "one-at-a-time")

    def get_values(self, key: str) -> list[Any]:
        """Return the listed values of `key`, or the two bounds of its range."""
        domain = self.parameters[key]
        return [domain.low, domain.high] if isinstance(domain, Range) else domain

    def get_initial_values(self, config: Config) -> TrialValues:
        """Return the value of each parameter in `config`. None is a default that depends on the data."""
        values = dict(_iter_dotted_items(config.to_dict()))
        return {key: values.get(key) for key in self.parameters}

    def check_parameters(self, config: Config) -> None:
        """Raise `UserError` for a key or value that is invalid for `config`, before any training."""
        for key, domain in self.parameters.items():
            if key.partition(".")[0] in (*TASK_KEYS, *MACHINE_KEYS):
                raise UserError(
                    f"{key} must be the same for all trials; give it as an option, not in the space"
                )
            for value in self.get_values(key):
                config.with_overrides({key: value})
            is_float_range = isinstance(domain, Range) and not domain.is_integer
            if is_float_range and isinstance(config.to_flat_dict().get(key), int):
                raise UserError(f"{key} is an integer; write its low and high without a decimal point")
        variants = self.list_variants(config)
        for key in self.parameters:
            reason = _UNUSED_KEYS.get(key) or explain_unused_in_all(variants, key)
            if reason:
                raise UserError(f"the space varies {key}, which has no effect, because {reason}; remove it")

    def list_variants(self, config: Config) -> list[Config]:
        """Return `config` with each combination of the values that determine which other keys apply."""
        keys = [
            key for key in self.parameters if key in _SELECTOR_KEYS or key.endswith((".model", ".models"))
        ]
        combinations = product(*map(self.get_values, keys))
        return [config.with_overrides(dict(zip(keys, values, strict=True))) for values in combinations]


def _parse_domain(key: str, value: Any) -> list[Any] | Range:
    if isinstance(value, list) and value:
        return [item for index, item in enumerate(value) if item not in value[:index]]
    if not isinstance(value, Mapping):
        raise UserError(f"{key} in the space needs a list of values or {{ low = ..., high = ... }}")
    try:
        return Range.model_validate(value)
    except ValidationError as error:
        raise _to_user_error(error, key) from None


def _iter_dotted_items(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Flatten nested tables, except ranges."""
    for name, value in table.items():
        key = prefix + name if prefix else normalize_key(name)
        if isinstance(value, Mapping) and not {"low", "high"} & set(value):
            yield from _iter_dotted_items(value, f"{key}.")
        else:
            yield key, value


def _to_user_error(error: ValidationError, *key: str) -> UserError:
    details = error.errors()[0]
    location = [*key, *map(str, details["loc"][:1])]
    if details["type"] == "extra_forbidden":
        return UserError(f"the space has an unknown setting, {'.'.join(location)}; see docs/search.md")
    return UserError(format_validation_error(details, location))
