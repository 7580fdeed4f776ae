"""Files that appear whole or not at all."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from facevote.errors import FacevoteError
from facevote.media.address import parse_source


def refusal(path: Path, cause: str) -> FacevoteError:
    return FacevoteError(f"{parse_source(path)}: {cause}")


def check_free(path: Path, *, overwrite: bool) -> None:
    if os.path.lexists(path):
        if path.exists() and not path.is_file():
            raise refusal(path, "it is not a regular file; choose another name")
        if not overwrite:
            raise refusal(path, "it exists already; choose another name, or give --overwrite")


@contextmanager
def whole_file(path: Path, *, overwrite: bool = True) -> Iterator[Path]:
    """A hidden file to fill. It takes the name `path` if the block succeeds, and is removed otherwise."""
    partial = path.with_name(f".facevote-{secrets.token_hex(6)}.partial")
    try:
        check_free(path, overwrite=overwrite)
        with partial.open("xb") as file:
            yield partial
            # Some file systems report a full disk only now.
            os.fsync(file.fileno())
        check_free(path, overwrite=overwrite)
        partial.replace(path)
    except OSError as error:
        cause = str(error.strerror or error).lower()
        raise refusal(path, f"it cannot be written: {cause}; check the folder and its free space") from None
    finally:
        with suppress(OSError):
            partial.unlink()
