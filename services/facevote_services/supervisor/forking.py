"""New worker processes.

Forking a process in which OpenCV or ZeroMQ has run can hang, so they come from a server that has only imported.
"""

import multiprocessing
import os
from multiprocessing import forkserver
from multiprocessing.connection import Connection
from typing import Any

_context = multiprocessing.get_context("forkserver")


def start_fork_server() -> None:
    """Returns at once. Called early, it lets the server import while the caller does."""
    # The server is started as `python -c`, which would otherwise import from the working directory.
    os.environ["PYTHONSAFEPATH"] = "1"
    _context.set_forkserver_preload(["facevote_services.supervisor.child"])
    forkserver.ensure_running()


def fork(title: str, module: str, arguments: tuple[Any, ...]) -> tuple[int | None, Connection]:
    """Start a process that calls the module's `serve`. Returns its id, and the other end of its lifeline."""
    start_fork_server()
    ours, theirs = _context.Pipe()
    with theirs:
        child = _context.Process(target=_run_child, args=(title, module, arguments, theirs))
        child.start()
    return child.pid, ours


def _run_child(*arguments: Any) -> None:
    from facevote_services.supervisor.child import run

    run(*arguments)
