"""All the training pictures, decoded, in a few tensors, so that a GPU can cut its own batches."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch import Tensor

from training.examples import Example, Image
from training.labels import COLUMNS

LEVELS = 4
MOST_FACES = 512


@dataclass(frozen=True, slots=True)
class Store:
    pixels: Tensor
    """Every plane (Y, Cb, Cr) of every level of every picture's pyramid, end to end."""
    starts: Tensor
    """[picture, level, plane] -> where that plane begins."""
    shapes: Tensor
    """[picture, level, plane] -> height, width."""
    faces: Tensor
    """[picture, face] -> a label's row with the box's centre for its corner. Unused rows are zero."""
    tickets: Tensor
    """Pictures' numbers, each repeated by how often it should be drawn."""


def build_store(examples: Sequence[Example], device: torch.device) -> Store:
    with ThreadPoolExecutor() as pool:
        planes = [plane for pyramid in pool.map(_pyramid, examples) for plane in pyramid]
    shapes = np.array([plane.shape for plane in planes])
    sizes = shapes.prod(1)
    faces = np.zeros((len(examples), MOST_FACES, COLUMNS), np.float32)
    for rows, example in zip(faces, examples, strict=True):
        rows[: len(example.faces)] = example.faces
    faces[..., :2] += faces[..., 2:4] / 2
    # A crowd has more to teach than a portrait, but not in proportion.
    crowding = np.clip(2 * ((faces[..., 2] > 0) & (faces[..., 4] == 0)).sum(1) ** 0.3, 1, 6)
    tickets = (crowding * [example.weight for example in examples]).round().clip(min=1).astype(int)
    arrays = (
        np.concatenate([plane.ravel() for plane in planes]),
        (sizes.cumsum() - sizes).reshape(-1, LEVELS, 3),
        shapes.reshape(-1, LEVELS, 3, 2),
        faces,
        np.repeat(np.arange(len(examples)), tickets),
    )
    return Store(*(torch.from_numpy(array).to(device) for array in arrays))


def _pyramid(example: Example) -> list[Image]:
    image = cv2.imdecode(example.jpeg, cv2.IMREAD_COLOR)
    assert image is not None
    luma, red, blue = cv2.split(cv2.cvtColor(image, cv2.COLOR_BGR2YCrCb))
    planes = [luma, _halved(blue), _halved(red)]
    for _ in range(LEVELS - 1):
        planes += [_halved(plane) for plane in planes[-3:]]
    return planes


def _halved(plane: Image) -> Image:
    height, width = (length // 2 for length in plane.shape)
    return cv2.resize(plane[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA)
