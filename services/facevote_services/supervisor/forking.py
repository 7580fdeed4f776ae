"""New worker processes.

Forking a process in which OpenCV or ZeroMQ has run can hang, so they come from a server that has only imported.
"""

import multiprocessing
import os
import signal
import socket
import struct
from functools import cache
from multiprocessing import forkserver, resource_tracker, util
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from facevote_services.descriptors import allow_descriptors
from facevote_services.places import check_socket_path
from facevote_services.temp_folders import hold

_context = multiprocessing.get_context("forkserver")
_PIPE_TIMEOUT = struct.pack("ll", 1, 0)
"""One second, as a timeval."""


def start_fork_server() -> None:
    """Returns at once. Called early, it lets the server import while the caller does."""
    # The server is started as `python -c`, which would otherwise import from the working directory.
    os.environ["PYTHONSAFEPATH"] = "1"
    allow_descriptors()
    _hold_server_folder()
    _context.set_forkserver_preload(["facevote_services.supervisor.child"])
    # The server inherits the block, so Ctrl-C cannot end it while it imports. Starting the tracker would lift it.
    resource_tracker.ensure_running()
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        forkserver.ensure_running()
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


@cache
def _hold_server_folder() -> None:
    """multiprocessing removes it at exit, but not after a kill."""
    folder = Path(util.get_temp_dir())
    check_socket_path(folder / "listener-12345678", "TMPDIR")
    hold(folder)


def fork(title: str, module: str, arguments: tuple[Any, ...], claim: Path) -> tuple[int | None, Connection]:
    """Start a process that calls the module's `serve`. Returns its id, and the other end of its lifeline."""
    start_fork_server()
    # A server that has died is replaced above, but one that is suspended would be waited for without end.
    os.kill(forkserver._forkserver._forkserver_pid, signal.SIGCONT)  # type: ignore[attr-defined]
    ours, theirs = _context.Pipe()
    # Nor may a worker that freezes part-way through a long message hold up its supervisor.
    with socket.socket(fileno=os.dup(ours.fileno())) as end:
        for option in socket.SO_SNDTIMEO, socket.SO_RCVTIMEO:
            end.setsockopt(socket.SOL_SOCKET, option, _PIPE_TIMEOUT)
    with theirs:
        child = _context.Process(target=_run_child, args=(title, module, arguments, claim, theirs))
        child.start()
    return child.pid, ours


def forget_ended() -> None:
    """Close the descriptors that multiprocessing holds for processes that have ended."""
    _context.active_children()


def _run_child(*arguments: Any) -> None:
    from facevote_services.supervisor.child import run

    run(*arguments)
