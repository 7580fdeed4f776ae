"""The whole service, started as a user starts it."""

import contextlib
import os
import signal
import subprocess
import threading
from collections import Counter
from pathlib import Path

import httpx
import psutil
from prometheus_client.parser import text_string_to_metric_families

from tests.support.needs import FACEVOTE, free_port, wait_until


class Service:
    """`facevote run` with these arguments, its data in `folder`. Use it in a `with` block."""

    def __init__(self, folder, *arguments, config=None, port=None, environment=None):
        self.folder, self.port = Path(folder), port or free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.http = httpx.Client(base_url=self.url, trust_env=False, verify=False, timeout=20)
        self.command = [FACEVOTE, "run", "--port", str(self.port), "--data-dir", str(self.folder / "data")]
        self.command += map(str, arguments)
        if config is not None:
            (self.folder / "facevote.toml").write_text(config, encoding="utf-8")
            self.command += ["--config", str(self.folder / "facevote.toml")]
        self.process, self._environment = None, environment
        self._lines = []

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.__exit__()
            raise

    def __exit__(self, *_):
        try:
            self.stop()
        finally:
            self.kill()
            self.http.close()
            print(self.output)

    @property
    def output(self):
        """What it has printed, through all of its starts."""
        return "".join(self._lines)

    def start(self):
        self.process = subprocess.Popen(
            self.command,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            env=self._environment,
            start_new_session=True,
        )
        self._reader = threading.Thread(target=self._read, args=(self.process.stdout,), daemon=True)
        self._reader.start()
        wait_until(lambda: self.process.poll() is not None or self.ready(), 60)
        assert self.process.poll() is None, self.output
        return self

    def ready(self):
        with contextlib.suppress(httpx.TransportError):
            return self.http.get("/readyz").status_code == 200
        return False

    def stop(self, how=signal.SIGTERM):
        """Returns the exit status."""
        if self.process.poll() is None:
            self.process.send_signal(how)
        status = self.process.wait(20)
        self._reader.join(10)
        return status

    def kill(self):
        """SIGKILL every process at once, as a power cut would."""
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        self._reader.join(10)

    def processes(self):
        parent = psutil.Process(self.process.pid)
        return [parent, *parent.children(recursive=True)]

    def worker(self, name):
        """The process of a worker, such as `verifier-0`, `hub` or `capture door`; or None."""
        for process in self.processes():
            with contextlib.suppress(psutil.Error):
                if " ".join(process.cmdline()).strip() == f"facevote: {name}":
                    return process
        return None

    def events(self, type=None, camera=None):
        """The whole log, as dicts."""
        found, more = [], True
        while more:
            page = self.http.get("/api/events", params={"since": found[-1]["seq"] if found else 0, "limit": 1000})
            found, more = found + page.raise_for_status().json()["events"], page.json()["more"]
        return [event for event in found if type in (None, event["type"]) and camera in (None, event["camera"])]

    def metric(self, name, **labels):
        """The sum of the samples that have these labels."""
        families = text_string_to_metric_families(self.http.get("/metrics").text)
        samples = (sample for family in families for sample in family.samples)
        return sum(s.value for s in samples if s.name == f"facevote_{name}" and labels.items() <= s.labels.items())

    def add(self, name, source, **settings):
        """Add a camera. A file must lie in a folder that the config allows."""
        reply = self.http.post("/api/cameras", json={"name": name, "source": str(source), **settings})
        assert reply.status_code == 201, reply.text

    def change(self, name, **settings):
        reply = self.http.patch(f"/api/cameras/{name}", json=settings)
        assert reply.status_code == 200, reply.text

    def remove(self, name):
        self.http.delete(f"/api/cameras/{name}").raise_for_status()

    def camera(self, name):
        return self.http.get(f"/api/cameras/{name}").raise_for_status().json()

    def footprint(self):
        """The processes, descriptors and proportional memory of all of it together."""
        total = Counter()
        for process in self.processes():
            with contextlib.suppress(psutil.Error):
                total.update(processes=1, descriptors=process.num_fds(), megabytes=megabytes(process))
        return total

    def _read(self, stream):
        with stream:
            for line in stream:
                self._lines.append(line)


def megabytes(process):
    memory = process.memory_full_info()
    return getattr(memory, "pss", memory.rss) / 1e6


def assert_whole(events):
    """`seq` is unbroken, and every face that appeared left exactly once, afterwards and with a reason."""
    assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
    open_tracks, seen = set(), set()
    for event in events:
        if event["type"] == "face.appeared":
            assert event["track"] not in seen, event
            open_tracks.add(event["track"])
            seen.add(event["track"])
        elif "track" in event:
            assert event["track"] in open_tracks, event
        if event["type"] == "face.left":
            assert event["reason"], event
            open_tracks.remove(event["track"])
    assert not open_tracks
