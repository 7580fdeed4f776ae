"""From a face's first clear frame leaving an RTSP server to its `face.appeared` at a subscriber in another process.

Faces appear all at once, so that the first clear frame is beyond doubt. A relay in front of the server notes when that
frame's last packet passes. One 720p camera shows a still room, and the other a room in which somebody already moves.
With `--others`, further cameras show the second room, and the tracker then works in rounds.
"""

import argparse
import math
import random
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import av
import numpy as np

from tests.support.clips import write_clip
from tests.support.listener import Listener
from tests.support.needs import wait_until
from tests.support.relay import rtp_relay
from tests.support.rtsp import RtspServer
from tests.support.scenes import scene
from tests.support.service import Service

VISITS_A_LOOP, VISIT_FRAMES = 10, 20
GIVE_UP_S = 2.0
TAIL_BYTES = 16


def write_visits(path: Path, busy: bool) -> set[bytes]:
    """Returns the last bytes of each visit's first frame, by which the relay knows it."""
    chance, frames, firsts = random.Random(3), [], set()
    for visit in range(VISITS_A_LOOP):
        frames += [[] for _ in range(chance.randrange(40, 55))]
        firsts.add(len(frames))
        x, y, height = chance.uniform(450, 1100), chance.uniform(150, 570), chance.randrange(60, 200)
        frames += [[(("hopper", "collins")[visit % 2], x + 4 * i, y, height)] for i in range(VISIT_FRAMES)]
    for index, faces in enumerate(frames * busy):
        faces.append(("collins", 180 + 40 * math.sin(40 * math.pi * index / len(frames)), 360, 150))
    write_clip(path, (scene(*faces, size=(1280, 720)) for faces in frames), keyframe_every=50, options={"crf": "23"})
    with av.open(path) as clip:
        return {bytes(packet)[-TAIL_BYTES:] for index, packet in enumerate(clip.demux()) if index in firsts}


def noting(tails: set[bytes], times_s: list[float]) -> Callable[[bytes], bytes]:
    def note(packet: bytes) -> bytes:
        if packet[-TAIL_BYTES:] in tails:
            times_s.append(time.monotonic())
        return packet

    return note


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--visits", type=int, default=60, help="for each camera")
    parser.add_argument("--others", type=int, default=0, help="further busy cameras, which are not timed")
    arguments = parser.parse_args()
    visits, others = arguments.visits, arguments.others
    sent_s: dict[str, list[float]] = {"still": [], "busy": []}
    with tempfile.TemporaryDirectory() as name, ExitStack() as stack:
        folder, server = Path(name), stack.enter_context(RtspServer())
        service = stack.enter_context(Service(folder))
        listener = stack.enter_context(Listener(service))
        for camera, times_s in sent_s.items():
            tails = write_visits(clip := folder / f"{camera}.mp4", busy=camera == "busy")
            server.publish(clip, camera)
            port = stack.enter_context(rtp_relay(server.port, noting(tails, times_s)))
            service.add(camera, f"rtsp://127.0.0.1:{port}/{camera}")
        for i in range(others):
            service.add(f"other{i}", server.publish(folder / "busy.mp4", f"other{i}"))
        wait_until(lambda: service.metric("camera_up") == 2 + others and service.camera("busy")["faces"])
        for times_s in sent_s.values():
            times_s.clear()
        wait_until(lambda: min(map(len, sent_s.values())) > visits, 5 * visits + 30)
    heard = [one for one in zip(listener.heard_s, listener.events, strict=False) if one[1]["type"] == "face.appeared"]
    for camera, times_s in sent_s.items():
        heard_s = [at_s for at_s, event in heard if event["camera"] == camera]
        waits_s = [min([GIVE_UP_S, *(at_s - sent for at_s in heard_s if at_s > sent)]) for sent in times_s[:visits]]
        median, p95, most = 1000 * np.percentile(waits_s, [50, 95, 100])
        missed = waits_s.count(GIVE_UP_S)
        print(
            f"{camera}: {visits} faces, {missed} missed; median {median:.0f} ms, p95 {p95:.0f} ms, most {most:.0f} ms"
        )


if __name__ == "__main__":
    main()
