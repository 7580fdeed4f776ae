"""Where the service keeps its files and sockets."""

import hashlib
import os
import tempfile
from pathlib import Path

import platformdirs

from facevote.config.service import ServiceConfig
from facevote.errors import FacevoteError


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
