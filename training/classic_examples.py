"""The patterns that the classic verifier learns from: what the candidate stage finds in labelled photos."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from facevote.classic.geometry import EYES_APART
from facevote.classic.patterns import MIRRORED, PIXELS, cut_squares, normalise
from facevote.classic.profile import RULES
from facevote.errors import FacevoteError
from facevote.media.photo import read_photo
from facevote.vision.boxes import overlap
from facevote.vision.candidates import find_candidates, product
from facevote.vision.planes import Bytes, Floats, Planes
from facevote.vision.profile import Template
from facevote.vision.pyramid import Pyramid
from training.classic_bioid import Portrait
from training.labels import Label

SIZES_PX = (40, 200)
"""The faces that the paper's nine scales are meant for, by the root of their box's area."""
_FACE_OVERLAP, _OTHER_OVERLAP = 0.55, 0.25
_MOST_CANDIDATES = 150
_JITTER = (0.06, 0.06, 0.12)
"""The spread, in x, y and log size, of the errors that the box correction learns to undo."""


class Scene(NamedTuple):
    image: Bytes
    windows: Floats
    counted: np.ndarray
    """Which of the windows are faces to learn from, or to be found. The others are not held against a detector."""


class Examples(NamedTuple):
    faces: Floats
    others: Floats
    displaced: Floats
    """Patterns that were cut beside their faces."""
    displacements: Floats
    """The offset and log size of the face in each of those."""


def portrait_scene(portrait: Portrait, zoom: float = 1.0) -> Scene:
    return _zoomed(Scene(portrait.luma, portrait.window[None], np.ones(1, bool)), zoom)


def labelled_scene(label: Label, zoom: float = 1.0, *, frontal: bool) -> Scene:
    """A photo, whose faces count if they are within the size range and, if asked, near frontal by their landmarks."""
    faces = label.faces
    windows = np.column_stack((faces[:, :2] + faces[:, 2:4] / 2, faces[:, 2:4].clip(1)))
    counted = faces[:, 4] == 0
    if frontal:
        eyes, nose = faces[:, 7:9] - faces[:, 5:7], faces[:, 9] - (faces[:, 5] + faces[:, 7]) / 2
        counted &= (np.abs(nose) < 0.3 * eyes[:, 0]) & (np.abs(eyes[:, 1]) < 0.25 * eyes[:, 0])
        counted &= eyes[:, 0] > 0.8 * EYES_APART * _sizes(windows)
    scene = _zoomed(Scene(read_photo(label.photo), windows, counted), zoom)
    return scene._replace(counted=counted & in_range(scene.windows))


def in_range(windows: Floats) -> np.ndarray:
    return (_sizes(windows) >= SIZES_PX[0]) & (_sizes(windows) <= SIZES_PX[1])


def close_up_scenes(labels: list[Label]) -> Iterator[Scene]:
    """Tightly cropped portraits, shrunk to the sizes at which faces are mostly met."""
    for label, size_px in zip(labels, np.random.default_rng(0).uniform(44, 80, len(labels)), strict=True):
        yield labelled_scene(label, size_px / float(_sizes(label.faces)[0]), frontal=True)


def read_cbcl(folder: Path) -> Floats:
    paths = sorted(folder.glob("*.png"))
    if not paths:
        raise FacevoteError(f"{folder}: holds none of CBCL's patterns; check the path")
    return normalise(np.array([cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) for path in paths], np.float32))


def harvest(scenes: Iterable[Scene], template: Template) -> Examples:
    """Skin is left out, so that the verifier also meets the mistakes that are made in grey pictures."""
    generator = np.random.default_rng(0)
    rows: list[tuple[Floats, ...]] = []
    for image, truth, counted in scenes:
        planes = Planes.from_image(image)
        cells, pyramid = template(planes), Pyramid(planes)
        found = find_candidates(cells, product(cells, None, None, RULES), RULES, _MOST_CANDIDATES).windows
        table, patterns = overlap(found[:, None], truth), _patterns(pyramid, found)
        wanted = truth[counted].repeat(2, axis=0)
        errors = generator.normal(0, _JITTER, (len(wanted), 3)).astype(np.float32)
        sides = wanted[:, 2:] * np.exp(-errors[:, 2:])
        centres = wanted[:, :2] - errors[:, :2] * np.sqrt(sides.prod(1, keepdims=True))
        faces = patterns[table[:, counted].max(1, initial=0) >= _FACE_OVERLAP]
        others = patterns[table.max(1, initial=0) < _OTHER_OVERLAP]
        rows.append((faces, others, _patterns(pyramid, np.hstack((centres, sides))), errors))
    return Examples(*map(np.concatenate, zip(*rows, strict=True)))


def with_mirror_images(patterns: Floats) -> Floats:
    return np.concatenate((patterns, patterns[:, MIRRORED]))


def _patterns(pyramid: Pyramid, windows: Floats) -> Floats:
    return normalise(cut_squares(pyramid.crops(windows).luma)).reshape(-1, PIXELS)


def _sizes(windows: Floats) -> Floats:
    return np.sqrt(windows[:, 2] * windows[:, 3])


def _zoomed(scene: Scene, zoom: float) -> Scene:
    image = cv2.resize(scene.image, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    return Scene(image, scene.windows * np.float32(zoom), scene.counted)
