"""The service's fault tests at full length. Each prints its figures, or fails. All take about 40 minutes."""

import argparse
import io
import itertools
import math
import signal
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np

from tests.support import trials
from tests.support.clips import write_clip
from tests.support.needs import wait_until
from tests.support.rtsp import RtspServer
from tests.support.scenes import noisy, passer_clip, scene, sitter_clip, skin_coloured_things
from tests.support.service import Service, assert_whole

Trial = Callable[[Path], object]


def in_a_service(trial: Callable[[Service, Path], object], make_clip: Callable[[Path], Path] = sitter_clip) -> Trial:
    def run(folder: Path) -> object:
        clip = make_clip(folder / "clip.mp4")
        with Service(folder, config=trials.files_allowed(folder)) as service:
            figures = trial(service, clip)
            assert_whole(service.events())
        return figures

    return run


def replacements(service: Service, clip: Path) -> dict[str, float]:
    """The seconds until each worker has a healthy successor."""
    service.add("desk", clip, loop=True)
    seconds = {}
    for how, name in itertools.product((signal.SIGKILL, signal.SIGSTOP), (*trials.WORKERS, "capture desk")):
        trials.working(service, "desk")
        seconds[f"{how.name} {name}"] = round(trials.replace_worker(service, name, how), 1)
    wait_until(lambda: service.camera("desk")["faces"])
    service.remove("desk")
    return seconds


def orders(folder: Path) -> str:
    clip = sitter_clip(folder / "clip.mp4")
    every = list(itertools.permutations(["capture", "skin,template,verifier", "tracker", "hub"]))
    for number, order in enumerate(every):
        (folder / str(number)).mkdir()
        with trials.started_in_order(folder / str(number), clip, order):
            pass
    return f"the face was found in all {len(every)}"


def stillness(folder: Path) -> dict[str, dict[str, int]]:
    """Ten noisy minutes of things the colour of skin, a portrait with and without a mask, and a sitter."""
    random = np.random.default_rng(0)
    things, portrait = skin_coloured_things(random), scene(("hopper", 160, 120, 60))
    scenes = {
        "things": [things] * 100,
        "portrait": [portrait] * 100,
        "masked": [portrait] * 100,
        "sitter": [scene(("collins", 320 + 2 * math.sin(2 * math.pi * i / 100), 180, 90)) for i in range(100)],
    }
    with RtspServer() as server, Service(folder) as service:
        for name, images in scenes.items():
            clip = write_clip(folder / f"{name}.mp4", (noisy(image, 5, random) for image in images), keyframe_every=50)
            masks = [[[0, 0], [0.5, 0], [0.5, 1], [0, 1]]] if name == "masked" else []
            service.add(name, server.publish(clip, name), masks=masks)
        time.sleep(600)
        events = {name: [e for e in service.events(camera=name) if "face" in e] for name in scenes}
        assert not events["things"] and not events["masked"], events
        for name in "portrait", "sitter":
            told = [(event["type"], event["stationary"]) for event in events[name]]
            assert told == [("face.appeared", False), ("face.updated", True)], told
            assert service.camera(name)["faces"] == 1
    return {name: dict(Counter(event["type"] for event in told)) for name, told in events.items()}


def slowing(worker: str) -> Trial:
    return in_a_service(lambda service, clip: trials.overload(service, clip, worker, 5, seconds=120), passer_clip)


TRIALS: dict[str, Trial] = {
    "kills": lambda folder: trials.kill_at_random(folder, times=20),
    "outages": lambda folder: trials.outages(folder, seconds=30),
    "workers": in_a_service(replacements),
    "cameras": in_a_service(trials.camera_faults),
    "cycles": in_a_service(
        lambda service, clip: trials.attach_and_detach(service, clip, 100), lambda path: sitter_clip(path, seconds=1)
    ),
    "orders": orders,
    "stillness": stillness,
    **{f"slow-{role}": slowing(f"{role}-0") for role in ("tracker", "template", "verifier", "skin")},
    "subscribers": in_a_service(lambda service, clip: trials.three_subscribers(service, clip, 300), passer_clip),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"some of {', '.join(TRIALS)}; all by default")
    names = parser.parse_args().names or list(TRIALS)
    if unknown := set(names) - set(TRIALS):
        parser.error(f"there is no trial {unknown.pop()!r}")
    for name in names:
        messages = io.StringIO()
        try:
            with tempfile.TemporaryDirectory() as folder, redirect_stdout(messages):
                figures = TRIALS[name](Path(folder))
        except Exception:
            print(messages.getvalue())
            raise
        print(f"{name}: {figures}", flush=True)


if __name__ == "__main__":
    main()
