"""The supervisor's loop."""

import fcntl
import logging
import os
import secrets
import signal
import threading
import time
from collections.abc import Callable, Collection
from contextlib import ExitStack, suppress
from multiprocessing.connection import wait
from pathlib import Path
from typing import get_args

import msgspec
import psutil
from setproctitle import setproctitle

from facevote.config.service import ServiceConfig
from facevote.errors import FacevoteError
from facevote.metrics import FRAMES_READ, RESTARTS, Measurement, Meter
from facevote.wire.hub_messages import REPORT_EVERY_S, Plan, Role, SupervisorReport, WorkerStatus
from facevote.wire.sockets import Channel, Endpoint
from facevote_services import places
from facevote_services.lifeline import ORPHAN_GRACE_S, STUCK_AFTER_S, Fatal
from facevote_services.logs import log_to_stderr
from facevote_services.supervisor.forking import forget_ended
from facevote_services.supervisor.staffing import Captures, pool_size, standing_workers, usable_cores
from facevote_services.supervisor.worker import Usage, Worker
from facevote_services.temp_folders import CLAIM_SUFFIX, remove_abandoned, temp_folder

ALL_ROLES: tuple[Role, ...] = get_args(Role)
_TICK_S, _RETRY_S = 0.5, 0.03
# Each stage gets this long. Trackers go before the hub, so that their last events are stored and delivered.
_STOP_ORDER: tuple[tuple[set[Role], float], ...] = (
    ({"capture", "skin", "template", "verifier", "tracker"}, 3.0),
    ({"hub"}, 4.0),
)
_MOST_HELD_MEASUREMENTS = 100_000
"""While the hub is away, measurements wait up to this many; older ones are then given up."""
_log = logging.getLogger(__name__)


def _announce(url: str | None) -> None:
    _log.info("ready at %s" if url else "ready%s", url or "")


def _await_orphans(claim: Path) -> None:
    """The workers of a supervisor that was killed take a moment to stop, and hold its port and sockets until then."""
    until_s = time.monotonic() + ORPHAN_GRACE_S + 1
    with claim.open("a") as file:
        while time.monotonic() < until_s:
            with suppress(BlockingIOError):
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                return
            time.sleep(_RETRY_S)


class Supervisor:
    """Runs all roles of a service, or some. `hub` is where a hub on another machine listens."""

    def __init__(
        self,
        config: ServiceConfig,
        roles: Collection[Role] = ALL_ROLES,
        node: str = "local",
        hub: Endpoint | None = None,
    ) -> None:
        self.stopping = threading.Event()
        self.on_ready: Callable[[str | None], None] = _announce
        """Called once all workers but the captures are ready, with the hub's URL if it is one of them."""
        self.files_in_doubt = set(roles) == set(ALL_ROLES) and not any(
            camera.parsed_source().live for camera in config.cameras
        )
        """Holds `on_ready` back until a frame is read, where a failure of every file would end the service."""
        self.health_file: Path | None = None
        """Touched every second while all workers but the captures make progress."""
        self._config, self._roles, self._node = config, roles, node
        self._hub = hub or Endpoint(places.hub_address(config))
        self._standing = standing_workers(config, roles, node, self._hub)
        self._captures = Captures(config)
        self._retired: list[Worker] = []
        self._failed: set[Worker] = set()
        self._id, self._cores = secrets.token_hex(8), usable_cores()
        # Several supervisors of one node can have workers of the same name, whose counters must stay apart.
        self._mark = "" if hub or set(roles) == set(ALL_ROLES) else f".{self._id[:4]}"
        self._meter, self._usage, self._self = Meter(), Usage(), psutil.Process()
        self._measurements: list[Measurement] = []
        self._url: str | None = None
        self._plan: str | None = None
        self._staffed = self._announced = False
        self._report_at_s = 0.0
        self._looked_s = time.monotonic()
        self._socket_dir = places.socket_dir(config)

    @property
    def workers(self) -> list[Worker]:
        return [*self._standing, *self._captures.workers.values()]

    def run(self) -> None:
        """Until SIGINT or SIGTERM. Raises FacevoteError if the service cannot start."""
        # This also takes any password that was given on the command line out of the process list.
        setproctitle("facevote: supervisor")
        log_to_stderr()
        for number in signal.SIGINT, signal.SIGTERM:
            signal.signal(number, self._on_signal)
        with ExitStack() as stack:
            self._claim_sockets(stack)
            remove_abandoned()
            self._channel: Channel[Plan] = Channel("dealer", Plan, self._meter, bound=4)
            stack.callback(self._channel.close)
            self._channel.connect(self._hub)
            stack.callback(self._stop)
            for role in self._roles:
                self._meter.count(RESTARTS, role, by=0)
            while not self.stopping.is_set():
                self._step()

    def _on_signal(self, number: int, _: object) -> None:
        self.stopping.set()

    def _claim_sockets(self, stack: ExitStack) -> None:
        """Binding a socket's path takes it from whoever had it, so first make sure that nobody has."""
        folder = self._socket_dir
        longest = folder / f"tracker-{pool_size(self._config, 'tracker') - 1}"
        places.check_socket_path(longest, "workers.socket_dir" if self._config.workers.socket_dir else "TMPDIR")
        if self._config.workers.socket_dir:
            places.make_private(folder)
        else:
            stack.enter_context(temp_folder(folder))
        for role in {"hub", "tracker", "capture"}.intersection(self._roles):
            try:
                fcntl.flock(stack.enter_context((folder / f"{role}.lock").open("a")), fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                used = self._config.workers.socket_dir or places.data_dir(self._config)
                raise FacevoteError(f"another facevote is using {used}; stop it, or choose another folder") from None
            _await_orphans(self._claim_of(role))

    def _claim_of(self, role: str) -> Path:
        return self._socket_dir / f"{role}{CLAIM_SUFFIX}"

    def _step(self) -> None:
        now_s = time.monotonic()
        for worker in self._standing + list(self._captures.workers.values()) * self._staffed:
            if worker.pipe is None and now_s >= worker.start_at_s:
                worker.start(now_s, self._claim_of(worker.role))
        if now_s >= self._report_at_s:
            if self.health_file and all(worker.ready for worker in self._standing):
                self.health_file.touch()
            forget_ended()
            self._report_at_s = now_s + (REPORT_EVERY_S if self._report(now_s) else _RETRY_S)
        for _, plan in self._channel.receive():
            self._follow(plan)
            return
        before_s = time.monotonic()
        self._listen(self.workers + self._retired, min(self._report_at_s - before_s, _TICK_S))
        self._kill_stuck()
        if not self._staffed and all(worker.ready for worker in self._standing):
            self._staffed, self._report_at_s = True, 0.0
        if self._staffed and not self._announced and not (self.files_in_doubt and self._config.cameras):
            self._announced = True
            self.on_ready(self._url)

    def _follow(self, plan: Plan) -> None:
        self._plan = plan.version
        retired = self._captures.follow(plan.cameras)
        for worker in retired:
            worker.signal(signal.SIGKILL)
        self._retired += [worker for worker in retired if worker.pipe]
        self._failed.difference_update(retired)
        self.files_in_doubt &= self._has_only_named_cameras()

    def _has_only_named_cameras(self) -> bool:
        """There are cameras to read, and all are from the config file or the command line."""
        return set() < self._captures.workers.keys() <= {camera.name for camera in self._config.cameras}

    def _listen(self, workers: list[Worker], seconds: float) -> None:
        by_pipe = {worker.pipe: worker for worker in workers if worker.pipe is not None}
        readable = wait([*by_pipe, self._channel.socket.fileno()], max(seconds, 0))
        for pipe, worker in by_pipe.items():
            if pipe not in readable:
                continue
            was_ready, message = worker.ready, worker.read(time.monotonic())
            if isinstance(message, Fatal):
                self._give_up_or_warn(worker, message.cause)
            elif message is not None:
                self._measurements += message.measurements
                self._url = message.note or self._url
                if self.files_in_doubt and any(one.metric == FRAMES_READ.name for one in message.measurements):
                    self.files_in_doubt = False
            elif worker in self._retired:
                self._retired.remove(worker)
            elif not self.stopping.is_set():
                _log.warning("%s has stopped; starting it again", worker)
                self._meter.count(RESTARTS, worker.role)
            if worker.ready != was_ready and worker.role != "capture":
                self._report_at_s = 0.0

    def _give_up_or_warn(self, worker: Worker, cause: str) -> None:
        if self.stopping.is_set():
            return
        if worker.role == "capture":
            self._failed.add(worker)
            hopeless = self._has_only_named_cameras() and self._failed.issuperset(self._captures.workers.values())
        else:
            hopeless = not worker.was_ready
        if hopeless:
            raise FacevoteError(cause)
        _log.warning("%s", cause)

    def _kill_stuck(self) -> None:
        """If this process was itself suspended or starved, so were the workers: that time does not count."""
        now_s = time.monotonic()
        looked_s, self._looked_s = self._looked_s, now_s
        stalled_s = max(now_s - looked_s - _TICK_S, 0)
        for worker in self.workers:
            was_healthy = worker.healthy(looked_s)
            worker.deadline_s = min(worker.deadline_s + stalled_s, max(worker.deadline_s, now_s + STUCK_AFTER_S))
            if was_healthy and not worker.healthy(now_s):
                self._report_at_s = 0.0
            if worker.pipe is not None and now_s > worker.deadline_s and not worker.pipe.poll():
                _log.warning("%s is stuck", worker)
                worker.deadline_s = now_s + 10
                worker.signal(signal.SIGKILL)

    def _report(self, now_s: float) -> bool:
        self._measurements = (self._measurements + self._meter.drain())[-_MOST_HELD_MEASUREMENTS:]
        if not self._channel.connected:
            return False
        self._usage.measure(self._self, now_s)
        own = WorkerStatus("supervisor", "supervisor", os.getpid(), True, self._usage.cpu_s, self._usage.memory_bytes)
        standing = [own, *(worker.status(now_s) for worker in self._standing)]
        statuses = [msgspec.structs.replace(one, name=one.name + self._mark) for one in standing]
        statuses += [worker.status(now_s) for worker in self._captures.workers.values()]
        roles = list(self._roles)
        report = SupervisorReport(self._id, self._node, self._cores, roles, statuses, self._measurements, self._plan)
        if sent := self._channel.send(report):
            self._measurements = []
        return sent

    def _stop(self) -> None:
        self.stopping.set()
        for roles, within_s in _STOP_ORDER:
            workers = [worker for worker in self.workers + self._retired if worker.role in roles]
            for worker in workers:
                # Only trackers and the hub have anything to finish, and a suspended one needs waking for it.
                worker.signal(signal.SIGTERM if worker.role in ("tracker", "hub") else signal.SIGKILL)
                worker.signal(signal.SIGCONT)
            until_s = time.monotonic() + within_s
            while any(worker.pipe for worker in workers) and time.monotonic() < until_s:
                list(self._channel.receive())
                self._listen(workers, until_s - time.monotonic())
            for worker in workers:
                worker.signal(signal.SIGKILL)
