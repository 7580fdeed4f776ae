"""A real hub in a process of its own, and scripted stand-ins for the trackers and supervisors that talk to it."""

import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import uuid
from datetime import UTC, datetime
from pathlib import Path

import httpx
import msgspec

import facevote
from facevote.config.loading import validate
from facevote.config.service import ServiceConfig
from facevote.errors import FacevoteError
from facevote.events import Event
from facevote.faces import Face, FrameFaces, Votes
from facevote.metrics import Meter
from facevote.wire.hub_messages import (
    Ack,
    BestPicture,
    CameraStatus,
    Observed,
    Plan,
    SupervisorReport,
    ToTracker,
    TrackerReport,
    Watching,
    WorkerStatus,
)
from facevote.wire.sockets import Channel, Endpoint
from facevote_services import places
from facevote_services.lifeline import Fatal, Lifeline, Progress
from tests.support.needs import ROOT, missing, program

SOURCE = "rtsp://127.0.0.1:9/never-dialled"
LANDMARKS = ((424.0, 203.0), (445.0, 202.0), (435.0, 214.0), (427.0, 225.0), (443.0, 225.0))


def a_face(track):
    return Face(track, (412.0, 180.5, 46.0, 58.0), 0.98, LANDMARKS, Votes(1.9, 4.1, 0.3))


def a_frame(*tracks, number=0):
    return FrameFaces(number, number / 25, 800, 600, tuple(map(a_face, tracks)))


def serve_hub(config, pipe, errors, prepare=None, clustered=False):
    from facevote_services.hub import trackers
    from facevote_services.hub.main import serve

    # A scripted tracker has no heartbeat, and on a loaded machine would be given up in the middle of a test.
    trackers.SILENT_FOR_S = trackers.UNVOUCHED_FOR_S = 3600
    os.dup2(os.open(errors, os.O_WRONLY | os.O_CREAT | os.O_APPEND), 2)
    lifeline = Lifeline(pipe)
    signal.signal(signal.SIGTERM, lambda *_: lifeline.stopping.set())
    if prepare:
        prepare()
    try:
        serve(config, lifeline, clustered)
    except FacevoteError as error:
        lifeline.fail(str(error))


class HubProcess:
    """`settings` are sections of the config; `cameras` may be plain names. `prepare` runs first in the process."""

    def __init__(self, folder, cameras=("door",), prepare=None, cold=False, **settings):
        self.data_dir, self._prepare = Path(folder) / "data", prepare
        self._scratch = Path(tempfile.mkdtemp(prefix="hub-"))
        self._context = multiprocessing.get_context("spawn" if cold else "forkserver")
        self._context.set_forkserver_preload(["facevote_services.hub.main", "tests.support.hub"])
        self._peers, self.process, self.url, self.http = [], None, None, None
        self.settings = settings | {
            "cameras": [{"name": one, "source": SOURCE} if isinstance(one, str) else one for one in cameras]
        }
        self.settings["http"] = {"port": 0} | settings.get("http", {})
        self.settings["storage"] = {"data_dir": self.data_dir} | settings.get("storage", {})
        self.settings["workers"] = {"socket_dir": self._scratch}

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.__exit__()
            raise

    def __exit__(self, *_):
        self.kill()
        for peer in self._peers:
            peer.channel.close()
        errors = self.errors()
        shutil.rmtree(self._scratch)
        assert "Traceback" not in errors, errors

    def start(self):
        """Start, on the same port as last time. Raises what the hub would have told its supervisor."""
        self.config = validate(ServiceConfig, self.settings)
        self._pipe, theirs = self._context.Pipe()
        arguments = self.config, theirs, self._scratch / "errors", self._prepare, "cluster" in self.settings
        self.process = self._context.Process(target=serve_hub, args=arguments, daemon=True)
        self.process.start()
        theirs.close()
        news = msgspec.msgpack.decode(self._pipe.recv_bytes(), type=Progress | Fatal)
        if isinstance(news, Fatal):
            raise FacevoteError(news.cause)
        self.url = news.note
        self.settings["http"]["port"] = int(self.url.rpartition(":")[2])
        self.http = httpx.Client(base_url=self.url, timeout=30, trust_env=False, verify=False)
        return self

    def stop(self):
        self.process.terminate()
        self.process.join(20)
        assert self.process.exitcode == 0, self.errors()
        self.kill()

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.join()
        if self.http:
            self.http.close()

    def errors(self):
        return path.read_text() if (path := self._scratch / "errors").exists() else ""

    def events(self, **filters):
        response = self.http.get("/api/events/export", params=filters).raise_for_status()
        return msgspec.json.Decoder(Event).decode_lines(response.content)

    def story(self, **filters):
        """The log in short: each event's type and, where it has one, its reason."""
        return [f"{event.type} {event.reason or ''}".strip() for event in self.events(**filters)]

    def subscribe(self, **options):
        return facevote.subscribe(self.url, **{"timeout_s": 30} | options)

    def metrics(self):
        lines = self.http.get("/metrics").raise_for_status().text.splitlines()
        return {name: float(value) for name, _, value in (line.rpartition(" ") for line in lines if line[0] != "#")}

    def tracker(self, producer="tracker-0"):
        self._peers.append(FakeTracker(places.hub_address(self.config), producer))
        return self._peers[-1]

    def supervisor(self, name="all"):
        self._peers.append(FakeSupervisor(places.hub_address(self.config), name))
        return self._peers[-1]


class _Peer:
    def __init__(self, address, incoming, *keys):
        self.channel = Channel("dealer", incoming, Meter())
        self.channel.connect(Endpoint(address, *keys))

    def send(self, message):
        deadline_s = time.monotonic() + 30
        while not self.channel.send(message):
            assert time.monotonic() < deadline_s, "the hub is not there"
            time.sleep(0.01)

    def receive(self, within_s):
        self.channel.socket.poll(within_s * 1000)
        return [message for _, message in self.channel.receive()]


class FakeTracker(_Peer):
    """Keeps its items until they are acknowledged, like a real one, but speaks only when a test tells it to."""

    def __init__(self, address, producer, *keys):
        super().__init__(address, ToTracker, *keys)
        self.producer, self.epoch = producer, uuid.uuid4().hex
        self.items, self.stored, self.acks = [], 0, []
        self.statuses, self.watching = {}, Watching()

    def see(self, kind, track=None, camera="door", **fields):
        if track is not None:
            fields = {"track": track, "face": a_face(track), "width": 800, "height": 600} | fields
        self.items.append(Observed(Event(0, kind, **{"time": datetime.now(UTC), "camera": camera} | fields)))
        return self

    def picture(self, track, jpeg, camera="door"):
        self.items.append(BestPicture(camera, track, jpeg))
        return self

    def visit(self, track, camera="door", **fields):
        return self.see("face.appeared", track, camera, **fields).see(
            "face.left", track, camera, reason="lost", **fields
        )

    def vouch(self, camera="door", up=True, reason=None):
        self.statuses[camera] = CameraStatus(camera, up, reason, 800, 600)
        return self

    def report(self, first=None, items=None, heartbeat=True):
        cameras = list(self.statuses.values()) if heartbeat else None
        first, items = first or self.stored + 1, self.items[:2000] if items is None else items
        self.send(TrackerReport(self.producer, self.epoch, "here", first, items, cameras))

    def listen(self, within_s):
        for message in self.receive(within_s):
            if isinstance(message, Ack):
                self.acks.append(message)
                del self.items[: max(0, message.stored - self.stored)]
                self.stored = max(self.stored, message.stored)
            else:
                self.watching = message

    def beat(self):
        """Report, and wait a little for an answer."""
        self.report()
        self.listen(0.2)
        return self

    def sync(self):
        """Report until the hub has answered, and has stored everything."""
        self.listen(0)
        answers, deadline_s = len(self.acks), time.monotonic() + 60
        while self.items or len(self.acks) == answers:
            assert time.monotonic() < deadline_s, "the hub does not acknowledge"
            if self.beat().items:
                self.listen(0.2)
        return self


class FakeSupervisor(_Peer):
    def __init__(self, address, name):
        super().__init__(address, Plan)
        self.name, self.plan = name, None
        self.roles = ["tracker", "skin", "template", "verifier", "capture"]
        self.workers = [WorkerStatus(role, f"{role}-0", 1, True, 1.5, 10**8) for role in self.roles[:4]]

    def report(self, meter=None):
        measurements = meter.drain() if meter else []
        version = self.plan and self.plan.version
        self.send(SupervisorReport(self.name, "here", 2, self.roles, self.workers, measurements, version))

    def cameras(self):
        """Wait for the next plan, and return its cameras' settings by name."""
        self.plan = self.receive(30)[-1]
        return {camera["name"]: camera for camera in map(msgspec.json.decode, self.plan.cameras)}


def check_story(events):
    """Assert what the hub promises of any whole log, and return the tracks that are still open."""
    assert [event.seq for event in events] == list(range(1, len(events) + 1))
    online, tracks, used = {}, {}, set()
    for event in events:
        if event.type.startswith("camera."):
            assert online.get(event.camera) != (event.type == "camera.online"), event
            online[event.camera] = event.type == "camera.online"
            continue
        if event.type == "face.appeared":
            assert online[event.camera] and event.track not in used, event
            used.add(event.track)
            tracks[event.track] = event.camera, set()
        camera, zones = tracks[event.track]
        assert camera == event.camera and event.face.track == event.track, event
        if event.type == "face.left":
            assert event.reason and not zones, event
            del tracks[event.track]
        elif event.type.startswith("zone."):
            assert (event.zone in zones) == (event.type == "zone.left"), event
            zones ^= {event.zone}
        here = [zones for camera, zones in tracks.values() if camera == event.camera]
        assert event.count == sum(event.type.startswith("face.") or event.zone in zones for zones in here), event
    return set(tracks)


def in_namespace(kind, scenario, folder):
    """Run a test module's function, given a folder, in a `net` or `mount` namespace of its own."""
    unshare = [program("unshare"), "--map-root-user", f"--{kind}"]
    if subprocess.run([*unshare, "true"], capture_output=True).returncode:
        missing(f"this user cannot make a {kind} namespace")
    script = f"import runpy, sys; runpy.run_path(sys.argv[1])[{scenario.__name__!r}](sys.argv[2])"
    command = [*unshare, sys.executable, "-c", script, scenario.__code__.co_filename, folder]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=200)
    assert done.returncode == 0, done.stderr
