"""How the service is doing: its description, health, metrics and throughput."""

import asyncio
import time

import msgspec
from fastapi import APIRouter, Request, Response

from facevote import metrics
from facevote.wire.public import PROTOCOL, Info, is_loopback
from facevote_services.hub.api.access import host_of
from facevote_services.hub.api.cameras import camera_state
from facevote_services.hub.api.replies import TheHub, bytes_of, described, json_of, reply
from facevote_services.hub.metrics import TRACKS
from facevote_services.hub.subscribers import bracketed
from facevote_services.hub.totals import Series

router = APIRouter(tags=["status"])


class Health(msgspec.Struct):
    """`problems` is left empty for a caller without a token, where one is required."""

    ok: bool
    problems: list[str]


class Latency(msgspec.Struct):
    """Observations in each of `buckets_s` and above the last, not cumulated, and their sum."""

    counts: list[int]
    sum_s: float


class CameraStats(msgspec.Struct):
    name: str
    state: str
    node: str | None
    faces: int
    tracks: int
    frames_read: int
    frames_analysed: int
    frames_dropped: int
    frames_damaged: int
    reconnects: int


class WorkerStats(msgspec.Struct):
    """A capture has the name of its camera."""

    node: str
    role: str
    name: str
    pid: int
    healthy: bool
    cpu_s: float
    memory_bytes: int


class Stats(msgspec.Struct):
    """Running totals. Ask twice, and divide the differences by that of `uptime_s`, for rates."""

    uptime_s: float
    head: int
    cores: dict[str, float]
    cameras: list[CameraStats]
    workers: list[WorkerStats]
    buckets_s: tuple[float, ...]
    stages: dict[str, Latency]
    frame_age: Latency
    event_latency: Latency
    problems: list[str]


@router.get("/api/info", **described(json_of(Info)))
async def get_info(hub: TheHub, request: Request) -> Response:
    """The version, the caller's access, and the ZeroMQ endpoint with its keys."""
    everywhere = hub.address in ("0.0.0.0", "::")
    host = host_of(request.headers.get("host", "")) if everywhere else hub.address
    if not host or (everywhere and is_loopback(host)):
        host = "::1" if hub.address == "::" else "127.0.0.1"
    endpoint, keys = f"tcp://{bracketed(host)}:{hub.subscribers.port}", hub.subscribers.keys
    log, access = hub.log, request.state.access
    return reply(Info(hub.version, PROTOCOL, log.id, log.head, access, hub.tokens is not None, endpoint, keys))


def _health(request: Request, problems: list[str]) -> Response:
    return reply(Health(not problems, problems if request.state.access else []), 503 if problems else 200)


@router.get("/healthz", **described(json_of(Health)))
async def get_health(hub: TheHub, request: Request) -> Response:
    """503 while the log cannot be written, a worker is stuck, or a role that was running is missing."""
    return _health(request, hub.problems())


@router.get("/readyz", **described(json_of(Health)))
async def get_readiness(hub: TheHub, request: Request) -> Response:
    """200 once every pool has a healthy worker and a tracker has reported."""
    return _health(request, hub.not_ready())


@router.get("/metrics", **described(bytes_of("text/plain")))
async def get_metrics(hub: TheHub) -> Response:
    """The metrics of every process, for Prometheus."""
    from facevote_services.hub.exposition import Snapshot

    return Response(await asyncio.to_thread(Snapshot(hub).text), media_type="text/plain; version=0.0.4")


@router.get("/api/stats", **described(json_of(Stats)))
async def get_stats(hub: TheHub) -> Response:
    """Frames, drops, latency and CPU, by stage and by camera."""
    totals = hub.totals
    totals.add(hub.meter.drain())
    counters = (TRACKS, metrics.FRAMES_READ, metrics.FRAMES_ANALYSED, metrics.FRAMES_DROPPED, metrics.FRAMES_DAMAGED)
    cameras = []
    for name, camera in sorted(hub.cameras.items()):
        state = camera_state(hub, camera)
        counts = [int(totals.value(metric, name)) for metric in (*counters, metrics.RECONNECTS)]
        cameras.append(CameraStats(name, state.state, state.running_on, state.faces, *counts))
    return reply(
        Stats(
            time.monotonic() - hub.started_s,
            hub.log.head,
            hub.supervisors.cores(),
            cameras,
            [
                WorkerStats(node, one.role, one.name, one.pid, one.healthy, one.cpu_s, one.memory_bytes)
                for node, one in hub.supervisors.workers()
            ],
            metrics.BUCKETS_S,
            {stage: _latency(series) for (stage,), series in totals.series[metrics.STAGE_LATENCY].items()},
            _latency(totals.series[metrics.FRAME_AGE][()]),
            _latency(totals.series[metrics.EVENT_LATENCY][()]),
            hub.problems(),
        )
    )


def _latency(series: Series) -> Latency:
    return Latency(series.counts, series.value)
