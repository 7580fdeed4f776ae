"""YuNet's network on each runtime, without its landmark outputs, which no peer reads."""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Image = NDArray[Any]  # Of bytes, which OpenCV's and PyAV's stubs do not say.
Shape = tuple[int, int]
Network = Callable[[Image], Sequence[NDArray[np.float32]]]
"""Padded BGR in, the arrays of OUTPUTS out. They are valid until the next call."""

STRIDES = (8, 16, 32)
OUTPUTS = [f"{kind}_{stride}" for stride in STRIDES for kind in ("cls", "obj", "bbox")]
RUNTIMES = ("onnxruntime", "openvino", "openvino-bf16")
FASTEST = "openvino-bf16"


def load(path: Path, runtime: str, shape: Shape | None) -> Network:
    """The network on one thread, compiled for one height and width, or for any."""
    if runtime == "onnxruntime":
        return _on_onnxruntime(path, shape)
    return _on_openvino(path, shape, {"openvino": "f32", "openvino-bf16": "bf16"}[runtime])


def import_openvino() -> ModuleType:
    # Importing OpenVINO reports the import through this package, or through a silent stub where that cannot be
    # imported. The requirements leave it out; this covers an environment that has it all the same.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    import openvino

    return openvino


def one_thread_options() -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    return options


def _on_onnxruntime(path: Path, shape: Shape | None) -> Network:
    import onnxruntime

    options = one_thread_options()
    if shape:
        for name, length in zip(("batch", "height", "width"), (1, *shape), strict=True):
            options.add_free_dimension_override_by_name(name, length)
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    # A fresh input for every frame would cost a millisecond in page faults.
    reused = np.empty((1, 3, *shape), np.float32) if shape else None

    def run(image: Image) -> Sequence[NDArray[np.float32]]:
        planes = np.empty((1, 3, *image.shape[:2]), np.float32) if reused is None else reused
        for plane, channel in zip(planes[0], cv2.split(image), strict=True):
            plane[:] = channel
        return session.run(OUTPUTS, {"input": planes})

    return run


def _on_openvino(path: Path, shape: Shape | None, precision: str) -> Network:
    openvino = import_openvino()
    core = openvino.Core()
    whole = core.read_model(path)
    whole.reshape([1, 3, *(shape or (-1, -1))])
    model = openvino.Model([whole.output(name).get_node() for name in OUTPUTS], whole.get_parameters())
    steps = openvino.preprocess.PrePostProcessor(model)
    steps.input().tensor().set_element_type(openvino.Type.u8).set_layout(openvino.Layout("NHWC"))
    steps.input().model().set_layout(openvino.Layout("NCHW"))
    settings = {"INFERENCE_NUM_THREADS": 1, "ENABLE_CPU_PINNING": False, "INFERENCE_PRECISION_HINT": precision}
    request = core.compile_model(steps.build(), "CPU", settings).create_infer_request()

    def run(image: Image) -> Sequence[NDArray[np.float32]]:
        return request.infer(image[None], share_inputs=True, share_outputs=True).to_tuple()

    return run
