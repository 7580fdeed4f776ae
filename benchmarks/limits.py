"""Goes to each limit and one past it, under caps on memory and time. It fills a table of docs/limits.md."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import cv2
import zmq

import facevote
from benchmarks import breadth_inputs as inputs
from benchmarks.breadth import Cost, command, compile_bytecode, measured, service_cpu_s
from benchmarks.page import DOCS, fill, table
from facevote.config.loading import validate
from facevote.config.service import ServiceConfig
from facevote_services import places
from facevote_services.descriptors import allow_descriptors
from tests.support.hub import FakeTracker
from tests.support.limits import report_of, sse_readers, websocket_readers, zeromq_readers, zones
from tests.support.needs import program, wait_until
from tests.support.scenes import sitter_clip
from tests.support.service import Service
from tests.support.trials import files_allowed

_MIB = 2**20
Rows = Iterator[tuple[str, Cost, Cost]]


@contextmanager
def capped(folder: Path, cameras: str = "") -> Iterator[Service]:
    """A new service with 1 GiB for each process and a shell's usual descriptors. At the end it must be unharmed."""
    folder.mkdir()
    service = Service(folder, config=cameras + files_allowed(folder.parent))
    service.command = [program("prlimit"), f"--data={2**30}", "--nofile=1024:", *service.command]
    with service:
        yield service
        assert service.ready() and not service.metric("restarts_total") and "Traceback" not in service.output


def cost(service: Service, work: Callable[..., object], *arguments: Any) -> Cost:
    """`work` must return something true. The memory is the whole service's, afterwards."""
    began_s, used_s = time.monotonic(), service_cpu_s(service)
    assert work(*arguments)
    return Cost(time.monotonic() - began_s, service_cpu_s(service) - used_s, service.footprint()["megabytes"])


def post(service: Service, path: str, status: int, content: bytes) -> Cost:
    return cost(service, lambda: service.http.post(path, content=content).status_code == status)


def camera(clip: Path, name: str, **settings: Any) -> bytes:
    return json.dumps({"name": name, "source": str(clip), **settings}).encode()


def subscriber_rows(folder: Path) -> Rows:
    clip = sitter_clip(folder / "sitter.mp4")
    for kind, readers, limit in (
        ("ZeroMQ subscribers", zeromq_readers, 500),
        ("server-sent-event streams", sse_readers, 200),
        ("WebSockets", websocket_readers, 200),
    ):
        with capped(folder / kind) as service:
            service.add("door", clip, loop=True)
            wait_until(service.events)
            yield f"{limit} {kind}", *_fill_and_overfill(service, readers, limit)


def _fill_and_overfill(service: Service, readers: Any, limit: int) -> tuple[Cost, Cost]:
    with ExitStack() as stack:

        def join(count: int) -> set[Any]:
            return {read() for read in stack.enter_context(readers(service, count))}

        return cost(service, lambda: join(limit) == {1}), cost(service, lambda: f"limit of {limit}" in join(1).pop())


def message_rows(folder: Path) -> Rows:
    with capped(folder / "messages") as service:
        config = validate(ServiceConfig, {"storage": {"data_dir": service.folder / "data"}})
        tracker = FakeTracker(places.hub_address(config), "large").sync()

        def taken() -> bool:
            tracker.send(report_of(64 * _MIB, tracker))
            return wait_until(lambda: tracker.listen(1) or tracker.stored == 1)

        def dropped() -> bool:
            with tracker.channel.socket.get_monitor_socket(zmq.EVENT_DISCONNECTED) as monitor:
                tracker.send(report_of(64 * _MIB + 1, tracker))
                return bool(monitor.poll(10_000))

        yield "A message of 64 MiB", cost(service, taken), cost(service, dropped)
        tracker.channel.socket.disable_monitor()
        tracker.sync().channel.close()


def request_rows(folder: Path) -> Rows:
    clip = sitter_clip(folder / "sitter.mp4")
    with capped(folder / "requests") as service:
        body = camera(clip, "padded", paused=True).ljust(_MIB)
        at, past = post(service, "/api/cameras", 201, body), post(service, "/api/cameras", 413, body + b" ")
        yield "A JSON body of 1 MiB", at, past

        def enter_every_zone() -> bool:
            service.add("zoned", clip, zones=zones(), loop=True)
            return wait_until(lambda: len(service.events("zone.entered")) == 64)

        at = cost(service, enter_every_zone)
        service.remove("zoned")
        post(service, "/api/cameras", 422, camera(clip, "more", zones=zones(corners=257)))
        past = post(service, "/api/cameras", 422, camera(clip, "more", zones=zones(65)))
        yield "64 zones of 256 corners, until a face is in all", at, past
        body = inputs.write_photo(folder / "photo.jpg", (4000, 3000), 24).read_bytes().ljust(64 * _MIB, b"\0")
        at, past = post(service, "/api/detect", 200, body), post(service, "/api/detect", 413, body + b"\0")
        yield "An upload of 64 MiB", at, past


def config_rows(folder: Path) -> Rows:
    cameras = inputs.write_config(folder / "cameras.toml", 2000).read_text()
    cameras = "#".ljust(4 * _MIB - len(cameras + files_allowed(folder)) - 1) + "\n" + cameras
    began_s = time.monotonic()
    with capped(folder / "config", cameras) as service:
        at = Cost(time.monotonic() - began_s, service_cpu_s(service), service.footprint()["megabytes"])
        assert len(service.http.get("/api/cameras").json()["cameras"]) == 2000
        past = post(service, "/api/cameras", 409, camera(sitter_clip(folder / "sitter.mp4"), "more"))
    yield "2,000 paused cameras, until ready", at, past
    config = service.folder / "facevote.toml"
    config.write_text(config.read_text() + "\n")
    past = command("run", "--port", 0, "--data-dir", folder / "refused", "--config", config, refusal="4 MiB")
    yield "A config of 4 MiB: the same run", at, past


def pixel_rows(folder: Path) -> Rows:
    photo = inputs.write_photo(folder / "vast.jpg", (20_000, 13_000), 24)
    past = command("detect", inputs.write_huge_photo(folder / "past.png", 16_125), refusal="million pixels")
    yield "`detect`, a photo of 260 million pixels", command("detect", photo), past
    video = inputs.write_video(folder / "vast.mp4", (10_240, 9760), 6, 0.08)
    past = command("detect", inputs.write_huge_video(folder / "past.y4m", 10_001), refusal="million pixels")
    yield "`detect`, two frames of 99.9 million pixels", command("detect", video), past


def face_rows(folder: Path) -> Rows:
    photos = [inputs.write_photo(folder / f"{faces}.jpg", (6400, 4800), faces) for faces in (4000, 4001)]
    assert [len(facevote.detect(photo)) for photo in photos] == [4000, 4000]
    yield "`detect`, 4,000 faces; of more, it gives 4,000", command("detect", photos[0]), command("detect", photos[1])


def main() -> None:
    compile_bytecode()
    cv2.setNumThreads(0)
    allow_descriptors()
    rows = measured(subscriber_rows, message_rows, request_rows, config_rows, pixel_rows, face_rows)
    fill(DOCS / "limits.md", "limits", table(("Limit", "At it", "One past it"), rows))


if __name__ == "__main__":
    main()
