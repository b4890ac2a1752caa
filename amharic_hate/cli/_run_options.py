"""The options that describe a run, shared by train, compare and search."""

import inspect
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from amharic_hate.cli._options import LabelColumn, Labels, TextColumn
from amharic_hate.errors import UserError

if TYPE_CHECKING:
    from amharic_hate.config import Config

SOURCES_METAVAR = "FILE|NAME ..."

Seed = Annotated[int | None, Option("--seed", metavar="N", help="Default: 0.")]
Out = Annotated[str | None, Option("--out", metavar="DIR", help="Default: a new directory in runs/.")]
Text = Annotated[
    list[str] | None,
    Option(
        "--text",
        metavar="FILE|NAME|none ...",
        help="Unlabeled text for the vectors. Default: enh, afrisenti and ranlp2023:train, but training with "
        "fasttext-sg starts from the shipped vectors instead.",
    ),
]
ConfigFile = Annotated[Path | None, Option("--config", metavar="FILE.toml", help="Start from this config.")]
Assignments = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE ...", help="Any key of docs/settings.md, as in cnn-gru.epochs=4."),
]
Cluster = Annotated[
    str | None, Option("--cluster", metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
]


@dataclass(frozen=True)
class RunOptions:
    """Flag values. Each is None unless the flag is present, so that only then it overrides the config.

    Fields other than `config_path` and `assignments` are named after their config keys.
    """

    data: Annotated[
        list[str] | None, Option(metavar=SOURCES_METAVAR, help="Labeled posts, pooled. Default: trac2024.")
    ] = None
    test: Annotated[
        list[str] | None, Option(metavar=SOURCES_METAVAR, help="Score on these posts instead of k folds.")
    ] = None
    unlabelled: Annotated[
        list[str] | None, Option(metavar=SOURCES_METAVAR, help="Posts with no labels, which count as normal.")
    ] = None
    classes: Annotated[
        int | None, Option(metavar="2|3|4", help="Default: the finest scheme that the labels allow.")
    ] = None
    folds: Annotated[int | None, Option(metavar="K", help="Default: 10.")] = None
    seed: Seed = None
    out: Out = None
    model: Annotated[
        str | None,
        Option(metavar="NAME", help="blend (the default), cnn-gru, ngram, or another in docs/methods.md."),
    ] = None
    head: Annotated[str | None, Option(metavar="softmax|svm|rf", help="Default: softmax.")] = None
    emb: Annotated[
        str | None,
        Option(
            metavar="NAME|FILE",
            help="word2vec-cbow, word2vec-sg, fasttext-cbow, fasttext-sg (the default for public corpora), "
            "pretrained (the default for your own), or a .bin or .vec file.",
        ),
    ] = None
    text: Text = None
    base: Annotated[
        str | None, Option(metavar="NAME|DIR", help="A Hugging Face encoder. Default: Davlan/afro-xlmr-base.")
    ] = None
    preset: Annotated[str | None, Option(metavar="thesis", help="Start from this preset.")] = None
    config_path: ConfigFile = None
    assignments: Assignments = None
    labels: Labels = None
    text_column: TextColumn = None
    label_column: LabelColumn = None
    jobs: Annotated[
        int | None, Option(metavar="N", help="Processes. Default: as many as cores and memory allow.")
    ] = None
    cluster: Cluster = None

    def get_overrides(self) -> dict[str, Any]:
        """Return the values of --set and of the flags that are present, by dotted config key."""
        from amharic_hate.config.settings import parse_overrides
        from amharic_hate.data import parse_labels

        flags = {name: value for name, value in asdict(self).items() if value is not None}
        flags.pop("config_path", None)
        assignments = parse_overrides(flags.pop("assignments", ()))
        if "labels" in flags:
            flags["labels"] = parse_labels(flags["labels"])
        for key, value in flags.items():
            if assignments.setdefault(key, value) != value:
                raise UserError(f"--set and a flag give {key} different values; keep one")
        return assignments

    def get_explicit_keys(self) -> list[str]:
        """Return the dotted config keys that the command line assigns."""
        from amharic_hate.config.overrides import iter_dotted_keys

        overrides = self.get_overrides()
        labels_keys = ["labels"] if overrides.pop("labels", None) else []  # its entries are not settings
        return [*labels_keys, *iter_dotted_keys(overrides)]

    def build_config(self) -> "Config":
        """Return the config of the --config file, if any, with these options as overrides."""
        from amharic_hate.config import Config

        config = Config.read(self.config_path, self.get_overrides())
        if self.preset and self.config_path:
            without_preset = replace(self, preset=None).build_config()
            settings = without_preset.to_flat_dict() | {"preset": self.preset}
            if not without_preset.preset and settings == config.to_flat_dict():
                raise UserError(
                    f"--preset has no effect, because {self.config_path} overrides it; remove one"
                )
        return config


def with_run_options(command: Callable[..., None]) -> Callable[..., None]:
    """Expose each field of `RunOptions` as a flag of `command`, which receives them as its first argument.

    A parameter of `command` with the name of a field replaces that field's flag, and the field stays None.
    """
    _, *command_parameters = inspect.signature(command).parameters.values()
    command_names = {parameter.name for parameter in command_parameters}
    run_parameters = [
        parameter
        for name, parameter in inspect.signature(RunOptions).parameters.items()
        if name not in command_names
    ]

    @wraps(command)
    def run_command(**arguments: Any) -> None:
        options = RunOptions(
            **{parameter.name: arguments.pop(parameter.name) for parameter in run_parameters}
        )
        command(options, **arguments)

    parameters = [
        parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for parameter in (*run_parameters, *command_parameters)
    ]
    run_command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run_command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run_command
