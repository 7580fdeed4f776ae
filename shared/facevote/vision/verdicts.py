"""A verifier's answer, in the frame's pixels."""

from typing import NamedTuple

import numpy as np

from facevote.vision.planes import Floats


class Verdicts(NamedTuple):
    log_odds: Floats
    windows: Floats
    """The corrected windows."""
    landmarks: Floats
    """Ten offsets from each corrected window's centre, in units of its size."""


def read_verdicts(asked: Floats, answer: Floats) -> Verdicts:
    """Decode the rows that a verifier gave for crops cut at the `asked` windows."""
    size = np.sqrt(asked[:, 2:3] * asked[:, 3:4])
    sides = np.exp(answer[:, 3:5].clip(-2, 2))
    windows = np.concatenate((asked[:, :2] + answer[:, 1:3] * size, sides * size), axis=1)
    landmarks = (answer[:, 5:] - answer[:, (1, 2) * 5]) / np.sqrt(sides[:, :1] * sides[:, 1:])
    return Verdicts(answer[:, 0], windows, landmarks)
