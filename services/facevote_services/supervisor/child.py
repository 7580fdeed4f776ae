"""The start of every worker process. The fork server imports this module, and all workers share what it loads."""

import fcntl
import gc
import os
import signal
import sys
import traceback
from importlib import import_module
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from setproctitle import setproctitle

import facevote_services.capture.main
import facevote_services.cli.main
import facevote_services.pool
import facevote_services.tracker.main  # noqa: F401
from facevote.errors import FacevoteError
from facevote.profiles import use_one_thread
from facevote_services.lifeline import Lifeline
from facevote_services.logs import log_to_stderr

# The collector writes to every object that it visits, which would give each worker its own copy of these pages.
gc.freeze()


def run(title: str, module: str, arguments: tuple[Any, ...], claim: Path, pipe: Connection) -> None:
    setproctitle(title)
    log_to_stderr()
    use_one_thread()
    lifeline = Lifeline(pipe)
    # Ctrl-C reaches the whole process group, but the order of stopping is the supervisor's.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda *_: lifeline.stopping.set())
    status = 1
    try:
        # Held until the process ends, so that the next supervisor can wait for this one's workers to be gone.
        fcntl.flock(os.open(claim, os.O_RDONLY | os.O_CREAT, 0o600), fcntl.LOCK_SH)
        import_module(module).serve(*arguments, lifeline)
        status = 0
    except FacevoteError as error:
        lifeline.fail(str(error))
    except Exception:
        traceback.print_exc()
    sys.stderr.flush()
    # Threads that wait on a camera or a broker must not hold the process up.
    os._exit(status)
