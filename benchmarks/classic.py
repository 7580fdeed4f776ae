"""The classic profile's Table 1 and its speed: `python -m benchmarks.classic DATA LABELS`."""

import argparse
import itertools
import json
import lzma
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np

import facevote
from facevote.classic.decisions import DECISIONS
from facevote.classic.model import MODEL_FILE, SHIPPED, Model
from facevote.classic.profile import ClassicProfile
from facevote.classic.templates import FULL_WIDTH_PX, SMALL_WIDTH_PX
from facevote.classic.verifier import MIN_SCORE
from facevote.media.photo import read_photo
from facevote.profiles import use_one_thread
from facevote.vision.planes import Bytes, Floats, Planes
from facevote.vision.profile import Template
from training.classic_bioid import other_numbers, read_portrait
from training.classic_examples import Scene, in_range, portrait_scene
from training.classic_rates import Outcome, try_profiles

_TIMED_FRAMES = 100


class Remembered:
    """A template that keeps its last answer, so that the four decisions share one pass over each photo."""

    def __init__(self, template: Template) -> None:
        self._template, self._luma, self._cells = template, np.empty(0), np.empty((0, 5), np.float32)

    def __call__(self, planes: Planes) -> Floats:
        if not np.array_equal(planes.luma, self._luma):
            self._luma, self._cells = planes.luma, self._template(planes)
        return self._cells


def bioid_scenes(data: Path) -> Iterator[Scene]:
    return (portrait_scene(read_portrait(data / "bioid", number)) for number in other_numbers())


def wider_scenes(data: Path, labels: Path) -> Iterator[Scene]:
    """Every photo, also those with no face in the size range. A face counts if it is in any of WIDER's subsets."""
    with lzma.open(labels / "wider_test.jsonl.xz", "rt") as lines:
        for photo in map(json.loads, lines):
            boxes = np.array([face["box"] for face in photo["faces"]], np.float32).reshape(-1, 4)
            windows = np.column_stack((boxes[:, :2] + boxes[:, 2:] / 2, boxes[:, 2:].clip(1)))
            listed = np.array([bool(face["in"]) for face in photo["faces"]], bool)
            yield Scene(read_photo(data / photo["file"]), windows, listed & in_range(windows))


def print_table(title: str, outcomes: list[Outcome]) -> None:
    print(f"\n{title}, {outcomes[0].faces} faces\n| Decision | Found, % | False, % | Improvement |\n|---|---|---|---|")
    for decision, outcome in zip(DECISIONS, outcomes, strict=True):
        found, false = outcome.rates(MIN_SCORE)
        better = outcomes[0].total_error(MIN_SCORE) - outcome.total_error(MIN_SCORE)
        print(f"| {decision} | {100 * found:.1f} | {100 * false:.1f} | {100 * better:.1f} |", flush=True)


def print_times(name: str, work: Callable[[Bytes], object], frames: list[Bytes]) -> None:
    work(frames[0])
    times_ms = []
    for frame in frames:
        start_s = time.process_time()
        work(frame)
        times_ms.append(1000 * (time.process_time() - start_s))
    median, high = np.percentile(times_ms, (50, 95))
    print(f"| {name} | {median:.1f} | {high:.1f} |", flush=True)


def print_speed(data: Path, labels: Path, template_px: int) -> None:
    frames = []
    for image, _, _ in itertools.islice(wider_scenes(data, labels), _TIMED_FRAMES):
        rows = min(len(image), image.shape[1] * 9 // 16)
        frames.append(cv2.resize(image[:rows, : rows * 16 // 9], (640, 360), interpolation=cv2.INTER_AREA))
    profile = ClassicProfile(template_px=template_px)
    whole = partial(facevote.detect, profile=profile)
    print("\nCPU time for a 640×360 frame\n| Work | Median, ms | 95th percentile, ms |\n|---|---|---|")
    print_times("template maps", lambda frame: profile.template(Planes.from_image(frame)), frames)
    print_times("detect, colour", whole, frames)
    print_times("detect, grey", whole, [cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY) for frame in frames])


def plot(tables: dict[str, list[Outcome]], path: Path) -> None:
    from matplotlib.figure import Figure

    model, figure = Model.load(SHIPPED / MODEL_FILE), Figure((10, 3), dpi=80, layout="constrained")
    face, edges, *curves = figure.subplots(1, 2 + len(tables), width_ratios=[1, 1, *[2] * len(tables)])
    for axes, title, template in ((face, "Average face", model.average_face), (edges, "Horizontal edges", model.edges)):
        axes.imshow(template, cmap="gray")
        axes.set(title=title, xticks=[], yticks=[])
    for axes, (title, outcomes) in zip(curves, tables.items(), strict=True):
        for decision, outcome in zip(DECISIONS, outcomes, strict=True):
            found, false = 100 * np.array([outcome.rates(at) for at in np.linspace(0.05, 0.99, 95)]).T
            (line,) = axes.plot(false, found, label=decision)
            axes.plot(*100 * np.array(outcome.rates(MIN_SCORE))[::-1], "o", color=line.get_color())
        axes.set(title=title, xlabel="False detections, % of faces", ylabel="Found, %", xlim=(0, 30))
    curves[0].plot(7.4, 95.6, "k*", label="the paper's kNN")
    curves[0].set_ylim(85, 100)
    curves[0].legend()
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds bioid/ and wider_test/")
    parser.add_argument("labels", type=Path, help="the folder of wider_test.jsonl.xz")
    parser.add_argument("--full-size", action="store_true", help="match the templates at the paper's own sizes")
    parser.add_argument("--speed-only", action="store_true")
    parser.add_argument("--plot", type=Path, help="a PNG file for the templates and the curves")
    options = parser.parse_args()
    use_one_thread()
    template_px = FULL_WIDTH_PX if options.full_size else SMALL_WIDTH_PX
    print_speed(options.data, options.labels, template_px)
    if options.speed_only:
        return
    profiles, tables = [ClassicProfile(decision, template_px=template_px) for decision in DECISIONS], {}
    shared = Remembered(profiles[0].template)
    for profile in profiles:
        profile.template = shared
    sets = {"BioID": bioid_scenes(options.data), "wider_test": wider_scenes(options.data, options.labels)}
    for title, scenes in sets.items():
        tables[title] = try_profiles(profiles, scenes)
        print_table(title, tables[title])
    if options.plot:
        plot(tables, options.plot)


if __name__ == "__main__":
    main()
