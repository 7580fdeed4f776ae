"""The service's fault tests at full length. Each prints its figures, or fails. All take about half an hour."""

import argparse
import io
import itertools
import signal
import tempfile
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path

from tests.support import trials
from tests.support.needs import wait_until
from tests.support.scenes import passer_clip, sitter_clip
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
