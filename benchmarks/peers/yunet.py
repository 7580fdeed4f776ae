"""The peers' face detector: YuNet-n, from `onnx/yunet_n_dynamic.onnx` in ShiqiYu/libfacedetection.train."""

from pathlib import Path
from threading import Lock

import cv2
import numpy as np

from benchmarks.peers import runtimes
from benchmarks.peers.runtimes import Image, Network, Shape
from benchmarks.scoring import Rows

MERGE_OVERLAP = 0.4


class YuNet:
    """BGR in, rows [x, y, w, h, score] out. Threads may share one, and take turns.

    With `fixed_shapes` it compiles the network for each size of image that it meets. That pays on video, and not on
    photos of many sizes.
    """

    def __init__(
        self, path: Path | str, runtime: str = runtimes.FASTEST, floor: float = 0.3, *, fixed_shapes: bool = False
    ) -> None:
        cv2.setNumThreads(1)
        self._path, self._runtime, self._floor, self._fixed_shapes = Path(path), runtime, floor, fixed_shapes
        self._networks: dict[Shape | None, Network] = {}
        self._lock = Lock()

    def __call__(self, image: Image) -> Rows:
        height, width = image.shape[:2]
        padded = cv2.copyMakeBorder(image, 0, -height % 32, 0, -width % 32, cv2.BORDER_CONSTANT)
        shape = padded.shape[:2] if self._fixed_shapes else None
        found = []
        with self._lock:
            if shape not in self._networks:
                self._networks[shape] = runtimes.load(self._path, self._runtime, shape)
            outputs = self._networks[shape](padded)
            for level, stride in enumerate(runtimes.STRIDES):
                face, anything, boxes = outputs[3 * level : 3 * level + 3]
                squared_scores = (face * anything).ravel()
                cells = np.flatnonzero(squared_scores > self._floor**2)
                if len(cells):
                    row, column = np.divmod(cells, padded.shape[1] // stride)
                    raw = boxes[0, cells]
                    extent = np.exp(raw[:, 2:]) * stride
                    corner = (np.column_stack([column, row]) + raw[:, :2]) * stride - extent / 2
                    found.append(np.column_stack([corner, extent, np.sqrt(squared_scores[cells])]))
        return strongest(found)


def strongest(found: list[Rows]) -> Rows:
    """All the rows [box, score] in one table, less those that overlap a stronger one."""
    if not found:
        return np.empty((0, 5))
    rows = np.concatenate(found)
    return rows[list(cv2.dnn.NMSBoxes(rows[:, :4].tolist(), rows[:, 4].tolist(), 0.0, MERGE_OVERLAP))]
