"""Colour spaces. Each maps rows of R, G and B, from 0 to 1, to two colour axes and then a brightness axis."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from facevote.errors import FacevoteError
from facevote.vision.planes import Floats

Conversion = Callable[[Floats], np.ndarray]

_TINY = 1e-6
_LUMA = np.array([0.299, 0.587, 0.114])
# One code of noise turns the hue by about 10° where the channels span 6 codes, and clipping bends it at either end.
_LEAST_SPAN, _DARKEST, _BRIGHTEST = 6 / 255, 12 / 255, 248 / 255


def _linear(*rows: object) -> Conversion:
    matrix = np.array(rows, np.float32).T
    return lambda rgb: rgb @ matrix


def _opencv(rgb: Floats, code: int) -> Floats:
    return cv2.cvtColor(rgb[:, None], code)[:, 0]  # type: ignore[return-value]


def _turns(y: Floats, x: Floats) -> Floats:
    return (np.arctan2(y, x) / (2 * np.pi) % 1).astype(np.float32)


def _chromaticity(three: Floats) -> np.ndarray:
    return (three[:, :2] + _TINY) / (three.sum(axis=1, keepdims=True) + 3 * _TINY)


def _rg(rgb: Floats) -> Floats:
    return np.column_stack([_chromaticity(rgb), rgb.mean(axis=1)])


def _hsv(rgb: Floats) -> np.ndarray:
    return _opencv(rgb, cv2.COLOR_RGB2HSV) / np.array([360, 1, 1], np.float32)


def _hsl(rgb: Floats) -> np.ndarray:
    return _opencv(rgb, cv2.COLOR_RGB2HLS)[:, [0, 2, 1]] / np.array([360, 1, 1], np.float32)


def _hsi(rgb: Floats) -> Floats:
    # The arccosine form of the hue, with its reflection for B > G, is this arctangent.
    r, g, b = rgb.T
    intensity = rgb.mean(axis=1)
    saturation = 1 - (rgb.min(axis=1) + _TINY) / (intensity + _TINY)
    return np.column_stack([_turns(3**0.5 * (g - b), 2 * r - g - b), saturation, intensity])


def _fleck(rgb: Floats) -> Floats:
    # Fleck, Forsyth and Bregler's log-opponent axes, in polar form.
    r, g, b = 105 * np.log10(255 * rgb.T + 1)
    red_green, blue_yellow = r - g, b - (r + g) / 2
    return np.column_stack([_turns(red_green, blue_yellow), np.hypot(red_green, blue_yellow), g])


def _tsl(rgb: Floats) -> Floats:
    # The tint goes round the whole circle. The usual arctan(r / g) form gives two hues the same value.
    r, g = _chromaticity(rgb).T - 1 / 3
    return np.column_stack([_turns(r, g), np.sqrt(1.8 * (r**2 + g**2)), rgb @ _LUMA])


def _xyz(rgb: Floats) -> Floats:
    return _opencv(np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4), cv2.COLOR_RGB2XYZ)


_RED_LESS_LUMA, _BLUE_LESS_LUMA = (1, 0, 0) - _LUMA, (0, 0, 1) - _LUMA

SPACES: dict[str, Conversion] = {
    "rgb": lambda rgb: rgb,
    "rg": _rg,
    "hsv": _hsv,
    "hsi": _hsi,
    "hsl": _hsl,
    "fleck": _fleck,
    "tsl": _tsl,
    "ycrcb": _linear(_RED_LESS_LUMA, _BLUE_LESS_LUMA, _LUMA),
    "lab": lambda rgb: _opencv(rgb, cv2.COLOR_RGB2Lab)[:, [1, 2, 0]],
    "luv": lambda rgb: _opencv(rgb, cv2.COLOR_RGB2Luv)[:, [1, 2, 0]],
    "xyz": _xyz,
    "yes": _linear((0.5, -0.5, 0), (0.25, 0.25, -0.5), (0.253, 0.684, 0.063)),
    "yuv": _linear(0.492 * _BLUE_LESS_LUMA, 0.877 * _RED_LESS_LUMA, _LUMA),
    "yiq": _linear((0.596, -0.274, -0.322), (0.211, -0.523, 0.312), _LUMA),
}
# RGB and XYZ have no brightness axis to drop. RGB is seen along its grey axis, and XYZ becomes CIE xy.
_FLATTENED: dict[str, Conversion] = {
    "rgb": _linear((1, 0, -1), (-0.5, 1, -0.5)),
    "xyz": lambda rgb: _chromaticity(_xyz(rgb)),
}


@dataclass(frozen=True)
class Space:
    """One of `SPACES`, with or without its brightness axis."""

    name: str
    brightness: bool = True

    def __post_init__(self) -> None:
        if self.name not in SPACES:
            raise FacevoteError(f"colour space {self.name!r} is unknown; choose from {', '.join(SPACES)}")

    def __str__(self) -> str:
        return f"{self.name} {'with' if self.brightness else 'without'} brightness"

    @property
    def angular(self) -> bool:
        """Whether the first axis is a hue, in turns."""
        return self.name in {"hsv", "hsi", "hsl", "fleck", "tsl"}

    def convert(self, rgb: Floats) -> Floats:
        """Coordinates in the space's own units."""
        rgb = np.ascontiguousarray(rgb, np.float32)
        if self.brightness:
            return SPACES[self.name](rgb)
        return _FLATTENED.get(self.name, SPACES[self.name])(rgb)[:, :2]

    def points(self, rgb: Floats) -> Floats:
        """Coordinates scaled so that every axis runs from 0 to 1."""
        low, high = self._bounds
        return ((self.convert(rgb) - low) / (high - low)).clip(0, 1)

    def stable(self, rgb: Floats) -> NDArray[np.bool_]:
        """Which colours have coordinates that noise does not scatter: all, unless the space has a hue."""
        if not self.angular:
            return np.ones(len(rgb), np.bool_)
        low, high = np.minimum.reduce(list(rgb.T)), np.maximum.reduce(list(rgb.T))
        return (high - low >= _LEAST_SPAN) & (high >= _DARKEST) & (low <= _BRIGHTEST)

    @cached_property
    def _bounds(self) -> tuple[Floats, Floats]:
        cube = self.convert((np.indices((9, 9, 9)).reshape(3, -1).T / 8).astype(np.float32))
        low, high = cube.min(axis=0), cube.max(axis=0)
        if self.angular:
            low[0], high[0] = 0, 1
        return low, high
