"""What lies in and below a folder."""

from collections.abc import Callable, Iterator
from pathlib import Path

from facevote.errors import FacevoteError
from facevote.media.whole_file import refusal


def files_in(
    folder: Path, without: Path | None = None, on_error: Callable[[FacevoteError], None] | None = None
) -> Iterator[Path]:
    """In the order of their names, less hidden ones and the subfolder `without`. A link to a folder is not entered.

    A folder that cannot be read raises, unless `on_error` takes the error.
    """
    try:
        paths = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
        folders = {path for path in paths if path.is_dir() and not path.is_symlink()}
    except OSError as error:
        failure = refusal(folder, f"{str(error.strerror).lower()}; check the folder's permissions")
        if on_error is None:
            raise failure from None
        on_error(failure)
        return
    for path in paths:
        if path not in folders:
            yield path
        elif without is None or identity(path) != identity(without):
            yield from files_in(path, without, on_error)


def identity(path: Path) -> tuple[int, int] | None:
    """The same for every name of a file, through links of both kinds."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino
