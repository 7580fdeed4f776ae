"""The hub's state and totals in Prometheus's text format."""

import shutil
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate

import prometheus_client

from facevote.metrics import BUCKETS_S, Metric
from facevote_services.hub import metrics
from facevote_services.hub.parts import Hub
from facevote_services.hub.totals import Series

_BOUNDS = [*map(str, BUCKETS_S), "+Inf"]


class Snapshot:
    """A collector of the values as they were when it was made, so that another thread can write them out."""

    def __init__(self, hub: Hub) -> None:
        hub.totals.add(hub.meter.drain())
        self._series = {
            metric: {labels: Series(one.value, one.counts) for labels, one in series.items()}
            for metric, series in hub.totals.series.items()
        }
        levels: defaultdict[tuple[Metric, tuple[str, ...]], list[float]] = defaultdict(list)
        for metric, labels, level in (*_service(hub), *_cameras(hub), *_workers(hub)):
            levels[metric, labels].append(level)
        # Two supervisors on one node can each have a worker of the same name.
        for (metric, labels), found in levels.items():
            self._series[metric][labels] = Series(min(found) if metric is metrics.WORKER_UP else sum(found))

    def text(self) -> bytes:
        return prometheus_client.generate_latest(self)

    def collect(self) -> Iterator[prometheus_client.Metric]:
        for metric, series in self._series.items():
            family = prometheus_client.Metric(metric.name.removesuffix("_total"), metric.help, metric.kind)
            for values, one in series.items():
                labels = dict(zip(metric.labels, values, strict=True))
                if metric.kind == "histogram":
                    for bound, count in zip(_BOUNDS, accumulate(one.counts), strict=True):
                        family.add_sample(f"{metric.name}_bucket", labels | {"le": bound}, count)
                    family.add_sample(f"{metric.name}_count", labels, sum(one.counts))
                    family.add_sample(f"{metric.name}_sum", labels, one.value)
                else:
                    family.add_sample(metric.name, labels, one.value)
            if series:
                yield family


_Levels = Iterator[tuple[Metric, tuple[str, ...], float]]


def _service(hub: Hub) -> _Levels:
    yield metrics.BUILD_INFO, (hub.version,), 1
    yield metrics.HEALTHY, (), not hub.problems()
    yield metrics.LOG_HEAD, (), hub.log.head
    yield metrics.LOG_WRITABLE, (), hub.log.failure is None
    yield metrics.SUBSCRIBERS, ("zeromq",), len(hub.subscribers)
    for transport, count in hub.streams.items():
        yield metrics.SUBSCRIBERS, (transport,), count
    with suppress(OSError):
        disk = shutil.disk_usage(hub.folder)
        yield metrics.DISK_FREE, (), disk.free
        yield metrics.DISK_SIZE, (), disk.total
        yield metrics.LOG_BYTES, (), sum(path.stat().st_size for path in hub.folder.glob("events.db*"))


def _cameras(hub: Hub) -> _Levels:
    for name, camera in hub.cameras.items():
        scene = hub.ledger.scenes[name]
        if not camera.paused:
            yield metrics.CAMERA_UP, (name,), scene.online
        if node := hub.node_of(name):
            yield metrics.CAMERA_INFO, (name, node), 1
        yield metrics.TRACKS_OPEN, (name,), len(scene.tracks)
        for zone in camera.zones:
            yield metrics.ZONE_FACES, (name, zone.name), scene.zones[zone.name]


def _workers(hub: Hub) -> _Levels:
    for node, cores in hub.supervisors.cores().items():
        yield metrics.NODE_CORES, (node,), cores
    for node, worker in hub.supervisors.workers():
        labels = node, worker.role, worker.name
        yield metrics.WORKER_UP, labels, worker.healthy
        yield metrics.WORKER_CPU, labels, worker.cpu_s
        yield metrics.WORKER_MEMORY, labels, worker.memory_bytes
