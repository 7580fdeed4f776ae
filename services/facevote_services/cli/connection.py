"""The options by which a command finds a running service."""

from pathlib import Path
from typing import Annotated

import typer

from facevote.wire.public import DEFAULT_URL as DEFAULT_URL

Url = Annotated[str, typer.Option("--url", envvar="FACEVOTE_URL", help="The service's address.")]
Token = Annotated[
    str | None,
    typer.Option("--token", help="The service's token. FACEVOTE_TOKEN keeps it out of the list of processes."),
]
DataDir = Annotated[
    Path | None,
    typer.Option("--data-dir", help="The data folder of your own service on this machine, to take the token from."),
]
