"""`facevote anonymize` beside deface: what is covered, speed, picture quality and memory.

    python -m benchmarks.anonymize [--deface PROGRAM] [--data DIR] [coverage] [speed] [memory] [photos]

`benchmarks/peers/reference.py` says how to install deface. It runs in a network namespace with no way out.
"""

import argparse
import json
import lzma
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from benchmarks.scoring import read_labels
from facevote.media.address import parse_source
from facevote.media.video import Video
from facevote.vision.planes import Bytes
from tests.support.needs import FACEVOTE, program, reference

_BLACK = 6
"""The grey level up to which a pixel counts as covered by the solid effect, after encoding."""
_BLOCK_PX = 16

Tool = Callable[[Path, Path, bool], list[str | Path]]
"""The command for an input, an output, and whether the effect is solid."""


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float
    peak_mb: float


def run(command: list[str | Path]) -> Cost:
    started_s = time.monotonic()
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(command, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if status:
            log.seek(0)
            sys.exit(log.read().decode()[-2000:])
    return Cost(time.monotonic() - started_s, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def pairs(source: Path, output: Path) -> Iterator[tuple[Bytes, Bytes]]:
    """The luma of each frame, before and after. deface stretches its output to a multiple of 16 px."""
    with Video(parse_source(source)) as before, Video(parse_source(output)) as after:
        for original, hidden in zip(before, after, strict=True):
            yield original.planes().luma, cv2.resize(hidden.planes().luma, original.size, interpolation=cv2.INTER_CUBIC)


def is_covered(black: np.ndarray, box: Sequence[int]) -> bool:
    x, y, width, height = box
    return bool(black[max(y, 0) : y + height, max(x, 0) : x + width].mean() >= 0.9)


def coverage(source: Path, output: Path) -> tuple[float, float]:
    """Of a solid output: the share of labelled boxes that are nine-tenths black, and of the frame blackened."""
    with Video(parse_source(source)) as video:
        labels = read_labels(source.with_suffix(".csv"), video.info.frames or 0)
    boxes, frames = [], []
    for (before, after), rows in zip(pairs(source, output), labels, strict=True):
        black = after <= _BLACK
        frames.append((black & (before > 2 * _BLACK)).mean())
        boxes += [is_covered(black, box) for box in rows[:, :4].astype(int)]
    return float(np.mean(boxes)), float(np.mean(frames))


def quality_db(source: Path, output: Path) -> float:
    """The luma PSNR of the median block of the median frame, which no cover reaches."""
    errors = []
    for before, after in pairs(source, output):
        squares = cv2.absdiff(before, after).astype(np.float32) ** 2
        errors.append(np.median(cv2.resize(squares, None, None, 1 / _BLOCK_PX, 1 / _BLOCK_PX, cv2.INTER_AREA)))
    return float(10 * np.log10(255**2 / np.median(errors)))


def measure_coverage(tools: dict[str, Tool], output: Path) -> None:
    for name in ("doorway", "otb_faceocc1"):
        source = reference(f"data/video/{name}.mp4")
        for tool, command in tools.items():
            run(command(source, output, True))
            boxes, frame = coverage(source, output)
            print(f"{name}, {tool}: {boxes:.2%} of boxes nine-tenths covered, {frame:.1%} of the frame", flush=True)


def measure_photos(tools: dict[str, Tool], output: Path, data: Path) -> None:
    """WIDER FACE's labelled faces in `wider_test`, by their height."""
    folder = output.with_name("photos")
    run(tools["facevote"](data / "wider_test", folder, True))
    heights, hidden = [], []
    for photo in map(
        json.loads, lzma.decompress(reference("data/labels/wider_test.jsonl.xz").read_bytes()).splitlines()
    ):
        black = cv2.imread(str(folder / Path(photo["file"]).name), cv2.IMREAD_GRAYSCALE) <= _BLACK
        for face in photo["faces"]:
            if face["in"] and min(face["box"][2:]) > 0:
                heights.append(face["box"][3])
                hidden.append(is_covered(black, face["box"]))
    for least, below in ((10, 20), (20, 50), (50, 10_000)):
        chosen = [one for one, height in zip(hidden, heights, strict=True) if least <= height < below]
        print(f"photos, faces from {least} px: {np.mean(chosen):.1%} of {len(chosen)} nine-tenths covered", flush=True)


def measure_speed(tools: dict[str, Tool], output: Path) -> None:
    for name in ("doorway", "crowd_1080p"):
        source, walls_s = reference(f"data/video/{name}.mp4"), []
        for tool, command in tools.items():
            cost = run(command(source, output, False))
            walls_s.append(cost.wall_s)
            picture = f"{quality_db(source, output):.1f} dB, {output.stat().st_size / 1e6:.1f} MB"
            print(f"{name}, {tool}: {cost.wall_s:.1f} s, {cost.cpu_s:.1f} s of CPU, {picture}", flush=True)
        if len(walls_s) > 1:
            print(f"{name}: {walls_s[1] / walls_s[0]:.1f} times deface's speed")


def measure_memory(tools: dict[str, Tool], output: Path) -> None:
    """A sitter with sound, over and over."""
    source = output.with_name("long.mp4")
    for minutes in (1, 10):
        inputs = ["-stream_loop", "-1", "-i", reference("data/video/newsreader.mp4"), "-f", "lavfi", "-i", "sine"]
        encoding = ["-t", str(60 * minutes), "-c:v", "copy", "-c:a", "aac", "-aac_coder", "fast"]
        run([program("ffmpeg"), "-y", "-nostdin", *inputs, *encoding, source])
        print(f"{minutes} min: {run(tools['facevote'](source, output, False)).peak_mb:.0f} MB at most", flush=True)


def main() -> None:
    parts = {"coverage": measure_coverage, "speed": measure_speed, "memory": measure_memory}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", help="by default, all")
    parser.add_argument("--deface", type=Path, help="its program")
    parser.add_argument("--data", type=Path, help="the folder that holds wider_test, for the photos")
    arguments = parser.parse_args()
    if arguments.data:
        parts["photos"] = partial(measure_photos, data=arguments.data)
    tools: dict[str, Tool] = {
        "facevote": lambda source, output, solid: [
            *(FACEVOTE, "anonymize", source, output, "--overwrite"),
            *("--effect", "solid") * solid,
        ]
    }
    if arguments.deface:
        tools["deface"] = lambda source, output, solid: [
            *(program("unshare"), "-rn", arguments.deface, source, "-o", output),
            *("--replacewith", "solid") * solid,
        ]
    with tempfile.TemporaryDirectory() as folder:
        for part in arguments.parts or parts:
            parts[part](tools, Path(folder, "out.mp4"))


if __name__ == "__main__":
    main()
