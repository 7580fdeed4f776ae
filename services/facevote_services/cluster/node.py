"""The supervisor of one node. Its actor gives it orders on standard input, and it stops when that is closed."""

import os
import sys
import threading
import time
from pathlib import Path

import msgspec

from facevote.config.service import ServiceConfig
from facevote.config.workers import WorkersConfig
from facevote.errors import FacevoteError
from facevote.wire.hub_messages import Plan
from facevote.wire.sockets import Endpoint
from facevote_services.cluster.orders import Orders
from facevote_services.supervisor.forking import start_fork_server
from facevote_services.supervisor.main import ALL_ROLES, Supervisor
from facevote_services.temp_folders import temp_folder

_NOTHING = Plan("alone", [])


class NodeSupervisor(Supervisor):
    """A hub that was stopped for good must not leave cameras watched for ever."""

    def __init__(self, name: str, orders: Orders, secret_key: str, socket_dir: Path) -> None:
        workers = WorkersConfig.model_validate_json(orders.workers).model_copy(update={"socket_dir": socket_dir})
        roles = [role for role in ALL_ROLES if role != "hub"]
        hub = Endpoint(orders.hub_address, orders.server_key, secret_key)
        super().__init__(ServiceConfig(workers=workers), roles, name, hub)
        self._alone_for_s, self._in_touch_s = orders.alone_for_s, time.monotonic()

    def _report(self, now_s: float) -> bool:
        if sent := super()._report(now_s):
            self._in_touch_s = now_s
        elif now_s - self._in_touch_s > self._alone_for_s:
            self._follow(_NOTHING)
        return sent


def main() -> None:
    start_fork_server()
    name, orders, secret_key = msgspec.json.decode(sys.stdin.buffer.readline(), type=tuple[str, Orders, str])
    with temp_folder() as folder:
        supervisor = NodeSupervisor(name, orders, secret_key, folder)

        def stop_with_the_actor() -> None:
            os.read(sys.stdin.fileno(), 1)
            supervisor.stopping.set()

        threading.Thread(target=stop_with_the_actor, daemon=True).start()
        try:
            supervisor.run()
        except FacevoteError as error:
            print(error)


if __name__ == "__main__":
    main()
