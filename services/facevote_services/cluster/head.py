"""The supervisor of a cluster's hub and placer. This process never imports Ray."""

import logging
import signal
import socket
import time
from importlib.util import find_spec
from urllib.parse import urlsplit

from facevote.config.service import ServiceConfig
from facevote.errors import ConfigError, FacevoteError
from facevote_services.supervisor.main import Supervisor
from facevote_services.supervisor.worker import Worker

_RAY_PORT = 6379
_CONNECT_WITHIN_S = 5.0
_NODES_STOP_WITHIN_S = 15.0
_log = logging.getLogger(__name__)


class Head(Supervisor):
    """SIGINT stops the nodes too. After any other end they go on watching, so that a restart loses nothing."""

    def __init__(self, config: ServiceConfig, address: str) -> None:
        if find_spec("ray") is None:
            raise FacevoteError("--cluster needs Ray; install it with: pip install ray")
        super().__init__(config, ["hub"], node="hub")
        self._placer = Worker("hub", "placer", "facevote_services.cluster.placer", (config, _reachable(address)))
        self._standing = [Worker("hub", "hub", "facevote_services.cluster.hub", (config,)), self._placer]
        self._mark, self._interrupted = "", False

    def _on_signal(self, number: int, frame: object) -> None:
        self._interrupted |= number == signal.SIGINT
        super()._on_signal(number, frame)

    def _stop(self) -> None:
        self.stopping.set()
        if self._interrupted:
            # Before the hub stops, so that it stores the nodes' last events.
            self._placer.send(b"stop the nodes")
            until_s = time.monotonic() + _NODES_STOP_WITHIN_S
            while self._placer.pipe and time.monotonic() < until_s:
                self._listen(self._standing, until_s - time.monotonic())
        elif self._placer.was_ready:
            _log.info(
                "the nodes go on watching for %g s; to stop them now, start this again and press Ctrl-C",
                self._config.cluster.alone_for_s,
            )
        super()._stop()


def _reachable(address: str) -> str:
    """The head's address, with its port. Left to itself, Ray would try a wrong one for minutes."""
    try:
        parts = urlsplit(f"//{address.strip()}")
        host, port = parts.hostname, parts.port
    except ValueError:
        host = None
    if not host or parts.path or parts.username is not None or host in ("auto", "local"):
        raise ConfigError(f"--cluster takes the HOST:PORT of the Ray head, such as 10.0.0.1:{_RAY_PORT}")
    address = parts.netloc if port else f"{parts.netloc}:{_RAY_PORT}"
    try:
        socket.create_connection((host, port or _RAY_PORT), _CONNECT_WITHIN_S).close()
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise FacevoteError(f"cannot reach Ray at {address}: {cause}; start it with `ray start --head`") from None
    return address
