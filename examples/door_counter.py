"""Counts the people who pass each camera of a running service, by the way they went.

Start `facevote run door=SOURCE`, then `python examples/door_counter.py`.
"""

import argparse
import math
from collections import Counter, defaultdict

import facevote


def way(first: facevote.Face, last: facevote.Face) -> str | None:
    """Which way a face went, or None if it stayed about where it was."""
    (x0, _, width0, height0), (x1, _, width1, height1) = first.box, last.box
    across = (x1 + width1 / 2 - x0 - width0 / 2) / max(height0, height1)
    growth = math.log2(height1 / height0)
    if abs(growth) > 0.5:
        return "closer" if growth > 0 else "away"
    if abs(across) > 1:
        return "right" if across > 0 else "left"
    return None


def count(url: str, since: int | None) -> None:
    first_seen: dict[int | None, facevote.Face] = {}
    passed: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for event in facevote.subscribe(url, since=since):
        if event.type == "face.appeared" and event.face:
            first_seen[event.track] = event.face
        elif event.type == "face.left" and event.face:
            # A face that was already there when we subscribed has no known start, and is not counted.
            went = way(first_seen.pop(event.track, event.face), event.face)
            if went:
                ways = passed[event.camera]
                ways[went] += 1
                parts = ", ".join(f"{number} {name}" for name, number in sorted(ways.items()))
                print(f"{event.camera}: {ways.total()} passed ({parts})", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url", nargs="?", default="http://127.0.0.1:8470")
    parser.add_argument("--since", type=int, help="also count logged events after this number; 0 for all")
    arguments = parser.parse_args()
    try:
        count(arguments.url, arguments.since)
    except facevote.FacevoteError as error:
        parser.exit(1, f"{error}\n")
    except KeyboardInterrupt:
        pass
