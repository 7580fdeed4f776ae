"""A subscriber in a process of its own, which can be suspended."""

import json
import signal
import subprocess
import threading
import time

from tests.support.needs import FACEVOTE, wait_until


class Listener:
    """`facevote events --since 0`. A `pause_s` after each event makes it slow. Use it in a `with` block."""

    def __init__(self, service, pause_s=0.0):
        self.events, self.heard_s = [], []
        self._service, self.pause_s = service, pause_s

    def __enter__(self):
        command = [FACEVOTE, "events", "--url", self._service.url, "--since", "0", "--json"]
        others = self._service.metric("subscribers", transport="zeromq")
        self._process = subprocess.Popen(command, stdout=subprocess.PIPE)
        threading.Thread(target=self._read, daemon=True).start()
        try:
            wait_until(lambda: self.events or self._service.metric("subscribers", transport="zeromq") > others)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()

    def suspend(self):
        self._process.send_signal(signal.SIGSTOP)

    def resume(self):
        self._process.send_signal(signal.SIGCONT)

    def seqs(self):
        return [event["seq"] for event in list(self.events)]

    def _read(self):
        with self._process.stdout as lines:
            for line in lines:
                self.heard_s.append(time.monotonic())
                self.events.append(json.loads(line))
                time.sleep(self.pause_s)
