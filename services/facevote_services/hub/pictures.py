"""The best picture of each track, as files: unlike rows, those can be deleted when the disk is full."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from facevote_services.hub.data_folder import replace_file

_TRACKS_A_FOLDER = 1000


class Pictures:
    def __init__(self, data_dir: Path, min_free_bytes: float) -> None:
        self._data_dir = data_dir
        self._folder = data_dir / "pictures"
        self._min_free_bytes = min_free_bytes

    def read(self, track: int) -> bytes | None:
        try:
            return self._path(track).read_bytes()
        except OSError:
            return None

    def write(self, track: int, jpeg: bytes) -> bool:
        """False means that the picture was given up."""
        if self._missing_bytes() > 0:
            return False
        path = self._path(track)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            replace_file(path, jpeg)
        except OSError:
            return False
        return True

    def remove(self, tracks: Iterable[int]) -> None:
        paths = [self._path(track) for track in tracks]
        for path in paths:
            path.unlink(missing_ok=True)
        for folder in {path.parent for path in paths}:
            with suppress(OSError):
                folder.rmdir()

    def remove_all(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def make_room(self) -> list[int]:
        """Remove the oldest pictures until the disk has its reserve, without asking the log. Returns their tracks."""
        missing_bytes, tracks = self._missing_bytes(), []
        oldest = self._oldest()
        with suppress(OSError):
            while missing_bytes > 0 and (track := next(oldest, None)) is not None:
                missing_bytes -= self._path(track).stat().st_size
                self._path(track).unlink()
                tracks.append(track)
        return tracks

    def _oldest(self) -> Iterator[int]:
        for folder in sorted(self._folder.glob("[0-9]*")):
            yield from sorted(int(path.stem) for path in folder.glob("*.jpg") if path.stem.isdecimal())

    def _missing_bytes(self) -> float:
        return self._min_free_bytes - shutil.disk_usage(self._data_dir).free

    def _path(self, track: int) -> Path:
        return self._folder / f"{track // _TRACKS_A_FOLDER:09}" / f"{track}.jpg"
