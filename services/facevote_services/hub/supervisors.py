"""The supervisors: the cameras that each is told to run, and the workers that each reports."""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from facevote.config.camera import CameraConfig
from facevote.wire.codec import MAX_MESSAGE_BYTES, Tagged
from facevote.wire.hub_messages import SILENT_FOR_S, Plan, SupervisorReport, WorkerStatus

POOL_ROLES = ("skin", "template", "verifier")
MAX_SETTINGS_BYTES = MAX_MESSAGE_BYTES - 4 * 2**20
"""Of all cameras together. A supervisor that is sent too large a plan loses its link to the hub."""


@dataclass(frozen=True, slots=True)
class _Stored:
    camera: CameraConfig
    text: str
    size_bytes: int


@dataclass(slots=True)
class _Supervisor:
    peer: bytes
    report: SupervisorReport
    heard_s: float
    started: set[tuple[str, str]]
    """The role and name of each worker that has been healthy, to tell one that is stuck from one that is starting."""
    plan: Plan | None = None


class Supervisors:
    def __init__(
        self,
        cameras: Mapping[str, CameraConfig],
        send: Callable[[Tagged, bytes], bool],
        runs: Callable[[str, str], bool],
    ) -> None:
        """`runs(node, camera)` says whether a node is the one to run a camera."""
        self._cameras, self._send, self._runs = cameras, send, runs
        self._known: dict[str, _Supervisor] = {}
        self._stored: dict[str, _Stored] = {}
        self._now_s = 0.0

    def take(self, peer: bytes, report: SupervisorReport) -> None:
        before = self._known.get(report.supervisor)
        started: set[tuple[str, str]] = {
            (worker.role, worker.name)
            for worker in report.workers
            if worker.healthy or (before and (worker.role, worker.name) in before.started)
        }
        supervisor = _Supervisor(peer, report, self._now_s, started, before.plan if before else None)
        self._known[report.supervisor] = supervisor
        if "capture" in report.roles:
            supervisor.plan = supervisor.plan or self._plan(report)
            if report.plan != supervisor.plan.version:
                self._send(supervisor.plan, peer)

    def replan(self) -> None:
        """Call when the cameras have changed."""
        self._stored = {name: entry for name, entry in self._stored.items() if self._cameras.get(name) is entry.camera}
        for supervisor in self._known.values():
            if supervisor.plan and (plan := self._plan(supervisor.report)) != supervisor.plan:
                supervisor.plan = plan
                self._send(plan, supervisor.peer)

    def has_room_for(self, camera: CameraConfig) -> bool:
        """Whether a plan of all cameras would fit a message, with this one added or changed."""
        sizes = {name: self._stored_form(one).size_bytes for name, one in self._cameras.items()}
        growth = len(camera.to_stored().encode()) - sizes.get(camera.name, 0)
        return growth <= 0 or sum(sizes.values()) + growth <= MAX_SETTINGS_BYTES

    def sweep(self, now_s: float) -> None:
        self._now_s = now_s
        self._known = {name: known for name, known in self._known.items() if now_s - known.heard_s <= SILENT_FOR_S}

    def cores(self) -> dict[str, float]:
        return {known.report.node: known.report.cores for known in self._known.values()}

    def workers(self) -> Iterator[tuple[str, WorkerStatus]]:
        """Every worker, with its node."""
        for known in self._known.values():
            for worker in known.report.workers:
                yield known.report.node, worker

    def stuck(self) -> Iterator[str]:
        for known in self._known.values():
            for worker in known.report.workers:
                if not worker.healthy and (worker.role, worker.name) in known.started:
                    yield f"the {worker.role} worker {worker.name!r} on {known.report.node} is making no progress"

    def missing_roles(self) -> list[str]:
        healthy = {worker.role for _, worker in self.workers() if worker.healthy}
        return [role for role in POOL_ROLES if role not in healthy]

    def _cameras_for(self, supervisor: SupervisorReport) -> list[CameraConfig]:
        return [one for one in self._cameras.values() if not one.paused and self._runs(supervisor.node, one.name)]

    def _stored_form(self, camera: CameraConfig) -> _Stored:
        if camera.name not in self._stored:
            text = camera.to_stored()
            self._stored[camera.name] = _Stored(camera, text, len(text.encode()))
        return self._stored[camera.name]

    def _plan(self, supervisor: SupervisorReport) -> Plan:
        cameras = [self._stored_form(camera).text for camera in self._cameras_for(supervisor)]
        # A digest, so that a supervisor's plan is still current after the hub restarts.
        return Plan(hashlib.sha256("\n".join(cameras).encode()).hexdigest()[:16], cameras)
