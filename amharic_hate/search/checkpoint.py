"""search.json: the completed fits of a search, from which it resumes."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from amharic_hate.errors import UserError
from amharic_hate.io.atomic import write_file_atomically
from amharic_hate.reporting.rendering import write_json
from amharic_hate.search.identity import SearchIdentity
from amharic_hate.search.migration import find_format_1_differences
from amharic_hate.search.space import TrialValues

FORMAT_VERSION = 2
CHECKPOINT_NAME = "search.json"
_RESTART_HINT = "give another --out, or --overwrite to start again"
_SERIALIZED_NAMES = {
    "values": "values",
    "fold": "fold",
    "score": "score",
    "seconds": "seconds",
    "error": "error",
    "vector_digest": "vectors",
}


@dataclass(frozen=True)
class FitRecord:
    """The result of one trial on one fold: a macro F1 (`score`) or an `error`.

    `vector_digest` identifies the content of the vectors or of their training text. Format 1 lacks it.
    """

    values: TrialValues
    fold: int
    score: float | None = None
    seconds: float = 0
    error: str | None = None
    vector_digest: str | None = None

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        """Invert `to_dict`."""
        return cls(**{name: stored[key] for name, key in _SERIALIZED_NAMES.items() if key in stored})

    def to_dict(self) -> dict[str, Any]:
        """Return the fields under their keys in search.json."""
        return {key: getattr(self, name) for name, key in _SERIALIZED_NAMES.items()}


@dataclass
class SearchCheckpoint:
    """The completed fits of a search, by `identity.compute_fit_key`, stored in `directory`."""

    directory: Path
    identity: SearchIdentity
    fits: dict[str, FitRecord] = field(default_factory=dict)

    def load_fits(self) -> None:
        """Read search.json of any format, if it exists. Raise `UserError` if it is another search's."""
        path = self.directory / CHECKPOINT_NAME
        if not path.exists():
            return
        try:
            stored = json.loads(path.read_text(encoding="utf-8-sig"))
            if stored["format"] > FORMAT_VERSION:
                raise UserError(
                    f"{path} has format {stored['format']}, but this version reads up to {FORMAT_VERSION}; "
                    "upgrade amharic-hate"
                )
            if stored["format"] == 1:
                differences = find_format_1_differences(self.identity, stored["about"])
            else:
                differences = self.identity.find_differences(stored["about"])
            if differences:
                raise UserError(
                    f"{self.directory} contains a search with another {' and '.join(differences)}, "
                    f"whose trials are not comparable; {_RESTART_HINT}"
                )
            # Recomputing the keys replaces those of format 1, which depended on the package version.
            for fit in map(FitRecord.from_dict, stored["fits"].values()):
                self.fits[self.identity.compute_fit_key(fit.values, fit.fold)] = fit
        except (json.JSONDecodeError, UnicodeError, LookupError, TypeError, AttributeError):
            raise UserError(f"{path} is damaged; {_RESTART_HINT}") from None

    def has_fit(self, key: str, vector_digest: str) -> bool:
        """Return whether the fit `key` is complete, and its vectors have not changed since."""
        return key in self.fits and self.fits[key].vector_digest in (None, vector_digest)

    def add_fit(self, key: str, fit: FitRecord) -> None:
        """Record a completed fit, and update search.json."""
        self.fits[key] = fit
        self.write_file(self.directory)

    def write_file(self, directory: Path) -> None:
        """Write search.json into `directory` atomically."""
        fits = {key: fit.to_dict() for key, fit in self.fits.items()}
        content = {"format": FORMAT_VERSION, "about": self.identity.description, "fits": fits}
        with write_file_atomically(directory / CHECKPOINT_NAME) as temporary_path:
            write_json(content, temporary_path)
