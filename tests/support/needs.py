"""What a test needs beyond the package. On a user's machine a missing part skips the test; in CI it fails it."""

import os
import shutil
import socket
import sys
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
FACEVOTE = str(Path(sys.executable).with_name("facevote"))


def missing(reason):
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def program(name):
    return shutil.which(name) or missing(f"{name} is not installed")


def reference(relative):
    """A file of the reference data, which lies in `shared` beside the checkout."""
    path = ROOT.parent / "shared" / relative
    return path if path.exists() else missing(f"the reference data has no {relative}")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(check, within_s=30.0):
    """Poll until the check gives something true, and return that."""
    deadline_s = time.monotonic() + within_s
    while not (result := check()):
        assert time.monotonic() < deadline_s, f"not within {within_s} s: {check}"
        time.sleep(0.05)
    return result
