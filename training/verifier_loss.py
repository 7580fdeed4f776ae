"""What the verifier is asked for, on five crops a view: two near faces, one that the scan likes, two of its errors."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from training.batching import SIDE_PX, Batching, spread
from training.boxes import box_error, decode, mean_where, overlap, size
from training.networks import CONTEXT, CROP_PX
from training.scan_loss import Scanned
from training.views import FACES_A_VIEW, Views

CROPS_A_VIEW = 5


class VerifierLoss:
    def __init__(self, verifier: Callable[[Tensor, Tensor], Tensor], batching: Batching) -> None:
        self._verifier, self._batching, self._rows = verifier, batching, batching.rows()[:, None]
        self._best_overlap = batching.fused(_best_overlap)

    def __call__(self, views: Views, scanned: Scanned) -> tuple[Tensor, Tensor, Tensor]:
        """The losses of the score, the box and the landmarks."""
        candidates = torch.cat([self._near_faces(views), self._from_scan(views, scanned)], 1)
        centres = candidates[..., :2]
        unit = (size(candidates) * self._batching.uniform(-0.08, 0.08, CROPS_A_VIEW).exp()).clamp(6, 400)
        luma = _cut(views.luma, centres, CONTEXT * unit, CROP_PX)
        chroma = _cut(views.chroma, centres, CONTEXT * unit, CROP_PX // 2)
        with self._batching.autocast():
            raw = self._verifier(luma, chroma).view(self._batching.size, CROPS_A_VIEW, -1)
        closeness, nearest = overlap(candidates[:, :, None], views.boxes[:, None]).max(2)
        face = self._rows, nearest
        positive, truth = (closeness > 0.25) & views.real[face], views.boxes[face]
        boxes = decode(raw, centres, unit[..., None], unit[..., None])
        # The score is that of the corrected box. A crop that is half on a face counts neither way.
        target = positive * ((overlap(boxes.detach(), truth) - 0.3) / 0.3).clamp(0, 1)
        errors = functional.binary_cross_entropy_with_logits(raw[..., 0], target, reduction="none")
        landmarks = (views.landmarks[face] - centres[:, :, None]) / spread(unit)
        marked = positive & landmarks[..., 0, 0].isfinite() & (unit > 18)
        return (
            (errors * (positive | (closeness < 0.12))).mean(),
            mean_where(box_error(boxes, truth), positive),
            mean_where((raw[..., 5:] - landmarks.nan_to_num().flatten(2)).abs().mean(-1), marked),
        )

    def _near_faces(self, views: Views) -> Tensor:
        """One box a little off a face, and one far enough off to teach following. Without faces, any two."""
        uniform = self._batching.uniform
        preference = views.real * (1 + (size(views.boxes) > 16))
        truth = views.boxes[self._rows, (uniform(0.01, 1, 2, FACES_A_VIEW) * preference[:, None]).argmax(2)]
        looseness = torch.stack([uniform(0.02, 0.1), uniform(0.1, 0.3)], 1)[..., None]
        jitter = self._batching.normal(2, 3) * looseness
        centres = truth[..., :2] + jitter[..., :2] * size(truth)[..., None]
        near = torch.cat([centres, truth[..., 2:] * jitter[..., 2:].exp()], -1)
        anywhere = torch.cat([uniform(0, SIDE_PX, 2, 2), uniform(2.5, 5, 2, 1).exp().expand(-1, 2, 2)], -1)
        return torch.where(spread(views.real.any(1)), near, anywhere)

    def _from_scan(self, views: Views, scanned: Scanned) -> Tensor:
        # Gumbel noise turns taking the greatest into drawing cells by the fourth power of their scores.
        gumbel = -(-self._batching.uniform(1e-6, 1 - 1e-6, scanned.logits.shape[1]).log()).log()
        draw = 4 * functional.logsigmoid(scanned.logits) + gumbel
        wrong = (draw - 1e3 * (self._best_overlap(scanned.boxes, views.boxes) > 0.15)).topk(2, 1).indices
        return scanned.boxes[self._rows, torch.cat([draw.argmax(1, keepdim=True), wrong], 1)]


def _best_overlap(candidates: Tensor, boxes: Tensor) -> Tensor:
    return overlap(candidates[:, :, None], boxes[:, None]).amax(2)


def _cut(planes: Tensor, centres: Tensor, extents: Tensor, side: int) -> Tensor:
    """Square crops around each centre, grey beyond the view, sampled twice as finely and averaged."""
    axis = (torch.arange(2 * side, device=planes.device) + 0.5) / (2 * side) - 0.5
    lines = (centres[..., None] + axis * spread(extents)) / (SIDE_PX / 2) - 1
    shape = -1, -1, 2 * side, 2 * side
    grid = torch.stack([lines[:, :, 0, None, :].expand(shape), lines[:, :, 1, :, None].expand(shape)], -1)
    fine = functional.grid_sample(planes - 128, grid.flatten(1, 2), align_corners=False)
    return torch.unflatten(functional.avg_pool2d(fine, 2) + 128, 2, (-1, side)).transpose(1, 2).flatten(0, 1)
