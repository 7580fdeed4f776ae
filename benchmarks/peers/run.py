"""Run a peer on RTSP streams or files, until they end or SIGTERM comes.

It prints "ready" once every source has given a frame. At the end it writes DIR/N.jsonl for source N, counted from 0,
with a line for every decoded frame. `floor` only decodes.
"""

import argparse
import json
import signal
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from threading import Event, Thread
from typing import Any

import numpy as np

from benchmarks.peers import pipelines, runtimes
from benchmarks.peers.frames import Frame, read_with_opencv, read_with_pyav
from benchmarks.peers.yunet import YuNet
from benchmarks.scoring import Rows

Pipeline = Callable[[Any], Rows]


class Camera(Thread):
    """A thread a camera is cheaper than a process, and lets all of them share one compiled network."""

    def __init__(self, frames: Iterator[Frame], pipeline: Pipeline, stop: Event) -> None:
        super().__init__()
        self._frames, self._pipeline, self._stopping = frames, pipeline, stop
        self.records: list[tuple[float, float, Rows]] = []
        self.failure: Exception | None = None

    def run(self) -> None:
        try:
            for frame in self._frames:
                self.records.append((frame.time_s, frame.height / frame.analysis_size[1], self._pipeline(frame)))
                if self._stopping.is_set():
                    return
        except Exception as error:
            self.failure = error

    def write(self, path: Path) -> None:
        with path.open("w") as lines:
            for number, (time_s, zoom, rows) in enumerate(self.records.copy()):
                faces = [{"track": int(row[4]), "box": [round(n * zoom, 2) for n in row[:4]]} for row in rows.tolist()]
                print(json.dumps({"frame": number, "time_s": time_s, "faces": faces}), file=lines)

    def complaint(self) -> str | None:
        if self.failure:
            # The text of PyAV's errors holds the address, password and all. Their strerror does not.
            return getattr(self.failure, "strerror", None) or repr(self.failure)
        return None if self.records else "it gave no frame"


def build_pipelines(peer: str, model: Path, runtime: str | None, count: int) -> list[Pipeline]:
    if peer == "floor":
        nothing = np.empty((0, 5))
        return [lambda _: nothing] * count
    if peer == "A":
        return [pipelines.EveryFrame(pipelines.OpenCvYuNet(model, pipelines.BY_OVERLAP.score)) for _ in range(count)]
    recipes: dict[str, tuple[Callable[[YuNet], Pipeline], float, str]] = {
        "plain": (pipelines.EveryFrame, pipelines.BY_OVERLAP.score, "onnxruntime"),
        "B": (pipelines.MotionGated, pipelines.FOR_B.score, runtimes.FASTEST),
        "C": (pipelines.OnRegions, pipelines.FOR_C.score, runtimes.FASTEST),
    }
    build, floor, usual_runtime = recipes[peer]
    detect = YuNet(model, runtime or usual_runtime, floor, fixed_shapes=True)
    return [build(detect) for _ in range(count)]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.peers.run", description=__doc__)
    parser.add_argument("peer", choices=["A", "B", "C", "plain", "floor"])
    parser.add_argument("--yunet", type=Path, metavar="PATH", help="yunet_n_dynamic.onnx; floor needs none")
    parser.add_argument(
        "--runtime", choices=runtimes.RUNTIMES, help=f"default: {runtimes.FASTEST} for B and C, onnxruntime for plain"
    )
    parser.add_argument("--no-deblocking", action="store_true", help="decode every frame roughly; not for A")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    parser.add_argument("sources", nargs="+", metavar="SOURCE")
    arguments = parser.parse_args()
    if arguments.peer != "floor" and not (arguments.yunet and arguments.yunet.is_file()):
        parser.error("--yunet must name the file yunet_n_dynamic.onnx")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    arguments.out.mkdir(parents=True, exist_ok=True)
    stop = Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stop.set())
    read = read_with_opencv if arguments.peer == "A" else partial(read_with_pyav, deblock=not arguments.no_deblocking)
    built = build_pipelines(arguments.peer, arguments.yunet, arguments.runtime, len(arguments.sources))
    cameras = [Camera(read(source), pipeline, stop) for source, pipeline in zip(arguments.sources, built, strict=True)]
    for camera in cameras:
        camera.start()
    while not stop.is_set() and any(camera.is_alive() and not camera.records for camera in cameras):
        time.sleep(0.02)
    if all(camera.records for camera in cameras):
        print("ready", flush=True)
    else:
        stop.set()
    while not stop.is_set() and any(camera.is_alive() for camera in cameras):
        time.sleep(0.1)
    # Written first, because a camera whose stream has stalled ends only at its timeout.
    for index, camera in enumerate(cameras):
        camera.write(arguments.out / f"{index}.jsonl")
    for camera in cameras:
        camera.join()
    complaints = [f"source {index}: {text}" for index, camera in enumerate(cameras) if (text := camera.complaint())]
    sys.exit("\n".join(complaints) or 0)


if __name__ == "__main__":
    main()
