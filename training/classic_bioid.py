"""The BioID portraits: which 299 the classic profile is fitted on, and the two templates that are made from them."""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from facevote.classic.geometry import EYES_ABOVE, EYES_APART, SIDES, TEMPLATE_BELOW, TEMPLATE_FACE_PX, TEMPLATE_SHAPE
from facevote.classic.templates import horizontal_edges
from facevote.errors import FacevoteError
from facevote.vision.planes import Bytes, Floats

PHOTOS, FITTED = 1521, 299
_FOREGROUND = 0.45
"""The share of the edge template that is white, before its morphological cleaning."""


class Portrait(NamedTuple):
    luma: Bytes
    eyes: Floats
    """Rows of x and y, the picture's left first."""

    @property
    def window(self) -> Floats:
        """The face's window, as its eyes imply it."""
        size = np.linalg.norm(self.eyes[1] - self.eyes[0]) / EYES_APART
        x, y = self.eyes.mean(0)
        return np.array((x, y + EYES_ABOVE * size, SIDES[0] * size, SIDES[1] * size), np.float32)


def fitted_numbers() -> list[int]:
    """Evenly spaced through the set, which is in order of sitting, so that they cover its people."""
    return [i * PHOTOS // FITTED for i in range(FITTED)]


def other_numbers() -> list[int]:
    return sorted(set(range(PHOTOS)) - set(fitted_numbers()))


def read_portrait(folder: Path, number: int) -> Portrait:
    path = folder / f"BioID_{number:04}.pgm"
    try:
        # BioID_1516.pgm is one byte short.
        luma = cv2.imdecode(np.frombuffer(path.read_bytes() + b"\0", np.uint8), cv2.IMREAD_GRAYSCALE)
        eyes = np.loadtxt(path.with_suffix(".eye"), np.float32).reshape(2, 2)
    except (OSError, ValueError) as error:
        raise FacevoteError(f"{folder}: is not the whole BioID set ({error}); check the path") from None
    return Portrait(luma, eyes[::-1] + 0.5)


def fit_templates(portraits: list[Portrait]) -> tuple[Floats, Bytes]:
    """The average face, and the binary template of its horizontal edges."""
    faces = [_upright(portrait) for portrait in portraits]
    edges = np.mean([horizontal_edges(face, TEMPLATE_SHAPE) for face in faces], axis=0)
    binary = (edges > np.quantile(edges, 1 - _FOREGROUND)).astype(np.uint8)
    for operation in (cv2.MORPH_CLOSE, cv2.MORPH_OPEN):
        binary = cv2.morphologyEx(binary, operation, np.ones((3, 3), np.uint8))
    return np.mean(faces, axis=0, dtype=np.float32), binary


def _upright(portrait: Portrait) -> Bytes:
    """The 73×65 pattern in which the eyes are level and 40 px apart."""
    rows, columns = TEMPLATE_SHAPE
    across, down = (portrait.eyes[1] - portrait.eyes[0]) / (EYES_APART * TEMPLATE_FACE_PX)
    turn = np.array(((across, -down), (down, across)))
    between_eyes = np.array((columns / 2, rows / 2 - (TEMPLATE_BELOW + EYES_ABOVE) * TEMPLATE_FACE_PX))
    to_photo = np.column_stack((turn, portrait.eyes.mean(0) - 0.5 - turn @ (between_eyes - 0.5)))
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(portrait.luma, to_photo, (columns, rows), flags=flags, borderMode=cv2.BORDER_REPLICATE)
