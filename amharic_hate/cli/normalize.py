import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from amharic_hate.errors import UserError
from amharic_hate.text import Normalizer, stream
from amharic_hate.text.steps import STEPS


def run_normalize_command(
    files: Annotated[
        list[Path] | None, typer.Argument(help="Text files. Without any, or for -, standard input.")
    ] = None,
    clean: Annotated[bool, typer.Option("--clean", help="Keep only the words.")] = False,
    tokens: Annotated[
        bool, typer.Option("--tokens", help="Print the words and their offsets as JSON.")
    ] = False,
    explain: Annotated[bool, typer.Option("--explain", help="Print what each step changes as JSON.")] = False,
    profile: Annotated[str, typer.Option(help="amharic, tigrinya, geez or neutral.")] = "amharic",
    on: Annotated[
        list[str] | None, typer.Option(metavar="STEP", help="Enable a step, such as expand or rejoin.")
    ] = None,
    off: Annotated[
        list[str] | None, typer.Option(metavar="STEP", help="Disable a step, such as fold.")
    ] = None,
    short_forms: Annotated[
        Path | None,
        typer.Option(
            help="Expand short forms, and add those in this file (form and expansion, one per line)."
        ),
    ] = None,
) -> None:
    """Normalize Ethiopic text, line by line."""
    if clean + tokens + explain > 1:
        raise UserError("--clean, --tokens and --explain are mutually exclusive; choose one")
    options: dict[str, Any] = stream.parse_step_flags(on or [], off or [])
    for name in options:
        if (name not in STEPS or STEPS[name].clean_only) and not (clean or tokens):
            raise UserError(f"{name} has no effect without --clean or --tokens; add one, or remove {name}")
    if short_forms:
        options = {"expand": True, "short_forms": stream.read_short_forms(short_forms)} | options
    normalizer = Normalizer(profile, **options)
    mode: stream.OutputMode = (
        "clean" if clean else "tokens" if tokens else "changes" if explain else "normalized"
    )
    for path in files or [Path("-")]:
        for line in stream.transform_lines(stream.read_lines(path), normalizer, mode):
            sys.stdout.buffer.write(line.encode())
            if path == Path("-"):  # reading the next line may block
                sys.stdout.buffer.flush()
