"""What every part of a training step shares: the batch's size, its device and its random draws.

No shape in a step depends on the data, and nothing is copied from the host, so a GPU can replay it as one CUDA graph.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ParamSpec, TypeVar

import torch
from torch import Tensor

# The side of a view: the square that is cut from a picture and shown to the scan.
SIDE_PX = 256

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


@dataclass(frozen=True, slots=True)
class Batching:
    size: int
    device: torch.device

    @property
    def on_gpu(self) -> bool:
        return self.device.type == "cuda"

    def rows(self) -> Tensor:
        return torch.arange(self.size, device=self.device)

    def uniform(self, low: float, high: float, *shape: int) -> Tensor:
        """One draw for each view, or an array of that shape for each."""
        return torch.rand(self.size, *shape, device=self.device) * (high - low) + low

    def normal(self, *shape: int) -> Tensor:
        return torch.randn(self.size, *shape, device=self.device)

    def chance(self, share: float) -> Tensor:
        return self.uniform(0, 1) < share

    def fused(self, function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
        return torch.compile(function, dynamic=False) if self.on_gpu else function

    def autocast(self) -> torch.autocast:
        """bfloat16 on a GPU only: many processors emulate it, slowly."""
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.on_gpu, cache_enabled=False)


def spread(values: Tensor) -> Tensor:
    """Add two axes, so that a value for each view applies to all its pixels."""
    return values[..., None, None]
