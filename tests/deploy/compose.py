"""The compose file's services as plain processes, each with a folder of its own in place of a container."""

import json
import os
import re
import subprocess
from pathlib import Path

from tests.support.needs import FACEVOTE, ROOT, free_port, program

_CONTAINER_PATH = re.compile(r"(?<![\w:/.])/(?=(etc|run|var/lib|opt|tmp)/)")


def compose_services():
    command = [program("docker-compose"), "config", "--format", "json"]
    return json.loads(subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout)["services"]


class Stack:
    """Only paths and addresses are changed. Two services share a path only if both mount the same volume on it."""

    def __init__(self, folder):
        self.folder, self.services, self.processes = Path(folder), compose_services(), {}
        self.ports = {
            port["target"]: free_port() for service in self.services.values() for port in service.get("ports", ())
        }
        # What the Dockerfile's last build step leaves in the image.
        demo = re.search(r"demo --write (\S+)", (ROOT / "Dockerfile").read_text())[1]
        scene = self.folder / f"image{demo}"
        scene.parent.mkdir(parents=True)
        subprocess.run([FACEVOTE, "demo", "--write", scene], check=True)

    def start(self, name, replica="", more_config=None):
        service, container = self.services[name], name + replica
        self._mount(service, container)
        if name == "prometheus":
            # The image's own command.
            command = [program("prometheus"), "--config.file=/etc/prometheus/prometheus.yml"]
            command += [f"--storage.tsdb.path={self.folder}/volumes/prometheus", "--web.listen-address=0.0.0.0:9090"]
        else:
            command = [FACEVOTE, *service["command"]]
        environment = {key: self._moved(value, container) for key, value in service.get("environment", {}).items()}
        arguments = [word if str(self.folder) in word else self._moved(word, container) for word in command[1:]]
        if more_config:
            with Path(arguments[arguments.index("--config") + 1]).open("a") as config:
                config.write(more_config)
        self.processes[container] = subprocess.Popen([command[0], *arguments], env=os.environ | environment)

    def healthy(self, name, replica=""):
        kind, script = self.services[name]["healthcheck"]["test"]
        assert kind == "CMD-SHELL"
        return subprocess.run(["sh", "-c", self._moved(script, name + replica)], capture_output=True).returncode == 0

    def url(self, port):
        return f"http://127.0.0.1:{self.ports[port]}"

    def stop(self):
        for process in self.processes.values():
            process.terminate()
        return {name: process.wait(30) for name, process in self.processes.items()}

    def _mount(self, service, container):
        root = self.folder / container
        (root / "tmp").mkdir(parents=True)
        (root / "opt").symlink_to(self.folder / "image/opt")
        for mount in service["volumes"]:
            target = root / mount["target"].lstrip("/")
            target.parent.mkdir(parents=True, exist_ok=True)
            if mount["type"] == "volume":
                (volume := self.folder / "volumes" / mount["source"]).mkdir(parents=True, exist_ok=True)
                target.symlink_to(volume)
                continue
            source = Path(mount["source"])
            for file in source.iterdir() if source.is_dir() else [source]:
                copy = target / file.relative_to(source)
                copy.parent.mkdir(exist_ok=True)
                # A rate needs two scrapes, and no test has half a minute for them.
                copy.write_text(self._moved(file.read_text(), container).replace("interval: 15s", "interval: 1s"))

    def _moved(self, text, container):
        text = re.sub(r"0\.0\.0\.0|\bhub(?=:\d)", "127.0.0.1", text)
        text = re.sub(r"\b\d{4}\b", lambda number: str(self.ports.get(int(number[0]), number[0])), text)
        return _CONTAINER_PATH.sub(f"{self.folder / container}/", text)
