"""The hub's parts, joined together."""

import asyncio
import time
from collections import Counter
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path

from facevote.config.camera import CameraConfig
from facevote.config.service import ServiceConfig
from facevote.errors import ConfigError
from facevote.metrics import Meter
from facevote.wire.cluster_messages import PlacerReport
from facevote.wire.hub_messages import LiveBoxes, SupervisorReport, ToHub, TrackerReport
from facevote.wire.public import is_loopback
from facevote_services import places
from facevote_services.delivery import metrics as delivery_metrics
from facevote_services.hub.data_folder import load_tokens
from facevote_services.hub.doorkeeper import Doorkeeper
from facevote_services.hub.event_log import Batch, EventLog
from facevote_services.hub.feed import LogFeed
from facevote_services.hub.ledger import Ledger
from facevote_services.hub.link import Link
from facevote_services.hub.live import Live
from facevote_services.hub.metrics import EVENTS, TRACKS
from facevote_services.hub.nodes import Nodes
from facevote_services.hub.pictures import Pictures
from facevote_services.hub.retention import Retention
from facevote_services.hub.subscribers import Subscribers
from facevote_services.hub.supervisors import Supervisors
from facevote_services.hub.totals import Totals
from facevote_services.hub.trackers import Trackers


class Hub:
    """Make it on the event loop, with the data folder locked. `closing` is given whatever must be closed."""

    def __init__(self, config: ServiceConfig, address: str, closing: ExitStack, clustered: bool) -> None:
        http, storage = config.http, config.storage
        self.config, self.address = config, address
        self.folder: Path = places.data_dir(config)
        self.started_s = time.monotonic()
        self.stopping = False
        self.streams = {"sse": 0, "websocket": 0}
        self.meter = Meter()
        self._was_ready = False

        self.log = log = EventLog(self.folder, Pictures(self.folder, storage.min_free_mb * 1e6), self.meter)
        closing.callback(log.close)
        guarded = not is_loopback(address) or http.token or http.read_token or http.allowed_hosts
        tokens = load_tokens(self.folder, http) if guarded or http.export_read_token else None
        self.tokens = tokens if guarded else None
        self.fixed = frozenset(camera.name for camera in config.cameras)
        """The cameras of the command line and the config file, which the API cannot change."""
        self.cameras = {camera.name: camera for camera in config.cameras} | self._stored_cameras()

        places.make_private(places.socket_dir(config))
        self.link = Link(places.hub_address(config), self.meter, self._take)
        self.doorkeeper = Doorkeeper()
        closing.callback(self.doorkeeper.close)
        self.nodes: Nodes | None = None
        if clustered:
            self.nodes = Nodes(self.folder, config.cluster.port, log, self.link, self.doorkeeper, self.cameras)
            self.nodes.on_moved = self._follow_placement
        runs = self.nodes.runs if self.nodes else lambda node, camera: True
        self.ledger = Ledger(log, self.cameras, keep_pictures=storage.pictures_days > 0)
        self.trackers = Trackers(log, self.ledger, self.cameras, self.link.send, runs)
        self.supervisors = Supervisors(self.cameras, self.link.send, runs)
        self.subscribers = Subscribers(log, self.doorkeeper, address, http.zmq_port, curve=bool(guarded))
        closing.callback(self.subscribers.close)
        self.live = Live(self.ledger, self.trackers.watch)
        self.totals = Totals(self.cameras, delivery_metrics.METRICS)
        self.feed = LogFeed(log, self.ledger, self.cameras)
        self.retention = Retention(storage, log, self.meter, self.feed.delivered)
        self.retention.on_pictures_removed = self.feed.forget_pictures
        log.listeners += self._count, lambda _: self.live.release_boxes()
        for name in sorted(self.cameras.keys() | self.ledger.scenes.keys()):
            self._settle(name)

    @cached_property
    def version(self) -> str:
        from importlib.metadata import version

        return version("facevote")

    def set_camera(self, name: str, camera: CameraConfig | None) -> None:
        """Add or change a camera of the API, or remove it with None."""
        before = self.cameras.get(name)
        if camera is None:
            del self.cameras[name]
        else:
            self.cameras[name] = camera
        if not (before and camera and (before.source, before.privacy) == (camera.source, camera.privacy)):
            self.live.forget(name)
        self.log.put("camera", name, camera and camera.to_stored())
        self._settle(name)
        self.supervisors.replan()
        self.feed.revise({name})

    def node_of(self, camera: str) -> str | None:
        sighting = self.trackers.sightings.get(camera)
        return (sighting.node or None) if sighting else None

    def not_ready(self) -> list[str]:
        reasons = [f"no {role} worker is healthy" for role in self.supervisors.missing_roles()]
        return reasons if self.trackers.reporting else [*reasons, "no tracker is reporting"]

    def problems(self) -> list[str]:
        """Why work is not moving. A camera that is down is that camera's problem, not the service's."""
        return [*filter(None, [self.log.problem]), *self.supervisors.stuck(), *(self.not_ready() * self._was_ready)]

    def sweep(self, now_s: float) -> None:
        """Do what is due about once a second. `now_s` counts from the start, less the hub's own stalls."""
        self._was_ready = self._was_ready or not self.not_ready()
        self.totals.add(self.meter.drain())
        for part in (self.trackers, self.supervisors, self.subscribers, self.totals):
            part.sweep(now_s)
        self.live.sweep()
        self.log.commit_soon()

    async def wind_down(self) -> None:
        """End whatever is still open, and store that."""
        # A turn for the trackers' last reports, which may be in the socket still.
        await asyncio.sleep(0.02)
        self.link.close()
        # The nodes of a cluster can outlive the hub, and their tracks then go on.
        if not (self.nodes and self.nodes.placement.nodes):
            self.trackers.shut_down()
        await self.log.flush()

    def end_streams(self) -> None:
        self.stopping = True
        self.log.committed.notify()
        self.live.wake_all()

    def _take(self, peer: bytes, message: ToHub) -> None:
        if isinstance(message, TrackerReport):
            self.trackers.take(peer, message)
        elif isinstance(message, SupervisorReport):
            self.supervisors.take(peer, message)
            self.totals.add(message.measurements)
        elif isinstance(message, PlacerReport):
            if self.nodes:
                self.nodes.take(peer, message)
        elif (camera := self.cameras.get(message.camera)) and (
            isinstance(message, LiveBoxes) or message.private or not camera.privacy
        ):
            self.live.take(message)

    def _follow_placement(self, moved: dict[str, str]) -> None:
        for camera, reason in moved.items():
            self.trackers.stop_camera(camera, reason)
        self.supervisors.replan()

    def _settle(self, name: str) -> None:
        """Bring a camera's tracks, presence and series in line with its settings."""
        if name not in self.cameras:
            self.trackers.stop_camera(name, "removed")
            self.ledger.forget(name)
            self.totals.remove_camera(name)
            return
        self.totals.add_camera(name)
        if self.cameras[name].paused:
            self.trackers.stop_camera(name, "paused")

    def _stored_cameras(self) -> dict[str, CameraConfig]:
        stored = self.log.restore("camera", str)
        for name in stored.keys() & self.fixed:
            raise ConfigError(
                f"a camera named {name!r} was added earlier through the API; give this one another name, or start"
                " without it and remove the other with `facevote camera remove`"
            )
        return {name: CameraConfig.model_validate_json(json) for name, json in stored.items()}

    def _count(self, batch: Batch) -> None:
        for kind, count in Counter(event.type for event in batch.events).items():
            self.meter.count(EVENTS, kind, by=count)
        for event in batch.events:
            if event.type == "face.appeared":
                self.meter.count(TRACKS, event.camera)
