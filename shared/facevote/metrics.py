"""Every metric that facevote exports, and the meter on which a worker gathers its share."""

import threading
from bisect import bisect_left
from dataclasses import dataclass
from typing import Literal

from msgspec import Struct

BUCKETS_S = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0)


@dataclass(frozen=True, slots=True)
class Metric:
    """One family of series. A series with a `camera` label is dropped when that camera is removed."""

    name: str
    kind: Literal["counter", "gauge", "histogram"]
    labels: tuple[str, ...]
    help: str


CATALOGUE: dict[str, Metric] = {}


def _declare(name: str, kind: Literal["counter", "gauge", "histogram"], labels: str, help: str) -> Metric:
    metric = Metric(f"facevote_{name}", kind, tuple(labels.split()), help)
    CATALOGUE[metric.name] = metric
    return metric


FRAMES_READ = _declare("frames_read_total", "counter", "camera", "Frames decoded.")
FRAMES_ANALYSED = _declare("frames_analysed_total", "counter", "camera", "Frames that the tracker looked at.")
FRAMES_DROPPED = _declare(
    "frames_dropped_total", "counter", "camera", "Frames that changed but were given up because analysis was behind."
)
FRAMES_DAMAGED = _declare("frames_damaged_total", "counter", "camera", "Frames that the decoder reported as damaged.")
RECONNECTS = _declare("reconnects_total", "counter", "camera", "Attempts to open a live source again.")
FRAME_AGE = _declare("frame_age_seconds", "histogram", "", "Time from reading a frame to the tracker taking it up.")
STAGE_LATENCY = _declare("stage_latency_seconds", "histogram", "stage", "Time that a stage spends on one frame or job.")
EVENT_LATENCY = _declare("event_latency_seconds", "histogram", "", "Time from reading a frame to its event's storage.")
QUEUE_DEPTH = _declare("queue_depth", "gauge", "worker queue", "Jobs or events that wait in a tracker's queue.")
JOBS_EXPIRED = _declare("jobs_expired_total", "counter", "stage", "Jobs that got no answer by their deadline.")
VOTES = _declare("votes_total", "counter", "cue verdict", "Votes cast, for or against a face.")
BAD_MESSAGES = _declare("bad_messages_total", "counter", "", "Messages that could not be decoded and were ignored.")
FAILURES = _declare("failures_total", "counter", "stage", "Frames or jobs on which a stage raised an unexpected error.")
PICTURES_UNSENT = _declare("pictures_unsent_total", "counter", "", "Pictures given up because the hub was away.")
RESTARTS = _declare("worker_restarts_total", "counter", "role", "Dead or stuck workers that were replaced.")


class Measurement(Struct, frozen=True, array_like=True):
    """One series since the last report.

    `value` is a counter's increase, a gauge's level or a histogram's added sum. `counts` are a histogram's added
    observations in each of `BUCKETS_S` and above the last, not cumulated.
    """

    metric: str
    labels: tuple[str, ...]
    value: float
    counts: tuple[int, ...] = ()


class Meter:
    """Gathers measurements between reports. Any thread may call it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._values: dict[tuple[str, tuple[str, ...]], float] = {}
        self._counts: dict[tuple[str, tuple[str, ...]], list[int]] = {}

    def count(self, metric: Metric, *labels: str, by: float = 1) -> None:
        key = metric.name, labels
        with self._lock:
            self._values[key] = self._values.get(key, 0) + by

    def gauge(self, metric: Metric, *labels: str, level: float) -> None:
        with self._lock:
            self._values[metric.name, labels] = level

    def observe(self, metric: Metric, *labels: str, seconds: float) -> None:
        key = metric.name, labels
        with self._lock:
            if key not in self._counts:
                self._counts[key], self._values[key] = [0] * (len(BUCKETS_S) + 1), 0
            self._counts[key][bisect_left(BUCKETS_S, seconds)] += 1
            self._values[key] += seconds

    def drain(self) -> list[Measurement]:
        """Hand over what was measured since the last call."""
        with self._lock:
            values, counts = self._values, self._counts
            self._values, self._counts = {}, {}
        return [Measurement(*key, value, tuple(counts.get(key, ()))) for key, value in values.items()]
