"""Random views of the pictures: scaled so that one face has a drawn size, then turned, mirrored and squeezed."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from training.batching import SIDE_PX, Batching, spread
from training.boxes import size
from training.lighting import Lighting
from training.store import LEVELS, MOST_FACES, Store

FACES_A_VIEW = 64


@dataclass(frozen=True, slots=True)
class Views:
    luma: Tensor
    chroma: Tensor
    boxes: Tensor
    """[view, face] -> centre and extent, largest first. Unused rows are zero."""
    real: Tensor
    """The faces that must be found."""
    ignored: Tensor
    """The faces for which neither answer is wrong."""
    landmarks: Tensor


@dataclass(frozen=True, slots=True)
class Pose:
    """How each view lies in its picture."""

    centre: Tensor
    across: Tensor
    """The horizontal zoom, negative for a mirror image."""
    down: Tensor
    angle: Tensor
    level: Tensor
    face_px: Tensor

    def to_picture(self) -> Tensor:
        cos, sin = self.angle.cos(), self.angle.sin()
        return torch.stack([cos / self.across, -sin / self.down, sin / self.across, cos / self.down], 1).view(-1, 2, 2)

    def to_view(self, points: Tensor) -> Tensor:
        """For points of the shape [view, face, point, 2]."""
        dx, dy = (points - self.centre[:, None, None]).unbind(-1)
        cos, sin = spread(self.angle.cos()), spread(self.angle.sin())
        x, y = (cos * dx + sin * dy) * spread(self.across), (cos * dy - sin * dx) * spread(self.down)
        return torch.stack([x, y], -1) + SIDE_PX / 2


class ViewSampler:
    def __init__(self, store: Store, batching: Batching) -> None:
        self._store, self._batching = store, batching
        self._warp, self._lighting = batching.fused(_warp), Lighting(batching)
        # In a mirror image the eyes change places, and so do the corners of the mouth.
        self._mirrored_order = torch.tensor([1, 0, 2, 4, 3], device=batching.device)

    def __call__(self) -> Views:
        store, batching = self._store, self._batching
        pictures = store.tickets[torch.randint(len(store.tickets), (batching.size,), device=batching.device)]
        faces = store.faces[pictures]
        pose = self._draw_pose(faces, store.shapes[pictures, 0, 0].flip(1).float())
        (luma, inside), (blue, _), (red, _) = (self._cut(pictures, pose, plane) for plane in range(3))
        boxes, real, ignored, landmarks = self._carry_over(faces, pose)
        luma, chroma = self._lighting(luma, torch.stack([blue, red], 1), inside, boxes[:, 0], pose.face_px)
        return Views(luma, chroma, boxes, real, ignored, landmarks)

    def _draw_pose(self, faces: Tensor, extent: Tensor) -> Pose:
        uniform, chance = self._batching.uniform, self._batching.chance
        usable = (faces[..., 2] > 0) & (faces[..., 4] == 0)
        anchor = faces[self._batching.rows(), (uniform(0.01, 1, MOST_FACES) * usable).argmax(1)]
        anchored = usable.any(1) & chance(0.88)
        # Every size that the scan serves, with more of the small ones, which are the hardest.
        face_px = uniform(math.log(11), math.log(210)).exp()
        face_px = torch.where(chance(0.25), uniform(math.log(14), math.log(48)).exp(), face_px)
        zoom = face_px / size(anchor)
        zoom = torch.where(zoom > 2.5, uniform(0.8, 2.5), zoom.clamp(min=0.12))
        zoom = torch.where(anchored, zoom, uniform(-1.2, 0.5).exp())
        slack = (SIDE_PX / 2 - 0.2 * size(anchor) * zoom).clamp(min=20) / zoom
        near_anchor = anchor[:, :2] + uniform(-1, 1, 2) * slack[:, None]
        centre = torch.where(anchored[:, None], near_anchor, uniform(0, 1, 2) * extent)
        margin = torch.minimum((SIDE_PX / 2 / zoom)[:, None] * 0.8, extent / 2)
        centre = centre.clamp(margin, extent - margin)
        angle = uniform(-1, 1) * torch.where(chance(0.12), 0.9, 0.22) * chance(0.45)
        mirror, squeeze = chance(0.5), uniform(-0.1, 0.1).exp()
        # A level too fine gives aliasing and one too coarse gives blur, as cameras' scalers do.
        level = ((1 / zoom).log2() + uniform(-0.3, 0.7) + chance(0.08) * (face_px > 40)).floor().clamp(0, LEVELS - 1)
        return Pose(centre, zoom * squeeze * (1 - 2 * mirror), zoom / squeeze, angle, level.long(), face_px)

    def _cut(self, pictures: Tensor, pose: Pose, plane: int) -> tuple[Tensor, Tensor]:
        store, shrink, subsampling = self._store, 0.5**pose.level, 2 if plane else 1
        side = SIDE_PX // subsampling
        return self._warp(
            store.pixels,
            store.starts[pictures, pose.level, plane],
            store.shapes[pictures, pose.level, plane],
            torch.arange(side, device=self._batching.device) + 0.5 - side / 2,
            pose.to_picture() * spread(shrink),
            pose.centre * shrink[:, None] / subsampling,
        )

    def _carry_over(self, faces: Tensor, pose: Pose) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The boxes, real and ignored faces and landmarks of Views."""
        extents = faces[..., 2:4] * torch.stack([pose.across.abs(), pose.down], 1)[:, None]
        boxes = torch.cat([pose.to_view(faces[:, :, None, :2])[:, :, 0], extents], -1)
        beyond_edge = (boxes[..., :2] - SIDE_PX / 2).abs() - SIDE_PX / 2
        visible = (beyond_edge < extents / 2).all(-1) & (faces[..., 2] > 0)
        ignore = (faces[..., 4] > 0) | (size(boxes) < 7) | (size(boxes) > 250) | (beyond_edge > 0).any(-1)
        largest = self._batching.rows()[:, None], (visible * (size(boxes) + 1)).topk(FACES_A_VIEW, 1).indices
        boxes, visible, ignore = boxes[largest], visible[largest], ignore[largest]
        landmarks = pose.to_view(faces[largest][..., 5:].view(-1, FACES_A_VIEW, 5, 2))
        landmarks = torch.where(spread(pose.across < 0)[..., None], landmarks[:, :, self._mirrored_order], landmarks)
        return boxes * visible[..., None], visible & ~ignore, visible & ignore, landmarks


def _warp(
    pixels: Tensor, starts: Tensor, shapes: Tensor, axis: Tensor, matrix: Tensor, origin: Tensor
) -> tuple[Tensor, Tensor]:
    """Bilinear samples of one plane for each view, and which of them lie inside the picture."""
    u, v = axis[None, None, :], axis[None, :, None]
    x, y = (spread(matrix[:, i, 0]) * u + spread(matrix[:, i, 1]) * v + spread(origin[:, i]) - 0.5 for i in (0, 1))
    height, width = spread(shapes[:, 0]), spread(shapes[:, 1])
    left, top = x.floor().long(), y.floor().long()

    def along_row(row: Tensor) -> Tensor:
        start = spread(starts) + row.clamp(min=0).minimum(height - 1) * width
        first, second = (pixels[start + (left + i).clamp(min=0).minimum(width - 1)].float() for i in (0, 1))
        return first.lerp(second, x - left)

    return along_row(top).lerp(along_row(top + 1), y - top), (x > -1) & (y > -1) & (x < width) & (y < height)
