"""Fits a model of skin and one of everything else, and compiles them with a classifier into a table."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from facevote.errors import FacevoteError
from facevote.skin import grid
from facevote.skin.densities import Density, Gaussians, Histogram
from facevote.skin.samples import Samples
from facevote.skin.spaces import Space
from facevote.skin.table import SkinTable
from facevote.vision.planes import Bytes, Floats

MODELS = ("histogram", "gaussian", "mixture")

# Added to the densities, in units of the uniform one. A colour that neither class explains is not skin.
_SKIN_FLOOR, _OTHER_FLOOR = 1e-6, 1e-2


@dataclass(frozen=True)
class Bayes:
    """Skin where P(skin | colour) > ½, given the prior P(skin)."""

    prior: float

    def __post_init__(self) -> None:
        if not 0 < self.prior < 1:
            raise FacevoteError(f"the prior {self.prior} is not a probability; give one between 0 and 1")

    @property
    def threshold(self) -> float:
        return (1 - self.prior) / self.prior


@dataclass(frozen=True)
class LikelihoodRatio:
    """Skin where P(colour | skin) / P(colour | other) ≥ threshold."""

    threshold: float = 1.0

    def __post_init__(self) -> None:
        if not 0 < self.threshold < math.inf:
            raise FacevoteError(f"the threshold {self.threshold} is not a ratio; give a number above 0")


@dataclass(frozen=True)
class Recipe:
    """What to fit. `bins` is for each axis of a histogram, and `components` for each class of a mixture."""

    space: Space = Space("ycrcb")  # noqa: RUF009
    model: str = "mixture"
    bins: int = 32
    components: int = 16

    def __post_init__(self) -> None:
        if self.model not in MODELS:
            raise FacevoteError(f"skin model {self.model!r} is unknown; choose from {', '.join(MODELS)}")
        if not 2 <= self.bins <= 256:
            raise FacevoteError(f"a histogram cannot have {self.bins} bins an axis; give 2 to 256")
        if not 1 <= self.components <= 64:
            raise FacevoteError(f"a mixture cannot have {self.components} components; give 1 to 64")

    def __str__(self) -> str:
        size = {"histogram": f" of {self.bins} bins", "mixture": f" of {self.components}"}.get(self.model, "")
        return f"{self.model}{size} in {self.space}"


@dataclass(frozen=True)
class ClassModel:
    """P(colour | class). Colours of unstable hue are left out of the density, and only their share is kept."""

    space: Space
    density: Density | None
    unstable_share: float

    @classmethod
    def fit(cls, colours: Bytes, recipe: Recipe) -> Self:
        space, rgb = recipe.space, np.divide(colours, 255, dtype=np.float32)
        stable = space.stable(rgb)
        if not stable.any():
            return cls(space, None, 1.0)
        points = space.points(rgb[stable])
        density: Density
        if recipe.model == "histogram":
            density = Histogram.fit(points, recipe.bins, angular=space.angular)
        else:
            density = Gaussians.fit(
                points, recipe.components if recipe.model == "mixture" else 1, angular=space.angular
            )
        return cls(space, density, 1 - float(stable.mean()))

    def at(self, rgb: Floats) -> Floats:
        density = self.density.at(self.space.points(rgb)) * (1 - self.unstable_share) if self.density else 0.0
        return np.where(self.space.stable(rgb), density, self.unstable_share)


@dataclass(frozen=True)
class SkinModel:
    recipe: Recipe
    skin: ClassModel
    other: ClassModel
    seen: np.ndarray
    """Which of the table's cells held a training pixel."""

    @classmethod
    def fit(cls, samples: Samples, recipe: Recipe) -> Self:
        skin, other = (ClassModel.fit(colours, recipe) for colours in (samples.skin, samples.other))
        if skin.density is None:
            raise FacevoteError(f"the skin pixels are all grey, so {recipe.space.name} has no hue; train on colour")
        seen = np.zeros(grid.SHAPE, np.bool_)
        for colours in (samples.skin, samples.other):
            seen.put(grid.cells_of(grid.planes_of(colours)), True)
        return cls(recipe, skin, other, seen)

    def compile(self, classifier: Bayes | LikelihoodRatio) -> SkinTable:
        rgb = grid.centres()
        ratio = (self.skin.at(rgb) + _SKIN_FLOOR) / (self.other.at(rgb) + _OTHER_FLOOR)
        description = f"{self.recipe}, likelihood ratio {classifier.threshold:.3g} and above"
        return SkinTable((np.log(ratio) - math.log(classifier.threshold)).astype(np.float32), self.seen, description)
