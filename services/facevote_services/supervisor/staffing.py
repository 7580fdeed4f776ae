"""Which workers a supervisor runs: pools sized from the cores, and a capture for each camera of the plan."""

import math
import os
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from facevote.config.camera import CameraConfig, Stream
from facevote.config.service import ServiceConfig
from facevote.wire.hub_messages import Role
from facevote.wire.sockets import Endpoint
from facevote_services import places
from facevote_services.supervisor.worker import Worker

_CORES_FOR_EACH: dict[Role, int] = {"tracker": 4, "template": 3, "verifier": 6, "skin": 16}


def usable_cores() -> float:
    """The cores that this process may run on, or its container's share of them."""
    cores: float = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with suppress(OSError, ValueError):
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        cores = min(cores, int(quota) / int(period))
    return cores


def pool_size(config: ServiceConfig, role: Role) -> int:
    return getattr(config.workers, role) or math.ceil(usable_cores() / _CORES_FOR_EACH[role])


def standing_workers(config: ServiceConfig, roles: Collection[Role], node: str, hub: Endpoint) -> list[Worker]:
    """Those that do not depend on the cameras."""
    trackers = _tracker_addresses(config)
    workers = [Worker("hub", "hub", "facevote_services.hub.main", (config,))]
    for shard, address in enumerate(trackers):
        name = f"tracker-{shard}"
        workers.append(Worker("tracker", name, "facevote_services.tracker.main", (name, address, node, hub)))
    pools: tuple[Role, ...] = "template", "verifier", "skin"
    for pool in pools:
        arguments = pool, trackers, config.workers.provider
        workers += [
            Worker(pool, f"{pool}-{i}", "facevote_services.pool", arguments) for i in range(pool_size(config, pool))
        ]
    return [worker for worker in workers if worker.role in roles]


class Captures:
    """The capture workers, kept in line with the hub's plan."""

    def __init__(self, config: ServiceConfig) -> None:
        self.workers: dict[str, Worker] = {}
        self._trackers = _tracker_addresses(config)

    def follow(self, plan: list[str]) -> list[Worker]:
        """Take on a plan, leaving alone the cameras that it does not change. Returns the workers to stop."""
        known = {worker.arguments[0]: name for name, worker in self.workers.items()}
        wanted = {known.get(stored) or CameraConfig.model_validate_json(stored).name: stored for stored in plan}
        retired = [self.workers.pop(name) for name in self.workers.keys() - wanted]
        load = Counter(worker.arguments[1] for worker in self.workers.values())
        for name, stored in wanted.items():
            worker = self.workers.get(name)
            if worker is None:
                tracker = min(self._trackers, key=load.__getitem__)
                load[tracker] += 1
            else:
                before, tracker = worker.arguments
                if stored == before:
                    continue
                if _stream_of(stored) == _stream_of(before):
                    worker.arguments = stored, tracker
                    worker.send(stored.encode())
                    continue
                retired.append(worker)
            self.workers[name] = Worker("capture", name, "facevote_services.capture.main", (stored, tracker))
        return retired


def _stream_of(stored: str) -> list[object]:
    camera = CameraConfig.model_validate_json(stored)
    return [getattr(camera, field) for field in Stream.model_fields]


def _tracker_addresses(config: ServiceConfig) -> list[str]:
    return [places.tracker_address(config, shard) for shard in range(pool_size(config, "tracker"))]
