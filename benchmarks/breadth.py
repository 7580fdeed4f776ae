"""Times every feature through the commands, Python and HTTP, and tries the limits. It fills docs/limits.md."""

import itertools
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2

import facevote
from benchmarks import breadth_inputs as inputs
from benchmarks.live import cpu_s
from benchmarks.page import DOCS, fill, table
from facevote.effects import hide
from facevote.skin.maps import SkinMapper
from facevote.skin.table import SkinTable
from tests.support.needs import FACEVOTE, wait_until
from tests.support.service import Service

_PAGE = DOCS / "limits.md"
_CAPS, _REFUSAL_CAPS = (4 * 2**30, 120), (2**30, 10)
"""In bytes and seconds."""
# A child starts with the peak memory of whatever forked it, so a small process does that.
_LAUNCHER = """
import os, resource, sys, time
cap, began_s = int(sys.argv[1]), time.monotonic()
resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
_, status, used = os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[2], sys.argv[2:]), 0)
print(time.monotonic() - began_s, used.ru_utime + used.ru_stime, used.ru_maxrss / 1000)
sys.exit(os.waitstatus_to_exitcode(status))
"""
_IMPORTS = """
import facevote, facevote_services, importlib, pkgutil
import onnxruntime, matplotlib.figure, matplotlib.backends.backend_agg, sklearn.mixture, sklearn.neural_network
for package in facevote, facevote_services:
    for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        if ".cluster." not in module.name:
            importlib.import_module(module.name)
"""


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float
    megabytes: float | None = None

    def __str__(self) -> str:
        times = " / ".join(f"{1000 * seconds:,.{int(seconds < 0.01)}f}" for seconds in self[:2])
        return f"{times} ms" + (f", {self.megabytes:,.0f} MB" if self.megabytes else "")


Row = tuple[str, Cost | str]


def launch(*words: object, refusal: str | None = None) -> Cost:
    """Run a program, under caps on memory and time. With `refusal`, it must fail with that text, under tighter ones."""
    cap_bytes, cap_s = _REFUSAL_CAPS if refusal else _CAPS
    launcher = [sys.executable, "-S", "-c", _LAUNCHER, str(cap_bytes), *map(str, words)]
    result = subprocess.run(launcher, capture_output=True, text=True, timeout=cap_s)
    assert bool(result.returncode) == bool(refusal) and (refusal or "") in result.stderr, (words, result.stderr)
    return Cost(*map(float, result.stdout.splitlines()[-1].split()))


def command(*words: object, refusal: str | None = None) -> Cost:
    return launch(FACEVOTE, *words, refusal=refusal)


def call(work: Callable[[], object], clock: Callable[[], float] = time.process_time) -> Cost:
    """The mean of as many calls as fit in 0.3 s, after one that warms up."""
    work()
    calls, began_s, used_s = 0, time.monotonic(), clock()
    while time.monotonic() - began_s < 0.3:
        work()
        calls += 1
    return Cost((time.monotonic() - began_s) / calls, (clock() - used_s) / calls)


def service_cpu_s(service: Service) -> float:
    return sum(map(cpu_s, service.processes()))


def request(service: Service, method: str, path: str, status: int = 200, **options: object) -> Cost:
    def send() -> None:
        reply = service.http.request(method, path, **options)
        assert reply.status_code == status, reply.text

    return call(send, lambda: service_cpu_s(service))


def file_rows(folder: Path, large: bool) -> Iterator[Row]:
    photo = inputs.write_photo(folder / "photo.jpg", *(((4000, 3000), 24) if large else ((640, 480), 2)))
    video = inputs.write_video(folder / "video.mp4", *(((1920, 1080), 6, 6) if large else ((480, 270), 2, 2)))
    people, walls = (inputs.write_album(folder / name, 100 if large else 5, n) for name, n in (("a", 2), ("b", 0)))
    labelled = "--photos", people, "--masks", people.with_suffix(".masks")
    pixels = inputs.write_pixel_table(folder / "pixels.csv", 250_000 if large else 2500)
    for kind, path in ("photo", photo), ("video", video), ("folder", people):
        yield f"`detect`, {kind}", command("detect", "--json", path)
        yield f"`detect --output`, {kind}", command("detect", path, "--output", folder / f"marked_{path.name}")
        yield f"`anonymize`, {kind}", command("anonymize", path, folder / f"hidden_{path.name}")
    for kind, path in ("photo", photo), ("video", video):
        yield f"`detect --profile classic`, {kind}", command("detect", "--profile", "classic", path)
        yield f"`skin mask`, {kind}", command("skin", "mask", path, folder / f"mask_{path.name}")
    yield "`camera probe`, video", command("camera", "probe", video)
    yield "`skin train`, folder", command("skin", "train", *labelled, "-o", folder / "skin.npz")
    yield "`skin train`, pixels", command("skin", "train", "--pixels", pixels, "-o", folder / "skin.npz")
    yield "`skin evaluate`, folder", command("skin", "evaluate", *labelled)
    yield "`skin plot`, pixels", command("skin", "plot", "--pixels", pixels, "-o", folder / "plot.png")
    yield "`skin screen train`, folder", command("skin", "screen", "train", people, walls, "-o", folder / "screen.npz")
    yield "`skin screen apply`, folder", command("skin", "screen", "apply", folder / "screen.npz", people)

    image, mapper = cv2.imread(str(photo)), SkinMapper(SkinTable.shipped())
    boxes = [face.box for face in facevote.detect(image)]
    assert len(boxes) >= (24 if large else 2)
    yield "`facevote.detect`, path", call(lambda: facevote.detect(photo))
    yield "`facevote.detect`, array", call(lambda: facevote.detect(image))
    yield "`SkinMapper.likelihood`", call(lambda: mapper.likelihood(image))
    yield "`effects.hide`", call(lambda: hide(image, boxes))
    background = inputs.mottled((1920, 1080) if large else (480, 270))
    frames = itertools.cycle([inputs.crowd(background, 6 if large else 2, index / 25) for index in range(50)])
    tracker, ticks = facevote.Tracker(), itertools.count()
    yield "`Tracker.update`, a frame", call(lambda: tracker.update(next(frames), next(ticks) / 25))


def service_rows(folder: Path, large: bool) -> Iterator[Row]:
    config = inputs.write_config(folder / "cameras.toml", 500 if large else 1).read_text()
    config += f"[http]\nallowed_folders = ['{folder}']\n"
    clip = inputs.write_video(folder / "live.mp4", *(((1920, 1080), 500, 3) if large else ((640, 360), 5, 3)))
    began_s = time.monotonic()
    with Service(folder, config=config) as service:
        yield "`run`, until ready", Cost(time.monotonic() - began_s, used_s := service_cpu_s(service))
        began_s = time.monotonic()
        service.add("crowd", clip, min_face_px=24)
        wait_until(lambda: service.camera("crowd")["reason"] == "ended")
        wall_s, spent_s = time.monotonic() - began_s, service_cpu_s(service) - used_s
        yield "`run`, a 3 s clip", Cost(wall_s, spent_s, service.footprint()["megabytes"])
        yield "Its tracks; all events", f"{len(service.events('face.appeared'))}; {len(service.events()):,}"
        count, where = len(service.events()), ("--url", service.url)

        def replay() -> None:
            with facevote.subscribe(service.url, since=0, timeout_s=10) as events:
                assert len(list(itertools.islice(events, count))) == count

        yield "`camera list`", command("camera", "list", *where)
        yield "`events --export csv`", command("events", "--export", "csv", *where)
        yield "`facevote.subscribe`, the log", call(replay)
        for path in "/api/cameras", "/api/events?limit=1000", "/api/events/export", "/api/stats", "/metrics":
            yield f"`GET {path}`", request(service, "GET", path)
        yield "`POST /api/detect`", request(service, "POST", "/api/detect", content=(folder / "photo.jpg").read_bytes())
        probed = {"name": "probed", "source": str(folder / "video.mp4")}
        yield "`POST /api/probe`", request(service, "POST", "/api/probe", json=probed)
        yield "`camera add`", command("camera", "add", "added", clip, "paused=true", *where)
        yield "`camera remove`", command("camera", "remove", "added", *where)


def tenfold_rows(folder: Path) -> Iterator[Row]:
    photo = inputs.write_photo(folder / "vast.jpg", (12648, 9488), 24)
    yield "`detect`, a photo of 120 million pixels", command("detect", photo)
    yield "`anonymize`, the same", command("anonymize", photo, folder / "vast_hidden.jpg")
    video = inputs.write_video(folder / "vast.mp4", (6144, 3456), 6, 0.6)
    yield "`detect`, 15 frames of 21 million pixels", command("detect", video)
    yield "`anonymize`, the same", command("anonymize", video, folder / "vast_hidden.mp4")
    photo = inputs.write_photo(folder / "crowd.jpg", (1920, 1080), 500)
    yield "`detect`, a 1080p photo of 500 faces", command("detect", photo)
    yield "`anonymize`, the same", command("anonymize", photo, folder / "crowd_hidden.jpg")


def refusal_rows(folder: Path) -> Iterator[Row]:
    photo, video = inputs.write_huge_photo(folder / "a.png", 17000), inputs.write_huge_video(folder / "a.y4m", 12000)
    yield "A photo of 289 million pixels", command("detect", photo, refusal="million pixels")
    yield "A frame of 144 million pixels", command("detect", video, refusal="million pixels")
    array = "import facevote, numpy; facevote.detect(numpy.broadcast_to(numpy.uint8(0), (40000, 40000, 3)))"
    yield "An array of 1,600 million pixels", launch(sys.executable, "-c", array, refusal="million pixels")
    run = "run", "--port", 0, "--data-dir", folder / "refused", "--config"
    for name, cameras, corners, text in (
        ("A config of 10 MB", 90_000, 4, "4 MiB"),
        ("20,000 cameras", 20_000, 4, "2000"),
        ("A zone of 100,000 corners", 1, 100_000, "256"),
    ):
        yield name, command(*run, inputs.write_config(folder / "a.toml", cameras, corners), refusal=text)
    with Service(folder) as service:
        yield "An upload of 65 MiB", request(service, "POST", "/api/detect", 413, content=bytes(65 * 2**20))
        yield (
            "An upload of 289 million pixels",
            request(service, "POST", "/api/detect", 422, content=photo.read_bytes()),
        )
        yield "A JSON body of 2 MiB", request(service, "POST", "/api/cameras", 413, content=bytes(2**21))


def measured(*sources: Callable[[Path], Iterator[Row]]) -> list[Row]:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for row in itertools.chain.from_iterable(source(Path(folder)) for source in sources):
            print(*row, file=sys.stderr)
            rows.append(row)
    return rows


def compile_bytecode() -> None:
    """As `pip` does on install, but only what is imported, and outside the environment."""
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ["PYTHONPYCACHEPREFIX"] = str(DOCS.parent / "build/bytecode")
    subprocess.run([sys.executable, "-c", _IMPORTS], check=True)


def main() -> None:
    compile_bytecode()
    cv2.setNumThreads(0)
    small, large = (
        measured(partial(file_rows, large=large), partial(service_rows, large=large)) for large in (False, True)
    )
    rows = [(name, cost, dict(large)[name]) for name, cost in small]
    fill(_PAGE, "breadth", table(("Feature", "Small", "Large"), rows))
    fill(_PAGE, "tenfold", table(("Input", "Cost"), measured(tenfold_rows)))
    fill(_PAGE, "refusals", table(("Input", "Refused in"), measured(refusal_rows)))


if __name__ == "__main__":
    main()
