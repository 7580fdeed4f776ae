"""What a Ray cluster costs: `python -m benchmarks.cluster [--cameras N] [--seconds S] [--rounds N]`.

The same busy 720p cameras run in turn on one machine and on two Ray nodes, in a network namespace with no way out.
Then Ray places 1,000 cameras, and one hub takes the events and metrics of 1,000 simulated ones.
"""

import argparse
import contextlib
import os
import re
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import psutil

from benchmarks.fleet_clips import fleet_clips
from benchmarks.hub import fleet
from benchmarks.live import cpu_s
from facevote.config.cluster import ClusterConfig
from facevote.wire.cluster_messages import Need
from tests.cluster.ray_cluster import RayCluster, is_sealed, sealed
from tests.support.needs import wait_until
from tests.support.service import Service, megabytes
from tests.support.trials import files_allowed

Processes = Callable[[], list[psutil.Process]]


def cores_used(processes: Processes, seconds: float) -> float:
    def by_pid() -> dict[int, float]:
        found = {}
        for process in processes():
            with contextlib.suppress(psutil.Error):
                found[process.pid] = cpu_s(process)
        return found

    before, began_s = by_pid(), time.monotonic()
    time.sleep(seconds)
    return sum(used_s - before.get(pid, 0) for pid, used_s in by_pid().items()) / (time.monotonic() - began_s)


def bytes_to_the_hub() -> int:
    sockets = subprocess.check_output(["ss", "-tinH", f"sport = :{ClusterConfig().port}"], text=True)
    return sum(map(int, re.findall(r"bytes_received:(\d+)", sockets)))


def one_round(service: Service, processes: Processes, clip: Path, count: int, seconds: float) -> tuple[float, ...]:
    """For each camera: cores, frames analysed a second, and bytes a second to the hub over TCP."""
    names = [f"camera-{number}" for number in range(count)]
    for name in names:
        service.add(name, clip, loop=True)
    wait_until(lambda: service.metric("camera_up") == count, 90)
    time.sleep(2)
    frames, sent = service.metric("frames_analysed_total"), bytes_to_the_hub()
    cores = cores_used(processes, seconds)
    frames, sent = service.metric("frames_analysed_total") - frames, bytes_to_the_hub() - sent
    for name in names:
        service.remove(name)
    return cores / count, frames / count / seconds, sent / count / seconds


def compare(cluster: RayCluster, clip: Path, count: int, seconds: float, rounds: int) -> None:
    def ray_processes() -> list[psutil.Process]:
        return [process for node in cluster.nodes.values() for process in node.processes()]

    time.sleep(5)
    idle = cores_used(ray_processes, seconds)
    memory = ", ".join(f"{name} {sum(map(megabytes, node.processes())):.0f} MB" for name, node in cluster.nodes.items())
    print(f"Ray idle, a head and two nodes: {idle:.1%} of a core; {memory}")
    for name in "alone", "spread":
        (cluster.folder / name).mkdir()
    options = {"config": files_allowed(clip.parent), "environment": cluster.environment}
    with (
        Service(cluster.folder / "alone", **options) as alone,
        Service(cluster.folder / "spread", "--cluster", cluster.address, **options) as spread,
    ):
        ways = (alone, alone.processes), (spread, lambda: spread.processes() + ray_processes())
        results = [[one_round(*way, clip, count, seconds) for way in ways] for _ in range(rounds)]
        spread.stop(signal.SIGINT)
    for (cores, frames, _), (spread_cores, spread_frames, sent) in results:
        print(
            f"  a camera: {cores:.1%} of a core alone ({frames:.1f} frames/s analysed),"
            f" {spread_cores - idle / count:.1%} on Ray ({spread_frames:.1f}), and {sent / 1000:.1f} kB/s to the hub"
        )
    if any(abs(on_ray[1] / single[1] - 1) > 0.1 for single, on_ray in results):
        print("  The two analysed different numbers of frames, so one was short of CPU: use fewer cameras.")
    ratio = statistics.median((on_ray[0] - idle / count) / single[0] for single, on_ray in results)
    print(f"{count} cameras on Ray, less its idle cost: {ratio - 1:+.0%} CPU (median of {rounds})")


def place(cluster: RayCluster, count: int = 1000) -> None:
    os.environ |= cluster.environment
    import ray

    from facevote_services.cluster.reservations import Reservations

    ray.init(cluster.address, log_to_driver=False, logging_level="ERROR")
    living, needs = {node["NodeID"] for node in ray.nodes()}, [Need(str(i), 1 / count, None) for i in range(count)]
    reservations, steps_s = Reservations("benchmark"), []

    def step() -> bool:
        began_s = time.monotonic()
        placed = reservations.follow(needs, living)
        steps_s.append(time.monotonic() - began_s)
        return len(placed) == count

    began_s = time.monotonic()
    wait_until(step, 600)
    print(f"Ray placed {count:,} cameras in {time.monotonic() - began_s:.1f} s; longest step {max(steps_s):.1f} s")
    ray.shutdown()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cameras", type=int, default=6)
    parser.add_argument("--seconds", type=float, default=27, help="the busy clip's length by default")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--clips", type=Path, default=Path("build/clips"))
    options = parser.parse_args()
    if not is_sealed():
        sys.exit(subprocess.call(sealed(sys.executable, "-m", "benchmarks.cluster", *sys.argv[1:])))
    clip = fleet_clips(options.clips.absolute())["busy"]
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        with RayCluster(folder) as cluster:
            cluster.add("one")
            cluster.add("two")
            compare(cluster, clip, options.cameras, options.seconds, options.rounds)
            place(cluster)
        fleet(folder)


if __name__ == "__main__":
    main()
