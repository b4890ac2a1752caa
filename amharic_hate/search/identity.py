"""What identifies a search and its fits in search.json.

Only config keys, config values and the content of the data are used: no class name, field order or package
version. So a search that one release started resumes in the next.
"""

import hashlib
import json
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from amharic_hate.config.settings import MACHINE_KEYS, Config
from amharic_hate.config.usage import explain_unused_key
from amharic_hate.errors import UserError
from amharic_hate.models.dataset import Dataset
from amharic_hate.search.space import Range, Space, TrialValues

# The columns that affect training. A corpus may have others.
_TRAINING_COLUMNS = ("text", "label", "target", "intensity", "votes")


def compute_digest(value: Any) -> str:
    """Return 24 hex digits of the SHA-256 of `value` as JSON with sorted keys."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:24]


@dataclass(frozen=True, eq=False)
class SearchIdentity:
    """The inputs that must be equal for two searches to share fits. Trial count and pruning may differ."""

    space: Space
    config: Config
    search_set: Dataset
    test_set: Dataset

    @cached_property
    def description(self) -> dict[str, Any]:
        """The value of "about" in search.json."""
        corpus = [_serialize_dataset(dataset) for dataset in (self.search_set, self.test_set)]
        space = [[key, _serialize_domain(domain)] for key, domain in self.space.parameters.items()]
        return {"corpus": compute_digest(corpus), "space": space, "config": _get_settings(self.config)}

    @property
    def directory_name(self) -> str:
        """The default name of the output directory. Settings at their defaults do not affect it."""
        defaults = _get_settings(Config())
        settings = {key: value for key, value in self.description["config"].items() if value != defaults[key]}
        digest = compute_digest({**self.description, "config": settings})
        return f"search-{self.space.method}-{digest[:8]}"

    def find_differences(self, stored: dict[str, Any]) -> list[str]:
        """Return the parts in which a stored `description` differs from this one.

        A config key that the stored description lacks was added since, and counts as having its default.
        """
        differences = [part for part in ("corpus", "space") if stored[part] != self.description[part]]
        stored_settings = _get_settings(Config()) | stored["config"]
        keys = [key for key, value in self.description["config"].items() if value != stored_settings[key]]
        return [*differences, f"config ({', '.join(keys)})"] if keys else differences

    def compute_fit_key(self, values: TrialValues, fold: int) -> str:
        """Return the key of a fit. Trials that differ only in settings that they do not use share it."""
        with suppress(UserError):  # an earlier release may have accepted values that are invalid now
            config = self.config.with_overrides(values)
            values = {key: value for key, value in values.items() if not explain_unused_key(config, key)}
        return compute_digest({"values": values, "fold": fold})


def _get_settings(config: Config) -> dict[str, Any]:
    omitted_keys = ("data", "test", *MACHINE_KEYS)  # the corpus is identified by its content
    return {key: value for key, value in config.to_flat_dict().items() if key not in omitted_keys}


def _serialize_dataset(dataset: Dataset) -> list[Any]:
    columns = dataset.rows.filter(_TRAINING_COLUMNS).astype(object)
    return [dataset.classes, columns.where(columns.notna(), None).to_dict("list")]


def _serialize_domain(domain: list[Any] | Range) -> Any:
    return (
        {"low": domain.low, "high": domain.high, "log": domain.log} if isinstance(domain, Range) else domain
    )
