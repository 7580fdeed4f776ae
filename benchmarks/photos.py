"""Accuracy and speed on photos, beside YuNet on the same ones."""

import json
import lzma
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from scipy.stats import binomtest

import facevote
from benchmarks.fleet_clips import DATA
from benchmarks.live import Peers
from benchmarks.scoring import Rows, average_precision, overlaps
from facevote.profiles import Profile, ProfileName

SUBSETS = "easy", "medium", "hard"
TONES = {"I–II": ("I", "II"), "III–IV": ("III", "IV"), "V–VI": ("V", "VI")}
SCORE_FLOOR = 0.02
_SMALL = 640, 384


@dataclass(frozen=True, slots=True)
class Found:
    rows: list[Rows]
    """For each photo: [box, score]."""
    ms_a_photo: float


@dataclass(frozen=True, slots=True)
class Photos:
    paths: list[Path]
    faces: list[list[dict[str, Any]]]
    truth: list[Rows]

    @classmethod
    def wider_test(cls, data: Path) -> "Photos":
        with lzma.open(DATA / "labels/wider_test.jsonl.xz") as lines:
            records = [json.loads(line) for line in lines]
        truth = [np.array([face["box"] for face in record["faces"]], float).reshape(-1, 4) for record in records]
        return cls([data / record["file"] for record in records], [record["faces"] for record in records], truth)

    def shrunk(self, folder: Path) -> "Photos":
        """Each photo fitted into 640×384, on grey."""
        folder.mkdir(parents=True, exist_ok=True)
        paths, truth = [folder / f"{path.stem}.bmp" for path in self.paths], []
        for source, path, boxes in zip(self.paths, paths, self.truth, strict=True):
            image = cv2.imread(str(source))
            zoom = min(_SMALL[0] / image.shape[1], _SMALL[1] / image.shape[0])
            image = cv2.resize(image, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
            below, beside = _SMALL[1] - image.shape[0], _SMALL[0] - image.shape[1]
            cv2.imwrite(
                str(path), cv2.copyMakeBorder(image, 0, below, 0, beside, cv2.BORDER_CONSTANT, value=(128,) * 3)
            )
            truth.append(boxes * zoom)
        return Photos(paths, self.faces, truth)

    def average_precisions(self, found: Found) -> list[float]:
        counted = ([np.array([name in face["in"] for face in faces], bool) for faces in self.faces] for name in SUBSETS)
        return [average_precision(found.rows, self.truth, subset) for subset in counted]

    def false_scores(self, found: Found) -> Rows:
        """The scores, falling, of the detections that match no labelled face."""
        pairs = zip(found.rows, self.truth, strict=True)
        return -np.sort(
            -np.concatenate([rows[overlaps(rows, boxes).max(1, initial=0) < 0.5, 4] for rows, boxes in pairs])
        )

    def recall_by_tone(self, found: Found, least_score: float) -> dict[str, tuple[int, float, float, float]]:
        """For each group: its faces, the recall, and that recall's 95% Wilson interval."""
        hits: dict[str, list[bool]] = {}
        for rows, boxes, faces in zip(found.rows, self.truth, self.faces, strict=True):
            best = overlaps(boxes, rows[rows[:, 4] > least_score]).max(1, initial=0)
            for face, overlap in zip(faces, best, strict=True):
                hits.setdefault(face.get("tone", ""), []).append(overlap >= 0.5)
        recalls = {}
        for group, tones in TONES.items():
            seen = [hit for tone in tones for hit in hits.get(tone, [])]
            recalls[group] = (
                len(seen),
                float(np.mean(seen)),
                *binomtest(sum(seen), len(seen)).proportion_ci(method="wilson"),
            )
        return recalls


def by_facevote(
    paths: Sequence[Path], min_score: float | None = SCORE_FLOOR, profile: ProfileName | Profile = "default"
) -> Found:
    facevote.detect(paths[0], profile=profile)
    rows, spent_s = [], 0.0
    for path in paths:
        image = cv2.imread(str(path))
        began_s = time.process_time()
        faces = facevote.detect(image, min_score=min_score, profile=profile)
        spent_s += time.process_time() - began_s
        rows.append(np.array([[*face.box, face.score] for face in faces]).reshape(-1, 5))
    return Found(rows, 1000 * spent_s / len(paths))


def by_yunet(paths: Sequence[Path], peers: Peers, runtime: str, fixed_shapes: bool = False) -> Found:
    command = [peers.python, "-m", "benchmarks.peers.photos", peers.yunet, runtime, str(SCORE_FLOOR)]
    command += ["--fixed-shapes"] * fixed_shapes
    listed = "".join(f"{path}\n" for path in (paths[0], *paths))
    lines = subprocess.run(command, input=listed, capture_output=True, text=True, check=True).stdout.splitlines()
    seconds, rows = zip(*map(json.loads, lines[1:]), strict=True)
    return Found([np.array(some).reshape(-1, 5) for some in rows], 1000 * sum(seconds) / len(paths))
