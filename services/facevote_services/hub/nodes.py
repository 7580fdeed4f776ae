"""The nodes of a cluster: which may connect, and which one may speak for each camera."""

import logging
from collections.abc import Callable, Mapping
from pathlib import Path

import msgspec
import zmq

from facevote.config.camera import CameraConfig
from facevote.errors import FacevoteError
from facevote.wire.cluster_messages import Demand, Need, Placement, PlacerReport
from facevote_services.hub.data_folder import kept_secret
from facevote_services.hub.doorkeeper import Doorkeeper
from facevote_services.hub.event_log import EventLog
from facevote_services.hub.link import Link
from facevote_services.hub.subscribers import bracketed

_KEY_FILE = "cluster-key"
_log = logging.getLogger(__name__)


class Nodes:
    """The placement is stored, so that a hub which restarts takes its nodes back without waiting for Ray."""

    def __init__(
        self,
        folder: Path,
        port: int,
        log: EventLog,
        link: Link,
        doorkeeper: Doorkeeper,
        cameras: Mapping[str, CameraConfig],
    ) -> None:
        self.on_moved: Callable[[dict[str, str]], None] = lambda _: None
        """Called when the placement has changed, with the reason for each camera that has lost its node."""
        self.placement: Placement = log.restore("cluster", Placement).get("placement", Placement(""))
        self._port, self._log, self._link, self._cameras = port, log, link, cameras
        try:
            secret_key = kept_secret(folder / _KEY_FILE, lambda: zmq.curve_keypair()[1].decode()).encode()
            self._server_key = zmq.curve_public(secret_key).decode()
        except (OSError, ValueError, zmq.ZMQError) as error:
            raise FacevoteError(f"cannot use {folder / _KEY_FILE}: {error}; delete it to get a new key") from None
        # Each bind takes the options that the socket has then, so these leave its ipc listener as it is.
        link.socket.curve_secretkey, link.socket.curve_server = secret_key, True
        link.socket.tcp_keepalive = 1
        doorkeeper.guard(link.socket, "nodes", self, may_return=True)
        self._listening_at = ""
        self._problem = self._listen()

    def __contains__(self, public_key: object) -> bool:
        return public_key in self.placement.keys.values()

    def runs(self, node: str, camera: str) -> bool:
        return self.placement.nodes.get(camera) == node

    def take(self, peer: bytes, report: PlacerReport) -> None:
        if report.placement is not None:
            self._follow(report.placement, report.last)
            self._problem = self._listen()
        needs = [Need(one.name, one.cost_cores, one.node) for one in self._cameras.values() if not one.paused]
        problem = self._problem if report.placement else None
        self._link.send(Demand(self._log.id, self._server_key, needs, problem), peer)

    def _follow(self, new: Placement, last: bool) -> None:
        old = self.placement
        # A placer that has just started has yet to hear the nodes' keys.
        new = msgspec.structs.replace(new, keys={node: key or old.keys.get(node) for node, key in new.keys.items()})
        if new == old:
            return
        self.placement = new
        self._log.put("cluster", "placement", new)
        for node in old.keys.keys() - new.keys.keys() if not last else ():
            _log.warning("node %s is lost", node)
        for camera, problem in new.problems.items() - old.problems.items():
            _log.warning("camera %s: %s", camera, problem)
        self.on_moved(
            {
                camera: "shutdown" if last else "moved" if node in new.keys else "node_lost"
                for camera, node in old.nodes.items() - new.nodes.items()
                if camera in self._cameras
            }
        )

    def _listen(self) -> str | None:
        """Returns the problem, if there is one."""
        host = self.placement.host
        if host != self._listening_at:
            try:
                self._link.socket.ipv6 = ":" in host
                self._link.socket.bind(f"tcp://{bracketed(host)}:{self._port}")
            except zmq.ZMQError as error:
                cause = zmq.strerror(error.errno or 0)
                return (
                    f"cannot listen for nodes on {host} port {self._port}: {cause}; see cluster.host and cluster.port"
                )
            self._listening_at = host
        return None
