"""The two pattern networks. Both read 4:2:0 planes, from 0 to 255: luma, and Cb and Cr at half its size."""

import torch
from torch import Tensor, nn
from torch.nn import functional

STRIDES = (8, 16, 32)
CROP_PX = 64
# The side of the verifier's crop, in units of the candidate's size, sqrt(w * h).
CONTEXT = 1.8


def convolution(inputs: int, outputs: int, kernel: int = 3, stride: int = 1, *, relu: bool = True) -> nn.Sequential:
    padding = (kernel - stride + 1) // 2
    layers = nn.Sequential(nn.Conv2d(inputs, outputs, kernel, stride, padding, bias=False), nn.BatchNorm2d(outputs))
    return layers.append(nn.ReLU(inplace=True)) if relu else layers


class Residual(nn.Module):
    def __init__(self, channels: int, depth: int = 2) -> None:
        super().__init__()
        self.body = nn.Sequential(*(convolution(channels, channels, relu=i < depth - 1) for i in range(depth)))

    def forward(self, x: Tensor) -> Tensor:
        return functional.relu(x + self.body(x))


def _map_head(channels: int) -> nn.Sequential:
    hidden, last = convolution(channels, channels, 1), nn.Conv2d(channels, 5, 1)
    # Nearly every cell holds no face, so the logit starts low.
    last.bias = nn.Parameter(torch.tensor([-4.0, 0, 0, 0, 0]))
    return nn.Sequential(hidden, last)


class Scan(nn.Module):
    """A face map for each stride. Channels: logit, dx and dy in strides, log w and log h in units of four strides."""

    def __init__(self) -> None:
        super().__init__()
        self.luma = nn.Sequential(convolution(1, 16, 6, 4), convolution(16, 32, 3, 2, relu=False))
        self.chroma = nn.Conv2d(2, 32, 4, 4, bias=False)
        self.stages = nn.ModuleList(
            [
                Residual(32),
                nn.Sequential(convolution(32, 48, 3, 2), Residual(48)),
                nn.Sequential(convolution(48, 64, 3, 2), Residual(64), Residual(64)),
            ]
        )
        self.down = nn.ModuleList([convolution(48, 32, 1, relu=False), convolution(64, 48, 1, relu=False)])
        self.heads = nn.ModuleList(_map_head(channels) for channels in (32, 48, 64))

    def forward(self, luma: Tensor, chroma: Tensor) -> list[Tensor]:
        x = functional.relu(self.luma((luma - 128) / 64) + self.chroma((chroma - 128) / 16))
        maps = []
        for stage in self.stages:
            x = stage(x)
            maps.append(x)
        for i in (1, 0):
            maps[i] = functional.relu(maps[i] + functional.interpolate(self.down[i](maps[i + 1]), scale_factor=2.0))
        return [head(features) for head, features in zip(self.heads, maps, strict=True)]


class Verifier(nn.Module):
    """One crop -> logit, dx, dy, log w, log h and five landmarks (x, y). Lengths are in candidate sizes."""

    def __init__(self) -> None:
        super().__init__()
        self.luma = convolution(1, 32, 6, 4, relu=False)
        self.chroma = nn.Conv2d(2, 32, 2, 2, bias=False)
        self.body = nn.Sequential(
            Residual(32, 1),
            convolution(32, 64, 3, 2),
            Residual(64),
            convolution(64, 80, 3, 2),
            Residual(80),
            nn.Flatten(),
            nn.Linear(1280, 128, bias=False),
            nn.BatchNorm1d(128),
            nn.ReLU(inplace=True),
        )
        self.head = nn.Linear(128, 15)

    def forward(self, luma: Tensor, chroma: Tensor) -> Tensor:
        x = luma - luma.mean((2, 3), keepdim=True)
        # Contrast is evened out, but the 64 keeps a flat crop's noise from being blown up.
        gain = 1 / ((x * x).mean((2, 3), keepdim=True) + 64).sqrt()
        x = self.body(functional.relu(self.luma(x * gain) + self.chroma((chroma - 128) * (3 * gain))))
        # bfloat16 is too coarse for landmarks.
        with torch.autocast(x.device.type, enabled=False):
            return self.head(x.float())


def untrained() -> nn.ModuleDict:
    return nn.ModuleDict({"scan": Scan(), "verifier": Verifier()})
