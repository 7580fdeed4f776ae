"""Measures facevote beside its peers, and writes the tables and the plot of docs/performance.md.

It takes about 40 minutes, and needs the machine to itself.
"""

import argparse
import tempfile
from functools import partial
from pathlib import Path

from benchmarks import files, fleets
from benchmarks.live import Peers
from benchmarks.page import DOCS, fill
from facevote.profiles import use_one_thread

PARTS = "fleets", "empty", "hostile", "sizing", "scaling", "clips", "service", "waiting", "photos", "rooms"
write = partial(fill, DOCS / "performance.md")


def measure(part: str, work: Path, data: Path, peers: Peers) -> None:
    if part == "fleets":
        costs = {name: fleets.measure_fleet(name, work, peers) for name in fleets.FLEETS}
        write("ratios", fleets.ratio_table(costs))
        write("fleets", fleets.fleet_table(costs))
        write("profile", fleets.profile_table(costs["720p"]["facevote"]))
        fleets.plot_fleets(costs)
    elif part == "photos":
        for name, text in zip(("photos", "tones"), files.photo_tables(work, data, peers), strict=True):
            write(name, text)
    else:
        tables = {
            "empty": partial(fleets.empty_table, work, peers),
            "hostile": partial(fleets.hostile_table, work),
            "sizing": partial(fleets.sizing_table, work),
            "scaling": partial(fleets.scaling_table, work),
            "clips": partial(files.clips_table, peers),
            "service": partial(files.service_table, peers),
            "waiting": partial(files.waiting_table, work, data),
            "rooms": partial(files.rooms_table, data),
        }
        write(part, tables[part]())


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.headline", description=__doc__)
    parser.add_argument("--yunet", type=Path, required=True, help="yunet_n_dynamic.onnx")
    parser.add_argument("--data", type=Path, required=True, help="the folder of wider_test/ and rooms_test/")
    parser.add_argument("--peers", type=Path, default=Path(".tools/peers/bin/python"), help="the peers' Python")
    parser.add_argument("--work", type=Path, default=Path(tempfile.gettempdir(), "facevote-clips"), help="for clips")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    options = parser.parse_args()
    use_one_thread()
    for part in options.only:
        measure(part, options.work, options.data, Peers(options.peers, options.yunet))


if __name__ == "__main__":
    main()
