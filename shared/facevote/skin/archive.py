"""Stored models: arrays in an npz file with a kind and a version. Nothing is ever unpickled."""

import zlib
from collections.abc import Mapping
from io import BytesIO
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from facevote.errors import FacevoteError

VERSION = 1


def write_archive(path: Path, kind: str, arrays: Mapping[str, Any]) -> None:
    """Replace the file in one step, so that a camera never reads half a model."""
    packed = BytesIO()
    np.savez_compressed(packed, kind=kind, version=VERSION, **arrays)
    partial = path.parent / f".{path.name}.partial"
    try:
        partial.write_bytes(packed.getvalue())
        partial.replace(path)
    except OSError as error:
        if partial.exists():
            partial.unlink()
        raise FacevoteError(f"{path}: cannot be written ({error.strerror}); choose another path") from None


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
            if any(arrays[name].shape != shape for name, shape in shapes.items()):
                raise ValueError
            return arrays
    except OSError as error:
        raise FacevoteError(f"{path}: cannot be read ({error.strerror}); check the path") from None
    except (BadZipFile, EOFError, KeyError, TypeError, ValueError, zlib.error):
        raise FacevoteError(f"{path}: is not a {kind}, or is damaged; train one with `facevote skin`") from None
