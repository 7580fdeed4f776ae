"""Search for each linker's best settings on a labelled clip, and print them with their IDF1 and cost."""

import argparse
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import scoring
from benchmarks.peers import pipelines
from benchmarks.peers.frames import read_with_pyav
from benchmarks.peers.linkers import (
    ByteTrackLinker,
    ByteTrackSettings,
    NorfairLinker,
    NorfairSettings,
    OverlapLinker,
    OverlapSettings,
)
from benchmarks.peers.regions import RegionSearch
from benchmarks.peers.yunet import YuNet
from benchmarks.scoring import Rows, TrackingScore

Choices = Mapping[str, Sequence[float]]

SCORES = (0.2, 0.3, 0.4, 0.45, 0.5, 0.55, 0.6, 0.65, 0.7, 0.75, 0.8, 0.83, 0.85, 0.88, 0.9)
OVERLAP_CHOICES: Choices = {"score": SCORES, "overlap": (0.05, 0.1, 0.2, 0.3, 0.4), "memory_steps": (3, 5, 10, 15, 30)}
NORFAIR_CHOICES: Choices = {
    "score": SCORES[:11],
    "start_score": SCORES[3:],
    "reach": (0.2, 0.3, 0.4, 0.5, 0.65, 0.8, 1.0),
    "memory_steps": (4, 6, 10, 15, 30, 45, 75),
    "delay_steps": (0, 1, 2, 3),
    "coast_steps": (0, 1, 2, 4, 8),
    "process_noise": (0.01, 0.1, 0.3, 1, 3, 10, 30, 100),
    "speed_variance": (0.1, 1, 10, 100, 1000),
}
BYTETRACK_CHOICES: Choices = {
    "score": SCORES[2:12],
    "strong_score": SCORES[6:],
    "start_score": SCORES[8:],
    "overlap": (0.02, 0.1, 0.2, 0.3),
    "memory_steps": (10, 20, 30, 45, 75),
    "confirming_steps": (1, 2, 3),
}


@dataclass(frozen=True, slots=True)
class Recording:
    """A clip's detections, kept so that trying a setting costs only the linking."""

    steps: list[Rows | float]
    """For each frame its detections, or, if it was not searched, the steps since the last that was."""
    zoom: float
    truth: list[Rows]

    def replay(self, linker: Any) -> tuple[TrackingScore, float]:
        """The score, and CPU milliseconds a frame."""
        began_s = time.process_time()
        found = [linker.predict(step) if isinstance(step, float) else linker.update(step) for step in self.steps]
        cost_ms = (time.process_time() - began_s) * 1000 / len(found)
        return scoring.tracking([rows * np.array([*[self.zoom] * 4, 1]) for rows in found], self.truth), cost_ms


def record(clip: Path, search: Callable[[Any], Rows | float]) -> Recording:
    """The labels lie beside the clip, as a .csv of the same name."""
    steps, zoom = [], 1.0
    for frame in read_with_pyav(str(clip)):
        steps.append(search(frame))
        zoom = frame.height / frame.analysis_size[1]
    return Recording(steps, zoom, scoring.read_labels(clip.with_suffix(".csv"), len(steps)))


def climb(recording: Recording, build: Callable[..., Any], start: Mapping[str, Any], choices: Choices) -> str:
    """Change one setting at a time, for as long as IDF1 gains."""
    best = dict(start)
    best_score, best_cost_ms = recording.replay(build(**best))
    changes = [{name: value} for name, values in choices.items() for value in values]
    tried = [best]
    while untried := [best | change for change in changes if best | change not in tried]:
        tried.append(untried[0])
        score, cost_ms = recording.replay(build(**untried[0]))
        if score.idf1 > best_score.idf1 + 0.001:
            best, best_score, best_cost_ms = untried[0], score, cost_ms
    return f"{best_score}, linking {best_cost_ms:.3f} ms a frame, with {best}"


def climb_overlap(recording: Recording) -> str:
    return climb(
        recording,
        lambda **settings: OverlapLinker(OverlapSettings(**settings)),
        asdict(pipelines.BY_OVERLAP),
        OVERLAP_CHOICES,
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.peers.tune", description=__doc__)
    parser.add_argument("--yunet", type=Path, required=True)
    parser.add_argument("clip", type=Path)
    arguments = parser.parse_args()
    detect = YuNet(arguments.yunet, floor=SCORES[0], fixed_shapes=True)
    search = RegionSearch(YuNet(arguments.yunet, floor=pipelines.FOR_C.score, fixed_shapes=True))
    pace = pipelines.Pace()

    def paced(frame: Any) -> Rows | float:
        steps = pace.steps_since_pick(frame.time_s)
        return search(frame) if steps is None else steps

    def norfair(**settings: Any) -> NorfairLinker:
        return NorfairLinker(NorfairSettings(**settings))

    def bytetrack(**settings: Any) -> ByteTrackLinker:
        return ByteTrackLinker(ByteTrackSettings(**settings))

    between = {**NORFAIR_CHOICES, "momentum": (0, 0.5, 0.75, 1)}
    print("C:", climb(record(arguments.clip, paced), norfair, asdict(pipelines.FOR_C), between), flush=True)
    every_frame = record(arguments.clip, lambda frame: detect(frame.bgr()))
    print("A and plain:", climb_overlap(every_frame), flush=True)
    print("B:", climb(every_frame, bytetrack, asdict(pipelines.FOR_B), BYTETRACK_CHOICES), flush=True)
    print("B, if with Norfair:", climb(every_frame, norfair, asdict(pipelines.FOR_C), NORFAIR_CHOICES))


if __name__ == "__main__":
    main()
