"""Pixel labels from face boxes and landmarks, for photos that have no masks."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import msgspec
import numpy as np

from facevote.errors import FacevoteError
from facevote.skin.samples import OTHER, SKIN, UNKNOWN
from facevote.vision.planes import Bytes

SMALLEST_FACE_PX = 24  # below this, JPEG's coarse chroma mixes a face with what is around it
_LEAST_COLOUR = 8  # mean span of the channels, in codes, under which a face counts as grey
_DARKEST_SKIN = 0.6  # of the face's own median luma, whatever its tone: darker is hair, beard or glasses
# The eyes, nose and corners of the mouth of a frontal face, as shares of its box.
_USUAL_LANDMARKS = np.array([(0.28, 0.39), (0.72, 0.39), (0.5, 0.57), (0.32, 0.74), (0.68, 0.74)])


class LabelledFace(msgspec.Struct, frozen=True):
    box: tuple[float, float, float, float]
    landmarks: list[tuple[float, float]] = []
    ignore: bool = False


class _Line(msgspec.Struct):
    """A line of `facevote detect --json`, or one whose faces are rows: x, y, w, h, ignore, ten landmark values."""

    source: str | None = None
    file: str | None = None
    faces: list[LabelledFace | list[float]] | None = None
    face: list[float] | None = None


def read_face_labels(path: Path, lines: Iterable[str]) -> Iterator[tuple[str, list[LabelledFace]]]:
    """Each photo's name and faces, from the lines of a JSON Lines file."""
    for number, text in enumerate(lines, 1):
        if not text.strip():
            continue
        try:
            line = msgspec.json.decode(text, type=_Line)
            name, faces = line.source or line.file, [line.face] if line.face else line.faces
            if name is None or faces is None:
                raise msgspec.ValidationError("it needs `source` and `faces`")
            yield name, [face if isinstance(face, LabelledFace) else _from_row(face) for face in faces]
        except msgspec.DecodeError as error:
            raise FacevoteError(
                f"{path}, line {number}: is not a face label ({error}); write labels with `facevote detect --json`"
            ) from None


def _from_row(row: list[float]) -> LabelledFace:
    if len(row) not in (4, 5, 15):
        raise msgspec.ValidationError(f"a face has {len(row)} numbers, not 4, 5 or 15")
    x, y, w, h = row[:4]
    return LabelledFace((x, y, w, h), list(zip(row[5::2], row[6::2], strict=True)), any(row[4:5]))


def labels_from_faces(image: Bytes, faces: list[LabelledFace]) -> Bytes:
    """Skin is the inside of each face, less eyes and mouth. The rest of the head and the neck are unknown.

    Bare arms and hands count as non-skin. They are few, and lower the ratio of all skin colours about alike.
    """
    labels = np.full(image.shape[:2], OTHER, np.uint8)
    for face in faces:
        x, y, w, h = face.box
        cv2.rectangle(labels, _whole((x, y)), _whole((x + w, y + 1.5 * h)), UNKNOWN, cv2.FILLED)
    for face in faces:
        if not face.ignore and min(face.box[2:]) >= SMALLEST_FACE_PX:
            x, y, w, h = face.box
            left, top = max(0, int(x)), max(0, int(y))
            window = np.s_[top : max(0, int(y + h)), left : max(0, int(x + w))]
            marks = np.array(face.landmarks) if len(face.landmarks) == 5 else _USUAL_LANDMARKS * (w, h) + (x, y)
            if labels[window].size:
                inside = _inside(labels[window].shape, marks - (left, top))
                if inside.any() and np.ptp(image[window][inside][::7], axis=1).mean() >= _LEAST_COLOUR:
                    luma = cv2.cvtColor(image[window], cv2.COLOR_BGR2GRAY)
                    labels[window][inside & (luma > _DARKEST_SKIN * np.median(luma[inside]))] = SKIN
    return labels


def _inside(shape: tuple[int, ...], marks: np.ndarray) -> np.ndarray:
    left_eye, right_eye, _, left_lip, right_lip = marks
    across, down = right_eye - left_eye, (left_lip + right_lip - left_eye - right_eye) / 2
    mask, size = np.zeros(shape, np.uint8), np.hypot(*down)
    if np.hypot(*across) < 0.5 * size:  # in profile, the outline would take in the background
        return mask.astype(np.bool_)
    outline = [
        left_eye - 0.65 * down,
        right_eye - 0.65 * down,
        right_eye + 0.3 * across + 0.3 * down,
        right_lip + 0.3 * across,
        right_lip + 0.5 * down - 0.15 * across,
        left_lip + 0.5 * down + 0.15 * across,
        left_lip - 0.3 * across,
        left_eye - 0.3 * across + 0.3 * down,
    ]
    cv2.fillPoly(mask, [np.rint(outline).astype(np.int32)], 1)
    for eye in (left_eye, right_eye):
        cv2.circle(mask, _whole(eye - 0.1 * down), round(0.32 * size), 0, cv2.FILLED)
    cv2.line(mask, _whole(left_lip), _whole(right_lip), 0, max(1, round(0.45 * size)))
    return mask.astype(np.bool_)


def _whole(point: Iterable[float]) -> list[int]:
    return [round(value) for value in point]
