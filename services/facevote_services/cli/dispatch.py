"""Picks the command, and turns every failure that a user can act on into one line."""

import sys
from importlib import import_module
from typing import NoReturn

import typer

from facevote.errors import FacevoteError

# Only the module of the command in hand is imported, which keeps start-up short.
COMMANDS = ("demo", "run", "detect", "anonymize", "camera", "events", "skin")
_GROUPS = ("", "camera", "skin", "skin screen")


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"facevote {version('facevote')}")
        raise typer.Exit


def _options(
    version: bool = typer.Option(False, "--version", callback=_show_version, is_eager=True, help="Show the version."),
) -> None:
    """Find and follow faces in cameras, videos and photos."""


def dispatch(arguments: list[str]) -> NoReturn:
    app = typer.Typer(
        callback=_options,
        add_completion=False,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["--help", "-h"]},
    )
    if " ".join(arguments) in _GROUPS:
        arguments = [*arguments, "--help"]
    for name in [arguments[0]] if arguments[0] in COMMANDS else COMMANDS:
        app.add_typer(import_module(f"facevote_services.cli.{name}").app)
    try:
        status = app(arguments, prog_name="facevote", standalone_mode=False)
    except FacevoteError as error:
        sys.exit(f"facevote: {error}")
    except typer.TyperException as error:
        command = f"facevote {arguments[0]}" if arguments[0] in COMMANDS else "facevote"
        print(f"facevote: {error.format_message().rstrip('.')} (see `{command} --help`)", file=sys.stderr)
        status = error.exit_code
    sys.exit(status if isinstance(status, int) else 0)
