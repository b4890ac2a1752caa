"""Argument parsing that Typer lacks: several values after one flag, and checks between flags."""

from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import Any

from typer.core import TyperCommand

from amharic_hate.errors import UserError

# By command, the test for its positional argument, which may follow the values of a list option.
_ARGUMENT_TESTS: dict[str | None, Callable[[Path], bool]] = {
    "audit": lambda path: (path / "model.json").is_file() or (path / "model" / "model.json").is_file(),
    "embed": lambda path: path.name.lower().removesuffix(".gz").endswith((".bin", ".vec")),
    "search": lambda path: path.suffix.lower() == ".toml" or path == Path("thesis"),
}
# By command, the flags that have an effect only together with another flag.
_REQUIRED_FLAGS: dict[str | None, dict[str, str]] = {
    "check": {"--overwrite": "--out"},
    "classify": {"--overwrite": "--out"},
    "report": {"--labels": "--decisions"},
    "sample": {"--overwrite": "--out", "--labels": "--keywords-from"},
}


class VariadicCommand(TyperCommand):
    """Parses `--data a b` as `--data a --data b`, for list options whose metavar contains " ...".

    It also rejects two values for any other option, of which Click would silently drop the first, and a
    flag without the one that `_REQUIRED_FLAGS` names.
    """

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        params_by_flag = {flag: param for param in self.params for flag in param.opts if flag.startswith("-")}
        pending, expanded = iter(args), []
        values_by_name: dict[str | None, str] = {}
        list_flag = None
        for arg in pending:
            flag, separator, value = arg.partition("=")
            param: Any = params_by_flag.get(flag)
            if param is None or param.is_flag:
                if (arg.startswith("-") and arg != "-") or self._is_argument(arg):
                    list_flag = None
                expanded += [list_flag, arg] if list_flag else [arg]
                continue
            values = [value] if separator else list(islice(pending, 1))
            expanded += [flag, *values]
            list_flag = flag if param.multiple and " ..." in str(param.metavar) else None
            if (
                values
                and not param.multiple
                and values_by_name.setdefault(param.name, values[0]) != values[0]
            ):
                raise UserError(f"{flag} takes one value, but is given twice; keep one")
        for flag, required_flag in _REQUIRED_FLAGS.get(self.name, {}).items():
            if flag in expanded and required_flag not in expanded:
                raise UserError(f"{flag} has no effect without {required_flag}; add that, or remove {flag}")
        return super().parse_args(ctx, expanded)

    def _is_argument(self, arg: str) -> bool:
        is_argument = _ARGUMENT_TESTS.get(self.name)
        return bool(is_argument and "=" not in arg and is_argument(Path(arg)))
