"""Reading and writing users' files, with failures put in one line."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from facevote.errors import FacevoteError


def read_lines(path: Path) -> list[str]:
    try:
        return path.read_text(encoding="utf-8-sig").split("\n")
    except OSError as error:
        raise FacevoteError(f"{path}: cannot be read ({error.strerror}); check the path") from None
    except UnicodeDecodeError:
        raise FacevoteError(f"{path}: is not UTF-8 text; unpack it, or save it again as UTF-8") from None


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the path's place once it is whole, so that a failure leaves the old one."""
    partial = path.parent / f".{path.name}.{os.getpid()}.partial"
    try:
        with partial.open("wb") as file:
            yield file
        partial.replace(path)
    except OSError as error:
        raise FacevoteError(f"{path}: cannot be written ({error.strerror}); choose another path") from None
    finally:
        with suppress(OSError):
            partial.unlink()
