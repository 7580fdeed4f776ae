"""Pictures of what a tracker sees, for whoever watches: the preview, and the cues' maps."""

import cv2
import numpy as np

from facevote.effects import hide
from facevote.vision.boxes import Window, sigmoid
from facevote.vision.planes import Bytes, Floats, Planes
from facevote.vision.sampling import Sample
from facevote.vision.scanning import Scan

_JPEG_QUALITY = 70
_OBSCURED_CELLS = 4
"""A picture that may show an unmasked face is reduced to this many cells across."""


def preview(planes: Planes, hidden: list[Window] | None, longest_px: int) -> bytes:
    """A JPEG with the given windows covered or, for None, with nothing left to recognise."""
    zoom = min(longest_px / max(planes.size), 1)
    size = max(int(planes.size[0] * zoom / 2), 1) * 2, max(int(planes.size[1] * zoom / 2), 1) * 2
    image = _coloured(planes.resized(size))
    if hidden is None:
        cells = cv2.resize(image, (_OBSCURED_CELLS, _OBSCURED_CELLS), interpolation=cv2.INTER_AREA)
        image = cv2.resize(cells, size, interpolation=cv2.INTER_LINEAR)  # type: ignore[assignment]
    elif hidden:
        hide(image, [((x - w / 2) * zoom, (y - h / 2) * zoom, w * zoom, h * zoom) for x, y, w, h in hidden], "solid")
    return cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY))[1].tobytes()


def _coloured(planes: Planes) -> Bytes:
    """A BGR image. The planes are full-range, and OpenCV's NV12 has video's narrow range."""
    luma = cv2.convertScaleAbs(planes.luma, alpha=219 / 255, beta=16)
    chroma = cv2.convertScaleAbs(planes.chroma, alpha=224 / 255, beta=128 * 31 / 255)
    return cv2.cvtColorTwoPlane(luma, chroma, cv2.COLOR_YUV2BGR_NV12)  # type: ignore[return-value]


def cue_maps(scan: Scan, sample: Sample, private: bool) -> dict[str, bytes]:
    """Each cue's map of a whole frame, as a grey PNG at half the analysis size."""
    height, width = sample.planes.chroma.shape[:2]
    maps = {}
    # A skin map is sharp enough to show who somebody is.
    if scan.skin is not None and not private:
        maps["skin"] = scan.skin.likelihood
    if scan.cells is not None:
        maps["template"] = _painted(scan.cells, sigmoid(scan.cells[:, 4]), (height, width))
        maps["combined"] = _painted(scan.cells, scan.combined, (height, width))
    if sample.changed is not None:
        silhouette = cv2.resize(sample.changed, (width, height), interpolation=cv2.INTER_NEAREST) // 3
        heads = np.empty((0, 4), np.float32) if scan.heads is None else scan.heads
        maps["shape"] = np.maximum(silhouette, _painted(heads, np.ones(len(heads), np.float32), (height, width)))
    return {cue: cv2.imencode(".png", plane)[1].tobytes() for cue, plane in maps.items()}


def _painted(windows: Floats, strengths: Floats | None, shape: tuple[int, int]) -> Bytes:
    """Each window as an ellipse of its strength, the strongest on top."""
    plane = np.zeros(shape, np.uint8)
    if strengths is not None:
        for i in np.argsort(strengths)[-500:]:
            x, y, width, height = (windows[i, :4] / 2).tolist()
            cv2.ellipse(plane, ((x, y), (width, height), 0), (255 * float(strengths[i]),), cv2.FILLED)
    return plane
