"""What the scan is asked for: at each cell near a face of its stride's sizes, that face's box and how well it fits."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from training.batching import SIDE_PX, Batching
from training.boxes import box_error, decode, mean_where, overlap, size
from training.networks import STRIDES
from training.views import Views

# The face sizes that each stride answers for. They overlap, so that no size falls between two.
SIZES_PX = {8: (0.0, 52.0), 16: (28.0, 104.0), 32: (72.0, 1e4)}


class Scanned(NamedTuple):
    score_loss: Tensor
    box_loss: Tensor
    boxes: Tensor
    """[view, cell] -> that cell's box."""
    logits: Tensor


class ScanLoss:
    def __init__(self, batching: Batching) -> None:
        cells = [
            ((column + 0.5) * stride, (row + 0.5) * stride, stride, *SIZES_PX[stride])
            for stride in STRIDES
            for row in range(SIDE_PX // stride)
            for column in range(SIDE_PX // stride)
        ]
        table = torch.tensor(cells, device=batching.device)
        self._centres, self._strides, self._smallest, self._largest = table.split_with_sizes([2, 1, 1, 1], 1)
        self._rows = batching.rows()[:, None]
        self._fused_assign, self._fused_measure = batching.fused(self._assign), batching.fused(self._measure)

    def __call__(self, maps: list[Tensor], views: Views) -> Scanned:
        raw = torch.cat([level.flatten(2) for level in maps], 2).transpose(1, 2).float()
        face, positive, counted = self._fused_assign(views.boxes, views.real, views.ignored)
        return self._fused_measure(raw, views.boxes[self._rows, face], positive, counted)

    def _assign(self, boxes: Tensor, real: Tensor, ignored: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """For each cell: its face, whether it must find that face, and whether it counts at all."""
        sizes = size(boxes)[:, None]
        dx, dy = (self._centres[:, i, None] - boxes[:, None, :, i] for i in (0, 1))
        distance = (dx * dx + dy * dy).sqrt() / (0.3 * sizes).clamp(0.85 * self._strides, 2 * self._strides)
        fits = real[:, None] & (sizes >= self._smallest) & (sizes <= self._largest)
        nearest, face = torch.where(fits, distance, 9.0).min(2)
        return face, nearest < 1, (nearest < 1) | ~(ignored[:, None] & (distance < 1.3)).any(2)

    def _measure(self, raw: Tensor, truth: Tensor, positive: Tensor, counted: Tensor) -> Scanned:
        logits, boxes = raw[..., 0], decode(raw, self._centres, self._strides, 4 * self._strides)
        target = positive * (overlap(boxes.detach(), truth) * 1.15).clamp(0.3, 1)
        # A focal weight: the many easy cells would otherwise drown the few hard ones.
        focus = (logits.sigmoid() - target) ** 2 + 0.02 * positive
        errors = functional.binary_cross_entropy_with_logits(logits, target, reduction="none") * focus * counted
        score_loss = errors.sum() / (positive.sum() + 1)
        return Scanned(score_loss, mean_where(box_error(boxes, truth), positive), boxes.detach(), logits.detach())
