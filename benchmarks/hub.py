"""The hub under load, fed by simulated trackers: `python -m benchmarks.hub [PART ...]`.

Parts: idle, fanout (5,000 events a second to 10 subscribers), history (a million stored events), fleet (1,000 cameras)
and live (boxes and previews of 16 cameras). CPU is the hub process's own.
"""

import json
import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from itertools import islice
from multiprocessing.connection import Connection
from typing import Any

import httpx
import psutil
from websockets.sync.client import connect

import facevote
from facevote import metrics
from facevote.wire.hub_messages import LiveBoxes, Preview, WorkerStatus
from tests.support.hub import FakeTracker, HubProcess, a_frame
from tests.support.needs import FACEVOTE

LIFE = ("face.appeared", "zone.entered", "face.updated", "zone.left", "face.left")


class Crowd:
    """Visits of five events each, spread over cameras."""

    def __init__(self, tracker: FakeTracker, cameras: list[str]) -> None:
        self.tracker, self.cameras, self.count = tracker, cameras, 0
        for camera in cameras:
            tracker.vouch(camera).see("camera.online", camera=camera)
        tracker.sync()
        self._sent = tracker.stored

    def add(self, count: int, **fields: Any) -> None:
        for number in range(self.count, self.count + count):
            turn, place = divmod(number, len(self.cameras))
            kind = LIFE[turn % len(LIFE)]
            zone = "mat" if kind.startswith("zone") else None
            self.tracker.see(kind, turn // len(LIFE), self.cameras[place], zone=zone, **fields)
        self.count += count

    def send(self, heartbeat: bool) -> None:
        """Send only what is new, as a tracker does while acknowledgements keep coming."""
        self.tracker.listen(0)
        fresh = self.tracker.items[self._sent - self.tracker.stored :]
        self.tracker.report(self._sent + 1, fresh, heartbeat)
        self._sent += len(fresh)


def paced(per_s: int, seconds: int) -> Iterator[int]:
    start_s = time.monotonic()
    for step in range(per_s * seconds):
        time.sleep(max(0, start_s + step / per_s - time.monotonic()))
        yield step


@contextmanager
def measured(hub: HubProcess, title: str) -> Iterator[None]:
    # Not at the top: the hub's process imports this module, and OpenCV would count as its memory.
    from benchmarks.live import cpu_s

    process, start_s = psutil.Process(hub.process.pid), time.monotonic()
    before_s = cpu_s(process)
    yield
    share = (cpu_s(process) - before_s) / (wall_s := time.monotonic() - start_s)
    print(f"{title}: {wall_s:.1f} s, {share:.1%} of a core, {process.memory_info().rss / 1e6:.0f} MB")


def _subscriber(url: str, count: int, pipe: Connection) -> None:
    with facevote.subscribe(url, timeout_s=60) as subscription:
        pipe.send(None)
        seen = [(event.seq, time.time() - event.time.timestamp()) for event in islice(subscription, count)]
    assert [seq for seq, _ in seen] == list(range(seen[0][0], seen[0][0] + count))
    pipe.send(statistics.quantiles([delay_s for _, delay_s in seen], n=20)[-1])


@contextmanager
def subscribers(hub: HubProcess, how_many: int, events: int) -> Iterator[None]:
    pipes = []
    for _ in range(how_many):
        ours, theirs = multiprocessing.Pipe()
        multiprocessing.get_context("spawn").Process(target=_subscriber, args=(hub.url, events, theirs)).start()
        theirs.close()
        ours.recv()
        pipes.append(ours)
    yield
    worst_s = max(pipe.recv() for pipe in pipes)
    print(f"  {how_many} subscribers each had all {events:,} in order; worst p95 delay {worst_s * 1000:.0f} ms")


def timed_ms(hub: HubProcess, path: str) -> float:
    times_s = [hub.http.get(path).raise_for_status().elapsed.total_seconds() for _ in range(5)]
    return 1000 * statistics.median(times_s)


def start_up_s(hub: HubProcess) -> float:
    """The time from launching the whole service on a stopped hub's data folder until /readyz says 200."""
    command = [FACEVOTE, "run", "--data-dir", str(hub.data_dir), "--port", str(hub.settings["http"]["port"])]
    with httpx.Client(base_url=hub.url, trust_env=False) as http:
        start_s = time.monotonic()
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as service:
            while service.poll() is None:
                with suppress(httpx.TransportError):
                    if http.get("/readyz").is_success:
                        service.terminate()
                        return time.monotonic() - start_s
                time.sleep(0.02)
    raise RuntimeError("the service did not start")


def names(count: int) -> list[str]:
    return [f"camera-{number}" for number in range(count)]


def idle(folder: str) -> None:
    with HubProcess(folder, cold=True) as hub:
        tracker, supervisor = hub.tracker().vouch().sync(), hub.supervisor()
        with hub.subscribe(), measured(hub, "idle, with heartbeats"):
            for _ in paced(1, 11):
                tracker.beat()
                supervisor.report()


def fanout(folder: str, seconds: int = 10) -> None:
    with HubProcess(folder, names(50), cold=True) as hub:
        crowd = Crowd(hub.tracker(), names(50))
        with subscribers(hub, 10, 5000 * seconds), measured(hub, "5,000 events a second"):
            for step in paced(100, seconds):
                crowd.add(50)
                crowd.send(heartbeat=step % 100 == 0)
            crowd.tracker.sync()


def history(folder: str, events: int = 1_000_000) -> None:
    began = datetime.now(UTC) - timedelta(days=10)
    with HubProcess(folder, ["rare", *names(20)], cold=True) as hub:
        crowd = Crowd(hub.tracker().visit(1, "rare", time=began).vouch("rare"), names(20))
        with measured(hub, f"storing {events:,} events"):
            for step in range(events // 2000):
                crowd.add(2000, time=began + timedelta(minutes=step))
                crowd.send(heartbeat=True)
                while len(crowd.tracker.items) > 6000:
                    crowd.tracker.listen(1)
            crowd.tracker.sync()
        hub.kill()
        print(f"  after SIGKILL, `facevote run` is ready in {start_up_s(hub):.2f} s")
        hub.start()
        print(f"  the log takes {hub.metrics()['facevote_log_bytes'] / 1e6:.0f} MB")
        late, early = (f"{began + timedelta(minutes=step):%FT%TZ}" for step in (events // 2000 - 5, 5))
        for query in (
            "since=500000",
            "since=500000&limit=1000",
            "camera=camera-3",
            "camera=camera-3&order=desc",
            "camera=camera-3&camera=camera-4&type=face.left",
            "camera=rare",
            "camera=rare&zone=mat",
            "camera=camera-3&zone=none",
            "type=camera.offline",
            "type=face.appeared&type=face.left&order=desc",
            "zone=mat&type=zone.left",
            "zone=mat&type=camera.offline",
            "track=100000",
            f"from={late}",
            f"until={early}&order=desc&camera=camera-3",
        ):
            print(f"  {timed_ms(hub, f'/api/events?{query}'):6.1f} ms  {query}")


def fleet(folder: str, seconds: int = 15) -> None:
    """Ten nodes of 100 cameras. Each camera makes an event a second, and a picture for each visit."""
    cameras, jpeg = names(1000), os.urandom(6000)
    with HubProcess(folder, cameras, cold=True) as hub:
        crowds = [Crowd(hub.tracker(f"tracker-{node}"), cameras[node::10]) for node in range(10)]
        supervisors, meter = [hub.supervisor(f"node-{node}") for node in range(10)], metrics.Meter()
        for supervisor, crowd in zip(supervisors, crowds, strict=True):
            supervisor.workers += [WorkerStatus("capture", name, 1, True, 1, 10**8) for name in crowd.cameras]
            supervisor.report()
            supervisor.cameras()
        with subscribers(hub, 1, 1000 * seconds), measured(hub, "1,000 cameras, scraped every 5 s"):
            for step in paced(100, seconds):
                node, crowd, heartbeat = step % 10, crowds[step % 10], step % 100 < 10
                crowd.add(10)
                for item in crowd.tracker.items[-10:]:
                    if item.event.type == "face.appeared":
                        crowd.tracker.picture(item.event.track, jpeg, item.event.camera)
                crowd.send(heartbeat)
                if heartbeat:
                    for camera in crowd.cameras:
                        for metric in (metrics.FRAMES_READ, metrics.FRAMES_ANALYSED, metrics.FRAMES_DROPPED):
                            meter.count(metric, camera, by=25)
                    supervisors[node].report(meter)
                if step % 500 == 499:
                    hub.http.get("/metrics")
            for crowd in crowds:
                crowd.tracker.sync()
        print(f"  {len(hub.metrics()):,} series")
        for path in ("/metrics", "/api/stats", "/api/cameras"):
            print(f"  {timed_ms(hub, path):6.1f} ms  {path}")


def live(folder: str) -> None:
    cameras, jpeg = names(16), os.urandom(15_000)
    with HubProcess(folder, cameras, cold=True) as hub:
        crowd = Crowd(hub.tracker(), cameras)
        crowd.add(16)
        tracker = crowd.tracker.sync()
        with connect(f"{hub.url.replace('http', 'ws')}/api/live", proxy=None, max_queue=None) as socket:
            socket.send(json.dumps({"boxes": cameras, "previews": cameras}))
            with measured(hub, "16 tiles, each with 25 boxes and 5 previews a second"):
                for step in paced(400, 5):
                    camera, frame = cameras[step % 16], a_frame(0, number=step // 16)
                    tracker.send(LiveBoxes(tracker.epoch, camera, [frame]))
                    if frame.frame % 5 == 0:
                        tracker.send(Preview(tracker.epoch, camera, jpeg, frame))
                    if step % 400 == 0:
                        tracker.report()


if __name__ == "__main__":
    parts = {part.__name__: part for part in (idle, fanout, history, fleet, live)}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](scratch)
