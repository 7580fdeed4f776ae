"""Stored models: arrays in an npz file with a kind and a version. Nothing is ever unpickled."""

import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from facevote.errors import FacevoteError
from facevote.media.whole_file import whole_file

VERSION = 1


def write_archive(path: Path, kind: str, arrays: Mapping[str, Any]) -> None:
    with whole_file(path) as partial, partial.open("wb") as file:
        np.savez_compressed(file, kind=kind, version=VERSION, **arrays)


def read_archive(path: Path, kind: str, shapes: Mapping[str, tuple[int, ...]]) -> dict[str, np.ndarray]:
    """The arrays named in `shapes`, each checked against its shape."""
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            if (found := str(archive["kind"])) != kind:
                raise FacevoteError(f"{path}: holds a {found}, not a {kind}; choose another file")
            if (version := int(archive["version"])) != VERSION:
                raise FacevoteError(
                    f"{path}: is a {kind} of version {version}, and this facevote reads version {VERSION}; "
                    "train it again"
                )
            arrays = {name: archive[name] for name in shapes}
            if any(
                array.shape != shapes[name] or (array.ndim and not np.isfinite(array).all())
                for name, array in arrays.items()
            ):
                raise ValueError
            return arrays
    except OSError as error:
        raise FacevoteError(f"{path}: cannot be read ({error.strerror}); check the path") from None
    except (BadZipFile, EOFError, KeyError, TypeError, ValueError, zlib.error):
        raise FacevoteError(f"{path}: is not a {kind}, or is damaged; train one with `facevote skin`") from None
