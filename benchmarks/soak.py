"""Eight 360p RTSP cameras for an hour, with a fault every 20 s.

Exits with 1 if an event is lost, a track is left open, or memory or descriptors are not flat. Workers are killed or
suspended, streams cut and a subscriber stalled, in turn. A worker that is replaced starts with fresh memory, so the hub
and the tracker are spared in the second half, where a leak in them would show. It needs Linux.

Memory is judged by anonymous pages, each process counting all that it maps. Unlike PSS, that figure stays put when a
forked worker un-shares a page, or when another program that used the same libraries ends. PSS is shown in its two
parts: if "PSS anon" rises alone, that is un-sharing, and "PSS files" follows the other programs.
"""

import argparse
import itertools
import random
import re
import signal
import statistics
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

import facevote_services
from tests.support.broker import Broker
from tests.support.clips import write_clip
from tests.support.listener import Listener
from tests.support.needs import wait_until
from tests.support.receiver import Receiver
from tests.support.rtsp import RtspServer
from tests.support.scenes import passer_clip, scene, sitter_clip
from tests.support.service import Service, assert_whole
from tests.support.trials import deliveries, replace_worker

EVERY_S = 20
WATCHED = ("supervisor", "hub", "tracker-0")
POOLS = ("skin-0", "template-0", "verifier-0")
MOST_GROWTH = {"processes": 0, "descriptors": 0, "anonymous": 5} | dict.fromkeys(WATCHED, 1)
"""From the first third of the second half to its last third, by their medians. Memory is in MB."""
COLUMNS = (*MOST_GROWTH, "PSS", "PSS anon", "PSS files")


def footprint(service: Service) -> Counter[str]:
    """The value of each of `COLUMNS`. Under a process's name stands its anonymous memory."""
    total: Counter[str] = Counter()
    for process in service.processes():
        with suppress(psutil.Error, OSError):
            rollup = Path(f"/proc/{process.pid}/smaps_rollup").read_text()
            mb = {name: int(kib) * 1024 / 1e6 for name, kib in re.findall(r"(\w+): +(\d+) kB", rollup)}
            title = " ".join(process.cmdline()).strip().removeprefix("facevote: ")
            total.update({"processes": 1, "descriptors": process.num_fds(), "anonymous": mb["Anonymous"]})
            total.update({title: mb["Anonymous"], "PSS": mb["Pss"], "PSS anon": mb["Pss_Anon"]})
            total["PSS files"] += mb["Pss_File"]
    return total


def is_flat(samples: list[Counter[str]]) -> bool:
    """Print each column's growth, and judge it. Medians pass over a camera that is down or a worker that is new."""
    late = samples[len(samples) // 2 :]
    third, grown = max(len(late) // 3, 1), []
    print("medians of the first and last third of the second half:")
    for column in COLUMNS:
        first, last = (statistics.median(one[column] for one in part) for part in (late[:third], late[-third:]))
        bound = f", at most {MOST_GROWTH[column]:+}" if column in MOST_GROWTH else ""
        print(f"{column:>13}{first:8.1f} to{last:7.1f}: {last - first:+.1f}{bound}")
        if bound and last - first > MOST_GROWTH[column]:
            grown.append(column)
    print(f"NOT FLAT: {', '.join(grown)}" if grown else "memory and descriptors are flat")
    return not grown


class Soak:
    def __init__(self, stack: ExitStack, folder: Path, seed: int) -> None:
        passer, sitter = passer_clip(folder / "passer.mp4"), sitter_clip(folder / "sitter.mp4")
        empty = write_clip(folder / "empty.mp4", [scene()] * 50)
        self.clips = {f"camera{i}": clip for i, clip in enumerate([passer] * 4 + [sitter] * 2 + [empty] * 2)}
        self.server = stack.enter_context(RtspServer())
        broker, receiver = stack.enter_context(Broker(folder / "broker")), stack.enter_context(Receiver())
        mqtt = broker.subscribe("facevote/events")
        sources = [f"{name}={self.server.publish(clip, name)}" for name, clip in self.clips.items()]
        self.service = stack.enter_context(Service(folder, *sources, config=deliveries(broker, receiver)))
        steady, self.stalled = (stack.enter_context(Listener(self.service)) for _ in range(2))
        self.holders = {"steady subscriber": steady, "stalled subscriber": self.stalled}
        self.holders |= {"MQTT": mqtt, "webhook": receiver}
        self.random = random.Random(seed)
        self.faults: Counter[str] = Counter()
        self.replaced_s: list[float] = []
        self.samples: list[Counter[str]] = []

    def run(self, seconds: float) -> None:
        count, began_s = round(seconds / EVERY_S), time.monotonic()
        print("minute", *(f"{column:>11}" for column in COLUMNS), " events", flush=True)
        for turn, fault in zip(range(count), itertools.cycle(["kill", "cut", "suspend", "stall"])):
            time.sleep(max(began_s + EVERY_S * turn + 2 - time.monotonic(), 0))
            self.measure(began_s, show=turn % max(count // 12, 1) == 0)
            self.faults[fault] += 1
            if fault in ("kill", "suspend"):
                kinds = [f"capture {self.random.choice(list(self.clips))}", *POOLS, *WATCHED[1:] * (turn < count / 2)]
                how = signal.SIGKILL if fault == "kill" else signal.SIGSTOP
                self.replaced_s.append(replace_worker(self.service, self.random.choice(kinds), how))
            elif fault == "cut":
                self.server.unpublish(name := self.random.choice(list(self.clips)))
                time.sleep(self.random.uniform(0.5, 10))
                self.server.publish(self.clips[name], name)
            else:
                self.stalled.suspend()
                time.sleep(15)
                self.stalled.resume()
        time.sleep(max(began_s + seconds - time.monotonic(), 0))
        self.measure(began_s, show=True)

    def measure(self, began_s: float, show: bool) -> None:
        wait_until(self.service.ready, 60)
        # A new hub loads code at its first request for metrics, so that comes before the sample.
        head = self.service.metric("log_head_seq")
        self.samples.append(sample := footprint(self.service))
        if show:
            cells = (f"{round(sample[column], 1):11}" for column in COLUMNS)
            print(f"{(time.monotonic() - began_s) / 60:6.1f}", *cells, f"{head:7.0f}", flush=True)

    def judge(self) -> bool:
        """With the cameras gone, every track must end without the help of a shutdown."""
        service = self.service
        with suppress(AssertionError):
            wait_until(lambda: service.metric("camera_up") == len(self.clips))
        online = service.metric("camera_up")
        self.server.stop()
        with suppress(AssertionError):
            wait_until(lambda: not service.metric("camera_up") + service.metric("tracks_open"))
        events = service.events()
        seqs = [event["seq"] for event in events]
        with suppress(AssertionError):
            wait_until(lambda: all(holder.seqs() == seqs for holder in self.holders.values()), 60)
        kinds = Counter(event["type"] for event in events)
        left_open = kinds["face.appeared"] - kinds["face.left"]
        print("faults:", dict(self.faults), f"; slowest replacement {max(self.replaced_s):.1f} s")
        print(f"events: {len(events)}", dict(kinds))
        print("faces left by:", dict(Counter(event["reason"] for event in events if event["type"] == "face.left")))
        print(f"cameras online at the end: {online:.0f} of {len(self.clips)}; tracks left open: {left_open}")
        print("events lost:", {name: len(set(seqs) - set(one.seqs())) for name, one in self.holders.items()})
        print(
            "workers found stuck:", service.output.count("is stuck"), "; tracebacks:", service.output.count("Traceback")
        )
        assert_whole(events)
        return online == len(self.clips) and all(holder.seqs() == seqs for holder in self.holders.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=60)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    print(f"{Path(facevote_services.__file__).parent}, on {psutil.cpu_count()} cores")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory(prefix="soak-") as folder, ExitStack() as stack:
        soak = Soak(stack, Path(folder), arguments.seed)
        soak.run(60 * arguments.minutes)
        passed = is_flat(soak.samples) & soak.judge()
        print("passed" if passed else "FAILED", "\n\nThe service's own messages:", flush=True)
    sys.exit(not passed)


if __name__ == "__main__":
    main()
