"""What each part of the default profile is worth: `python -m benchmarks.ablation DATA` rewrites its table."""

import argparse
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

import facevote
from benchmarks.fleet_clips import DATA
from benchmarks.page import DOCS, fill, table
from benchmarks.photos import Photos, by_facevote
from benchmarks.scoring import read_labels, tracking
from facevote.media.address import parse_source
from facevote.media.frames import VideoFrame
from facevote.media.video import Video
from facevote.profiles import use_one_thread
from facevote.vision.settings import Pace

_CLIPS = "doorway", "otb_david", "otb_faceocc1", "otb_girl"
_PACE = Pace()
# By variant: what is replaced, the pace, and whether it makes a difference to a photo.
_VARIANTS: dict[str, tuple[dict[str, Any], Pace, bool]] = {
    "Everything": ({}, _PACE, True),
    "No skin": ({"facevote.profiles.skin_map": lambda *_: None}, _PACE, True),
    "No shape": ({"facevote.vision.sampling.head_peaks": lambda _: np.empty((0, 4), np.float32)}, _PACE, False),
    "No mirror image or symmetry": ({"facevote.vision.networks.DOUBT": (np.inf, np.inf)}, _PACE, True),
    "No CAMSHIFT": (
        {
            "facevote.vision.candidates._KERNEL_OVERLAP": 0.999,
            "facevote.vision.tracking.follow": lambda _, expected, *__: (*expected[:2], 0.0),
        },
        _PACE,
        True,
    ),
    "Cues wait for the scan": ({}, replace(_PACE, sample_s=_PACE.scan_s, verify_s=0), False),
    "Cues all run on every frame": ({}, replace(_PACE, sample_s=0, scan_s=0, verify_s=0, full_scan_s=0), False),
}


@contextmanager
def _replaced(parts: dict[str, Any]) -> Iterator[None]:
    with ExitStack() as stack:
        for name, stand_in in parts.items():
            stack.enter_context(patch(name, stand_in))
        yield


def _follow(name: str, frames: list[VideoFrame], pace: Pace) -> tuple[float, float]:
    """IDF1, and CPU milliseconds a frame without decoding."""
    tracker, began_s = facevote.Tracker(pace=pace), time.process_time()
    seen = [tracker.look_at(frame) for frame in frames]
    ms = 1000 * (time.process_time() - began_s) / len(frames)
    found = [np.array([[*face.box, face.track] for face in frame.faces]).reshape(-1, 5) for frame in seen]
    return tracking(found, read_labels(DATA / f"video/{name}.csv", len(found))).idf1, ms


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of wider_test/")
    photos, clips, rows = Photos.wider_test(parser.parse_args().data), {}, []
    use_one_thread()
    for name in _CLIPS:
        with Video(parse_source(DATA / f"video/{name}.mp4")) as video:
            clips[name] = list(video)
    _follow("doorway", clips["doorway"], _PACE)
    for variant, (parts, pace, affects_photos) in _VARIANTS.items():
        with _replaced(parts):
            idf1s, costs = zip(*(_follow(name, frames, pace) for name, frames in clips.items()), strict=True)
            row = [variant, *(f"{idf1:.3f}" for idf1 in idf1s), f"{costs[0]:.2f}", "", ""]
            if affects_photos:
                found = by_facevote(photos.paths)
                row[-2:] = " / ".join(f"{ap:.3f}" for ap in photos.average_precisions(found)), f"{found.ms_a_photo:.1f}"
        rows.append(row)
    head = "Variant", "Doorway", "David", "FaceOcc1", "Girl", "Doorway, ms a frame", "`wider_test` AP", "ms a photo"
    fill(DOCS / "cues.md", "ablation", table(head, rows))


if __name__ == "__main__":
    main()
