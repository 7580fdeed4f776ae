"""Makes the 8-bit networks that run on CPUs from the exported ones: `python -m training.quantise PHOTOS`.

PHOTOS is a folder of training photos, from which the range of each activation is measured.
"""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
import onnx
from onnx import helper, numpy_helper

from facevote.media.photo import is_photo, read_photo
from facevote.profiles import MODELS, load_network, use_one_thread
from facevote.vision.boxes import sigmoid, strongest
from facevote.vision.networks import NetworkTemplate
from facevote.vision.planes import Planes
from facevote.vision.pyramid import Pyramid

Feed = dict[str, Any]
Step = tuple[str, list[Any], dict[str, Any]]
_PHOTOS = 120
_PERCENTILE = 99.999
# The scan's outputs share one 8-bit range. Below it a cell is negligible, and the boxes are stretched to fill it.
_OUTPUT_RANGE, _OUTPUT_GAINS = (-4.0, 4.0), np.array([1, 1.6, 1.6, 2.5, 2.5], np.float32)
_GROUP, _GREY = 8, np.uint8(128)
_TO_PIXELS: Step = "Transpose", [], {"perm": [0, 2, 3, 1]}
_TO_PLANES: Step = "Transpose", [], {"perm": [0, 3, 1, 2]}
"""The 8-bit kernels keep a pixel's channels together, so ONNX Runtime cancels these against its own."""


class Stem(NamedTuple):
    """The convolution that reads one input of the scan."""

    node: str
    bytes_a_pixel: int
    codes_a_unit: int
    places_at_once: int


_STEMS = {"luma": Stem("/net/luma/luma.0/luma.0.0/Conv", 1, 64, 4), "chroma": Stem("/net/chroma/Conv", 2, 16, 1)}


class Graph:
    """A model under surgery."""

    def __init__(self, path: Path) -> None:
        self.model = onnx.load(path)
        self.nodes, self._constants = self.model.graph.node, self.model.graph.initializer

    def node(self, name: str) -> Any:
        return next(node for node in self.nodes if node.name == name)

    def array(self, name: str) -> Any:
        return numpy_helper.to_array(next(constant for constant in self._constants if constant.name == name))

    def constant(self, array: Any) -> str:
        self._constants.append(numpy_helper.from_array(array, f"constant{len(self._constants)}"))
        return self._constants[-1].name

    def chain(self, at: int, source: str, result: str, *steps: Step) -> None:
        """Insert operations, each with its constant inputs and its attributes, that lead from one tensor to another."""
        for i, (kind, constants, attributes) in enumerate(steps):
            output = result if i == len(steps) - 1 else f"{result}/step{i}"
            inputs = [source, *map(self.constant, constants)]
            self.nodes.insert(at + i, helper.make_node(kind, inputs, [output], f"{result}/{kind}{i}", **attributes))
            source = output

    def save(self, path: Path) -> None:
        """Leaves out whatever no output depends on."""
        needed = {output.name for output in self.model.graph.output}
        for node in reversed(list(self.nodes)):
            if needed.isdisjoint(node.output):
                self.nodes.remove(node)
            else:
                needed.update(node.input)
        for constant in [constant for constant in self._constants if constant.name not in needed]:
            self._constants.remove(constant)
        del self.model.graph.value_info[:]
        onnx.save(self.model, path)


def _widen_stem(scan: Graph, name: str) -> None:
    """Fit a first convolution to the fast 8-bit kernels, which want many channels and few taps.

    It reads eight neighbouring bytes as eight channels, and computes several neighbouring places as further channels.
    """
    stem, depth, codes, places = _STEMS[name]
    conv = scan.node(stem)
    pad, stride = (next(a.ints[0] for a in conv.attribute if a.name == key) for key in ("pads", "strides"))
    kernel = scan.array(conv.input[1]).transpose(0, 2, 3, 1)
    kernel = kernel.reshape(*kernel.shape[:2], -1)
    channels, rows, columns = kernel.shape
    step = stride * depth
    span = -(-(columns + (places - 1) * step) // _GROUP) * _GROUP
    shifted = [np.pad(kernel, ((0, 0), (0, 0), (i * step, span - columns - i * step))) for i in range(places)]
    kernel = np.concatenate(shifted).reshape(-1, rows, span // _GROUP, _GROUP).transpose(0, 3, 1, 2)
    biases = [scan.constant(np.tile(scan.array(bias), places)) for bias in conv.input[2:]]
    conv.input[:] = f"{name}/units", scan.constant(np.ascontiguousarray(kernel)), *biases
    del conv.attribute[:]
    settings = {"kernel_shape": kernel.shape[2:], "pads": [pad, 0] * 2, "strides": [stride, places * step // _GROUP]}
    conv.attribute.extend(helper.make_attribute(key, value) for key, value in settings.items())
    if places > 1:
        at, relu = next((i, node) for i, node in enumerate(scan.nodes) if node.input[:1] == conv.output)
        result, relu.output[0] = relu.output[0], f"{name}/grouped"
        scan.chain(at + 1, f"{name}/grouped", result, _TO_PIXELS, _regrouped(channels), _TO_PLANES)
    scan.chain(0, f"{name}/bytes", f"{name}/units", ("DequantizeLinear", [np.float32(1 / codes), _GREY], {}))
    margins = np.array([0, 0, pad, 0, 0, span - places * step - pad])
    padded: list[Step] = [("Squeeze", [np.array([1])], {}), ("Pad", [margins, _GREY], {})] if name == "luma" else []
    scan.chain(0, name, f"{name}/bytes", *padded, _regrouped(_GROUP), _TO_PLANES)


def _regrouped(channels: int) -> Step:
    return "Reshape", [np.array([0, 0, -1, channels])], {}


def _repeat_for_resize(scan: Graph) -> None:
    """Doubling a map is repeating each pixel and then each row, which is much faster than the 8-bit Resize."""
    for resize in [node for node in scan.nodes if node.op_type == "Resize"]:
        at, result = list(scan.nodes).index(resize), resize.output[0]
        pixels, wide, tall, shape, doubled = (f"{result}/{name}" for name in ("pixels", "wide", "tall", "shape", "x2"))
        scan.nodes.remove(resize)
        scan.chain(at, doubled, result, _TO_PLANES)
        scan.nodes.insert(at, helper.make_node("Reshape", [tall, shape], [doubled]))
        scan.chain(at, pixels, shape, ("Shape", [], {}), ("Mul", [np.array([1, 2, 2, 1])], {}))
        scan.nodes.insert(at, helper.make_node("Concat", [wide, wide], [tall], axis=2))
        scan.nodes.insert(at, helper.make_node("Concat", [pixels, pixels], [wide], axis=3))
        scan.chain(at, resize.input[0], pixels, _TO_PIXELS)


def _stretch_outputs(scan: Graph) -> None:
    for output in scan.model.graph.output:
        conv = next(node for node in scan.nodes if node.output[0] == output.name)
        conv.input[1] = scan.constant(scan.array(conv.input[1]) * _OUTPUT_GAINS[:, None, None, None])
        conv.input[2] = scan.constant(scan.array(conv.input[2]) * _OUTPUT_GAINS)
        conv.output[0] = f"{output.name}/stretched"
        scan.chain(len(scan.nodes), conv.output[0], output.name, ("Mul", [1 / _OUTPUT_GAINS[:, None, None]], {}))


def _feed_bytes(scan: Graph) -> None:
    """The planes already are the 8-bit input, so they need no trip through floats."""
    for name, stem in _STEMS.items():
        scan.node(f"{stem.node}_quant").input[0] = f"{name}/bytes"


def _quantise(source: Path, target: Path, feeds: list[Feed], skipped: list[str], fixed: dict[str, Any]) -> None:
    from onnxruntime import quantization

    class Reader(quantization.CalibrationDataReader):
        def __init__(self) -> None:
            self._feeds = iter(feeds)

        def get_next(self) -> Feed | None:
            return next(self._feeds, None)

    quantization.quant_pre_process(source, source, skip_symbolic_shape=True)
    overrides = {
        tensor: [{"scale": np.array(scale, np.float32), "zero_point": np.array(128, np.uint8)}]
        for tensor, scale in fixed.items()
    }
    quantization.quantize_static(
        source,
        target,
        Reader(),
        quant_format=quantization.QuantFormat.QOperator,
        op_types_to_quantize=["Conv", "Relu", "Add", "Resize", "Reshape", "Transpose"],
        nodes_to_exclude=skipped,
        per_channel=True,
        # With 7-bit weights no sum overflows on processors without VNNI, so all give the same result.
        reduce_range=True,
        activation_type=quantization.QuantType.QUInt8,
        calibrate_method=quantization.CalibrationMethod.Percentile,
        extra_options={"CalibPercentile": _PERCENTILE, "TensorQuantOverrides": overrides},
    )


def _examples(photos: Path, models: Path) -> Iterator[tuple[Feed, Feed]]:
    """For each photo, what the scan and then the verifier would be fed."""
    template = NetworkTemplate(load_network(models / "scan.onnx"))
    paths = [path for path in sorted(photos.rglob("*")) if path.is_file()]
    for path in filter(is_photo, paths[:: max(len(paths) // _PHOTOS, 1)]):
        planes = Planes.from_image(cv2.resize(read_photo(path), (384, 288), interpolation=cv2.INTER_AREA))
        cells = template(planes)
        if len(cells):
            crops = Pyramid(planes).crops(cells[np.resize(strongest(cells, sigmoid(cells[:, 4]), 0.35), 8)])
            scanned = {"luma": planes.luma[None, None], "chroma": planes.chroma[None]}
            yield scanned, {"luma": crops.luma[:, None], "chroma": crops.chroma}


def quantise(photos: Path, models: Path) -> None:
    examples = list(_examples(photos, models))
    if not examples:
        raise SystemExit(f"{photos}: holds no photo with anything like a face")
    with tempfile.TemporaryDirectory() as folder:
        prepared, target = Path(folder, "prepared.onnx"), models / "scan.int8.onnx"
        scan = Graph(models / "scan.onnx")
        for name in _STEMS:
            _widen_stem(scan, name)
        _stretch_outputs(scan)
        scan.save(prepared)
        fixed = {f"{name}/units": 1 / stem.codes_a_unit for name, stem in _STEMS.items()}
        fixed |= {f"{output.name}/stretched": _OUTPUT_RANGE[1] / 128 for output in scan.model.graph.output}
        on_bytes = [node.name for node in scan.nodes if "/bytes/" in node.name]
        _quantise(prepared, target, [feed for feed, _ in examples], on_bytes, fixed)
        scan = Graph(target)
        _feed_bytes(scan)
        _repeat_for_resize(scan)
        scan.save(target)

        # The verifier scales each crop by its contrast, so its first layer stays in floats.
        verifier = Graph(models / "verifier.onnx")
        body = next(i for i, node in enumerate(verifier.nodes) if node.name.startswith("/net/body"))
        verifier.save(prepared)
        skipped = [node.name for node in verifier.nodes[:body]]
        _quantise(prepared, models / "verifier.int8.onnx", [feed for _, feed in examples], skipped, {})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--models", type=Path, default=MODELS, help="the folder of scan.onnx and verifier.onnx")
    options = parser.parse_args()
    use_one_thread()
    quantise(options.photos, options.models)


if __name__ == "__main__":
    main()
