"""Temporary folders that do not pile up, however the processes that use them end.

Each user of a folder holds a shared lock on it, which the kernel frees when the process dies. The last to leave
removes the folder. One whose users were all killed is removed by the next service that starts.
"""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from facevote_services.places import make_private

_MARK = ".facevote-temporary"
"""Only a folder with this file in it is ever removed."""
_NAMES = "facevote-*", "pymp-*"
"""The second is multiprocessing's, for the fork server's socket."""
CLAIM_SUFFIX = ".workers"
"""Workers lock a file with this ending, and go on using its folder for a moment after their supervisor is killed."""


def hold(folder: Path) -> int:
    """Make the folder if need be, and keep it until the returned descriptor is closed."""
    while True:
        make_private(folder)
        with suppress(FileNotFoundError), ExitStack() as stack:
            stack.callback(os.close, descriptor := os.open(folder, os.O_RDONLY))
            fcntl.flock(descriptor, fcntl.LOCK_SH)
            # Another process may have removed it before the lock was ours.
            if os.path.samestat(os.fstat(descriptor), folder.stat()):
                (folder / _MARK).touch()
                stack.pop_all()
                return descriptor


@contextmanager
def temp_folder(folder: Path | None = None) -> Iterator[Path]:
    """A new folder, or the given one, which other processes may share."""
    folder = folder or Path(tempfile.mkdtemp(prefix="facevote-"))
    descriptor = hold(folder)
    try:
        yield folder
    finally:
        os.close(descriptor)
        _remove_unless_locked(folder)


def remove_abandoned() -> None:
    for name in _NAMES:
        for folder in Path(tempfile.gettempdir()).glob(name):
            with suppress(OSError):
                if folder.lstat().st_uid == os.geteuid() and (folder / _MARK).exists():
                    _remove_unless_locked(folder, folder.glob(f"*{CLAIM_SUFFIX}"))


def _remove_unless_locked(folder: Path, claims: Iterable[Path] = ()) -> None:
    with suppress(OSError), ExitStack() as stack:
        descriptors = []
        for path in folder, *claims:
            stack.callback(os.close, descriptor := os.open(path, os.O_RDONLY | os.O_NOFOLLOW))
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            descriptors.append(descriptor)
        # By now the name may be that of a new folder, which somebody holds.
        if os.path.samestat(os.fstat(descriptors[0]), folder.lstat()):
            shutil.rmtree(folder)
