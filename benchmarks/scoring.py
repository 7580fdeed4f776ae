"""The accuracy measures that our figures are stated in. Every row begins with a box: x, y, w, h."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

Rows = NDArray[np.floating[Any]]


@dataclass(frozen=True, slots=True)
class TrackingScore:
    recall: float
    precision: float
    idf1: float
    tracks: int
    people_matched: int
    """People whom a track, not always the same one, matches in at least half of their labelled frames."""


def overlaps(first: Rows, second: Rows) -> Rows:
    """Intersection over union, with a row for each box of `first` and a column for each of `second`."""
    a, b = first[:, None, :4], second[None, :, :4]
    shared = np.minimum(a[..., :2] + a[..., 2:], b[..., :2] + b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])
    both = shared.clip(0).prod(-1)
    return both / (a[..., 2:].prod(-1) + b[..., 2:].prod(-1) - both + 1e-9)


def average_precision(found: Sequence[Rows], truth: Sequence[Rows], counted: Sequence[NDArray[np.bool_]]) -> float:
    """WIDER FACE's protocol. For each photo: rows [box, score], the true boxes, and which of those count."""
    inclusive = np.array([0, 0, 1, 1])  # The protocol counts the pixels on both edges of a box.
    marks: list[tuple[float, bool]] = []
    for rows, boxes, counts in zip(found, truth, counted, strict=True):
        ranked = rows[np.argsort(-rows[:, 4])]
        taken: set[int] = set()
        for score, overlap in zip(ranked[:, 4], overlaps(ranked[:, :4] + inclusive, boxes + inclusive), strict=True):
            if overlap.max(initial=0) < 0.5:
                marks.append((score, False))
            elif counts[face := int(overlap.argmax())]:
                marks.append((score, face not in taken))
                taken.add(face)
    hits = np.array([hit for _, hit in sorted(marks, key=lambda mark: -mark[0])], bool)
    precision = hits.cumsum() / np.arange(1, len(hits) + 1)
    envelope = np.maximum.accumulate(precision[::-1])[::-1]
    return float(envelope[hits].sum() / sum(counts.sum() for counts in counted))


def tracking(found: Sequence[Rows], truth: Sequence[Rows], overlap: float = 0.4) -> TrackingScore:
    """For each frame: rows [box, track], and rows [box, person, ignore]. A match to an ignored box costs nothing."""
    pairs: Counter[tuple[float, float]] = Counter()
    labelled: Counter[float] = Counter()
    matched: Counter[float] = Counter()
    tracks: set[float] = set()
    false = 0
    for rows, people in zip(found, truth, strict=True):
        table = overlaps(rows, people)
        matches = [(i, j) for i, j in zip(*linear_sum_assignment(-table), strict=True) if table[i, j] >= overlap]
        counted = [(rows[i, 4], people[j, 4]) for i, j in matches if not people[j, 5]]
        pairs.update(counted)
        matched.update(person for _, person in counted)
        labelled.update(people[people[:, 5] == 0, 4])
        tracks.update(rows[:, 4])
        false += len(rows) - len(matches)
    shared = np.array([[pairs[track, person] for person in matched] for track in tracks])
    shared = shared.reshape(len(tracks), len(matched))
    same = int(shared[linear_sum_assignment(-shared)].sum())
    true, faces = pairs.total(), labelled.total()
    return TrackingScore(
        recall=true / faces,
        precision=true / max(true + false, 1),
        idf1=2 * same / (faces + true + false),
        tracks=len(tracks),
        people_matched=sum(2 * matched[person] >= frames for person, frames in labelled.items()),
    )


def read_labels(csv_path: Path | str, frames: int) -> list[Rows]:
    """Columns frame, person, x, y, w, h, ignore -> rows [box, person, ignore] for each of the first `frames`."""
    table = np.loadtxt(csv_path, delimiter=",", skiprows=1, ndmin=2)
    return [table[table[:, 0] == frame][:, [2, 3, 4, 5, 1, 6]] for frame in range(frames)]
