"""What cameras do to a view: blur, a covered face, exposure, uneven light, noise and colour casts."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from training.batching import SIDE_PX, Batching, spread


class Look(NamedTuple):
    """One draw for each view."""

    cover: Tensor
    """A patch's centre and extent."""
    shade: Tensor
    gamma: Tensor
    gain: Tensor
    slope: Tensor
    lift: Tensor
    noise: Tensor
    turn: Tensor
    """Hue and saturation, as a complex factor on (Cb, Cr)."""
    tint: Tensor


class Lighting:
    def __init__(self, batching: Batching) -> None:
        self._batching, self._apply = batching, batching.fused(_apply)

    def __call__(
        self, luma: Tensor, chroma: Tensor, inside: Tensor, largest_face: Tensor, face_px: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The planes as the networks read them, grey beyond the picture's edge."""
        return self._apply(self._blur(luma, face_px), chroma, inside, self._draw(largest_face))

    def _blur(self, luma: Tensor, face_px: Tensor) -> Tensor:
        batching, count = self._batching, len(luma)
        smear = batching.uniform(-2, 2, 2) * (batching.chance(0.15) * (face_px / 40).clamp(max=1.5))[:, None]
        taps = torch.arange(-3.0, 4, device=batching.device)
        kernels = (-0.5 * (taps / (smear[..., None].abs() + 0.05)) ** 2).softmax(-1)
        padded = functional.pad(luma[None], (3, 3, 3, 3), mode="replicate")
        across = functional.conv2d(padded, kernels[:, 0].reshape(count, 1, 1, 7), groups=count)
        return functional.conv2d(across, kernels[:, 1].reshape(count, 1, 7, 1), groups=count)[0]

    def _draw(self, face: Tensor) -> Look:
        uniform, normal, chance = self._batching.uniform, self._batching.normal, self._batching.chance
        cover_centre = face[:, :2] + uniform(-0.5, 0.5, 2) * face[:, 2:]
        cover = torch.cat([cover_centre, face[:, 2:] * uniform(0.3, 0.75, 2) * chance(0.07)[:, None]], 1)
        dim = chance(0.07)
        gain = torch.where(dim, uniform(0.2, 0.55), uniform(0.7, 1.2))
        gamma = torch.where(dim, uniform(-0.3, 0.1), uniform(-0.35, 0.4)).exp()
        noise = normal(SIDE_PX, SIDE_PX) * spread(uniform(0, 8) * chance(0.25) * gain.sqrt())
        grey, hue = chance(0.12), uniform(-0.2, 0.2)
        turn = torch.stack([hue.cos(), hue.sin()], 1) * (uniform(-0.5, 0.35).exp() * ~grey)[:, None]
        tint = normal(2) * torch.where(chance(0.1), 14.0, 3.5 * ~grey)[:, None]
        lift, slope, shade = uniform(-12, 22) * gain, uniform(-0.4, 0.4, 2), uniform(0, 230)
        return Look(cover, shade, gamma, gain, slope, lift, noise, turn, tint)


def _apply(luma: Tensor, chroma: Tensor, inside: Tensor, look: Look) -> tuple[Tensor, Tensor]:
    axis = torch.arange(SIDE_PX, device=luma.device) + 0.5
    u, v = axis[None, None, :], axis[None, :, None]
    x, y, width, height = spread(look.cover).unbind(1)
    covered = ((u - x).abs() < width / 2) & ((v - y).abs() < height / 2)
    luma = torch.where(covered, spread(look.shade) + 0.1 * luma, luma)
    across, down = spread(look.slope).unbind(1)
    light = spread(look.gain) * (1 + across * (u / SIDE_PX - 0.5) + down * (v / SIDE_PX - 0.5))
    luma = 255 * (luma.clamp(0, 255) / 255) ** spread(look.gamma) * light + spread(look.lift) + look.noise
    luma = luma.clamp(0, 255)

    def halved(plane: Tensor) -> Tensor:
        return plane[:, None, ::2, ::2]

    blue, red = ((chroma - 128) * ~halved(covered) * halved(light)).unbind(1)
    cos, sin = spread(look.turn).unbind(1)
    chroma = torch.stack([blue * cos - red * sin, blue * sin + red * cos], 1)
    chroma = (chroma + spread(look.tint) * halved(luma) / 128 + 128).clamp(0, 255)
    return torch.where(inside, luma.round(), 128.0)[:, None], torch.where(halved(inside), chroma.round(), 128.0)
