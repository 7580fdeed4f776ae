"""What differs between the profiles: the template, the verifier and how far each cue is trusted."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from facevote.vision.planes import Floats, Planes
from facevote.vision.pyramid import Crops

MEAN_LANDMARKS = (-0.2, -0.13, 0.2, -0.13, 0.0, 0.1, -0.16, 0.3, 0.16, 0.3)
"""Those of a frontal face, from its centre, in units of its size."""


class Template(Protocol):
    def __call__(self, planes: Planes) -> Floats:
        """The face maps over position and scale, as their cells that are not negligible.

        A row is the window that the cell stands for (centre x, centre y, width, height), then its log-odds.
        """


class Verifier(Protocol):
    def __call__(self, crops: Crops, new: NDArray[np.bool_]) -> Floats:
        """A row for each crop. `new` marks those that would start a track, and so deserve a closer look.

        A row is the log-odds of a face; its centre's offset (x, y); the logarithms of its width and height; and the
        offsets (x, y) of five landmarks. Lengths are in units of the size of the window that the crop was cut for.
        """


@dataclass(frozen=True, slots=True)
class Rules:
    """How a profile multiplies its maps and weighs its votes."""

    smallest_face_px: int
    """The smallest face that the template finds well. Frames are scaled so that the smallest wanted is this large."""
    seed_floor: float
    """CAMSHIFT starts from cells whose product is at least this."""
    skin_floor: float
    """The skin factor of a window with no skin in it. At 0, colour can veto a face."""
    shape_floor: float
    """The shape factor of a window that moves but lies in no head-sized peak."""
    min_score: float
    """The score at which a face is reported, unless the user sets another."""
    prior: float
    """The log-odds of a face before any vote."""
    template_bias: float
    template_peak: float
    template_mass: float
    """The template's vote is a sum of the bias, and these weights on the best cell's log-odds and the cluster's
    log size."""
    verifier: float
    skin: float
    skin_even: float
    """The skin's vote is its weight times how far the window's skin ratio lies above `skin_even`."""
    shape: float
    """The vote of a head-sized peak."""
    sure_strength: float = 0.4
    """In a photo, a candidate of this strength is verified whatever the budget for weak ones."""
    same_mode_overlap: float = 0.5
    """Two windows that overlap by more than this when CAMSHIFT ends have found the same mode."""
    fruitful_log_odds: float = 0.0
    """In a photo, weak candidates are verified in rounds for as long as one in each round reaches this."""
    photo_skin_halvings: int = 0
    """How often a photo is halved for its skin map. Where skin counts for little, a coarse map does as well."""
    faint_strength: float = 0.0
    """In video, a weaker candidate is not verified: if it is a face, a later frame will show it better."""
    plain_log_odds: float = 2.0
    """In video, a face with these log-odds starts a track at first sight. A lesser one must last a while."""
    skin_lasts_s: float = 0.0
    """In video, a scan among known faces goes without a skin map while their skin votes are younger than this."""

    def skin_votes(self, ratios: Floats) -> Floats:
        return self.skin * (ratios - self.skin_even)
