"""The entry point: picks the command, and turns every failure that a user can act on into one line."""

import os
import sys
from importlib import import_module

import typer

from facevote.errors import FacevoteError

# Only the module of the command in hand is imported, which keeps start-up short.
COMMANDS = ("demo", "run", "detect", "anonymize", "camera", "events", "skin")


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"facevote {version('facevote')}")
        raise typer.Exit


def _options(
    version: bool = typer.Option(False, "--version", callback=_show_version, is_eager=True, help="Show the version."),
) -> None:
    """Find and follow faces in cameras, videos and photos."""


def main() -> None:
    # Every process is one thread of work. Left alone, OpenBLAS starts a spinning thread for each core on import.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    app = typer.Typer(callback=_options, add_completion=False, pretty_exceptions_enable=False)
    arguments = sys.argv[1:] or ["--help"]
    for name in [arguments[0]] if arguments[0] in COMMANDS else COMMANDS:
        app.add_typer(import_module(f"facevote_services.cli.{name}").app)
    try:
        status = app(arguments, prog_name="facevote", standalone_mode=False)
    except FacevoteError as error:
        sys.exit(f"facevote: {error}")
    except typer.TyperException as error:
        print(f"facevote: {error.format_message()}", file=sys.stderr)
        status = error.exit_code
    sys.exit(status if isinstance(status, int) else 0)
