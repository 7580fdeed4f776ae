"""What a pipeline costs on live RTSP streams, and how well its live boxes follow the busy cameras' people."""

import json
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from benchmarks.fleet_clips import FPS
from benchmarks.scoring import Rows, overlaps, tracking
from facevote.client import watch_boxes
from facevote.errors import FacevoteError
from tests.support.needs import wait_until
from tests.support.rtsp import RtspServer
from tests.support.service import Service

MIX = ("busy", "empty", "seated", "empty")
_WARM_UP_S = 6.0
"""Peer C compiles its network for each size of region, and facevote begins to draft an empty camera."""
Boxes = dict[int, list[list[float]]]
"""By frame: rows of a box and its track."""


@dataclass(frozen=True, slots=True)
class Peers:
    python: Path
    yunet: Path

    def command(self, peer: str, out: Path, sources: Sequence[object]) -> list[str]:
        """`peer` is its name, and any options."""
        options = *peer.split(), "--yunet", self.yunet, "--out", out
        return list(map(str, (self.python, "-m", "benchmarks.peers.run", *options, *sources)))


@dataclass(frozen=True, slots=True)
class Cost:
    ms_a_frame: float
    """CPU time of every process, for each frame that the cameras sent."""
    kept_up: float
    """The share of those frames that it decoded."""
    idf1: float | None = None
    pss_mb: float = 0.0
    by_role: dict[str, float] | None = None
    tracks: int = 0


@dataclass(frozen=True, slots=True)
class Fleet:
    urls: list[str]
    kinds: list[str]
    labels: list[Rows] | None
    """For each frame of the busy clip."""
    seconds: float

    def part(self, cameras: slice) -> "Fleet":
        return Fleet(self.urls[cameras], self.kinds[cameras], self.labels, self.seconds)

    def scored(self) -> list[int]:
        return [i for i, kind in enumerate(self.kinds) if kind == "busy" and self.labels]


@contextmanager
def serve(clips: dict[str, Path], kinds: Sequence[str], labels: list[Rows] | None, seconds: float) -> Iterator[Fleet]:
    """Each camera has a publisher of its own, so that no two are in step."""
    with RtspServer() as server:
        urls = [server.publish(clips[kind], f"camera{i}") for i, kind in enumerate(kinds)]
        yield Fleet(urls, list(kinds), labels, len(labels) / FPS if labels else seconds)


def cpu_s(process: psutil.Process) -> float:
    return sum(process.cpu_times()[:2])


def measure_peer(peer: str, fleet: Fleet, peers: Peers) -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        with subprocess.Popen(peers.command(peer, Path(folder), fleet.urls), stdout=subprocess.PIPE) as child:
            assert child.stdout is not None and child.stdout.readline() == b"ready\n"
            ready_s, process = time.monotonic(), psutil.Process(child.pid)
            time.sleep(_WARM_UP_S)
            before = cpu_s(process)
            time.sleep(fleet.seconds)
            spent, pss, ran_s = cpu_s(process) - before, process.memory_full_info().pss, time.monotonic() - ready_s
            child.terminate()
        records = [read_records(Path(folder, f"{i}.jsonl")) for i in range(len(fleet.urls))]
    kept_up = min(sum(map(len, records)) / (ran_s * FPS * len(records)), 1.0)
    return Cost(_a_frame(spent, fleet), kept_up, _idf1([records[i] for i in fleet.scored()], fleet), pss / 1e6)


def read_records(path: Path) -> Boxes:
    return read_lines(path.read_text().splitlines())


def read_lines(lines: Sequence[str]) -> Boxes:
    return {line["frame"]: [[*f["box"], f["track"]] for f in line["faces"]] for line in map(json.loads, lines)}


def measure_facevote(fleet: Fleet, **settings: Any) -> Cost:
    """The busy cameras' live boxes are watched throughout, and that is part of the cost."""
    lines = "".join(f"{key} = {json.dumps(value)}\n" for key, value in settings.items())
    config = "".join(f'[[cameras]]\nname = "c{i}"\nsource = "{url}"\n{lines}' for i, url in enumerate(fleet.urls))
    records: list[Boxes] = [{} for _ in fleet.scored()]
    with tempfile.TemporaryDirectory() as folder, Service(folder, config=config) as service:
        wait_until(lambda: service.metric("camera_up") == len(fleet.urls), 60)
        for i, record in zip(fleet.scored(), records, strict=True):
            threading.Thread(target=_record, args=(f"c{i}", service.url, record), daemon=True).start()
        time.sleep(_WARM_UP_S)
        read, began_s = service.metric("frames_read_total"), time.monotonic()
        before = {process: cpu_s(process) for process in service.processes()}
        time.sleep(fleet.seconds)
        by_role: dict[str, float] = {}
        for process, earlier in before.items():
            title = " ".join(process.cmdline()).split()
            role = title[1].split("-")[0] if title[0] == "facevote:" else "supervisor"
            by_role[role] = by_role.get(role, 0) + _a_frame(cpu_s(process) - earlier, fleet)
        read = service.metric("frames_read_total") - read
        kept_up = min(read / ((time.monotonic() - began_s) * FPS * len(fleet.urls)), 1.0)
        pss = sum(process.memory_full_info().pss for process in before)
        tracks = round(service.metric("tracks_total"))
        idf1 = _idf1([dict(record) for record in records], fleet)
    return Cost(sum(by_role.values()), kept_up, idf1, pss / 1e6, by_role, tracks)


def _record(camera: str, url: str, record: Boxes) -> None:
    with suppress(FacevoteError, OSError):
        for frame in watch_boxes(camera, url):
            record[frame.frame] = [[*face.box, face.track or 0] for face in frame.faces]


def _a_frame(spent_s: float, fleet: Fleet) -> float:
    return 1000 * spent_s / (fleet.seconds * FPS * len(fleet.urls))


def _idf1(records: list[Boxes], fleet: Fleet) -> float | None:
    return (
        float(np.mean([_idf1_of_a_lap(record, fleet.labels) for record in records]))
        if fleet.labels and records
        else None
    )


def _idf1_of_a_lap(record: Boxes, labels: list[Rows]) -> float:
    """Score the last lap of the looping clip. A frame without a report has no boxes.

    A reader joins a stream anywhere, so the clip's phase is taken as the one at which the boxes fit best.
    """
    lap, last = len(labels), max(record)
    found = [np.array(record.get(frame, [])).reshape(-1, 5) for frame in range(last - lap + 1, last + 1)]
    probes = [i for i in range(0, lap, 3) if len(found[i])]

    def fit(phase: int) -> float:
        return sum(overlaps(found[i], labels[(i + phase) % lap]).max(1, initial=0).sum() for i in probes)

    coarse = max(range(0, lap, 4), key=fit)
    phase = max(range(coarse - 3, coarse + 4), key=fit) % lap
    # Whoever is in view as the lap begins comes again at its end, and is then another person.
    truth = [labels[(i + phase) % lap] + np.array([0, 0, 0, 0, 1000 * ((i + phase) // lap), 0]) for i in range(lap)]
    return tracking(found, truth).idf1
