"""The tracker's loop: samples and answers in, jobs and events out."""

import itertools
import time
from typing import Any

from pydantic import ValidationError

from facevote.metrics import BAD_MESSAGES, QUEUE_DEPTH
from facevote.wire.hub_messages import CameraStatus
from facevote.wire.sockets import Channel, Endpoint, Waiter
from facevote.wire.worker_messages import Done, FromWorkers, Idle, Introduce, PictureCut, Sampled, StreamState
from facevote_services.lifeline import Lifeline
from facevote_services.tracker.camera import Camera
from facevote_services.tracker.dispatch import Dispatcher
from facevote_services.tracker.outbox import Outbox
from facevote_services.tracker.rounds import Rounds

_CHECK_EVERY_S = 0.25
_FLUSH_WITHIN_S = 2.0
_QUEUED_FOR_EACH_PEER = 32


def serve(name: str, address: str, node: str, hub: Endpoint, lifeline: Lifeline) -> None:
    worker = TrackerWorker(name, address, node, hub, lifeline)
    lifeline.ready()
    while not lifeline.stopping.is_set():
        lifeline.beat()
        worker.step()
    worker.finish()


class TrackerWorker:
    def __init__(self, name: str, address: str, node: str, hub: Endpoint, lifeline: Lifeline) -> None:
        self._name, self._meter = f"{node}/{name}", lifeline.meter
        self._channel: Channel[FromWorkers] = Channel("router", FromWorkers, self._meter, _QUEUED_FOR_EACH_PEER)
        self._channel.socket.bind(address)
        self._dispatcher = Dispatcher(self._channel, self._meter)
        self._outbox = Outbox(hub, node, self._name, self._meter)
        self._waiter, self._hub_waiter = Waiter(self._channel, self._outbox.channel), Waiter(self._outbox.channel)
        self._cameras: dict[str, Camera] = {}
        self._turns: dict[Camera, None] = {}
        """The cameras that hold a sample, in the order in which they began to wait."""
        self._numbers = itertools.count(1)
        self._rounds = Rounds()
        self._check_at_s = 0.0

    def step(self) -> None:
        ready = self._wait()
        now_s = time.monotonic()
        if self._outbox.channel in ready and self._outbox.listen(now_s):
            self._end_tracks("tracker_lost")
        if self._channel in ready:
            # Everything that waits is read first, so that a tracker which is behind takes each camera's newest frames.
            for sender, message in self._channel.receive(4096):
                self._take(sender, message, now_s)
        if now_s >= self._check_at_s:
            self._check(now_s)
        self._take_turns(now_s)
        self._dispatcher.flush()
        self._outbox.flush(now_s, self._statuses)

    def finish(self) -> None:
        self._end_tracks("shutdown")
        until_s = time.monotonic() + _FLUSH_WITHIN_S
        while len(self._outbox) and (now_s := time.monotonic()) < until_s:
            self._outbox.flush(now_s, self._statuses)
            self._hub_waiter.wait(0.05)
            self._outbox.listen(now_s)

    def _wait(self) -> list[Channel[Any]]:
        """Once a round's jobs are answered, only the hub is heard until its end, and samples gather for the next."""
        now_s = time.monotonic()
        if self._dispatcher.idle and now_s < self._rounds.ends_s:
            return self._hub_waiter.wait(self._rounds.ends_s - now_s) or self._waiter.wait(0)
        return self._waiter.wait(min(self._check_at_s, self._outbox.report_at_s) - now_s)

    def _take_turns(self, now_s: float) -> None:
        """Past capacity, cameras wait here rather than jobs in a queue: a camera's sample can be kept fresh."""
        for camera in (turns := list(self._turns)):
            if self._dispatcher.busy(now_s):
                return
            if camera.analyse():
                del self._turns[camera]
                if camera.inbox:
                    self._turns[camera] = None
                    turns.append(camera)

    def _take(self, sender: bytes, message: FromWorkers, now_s: float) -> None:
        match message:
            case Done():
                self._dispatcher.done(sender, message)
            case Sampled():
                camera = self._cameras.get(message.camera)
                if camera is not None and camera.state.stream == message.stream:
                    camera.receive(message, now_s)
                    self._turns.setdefault(camera)
                    self._rounds.note(message.camera, camera.sample_s, now_s)
                else:
                    self._channel.send(Introduce(), sender)
            case Idle():
                self._dispatcher.offered(sender, message.pool)
            case StreamState():
                try:
                    if message.camera not in self._cameras:
                        parts = self._channel, self._dispatcher, self._outbox, self._numbers, self._meter
                        self._cameras[message.camera] = Camera(message, *parts)
                    self._cameras[message.camera].restate(sender, message, now_s)
                except ValidationError:
                    self._meter.count(BAD_MESSAGES)
            case PictureCut() if message.camera in self._cameras:
                self._cameras[message.camera].take_picture(message)

    def _check(self, now_s: float) -> None:
        self._check_at_s = now_s + _CHECK_EVERY_S
        self._dispatcher.expire(now_s)
        for name in [name for name, camera in self._cameras.items() if not camera.check(now_s)]:
            self._turns.pop(self._cameras[name], None)
            self._cameras.pop(name).end_tracks("stream_lost")
        for pool, waiting in self._dispatcher.queues.items():
            self._meter.gauge(QUEUE_DEPTH, self._name, pool, level=len(waiting))
        self._meter.gauge(QUEUE_DEPTH, self._name, "events", level=len(self._outbox))

    def _end_tracks(self, reason: str) -> None:
        for camera in self._cameras.values():
            camera.end_tracks(reason)

    def _statuses(self) -> list[CameraStatus]:
        return [camera.status() for camera in self._cameras.values()]
