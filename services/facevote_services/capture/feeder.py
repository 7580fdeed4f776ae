"""A capture's side of the talk with its tracker: samples go out, and requests for pictures come back."""

import secrets
import time

from facevote.config.camera import Analysis, CameraConfig
from facevote.media.frames import VideoFrame
from facevote.metrics import FRAMES_DAMAGED, FRAMES_DROPPED, FRAMES_READ, STAGE_LATENCY
from facevote.profiles import load_profile
from facevote.vision.sampling import Sampler
from facevote.wire.sockets import Channel, Endpoint, Waiter
from facevote.wire.worker_messages import (
    CONNECTING,
    Attention,
    Introduce,
    PictureCut,
    PictureWanted,
    Sampled,
    StreamState,
    ToCapture,
)
from facevote_services.capture.ring import Ring
from facevote_services.lifeline import Lifeline

_TICK_S = 1.5
_QUEUED_SAMPLES = 4
"""Past this, a sample is dropped here and counted; before it, the tracker drops all but the two newest."""
_MOST_PASSED = 64
_EMPTY_AFTER_S = 1.0
_DESERTED_AFTER_S = 3.0
"""Catching up on drafts costs what a few seconds of them save."""


class Feeder:
    def __init__(self, camera: CameraConfig, tracker: str, lifeline: Lifeline) -> None:
        self._lifeline, self._meter = lifeline, lifeline.meter
        self._channel: Channel[ToCapture] = Channel("dealer", ToCapture, lifeline.meter, _QUEUED_SAMPLES)
        self._channel.connect(Endpoint(tracker))
        self._waiter, self._ring = Waiter(self._channel), Ring()
        self._stream, self._final = "", False
        self._down: str | None = CONNECTING
        self._passed: list[tuple[int, float]] = []
        self._attention = Attention(occupied=False, calm=False, watched=False)
        self._sent_s = 0.0
        self.wanted = camera
        """The camera's settings. Another thread may replace them."""
        self._configure()

    @property
    def introduced(self) -> bool:
        """The tracker has been told how the stream is doing."""
        return self._told

    def is_empty(self) -> bool:
        return not self._attention.occupied and self.sampler.still_for_s > _EMPTY_AFTER_S

    def is_deserted(self) -> bool:
        """Empty for a while, and nobody looks at its previews."""
        return not self._attention.occupied and self._attention.calm and self.sampler.quiet_for_s > _DESERTED_AFTER_S

    def stream_down(self, reason: str, final: bool = False) -> None:
        self._down, self._final, self._told = reason, final, False

    def feed(self, frame: VideoFrame) -> None:
        began_s, name = time.monotonic(), self._camera.name
        self._meter.count(FRAMES_READ, name)
        if self._down is not None:
            self._stream, self._down, self._passed = secrets.token_hex(4), None, []
            self._ring.clear()
            self._configure()
            self._attend(began_s)
        sample = None
        if frame.damaged:
            self._meter.count(FRAMES_DAMAGED, name)
        else:
            sample = self.sampler.sample(frame)
        if sample is None:
            if len(self._passed) < _MOST_PASSED:
                self._passed.append((frame.index, frame.time_s))
            # Answers follow a sample within milliseconds. Any that are later are read before the next sample.
            if len(self._passed) == 1 or began_s - self._sent_s > _TICK_S:
                self._attend(began_s)
            return
        self._attend(began_s)
        self._ring.keep(frame)
        if self._channel.send(Sampled(name, self._stream, began_s, time.time(), sample, self._passed)):
            self._sent_s = began_s
        else:
            self._meter.count(FRAMES_DROPPED, name)
            self.sampler.forget()
        self._passed = []
        self._meter.observe(STAGE_LATENCY, "capture", seconds=time.monotonic() - began_s)

    def tick(self) -> None:
        """Keep in touch with the tracker while no frames are decoded."""
        if (now_s := time.monotonic()) - self._sent_s > _TICK_S:
            self._attend(now_s)

    def wait(self, seconds: float) -> None:
        """Sleep, but go on answering the tracker."""
        until_s = time.monotonic() + seconds
        while (left_s := until_s - (now_s := time.monotonic())) > 0:
            self._lifeline.beat(2 * _TICK_S)
            self._attend(now_s)
            self._waiter.wait(min(left_s, _TICK_S if self._told else 0.02))

    def _configure(self) -> None:
        camera = self._camera = self.wanted
        self._analysis = camera.model_dump_json(include=set(Analysis.model_fields))
        self.sampler = Sampler(camera.settings(load_profile(camera.profile).rules))
        self._told = False
        self._heed(self._attention)

    def _heed(self, attention: Attention) -> None:
        self._attention, self.sampler.calm = attention, attention.calm
        self.sampler.thinned = attention.calm and not attention.watched

    def _attend(self, now_s: float) -> None:
        if self.wanted is not self._camera:
            self._configure()
        camera = self._camera
        for _, message in self._channel.receive():
            match message:
                case Introduce():
                    self._told = False
                    self.sampler.forget()
                case Attention():
                    self._heed(message)
                case PictureWanted(track, frame, box):
                    self._channel.send(PictureCut(camera.name, track, self._ring.picture(frame, box)))
        if not self._told or now_s - self._sent_s > _TICK_S:
            state = StreamState(camera.name, self._stream, self._analysis, camera.timeout_s, self._down, self._final)
            self._told, self._sent_s = self._channel.send(state), now_s
