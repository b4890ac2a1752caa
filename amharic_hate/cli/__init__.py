"""The command line. Commands import their dependencies when they run, so that `--help` is fast."""

import io
import os
import pkgutil
import sys
from collections.abc import Sequence

import typer

from amharic_hate.cli._parsing import VariadicCommand
from amharic_hate.console.escaping import escape_control_characters
from amharic_hate.errors import MissingExtraError, UserError, translate_import_errors

# By command name, the function or Typer group that implements it, as MODULE:NAME in this package.
COMMANDS = {
    "audit": "audit:run_audit_command",
    "classify": "classify:run_classify_command",
    "compare": "compare:run_compare_command",
    "corpus": "corpus:corpus_app",
    "embed": "embed:run_embed_command",
    "evaluate": "evaluate:run_evaluate_command",
    "normalize": "normalize:run_normalize_command",
    "report": "report:run_report_command",
    "search": "search:run_search_command",
    "serve": "serve:run_serve_command",
    "topics": "topics:run_topics_command",
    "train": "train:run_train_command",
}


def build_app() -> typer.Typer:
    """Return the Typer application with all `COMMANDS`."""
    app = typer.Typer(
        help="Find hate and offensive speech in Amharic, for a person to review.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,  # a traceback with local variables would print users' posts
    )
    for name, location in COMMANDS.items():
        command = pkgutil.resolve_name(f"{__name__}.{location}")
        if isinstance(command, typer.Typer):
            for subcommand in command.registered_commands:
                subcommand.cls = VariadicCommand
            app.add_typer(command, name=name)
        else:
            app.command(name, cls=VariadicCommand)(command)
    return app


def main(args: Sequence[str] | None = None) -> None:
    """Run the command in `args` (default: `sys.argv[1:]`), and exit. A user error exits with status 2."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors=stream.errors)
    try:
        with translate_import_errors():
            command = typer.main.get_command(build_app())
            command(sys.argv[1:] if args is None else list(args), prog_name="amharic-hate")
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except (UserError, MissingExtraError, OSError) as error:
        print(escape_control_characters(f"error: {error}"), file=sys.stderr)  # it may quote a file's cells
        sys.exit(2)
