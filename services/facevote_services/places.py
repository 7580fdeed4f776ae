"""Where the service keeps its files and sockets."""

from __future__ import annotations

import hashlib
import os
import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

import platformdirs

from facevote.errors import FacevoteError

if TYPE_CHECKING:  # The fork server is started before the config is imported, so that both load at once.
    from facevote.config.service import ServiceConfig

_MOST_SOCKET_BYTES = 107 if sys.platform == "linux" else 103
"""`sun_path`, less its final NUL."""


def data_dir(config: ServiceConfig) -> Path:
    return config.storage.data_dir or platformdirs.user_data_path("facevote")


def socket_dir(config: ServiceConfig) -> Path:
    """The same for every supervisor of one service. A socket's path may be only about 100 bytes, hence the digest."""
    digest = hashlib.sha256(os.fsencode(data_dir(config).resolve())).hexdigest()[:12]
    return config.workers.socket_dir or Path(tempfile.gettempdir(), f"facevote-{digest}")


def hub_address(config: ServiceConfig) -> str:
    return f"ipc://{socket_dir(config)}/hub"


def tracker_address(config: ServiceConfig, shard: int) -> str:
    return f"ipc://{socket_dir(config)}/tracker-{shard}"


def check_socket_path(path: Path, setting: str) -> None:
    if (excess := len(os.fsencode(path)) - _MOST_SOCKET_BYTES) > 0:
        raise FacevoteError(f"{path.parent} is too long a path for sockets; make {setting} {excess} bytes shorter")


def make_private(folder: Path) -> None:
    """Create a folder, or take over one of this user's, that nobody else can enter."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        status = folder.stat()
        if status.st_uid != os.geteuid() or folder.lstat().st_uid not in (0, os.geteuid()):
            raise FacevoteError(f"{folder} belongs to another user; choose a folder of your own")
        if status.st_mode & 0o077:
            folder.chmod(0o700)
    except OSError as error:
        raise FacevoteError(f"cannot use the folder {folder}: {error.strerror}") from None
