"""Taking sole use of the data folder, and the tokens that are kept in it."""

import fcntl
import os
import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from pydantic import SecretStr

from facevote.config.hub import HttpConfig
from facevote.errors import FacevoteError
from facevote.wire.public import LOCK_FILE, READ_TOKEN_FILE, TOKEN_FILE
from facevote_services.places import make_private

_LOCK_WITHIN_S = 2.0
"""The hub of a supervisor that was killed takes a moment to stop, and a restart can come sooner."""


@dataclass(frozen=True, slots=True, repr=False)
class Tokens:
    write: str
    read: str


@contextmanager
def locked(folder: Path) -> Iterator[int]:
    """Hold the folder's lock, which the kernel frees if the process dies. Gives the lock file's descriptor."""
    make_private(folder)
    try:
        lock = os.open(folder / LOCK_FILE, os.O_RDWR | os.O_CREAT, 0o600)
    except OSError as error:
        raise FacevoteError(f"cannot write to the data folder {folder}: {error.strerror}; see --data-dir") from None
    if not _acquire(lock):
        os.close(lock)
        raise FacevoteError(
            f"the data folder {folder} is in use by another facevote service; stop it, or pass another --data-dir"
        )
    try:
        os.ftruncate(lock, 0)
        yield lock
    finally:
        os.ftruncate(lock, 0)
        os.close(lock)


def _acquire(lock: int) -> bool:
    deadline_s = time.monotonic() + _LOCK_WITHIN_S
    while time.monotonic() < deadline_s:
        with suppress(BlockingIOError):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return True
        time.sleep(0.05)
    return False


def replace_file(path: Path, content: bytes, mode: int = 0o600) -> None:
    """Write a file so that a reader sees all of the old content or all of the new."""
    partial = path.with_name(f"{path.name}.partial")
    try:
        partial.write_bytes(content)
        partial.chmod(mode)
        partial.replace(path)
    except OSError:
        partial.unlink(missing_ok=True)
        raise


def load_tokens(folder: Path, http: HttpConfig) -> Tokens:
    try:
        tokens = Tokens(_token(http.token, folder / TOKEN_FILE), _token(http.read_token, folder / READ_TOKEN_FILE))
        if http.export_read_token:
            # Prometheus runs as another user, so the folder has to do the guarding.
            replace_file(http.export_read_token, tokens.read.encode(), 0o644)
    except OSError as error:
        raise FacevoteError(
            f"cannot keep a token in {Path(error.filename or folder).parent}: {error.strerror}"
        ) from None
    return tokens


def _token(configured: SecretStr | None, path: Path) -> str:
    return configured.get_secret_value() if configured else kept_secret(path, lambda: secrets.token_hex(24))


def kept_secret(path: Path, generate: Callable[[], str]) -> str:
    if not (path.exists() and path.read_text().strip()):
        replace_file(path, f"{generate()}\n".encode())
    return path.read_text().strip()
