"""Sorts whole photos into two classes by their skin: Jones and Rehg's seven features, and a small network."""

import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import cv2
import numpy as np

from facevote.errors import FacevoteError
from facevote.skin import grid
from facevote.skin.archive import read_archive, write_archive
from facevote.skin.table import ARRAYS, THRESHOLD, SkinTable
from facevote.vision.planes import Bytes, Planes

FOLDS = 5

_KIND = "skin screen"
_HIDDEN = 8
_LAYERS = {"hidden_weights": (7, _HIDDEN), "hidden_bias": (_HIDDEN,), "output_weights": (_HIDDEN,), "output_bias": ()}


class Features(NamedTuple):
    skin_share: float
    mean_likelihood: float
    """Of the skin pixels, from 0 to 1."""
    largest_region_px: int
    regions: int
    novel_share: float
    """Pixels of colours that the table's training never met."""
    height: int
    width: int

    @classmethod
    def of(cls, image: Bytes, table: SkinTable) -> Self:
        height, width = image.shape[:2]
        if min(height, width) < 2:
            return cls(0, 0, 0, 0, 0, height, width)
        planes = Planes.from_image(image)
        likelihood = table.likelihood(planes)
        skin = likelihood >= THRESHOLD
        areas = cv2.connectedComponentsWithStats(skin.view(np.uint8))[2][1:, cv2.CC_STAT_AREA]
        mean = float(likelihood[skin].mean()) / 255 if len(areas) else 0.0
        novel = 1 - float(table.seen.take(grid.cells_of(planes)).mean())
        return cls(float(skin.mean()), mean, 4 * int(areas.max(initial=0)), len(areas), novel, height, width)


@dataclass(frozen=True)
class Screen:
    """The network, with the table that its features came from."""

    table: SkinTable
    layers: dict[str, np.ndarray]

    @classmethod
    def fit(cls, table: SkinTable, positive: list[Features], negative: list[Features]) -> tuple[Self, float, float]:
        """Also gives the shares of positive and of negative photos that are flagged, under cross-validation."""
        from sklearn.model_selection import StratifiedKFold

        for name, photos in (("positive", positive), ("negative", negative)):
            if len(photos) < FOLDS:
                raise FacevoteError(f"the {name} class has {len(photos)} photos; give at least {FOLDS}")
        inputs, labels = _inputs(positive + negative), np.repeat([1, 0], [len(positive), len(negative)])
        flagged = np.empty(len(labels), np.bool_)
        for train, test in StratifiedKFold(FOLDS, shuffle=True, random_state=0).split(inputs, labels):
            flagged[test] = _forward(_train(inputs[train], labels[train]), inputs[test]) >= 0.5
        return (
            cls(table, _train(inputs, labels)),
            float(flagged[labels == 1].mean()),
            float(flagged[labels == 0].mean()),
        )

    @classmethod
    def load(cls, path: str | Path) -> Self:
        arrays = read_archive(Path(path), _KIND, ARRAYS | _LAYERS)
        return cls(SkinTable.from_arrays(arrays), {name: arrays[name] for name in _LAYERS})

    def save(self, path: str | Path) -> None:
        write_archive(Path(path), _KIND, self.table.to_arrays() | self.layers)

    def score(self, image: Bytes) -> float:
        """How like the positive photos this one is, from 0 to 1."""
        return float(_forward(self.layers, _inputs([Features.of(image, self.table)]))[0])


def _inputs(features: list[Features]) -> np.ndarray:
    # Counts of pixels and regions span orders of magnitude. Shares are hardly changed.
    return np.log1p(np.array(features, np.float64))


def _train(inputs: np.ndarray, labels: np.ndarray) -> dict[str, np.ndarray]:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPClassifier
    from sklearn.utils.class_weight import compute_sample_weight

    # The floor keeps a feature that hardly varied in training from swamping the others later.
    mean, scale = inputs.mean(axis=0), np.maximum(inputs.std(axis=0), 0.02)
    network = MLPClassifier((_HIDDEN,), activation="tanh", solver="lbfgs", alpha=1.0, random_state=0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        network.fit((inputs - mean) / scale, labels, sample_weight=compute_sample_weight("balanced", labels))
    weights = network.coefs_[0] / scale[:, None]
    values = weights, network.intercepts_[0] - mean @ weights, network.coefs_[1][:, 0], network.intercepts_[1][0]
    return dict(zip(_LAYERS, values, strict=True))


def _forward(layers: dict[str, np.ndarray], inputs: np.ndarray) -> np.ndarray:
    hidden = np.tanh(inputs @ layers["hidden_weights"] + layers["hidden_bias"])
    return 1 / (1 + np.exp(-(hidden @ layers["output_weights"] + layers["output_bias"])))
