"""Arithmetic on boxes given as centre and extent in the last axis."""

import torch
from torch import Tensor


def size(boxes: Tensor) -> Tensor:
    return (boxes[..., 2] * boxes[..., 3]).clamp(min=1e-6).sqrt()


def overlap(a: Tensor, b: Tensor) -> Tensor:
    """Intersection over union."""
    low = torch.maximum(a[..., :2] - a[..., 2:4] / 2, b[..., :2] - b[..., 2:4] / 2)
    high = torch.minimum(a[..., :2] + a[..., 2:4] / 2, b[..., :2] + b[..., 2:4] / 2)
    extent = (high - low).clamp(min=0)
    both = extent[..., 0] * extent[..., 1]
    return both / (a[..., 2] * a[..., 3] + b[..., 2] * b[..., 3] - both + 1e-6)


def box_error(boxes: Tensor, truth: Tensor) -> Tensor:
    """The distance term gives a gradient where the boxes do not touch."""
    distance = (boxes[..., :2] - truth[..., :2]).abs().sum(-1) / size(truth).clamp(min=4)
    return 1 - overlap(boxes, truth) + 0.5 * distance


def decode(raw: Tensor, centre: Tensor, step: Tensor, unit: Tensor) -> Tensor:
    """A network's output as a box: its offset is in steps from the centre, its extent in units."""
    return torch.cat([centre + raw[..., 1:3] * step, raw[..., 3:5].clamp(-4, 4).exp() * unit], -1)


def mean_where(values: Tensor, mask: Tensor) -> Tensor:
    """Close to the mean of the values that the mask picks, and zero where it picks none."""
    return (values * mask).sum() / (mask.sum() + 1)
