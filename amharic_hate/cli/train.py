"""The train command."""

from dataclasses import asdict
from typing import Annotated, Any

from typer import Option

from amharic_hate.cli._options import GroupBy, Overwrite, check_column_options, print_result
from amharic_hate.cli._run_options import RunOptions, with_run_options
from amharic_hate.errors import UserError

StartingModel = Annotated[
    str | None,
    Option("--from", metavar="shipped|DIR", help="Adapt this model to --data instead of training a new one."),
]

_ADAPTATION_OPTIONS = {"data", "labels", "text_column", "label_column", "folds", "seed", "out"}
_FLAG_NAMES = {"config_path": "config", "assignments": "set"}


@with_run_options
def run_train_command(
    options: RunOptions,
    group_by: GroupBy = None,
    overwrite: Overwrite = False,
    base_model: StartingModel = None,
) -> None:
    """Score a model by k folds or on a test set, then save it with a report."""
    if base_model is not None:
        return _run_adaptation(base_model, options, group_by, overwrite)
    from amharic_hate.training.run import train

    run = train(
        options.build_config(),
        overwrite=overwrite,
        group_by=group_by or (),
        explicit_keys=options.get_explicit_keys(),
    )
    print_result(run.report, report=run.folder / "report.html", model=run.folder / "model")


def _run_adaptation(
    base_model: str, options: RunOptions, group_by: list[str] | None, overwrite: bool
) -> None:
    from amharic_hate.data import parse_labels
    from amharic_hate.training.adaptation.run import run_adaptation

    values: dict[str, Any] = {
        name: value for name, value in (asdict(options) | {"by": group_by}).items() if value is not None
    }
    if unused_names := sorted(values.keys() - _ADAPTATION_OPTIONS):
        flag = _FLAG_NAMES.get(unused_names[0], unused_names[0])
        raise UserError(f"--{flag} has no effect with --from, which keeps the model's settings; remove it")
    if not options.data:
        raise UserError("--from requires --data, a file of labeled posts such as decisions.csv")
    check_column_options(options.data, options.text_column, options.label_column)
    if options.labels:
        values["labels"] = parse_labels(options.labels)
    result, directory = run_adaptation(base_model, **values, overwrite=overwrite)
    print_result(result, model=directory / "model")
