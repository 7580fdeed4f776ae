"""Write a checkpoint's networks as scan.onnx and verifier.onnx."""

import argparse
import sys
import warnings
from pathlib import Path

import torch
from torch import Tensor, nn

from facevote.errors import FacevoteError
from training import checkpoints
from training.networks import CROP_PX, STRIDES


class FromBytes(nn.Module):
    """Takes planes as bytes: luma (n, 1, h, w) and interleaved chroma (n, h/2, w/2, 2)."""

    def __init__(self, net: nn.Module) -> None:
        super().__init__()
        self.net = net

    def forward(self, luma: Tensor, chroma: Tensor) -> Tensor | list[Tensor]:
        return self.net(luma.float(), chroma.permute(0, 3, 1, 2).float())


def export(networks: nn.ModuleDict, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    luma = torch.zeros(1, 1, CROP_PX, CROP_PX, dtype=torch.uint8)
    chroma = torch.zeros(1, CROP_PX // 2, CROP_PX // 2, 2, dtype=torch.uint8)
    any_size = {"luma": {0: "n", 2: "h", 3: "w"}, "chroma": {0: "n", 1: "h2", 2: "w2"}}
    any_count = {"luma": {0: "n"}, "chroma": {0: "n"}}
    for name, outputs, axes in (("scan", [f"s{s}" for s in STRIDES], any_size), ("verifier", ["face"], any_count)):
        # The tracing exporter is deprecated, but it made the shipped graphs, on which speed was measured.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            torch.onnx.export(
                FromBytes(networks[name]).eval(),
                (luma, chroma),
                folder / f"{name}.onnx",
                input_names=["luma", "chroma"],
                output_names=outputs,
                dynamic_axes=axes,
                opset_version=17,
                dynamo=False,
            )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training.export", description=__doc__)
    parser.add_argument(
        "checkpoint", type=Path, nargs="?", default=checkpoints.SHIPPED, help="default: the shipped one"
    )
    parser.add_argument("--out", type=Path, default=Path("build/models"), metavar="DIR", help="default: %(default)s")
    arguments = parser.parse_args()
    try:
        export(checkpoints.load(arguments.checkpoint), arguments.out)
    except (FacevoteError, OSError) as error:
        sys.exit(str(error))
    print(f"To use these models, set FACEVOTE_MODELS={arguments.out.resolve()}")


if __name__ == "__main__":
    main()
