"""Every process's measurements, added up since the hub started."""

from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import product
from typing import get_args

from facevote import metrics
from facevote.events import EventType
from facevote.metrics import BUCKETS_S, Measurement, Metric
from facevote.wire.hub_messages import SILENT_FOR_S, Role
from facevote_services.hub.metrics import EVENTS, EVENTS_REMOVED, METRICS, PICTURES_DROPPED

_CUES = ("template", "verifier", "skin", "shape")
# A counter that first appears at 1 hides that step from rate(), so those whose labels are known start at 0.
_KNOWN_LABELS: Mapping[Metric, Iterable[Iterable[str]]] = {
    EVENTS: [get_args(EventType)],
    EVENTS_REMOVED: [("age", "size", "erased")],
    PICTURES_DROPPED: [],
    metrics.BAD_MESSAGES: [],
    metrics.EVENT_LATENCY: [],
    metrics.FAILURES: [("skin", "template", "verifier", "tracker")],
    metrics.FRAME_AGE: [],
    metrics.JOBS_EXPIRED: [("skin", "template", "verifier")],
    metrics.PICTURES_UNSENT: [],
    metrics.RESTARTS: [get_args(Role)],
    metrics.VOTES: [_CUES, ("for", "against")],
}


@dataclass(slots=True)
class Series:
    """`value` is a histogram's sum, and `counts` its observations in each bucket, not cumulated."""

    value: float = 0.0
    counts: list[int] = field(default_factory=list)
    updated_s: float = 0.0


class Totals:
    def __init__(self, cameras: Container[str], more: Iterable[Metric]) -> None:
        self._cameras = cameras
        self._metrics = {metric.name: metric for metric in (*metrics.CATALOGUE.values(), *METRICS, *more)}
        self.series: dict[Metric, dict[tuple[str, ...], Series]] = {metric: {} for metric in self._metrics.values()}
        self._by_name = {metric.name: series for metric, series in self.series.items()}
        self._now_s = 0.0
        for metric, choices in _KNOWN_LABELS.items():
            for labels in product(*choices):
                self._series(metric, labels)

    def add(self, measurements: Iterable[Measurement]) -> None:
        for measured in measurements:
            metric = self._metrics.get(measured.metric)
            if metric is None or len(measured.labels) != len(metric.labels):
                continue
            # One NaN would stay in a total for good, and a negative step would read as a counter's reset.
            if not (0 <= measured.value < 2**53 and all(0 <= count < 2**32 for count in measured.counts)):
                continue
            if "camera" in metric.labels and measured.labels[metric.labels.index("camera")] not in self._cameras:
                continue
            series = self._series(metric, measured.labels)
            series.updated_s = self._now_s
            series.value = measured.value if metric.kind == "gauge" else series.value + measured.value
            if measured.counts and len(measured.counts) == len(series.counts):
                series.counts = [old + new for old, new in zip(series.counts, measured.counts, strict=True)]

    def value(self, metric: Metric, *labels: str) -> float:
        series = self._by_name[metric.name].get(labels)
        return series.value if series else 0.0

    def add_camera(self, camera: str) -> None:
        for metric in self._metrics.values():
            if metric.kind == "counter" and metric.labels == ("camera",):
                self._series(metric, (camera,))

    def remove_camera(self, camera: str) -> None:
        for metric, series in self.series.items():
            if "camera" in metric.labels:
                place = metric.labels.index("camera")
                for labels in [labels for labels in series if labels[place] == camera]:
                    del series[labels]

    def sweep(self, now_s: float) -> None:
        """Drop the series of workers that have left."""
        self._now_s = now_s
        for metric, series in self.series.items():
            if "worker" in metric.labels:
                for labels in [labels for labels, one in series.items() if now_s - one.updated_s > SILENT_FOR_S]:
                    del series[labels]

    def _series(self, metric: Metric, labels: tuple[str, ...]) -> Series:
        family = self._by_name[metric.name]
        if labels not in family:
            family[labels] = Series(counts=[0] * (len(BUCKETS_S) + 1) if metric.kind == "histogram" else [])
        return family[labels]
