"""Real Ray nodes on loopback. Ray asks cloud metadata addresses, so they start only where there is no way out."""

import contextlib
import os
import secrets
import signal
import subprocess
import sys
from pathlib import Path

import psutil

from tests.support.needs import free_port, wait_until

RAY = str(Path(sys.executable).with_name("ray"))
SETTINGS = {
    "RAY_AUTH_MODE": "token",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_health_check_period_ms": "1000",
    "RAY_health_check_timeout_ms": "1000",
    "RAY_health_check_failure_threshold": "5",
    "RAY_worker_niceness": "0",
}
"""As docs/cluster.md gives them."""


def sealed(*command):
    """The command, in a network with only loopback. Every process that it starts ends when it does."""
    namespaces = ["--map-root-user", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
    return ["unshare", *namespaces, "sh", "-c", 'ip link set lo up && "$@"', "sealed", *command]


def is_sealed():
    return not any(up.isup for name, up in psutil.net_if_stats().items() if name != "lo")


class Node:
    def __init__(self, name, arguments, environment, log):
        self.name = name
        command = [RAY, "start", "--block", f"--node-name={name}", "--node-ip-address=127.0.0.1", *arguments]
        command += ["--object-store-memory=80000000", "--min-worker-port=0", "--max-worker-port=0"]
        with log.open("w") as output:
            self.process = psutil.Popen(
                command, env=environment, stdout=output, stderr=subprocess.STDOUT, start_new_session=True
            )
        # Nodes that start together on one machine would choose the same name for their sockets.
        wait_until(lambda: "--block" in log.read_text() or self.process.poll() is not None, 90)
        assert self.process.poll() is None, log.read_text()

    def processes(self):
        with contextlib.suppress(psutil.Error):
            return [self.process, *self.process.children(recursive=True)]
        return []

    def freeze(self):
        """Returns the processes."""
        signal_all(processes := self.processes(), signal.SIGSTOP)
        return processes

    def kill(self):
        signal_all(self.freeze(), signal.SIGKILL)
        self.process.wait()


def signal_all(processes, number):
    for process in processes:
        with contextlib.suppress(psutil.Error):
            process.send_signal(number)


class RayCluster:
    """A head without CPUs. `folder` must have a short path, because Ray's sockets go in it."""

    def __init__(self, folder, **settings):
        assert is_sealed(), "Ray may run only in a network namespace with no way out"
        self.folder, port = Path(folder), free_port()
        self.address, self.nodes = f"127.0.0.1:{port}", {}
        own = {"RAY_AUTH_TOKEN": secrets.token_hex(32), "HOME": str(folder), "TMPDIR": str(folder)}
        # Each node is half a dozen Python processes, none of which should have to compile Ray.
        python = {"PYTHONUNBUFFERED": "1", "PYTHONDONTWRITEBYTECODE": ""}
        self.environment = (
            {"PYTHONPYCACHEPREFIX": f"{folder}/pycache"} | os.environ | SETTINGS | own | python | settings
        )
        head = ["--head", f"--port={port}", "--num-cpus=0", "--include-dashboard=false", "--disable-usage-stats"]
        self._start("head", head)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for node in self.nodes.values():
            node.kill()

    def add(self, name, cores=1, label=None):
        labels = [f"--labels=facevote={label}"] if label else []
        return self._start(name, [f"--address={self.address}", f"--num-cpus={cores}", *labels])

    def _start(self, name, arguments):
        self.nodes[name] = Node(name, arguments, self.environment, self.folder / f"{name}.log")
        return self.nodes[name]
