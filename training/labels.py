"""Label files: JSON Lines, one photo a line, optionally compressed with xz. docs/training.md gives the format."""

import lzma
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np
from numpy.typing import NDArray

from facevote.errors import FacevoteError

Faces = NDArray[np.float32]
"""Rows of x, y, w, h, ignore and ten landmark values, which are NaN where unknown."""
COLUMNS = 15

_Zoom = Annotated[float, msgspec.Meta(gt=0, le=8)]


class _Line(msgspec.Struct, forbid_unknown_fields=True):
    file: str
    faces: list[list[float]] | None = None
    face: list[float] | None = None
    weight: Annotated[float, msgspec.Meta(gt=0, le=100)] = 1.0
    zoom: tuple[_Zoom, _Zoom] = (1.0, 1.0)


@dataclass(frozen=True, slots=True)
class Label:
    place: str
    """The label file and line, for messages."""
    photo: Path
    faces: Faces
    weight: float
    zoom: tuple[float, float]


def read_labels(path: Path, photos: Path) -> list[Label]:
    """Every line of a label file, whose photos are named relative to the folder `photos`."""
    try:
        data = lzma.decompress(path.read_bytes()) if path.suffix == ".xz" else path.read_bytes()
        lines = data.decode("utf-8-sig").split("\n")
    except (UnicodeDecodeError, lzma.LZMAError) as error:
        raise FacevoteError(f"{path} cannot be read ({error}): save it again as UTF-8 text") from error
    labels = [_parse(line, f"{path}, line {n}", photos) for n, line in enumerate(lines, 1) if line.strip()]
    if not labels:
        raise FacevoteError(f"{path} names no photo: add a line for each, as docs/training.md shows")
    return labels


def _parse(text: str, place: str, photos: Path) -> Label:
    try:
        line = msgspec.json.decode(text, type=_Line)
        faces = _table(line)
    except (msgspec.DecodeError, ValueError) as error:
        raise FacevoteError(f"{place}: {error}; see the label format in docs/training.md") from error
    return Label(place, photos / line.file, faces, line.weight, line.zoom)


def _table(line: _Line) -> Faces:
    if (line.faces is None) == (line.face is None):
        raise ValueError('give either "faces", which is [] for a photo without any, or "face"')
    faces = [line.face] if line.face is not None else line.faces or []
    table = np.full((len(faces), COLUMNS), np.nan, np.float32)
    table[:, 4] = 0
    for number, (row, face) in enumerate(zip(table, faces, strict=True), 1):
        if len(face) not in (4, 5, COLUMNS):
            raise ValueError(f"face {number} has {len(face)} values, not 4, 5 or {COLUMNS}")
        row[: len(face)] = face
        if row[4] not in (0, 1):
            raise ValueError(f"face {number} has {row[4]:g} as its fifth value, ignore, which must be 0 or 1")
        if not row[4] and (row[2:4].min() <= 0 or row[2:4].max() <= 1):
            raise ValueError(f"face {number} is {row[2]:g} by {row[3]:g}, but a width and height in pixels are needed")
    return table
