"""Garbage, and well-typed nonsense, sent to the private sockets of a service that the test has started."""

import math
import signal
import time
from contextlib import closing

import zmq

import facevote
from facevote.config.service import ServiceConfig
from facevote.metrics import CATALOGUE, Meter
from facevote.vision.jobs import TemplateJob
from facevote.vision.planes import Planes
from facevote.wire.codec import encode
from facevote.wire.hub_messages import ToHub
from facevote.wire.sockets import Channel, Endpoint
from facevote.wire.worker_messages import Done, FromWorkers, Idle, Work
from facevote_services import places
from facevote_services.tracker.dispatch import POOL_OF
from tests.support.needs import wait_until
from tests.support.nonsense import Nonsense
from tests.support.scenes import scene, sitter_clip
from tests.support.service import Service, assert_whole
from tests.support.trials import ONE_OF_EACH, files_allowed, working


def config_of(service):
    return ServiceConfig.model_validate({"storage": {"data_dir": service.folder / "data"}})


def pour(address, nonsense, kinds, count):
    with zmq.Context() as context, context.socket(zmq.DEALER) as socket:
        socket.linger = socket.sndtimeo = 20_000
        socket.connect(address)
        for turn in range(count):
            socket.send_multipart(nonsense.garbled(kinds) if turn % 4 == 0 else encode(nonsense.message(kinds)))
            if turn % 20 == 0:
                time.sleep(0.01)


def test_the_tracker_and_the_hub_go_on(tmp_path):
    clip = sitter_clip(tmp_path / "sitter.mp4")
    with Service(tmp_path, clip, "--loop", config=files_allowed(tmp_path)) as service:
        service.add("ghost", clip)
        wait_until(lambda: service.camera("sitter")["faces"] and service.camera("ghost")["reason"] == "ended")
        before = [service.worker(name) for name in ("hub", "tracker-0", "template-0", "verifier-0", "skin-0")]
        words = {"camera": ["ghost"], "stream": ["one"], "down": [None], "read_at_s": [math.inf, 1e9]}
        pour(places.tracker_address(config_of(service), 0), Nonsense(2, **words), FromWorkers, 2000)
        wait_until(lambda: service.metric("bad_messages_total") > 300 and service.metric("failures_total"))
        words = {"camera": ["ghost"], "epoch": ["one"], "first": [1, 1, 2, 4, 8], "metric": list(CATALOGUE)}
        for seed in range(20):
            words["epoch"] = [f"epoch{seed}"]
            pour(places.hub_address(config_of(service)), Nonsense(seed, **words), ToHub, 100)

        service.add("after", clip)
        wait_until(lambda: service.events("face.left", "after"))
        wait_until(lambda: "NaN" not in service.http.get("/metrics").raise_for_status().text)
        assert all(process.is_running() for process in before) and not service.events("face.left", "sitter")
        assert service.http.get("/api/stats").is_success and service.http.get("/api/cameras").is_success

        # A worker that answers real jobs with nonsense costs their cameras their tracks, and no more.
        with closing(Channel("dealer", Work, Meter())) as worker:
            worker.connect(Endpoint(places.tracker_address(config_of(service), 0)))
            before[2].suspend(), before[3].suspend()
            nonsense, until_s = Nonsense(4), time.monotonic() + 2
            while time.monotonic() < until_s:
                worker.send(Idle("template")), worker.send(Idle("verifier")), worker.socket.poll(50)
                for _, work in worker.receive():
                    worker.send(Done(POOL_OF[type(work.job)], work.number, nonsense.message(Done).answer))
            before[2].kill(), before[3].kill()
        working(service, "sitter")
        assert before[1].is_running()
        assert service.stop(signal.SIGTERM) == 0
        service.command = service.command[:6]
        events = service.start().events()
        with facevote.subscribe(service.url, since=0, timeout_s=20) as typed:
            assert [next(typed).seq for _ in events] == [event["seq"] for event in events]
    # The stored cameras play again after the restart, and their new faces may still be in view.
    stopped = max(event["seq"] for event in events if event.get("reason") == "shutdown")
    assert_whole(events[:stopped])


def test_a_pool_abstains_and_goes_on(tmp_path):
    service = Service(tmp_path, "--roles", "template", config=ONE_OF_EACH)
    service.ready = lambda: "ready" in service.output
    with service, closing(Channel("router", FromWorkers, Meter())) as tracker:
        tracker.socket.bind(places.tracker_address(config_of(service), 0))
        worker = wait_until(lambda: next(tracker.receive(), None))[0]

        def answer(work):
            assert tracker.send(work, worker)
            while tracker.socket.poll(30_000):
                for _, message in tracker.receive():
                    if isinstance(message, Done) and message.number == work.number:
                        return message.answer
            raise AssertionError(f"no answer to {work}")

        nonsense = Nonsense(3, deadline_s=[math.inf], profile=["default", "classic"])
        for _ in range(300):
            tracker.socket.send_multipart([worker, *nonsense.garbled(Work)])
            answer(nonsense.message(Work))
        job = TemplateJob(Planes.from_image(scene(("collins", 320, 180, 90))))
        assert len(answer(Work(12345, "door", "one", 0, math.inf, "default", job)))
        assert "has stopped" not in service.output
