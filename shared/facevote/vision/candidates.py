"""From maps to candidates: the product rule, then CAMSHIFT to the modes of the product across position and scale."""

from typing import Any, NamedTuple

import numpy as np

from facevote.vision.boxes import overlap, sigmoid, strongest
from facevote.vision.planes import Floats
from facevote.vision.profile import Rules
from facevote.vision.shape import in_a_head
from facevote.vision.skin_cue import SkinRatios

_SEED_OVERLAP = 0.35
_KERNEL_OVERLAP = 0.5
_STEPS = 2
# Text and texture flood the maps with weak cells; only the strongest are worth the quadratic work below.
_CELLS_PER_CANDIDATE = 12
_SEEDS_AT_ONCE = 256


class Candidates(NamedTuple):
    """The modes of the product, strongest first."""

    windows: Floats
    strength: Floats
    """The product at the cell from which CAMSHIFT started."""
    peak: Floats
    """That cell's log-odds by the template alone."""
    mass: Floats
    """The size of the cluster: its cells' probabilities by the template, summed."""

    @classmethod
    def none(cls) -> "Candidates":
        return cls(np.empty((0, 4), np.float32), *[np.empty(0, np.float32)] * 3)

    def template_votes(self, rules: Rules) -> Floats:
        votes: Any = rules.template_peak * self.peak + rules.template_mass * np.log(self.mass)
        return votes + rules.template_bias


def product(cells: Floats, skin: SkinRatios | None, heads: Floats | None, rules: Rules) -> Floats:
    """Each cell's template probability times its skin and shape factors. A missing map counts as 1."""
    combined = sigmoid(cells[:, 4])
    if skin is not None:
        combined *= np.fmin(rules.skin_floor + (1 - rules.skin_floor) * skin(cells), 1)
    if heads is not None and len(heads):
        combined[~in_a_head(cells, heads)] *= rules.shape_floor
    return combined


def find_candidates(cells: Floats, combined: Floats, rules: Rules, most: int) -> Candidates:
    """Shift a window from each seed to the mean of the cells under it, adapting its size to theirs at every step."""
    order = np.argsort(-combined, kind="stable")[: most * _CELLS_PER_CANDIDATE]
    cells, combined = cells[order], combined[order]
    above = np.count_nonzero(combined >= rules.seed_floor)
    seeds = strongest(cells[:above], combined[:above], _SEED_OVERLAP)[:most]
    if not len(seeds):
        return Candidates.none()
    windows = cells[seeds, :4]
    owner, member = _neighbours(windows, cells)
    starts = np.searchsorted(owner, np.arange(len(seeds)))
    near, pull = cells[member], combined[member] ** 2
    for _ in range(_STEPS):
        # A window keeps its seed whatever happens, so no mean is of nothing.
        inside = (overlap(windows[owner], near) > _KERNEL_OVERLAP) | (member == seeds[owner])
        weights = (inside * pull)[:, None]
        sums: Any = np.add.reduceat(weights * near[:, :4], starts)
        windows = sums / np.add.reduceat(weights, starts)
    mass = np.add.reduceat(inside * sigmoid(near[:, 4]), starts)
    distinct = strongest(windows, combined[seeds], rules.same_mode_overlap)
    return Candidates(windows[distinct], combined[seeds[distinct]], cells[seeds[distinct], 4], mass[distinct])


def _neighbours(windows: Floats, cells: Floats) -> tuple[np.ndarray, np.ndarray]:
    """The pairs of a window and a cell that are close enough ever to overlap by half, sorted by window."""
    x, y = np.ascontiguousarray(cells[:, :2].T)
    pairs = []
    for first in range(0, len(windows), _SEEDS_AT_ONCE):
        some = windows[first : first + _SEEDS_AT_ONCE]
        near = (np.abs(x - some[:, :1]) < 0.6 * some[:, 2:3]) & (np.abs(y - some[:, 1:2]) < 0.6 * some[:, 3:4])
        pairs.append(np.flatnonzero(near) + first * len(cells))
    return np.divmod(np.concatenate(pairs), len(cells))
