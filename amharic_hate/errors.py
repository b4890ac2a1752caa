"""Exceptions whose messages are shown to users."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

_MODULES_BY_EXTRA = {
    "train": "fasttext gensim keras loky matplotlib onnx optuna psutil pydantic skl2onnx sklearn "
    "tensorflow tf2onnx threadpoolctl tomli_w",
    "serve": "fastapi starlette uvicorn",
    "cluster": "dask distributed",
    "transformer": "torch transformers",
    "tokenizers": "tokenizers",
}


class UserError(ValueError):
    """Invalid input or a missing resource.

    Args:
        message: One line that names the cause and what to do next.
        code: A stable snake_case identifier, for callers that handle this error specifically.
        choices: The valid values, if the error asks the user to select one.
    """

    def __init__(self, message: str, code: str | None = None, choices: Iterable[str] = ()) -> None:
        super().__init__(message)
        self.code = code
        self.choices = tuple(choices)


class MissingExtraError(ImportError):
    """An optional dependency is not installed. The message contains the install command."""


@contextmanager
def translate_import_errors(extra: str | None = None) -> Iterator[None]:
    """Convert a failed import of an optional dependency to `MissingExtraError`.

    Args:
        extra: The extra to name in the message. By default, the extra that provides the module.
    """
    try:
        yield
    except ModuleNotFoundError as error:
        # A missing submodule matches no extra: it indicates a broken installation.
        providers = [name for name, modules in _MODULES_BY_EXTRA.items() if error.name in modules.split()]
        if not providers:
            raise
        extra = extra or providers[0]
        raise MissingExtraError(
            f'this needs the {extra} extra; in the project\'s directory, run: pip install ".[{extra}]"'
        ) from None


def format_validation_error(
    details: Mapping[str, Any], location: Sequence[str | int], *, include_input: bool = True
) -> str:
    """Return a pydantic error as one line: "folds: it should be a valid integer, got 'x'".

    Args:
        details: One item of `ValidationError.errors()`.
        location: The parts of the dotted key to report, usually derived from `details["loc"]`.
        include_input: Whether to quote the rejected value. Pass False if it may contain posts.
    """
    key = ".".join(map(str, location))
    reason = details["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    if include_input and not isinstance(details["input"], Mapping):
        reason += f", got {details['input']!r}"
    return f"{key}: {reason}" if key else reason
