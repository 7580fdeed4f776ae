"""The look-up table that every skin model compiles to."""

from collections.abc import Mapping
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Self

import cv2
import numpy as np

from facevote.skin import grid
from facevote.skin.adaptation import Adaptation
from facevote.skin.archive import read_archive, write_archive
from facevote.vision.planes import Bytes, Floats, Planes

THRESHOLD = 128
"""The least likelihood that the classifier calls skin."""
ARRAYS: dict[str, tuple[int, ...]] = {"steps": grid.SHAPE, "seen": grid.SHAPE, "description": ()}
"""The arrays that store a table, and their shapes."""

_KIND = "skin table"
_STEPS_PER_NAT = 16
_ADAPTED_TABLES = 256  # 64 KiB each: one for every camera that a worker may serve


class SkinTable:
    """The log-odds of skin in each cell of `grid`, zero at the classifier's decision threshold."""

    def __init__(self, log_odds: Floats, seen: np.ndarray | None = None, description: str = "") -> None:
        self._steps = np.clip(np.floor(log_odds * _STEPS_PER_NAT), -128, 127).astype(np.int8).reshape(grid.SHAPE)
        self.seen = np.ones(grid.SHAPE, np.bool_) if seen is None else seen
        """Which cells held a training pixel."""
        self.description = description
        self._look_up = lru_cache(_ADAPTED_TABLES)(self._compile)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        return cls.from_arrays(read_archive(Path(path), _KIND, ARRAYS))

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        return cls(arrays["steps"] / _STEPS_PER_NAT, arrays["seen"].astype(np.bool_), str(arrays["description"]))

    @staticmethod
    @cache
    def shipped() -> "SkinTable":
        return SkinTable.load(Path(__file__).parents[1] / "models" / "skin.npz")

    def save(self, path: str | Path) -> None:
        write_archive(Path(path), _KIND, self.to_arrays())

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {"steps": self._steps, "seen": self.seen, "description": np.array(self.description)}

    @property
    def log_odds(self) -> Floats:
        return (self._steps + np.float32(0.5)) / np.float32(_STEPS_PER_NAT)

    @cached_property
    def skin_chroma(self) -> list[np.ndarray]:
        """For each level of luma, the largest connected set of skin colours, as Cb + i Cr."""
        chroma = grid.CHROMA[:, None] + 1j * grid.CHROMA
        islands = (cv2.connectedComponents((level >= 0).view(np.uint8))[1] for level in self._steps)
        return [chroma[island == 1 + np.bincount(island.ravel(), minlength=2)[1:].argmax()] for island in islands]

    def likelihood(self, planes: Planes, adaptation: Adaptation | None = None) -> Bytes:
        """P(skin | colour) × 255 for each chroma sample. Skin is `THRESHOLD` and above."""
        if not planes.chroma.size:
            return np.zeros(planes.chroma.shape[:2], np.uint8)
        return cv2.LUT(grid.cells_of(planes), self._look_up(adaptation))  # type: ignore[return-value]

    def _compile(self, adaptation: Adaptation | None) -> Bytes:
        log_odds = self.log_odds if adaptation is None else adaptation.applied_to(self.log_odds)
        look_up = np.zeros(1 << 16, np.uint8)
        look_up[: log_odds.size] = np.rint(255 / (1 + np.exp(-log_odds))).ravel()
        return look_up
