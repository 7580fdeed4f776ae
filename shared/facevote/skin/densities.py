"""Models of one class's colours, over points in the unit square or cube. An angular first axis wraps round."""

import warnings
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from facevote.vision.planes import Floats

# No Gaussian is narrower than the step between two 8-bit codes, so that a class of one flat colour still has a density.
_LEAST_VARIANCE = 255.0**-2
# More points only slow the fit of a mixture.
_MIXTURE_POINTS = 30_000


class Density(Protocol):
    def at(self, points: Floats) -> Floats: ...


@dataclass(frozen=True)
class Histogram:
    """Read by linear interpolation between the centres of its bins, which do not line up with the table's cells."""

    heights: np.ndarray
    angular: bool

    @classmethod
    def fit(cls, points: Floats, bins: int, *, angular: bool) -> Self:
        shape = (bins,) * points.shape[1]
        flat = np.ravel_multi_index(tuple((points.T * bins).astype(int)), shape, mode="clip")
        counts = np.bincount(flat, minlength=bins ** len(shape))
        return cls((counts * (counts.size / len(points))).reshape(shape), angular)

    def at(self, points: Floats) -> Floats:
        position = points.T * len(self.heights) - 0.5
        below = np.floor(position).astype(int)
        weights = (1 - (position - below), position - below)
        modes = ["wrap" if self.angular else "clip"] + ["clip"] * (len(position) - 1)
        total = np.zeros(len(points), np.float32)
        for corner in np.ndindex((2,) * len(position)):
            flat = np.ravel_multi_index(tuple(below + np.array(corner)[:, None]), self.heights.shape, mode=modes)  # type: ignore[call-overload]
            total += self.heights.take(flat) * np.prod([weights[side][axis] for axis, side in enumerate(corner)], 0)
        return total


@dataclass(frozen=True)
class Gaussians:
    """One Gaussian, or a weighted mixture."""

    weights: np.ndarray
    means: np.ndarray
    covariances: np.ndarray
    angular: bool

    @classmethod
    def fit(cls, points: Floats, components: int, *, angular: bool) -> Self:
        rows = points.astype(np.float64)
        if angular:
            # Cut the circle opposite the mean hue, so that reds on both sides of zero stay together.
            centre = np.angle(np.exp(2j * np.pi * rows[:, 0]).mean()) / (2 * np.pi)
            rows[:, 0] = (rows[:, 0] - centre + 0.5) % 1 + centre - 0.5
        if min(components, len(rows)) == 1:
            centred = rows - rows.mean(axis=0)
            covariance = centred.T @ centred / max(len(rows) - 1, 1) + _LEAST_VARIANCE * np.eye(rows.shape[1])
            return cls(np.ones(1), rows.mean(axis=0)[None], covariance[None], angular)

        from sklearn.exceptions import ConvergenceWarning
        from sklearn.mixture import GaussianMixture

        rows = np.random.default_rng(0).choice(rows, min(len(rows), _MIXTURE_POINTS), replace=False)
        mixture = GaussianMixture(min(components, len(rows)), reg_covar=_LEAST_VARIANCE, random_state=0)
        # Fewer distinct colours than components, or a fit that is still creeping, gives a usable density.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            mixture.fit(rows)
        return cls(mixture.weights_, mixture.means_, mixture.covariances_, angular)

    def at(self, points: Floats) -> Floats:
        total = np.zeros(len(points), np.float32)
        for weight, mean, covariance in zip(self.weights, self.means, self.covariances, strict=True):
            whiten = np.linalg.inv(np.linalg.cholesky(covariance))
            peak = weight * np.linalg.det(whiten) / (2 * np.pi) ** (len(mean) / 2)
            offsets = (points - mean).T
            if self.angular:
                offsets[0] = (offsets[0] + 0.5) % 1 - 0.5
            white = whiten @ offsets
            for turn in (-1, 0, 1) if self.angular else (0,):
                total += peak * np.exp(-0.5 * ((white + turn * whiten[:, :1]) ** 2).sum(axis=0))
        return total
