"""Reads one camera: a live source for ever, with backoff between attempts, or a file at its own pace."""

import logging
import math
import random
import signal
import time
from collections.abc import Iterator

from facevote.config.camera import CameraConfig
from facevote.errors import FacevoteError
from facevote.media.address import Source
from facevote.media.arrivals import STALL_S
from facevote.media.frames import VideoFrame
from facevote.media.idle import IdleReader
from facevote.media.video import Video
from facevote.metrics import RECONNECTS
from facevote.wire.worker_messages import ENDED
from facevote_services.capture.batches import Batches
from facevote_services.capture.feeder import Feeder
from facevote_services.capture.stalls import Stalls
from facevote_services.lifeline import Lifeline

_BACKOFF_S = (0.5, 10.0)
_STEADY_S = 10.0
"""A stream that lasted this long starts its backoff afresh."""
_log = logging.getLogger(__name__)


def serve(stored: str, tracker: str, lifeline: Lifeline) -> None:
    # A handler would wait for FFmpeg to return, and a capture has nothing to save.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    lifeline.grace_s = 0
    camera = CameraConfig.model_validate_json(stored)
    feeder = Feeder(camera, tracker, lifeline)
    lifeline.on_settings = lambda data: setattr(feeder, "wanted", CameraConfig.model_validate_json(data))
    lifeline.ready()
    while not feeder.introduced:
        feeder.wait(0.005)
    capture = Capture(camera, feeder, lifeline)
    try:
        source = camera.parsed_source()
        capture.watch(source) if source.live else capture.play(source)
        feeder.stream_down(ENDED, final=True)
    except FacevoteError as error:
        feeder.stream_down(str(error), final=True)
        if capture.frames:
            _log.warning("camera %s: %s", camera.name, error)
        else:
            lifeline.fail(f"camera {camera.name}: {error}")
    feeder.wait(math.inf)


class Capture:
    def __init__(self, camera: CameraConfig, feeder: Feeder, lifeline: Lifeline) -> None:
        self._camera, self._feeder, self._lifeline = camera, feeder, lifeline
        self.frames = 0
        self._waited_s = 0.0

    def watch(self, source: Source) -> None:
        """Never returns."""
        backoff_s, logged, blip_ends_s = _BACKOFF_S[0], None, -math.inf
        while True:
            began_s, frames = time.monotonic(), self.frames
            try:
                self._read_live(source)
            except FacevoteError as error:
                self._feeder.stream_down(str(error))
                if str(error) != logged or self.frames > frames:
                    _log.warning("camera %s: %s", self._camera.name, logged := str(error))
            if self.frames > frames and time.monotonic() - began_s > _STEADY_S:
                backoff_s = _BACKOFF_S[0]
                blip_ends_s = time.monotonic() + min(self._feeder.wanted.offline_after_s, _STEADY_S)
            # Jitter keeps the cameras of one recorder from all dialling at the same moment.
            self._feeder.wait(backoff_s * random.uniform(0.8, 1.2))
            # Backing off during a blip would stretch it into an outage.
            if time.monotonic() > blip_ends_s:
                backoff_s = min(2 * backoff_s, _BACKOFF_S[1])
            self._lifeline.meter.count(RECONNECTS, self._camera.name)

    def play(self, source: Source) -> None:
        """A loop goes on in the same stream: its frames count on, and its time does."""
        origin_s, played_s = None, 0.0
        while True:
            first, last_s = self.frames, 0.0
            for frame in self._frames(source):
                last_s = frame.time_s
                frame.index, frame.time_s = first + frame.index, played_s + last_s
                now_s = time.monotonic()
                # A file that cannot be decoded in time plays slower; it does not race to catch up.
                origin_s = max(now_s - frame.time_s if origin_s is None else origin_s, now_s - frame.time_s - STALL_S)
                # A frame that will be passed over need not wait for its time.
                if frame.time_s >= self._feeder.sampler.next_look_s:
                    self._feeder.wait(origin_s + frame.time_s - now_s)
                self._feeder.feed(frame)
                if self.frames == 1:
                    self._lifeline.report()  # The service says that it is ready when it hears of a file's first frame.
            if not self._camera.loop:
                # The last frames' jobs are still under way, and their faces should count.
                self._feeder.wait(0.3)
                return
            played_s += last_s + (last_s / (self.frames - first - 1) if last_s else 0.2)

    def _read_live(self, source: Source) -> None:
        # Only TCP holds on to what is not read at once. Over HTTP a frame may be timed by when it is read.
        batched = source.kind == "rtsp" and self._camera.transport == "tcp"
        paced = batched or source.kind == "http"
        batches, stalls = Batches(), Stalls()
        for frame in self._frames(source):
            batches.note(frame.time_s, self._waited_s, time.monotonic())
            self._feeder.feed(frame)
            if paced and (rest_s := stalls.rest_s(frame.time_s, time.monotonic(), self._feeder.is_empty())):
                time.sleep(rest_s)
            if batched and (rest_s := batches.rest_s(self._feeder.sampler.next_look_s, time.monotonic())):
                time.sleep(rest_s)

    def _frames(self, source: Source) -> Iterator[VideoFrame]:
        # Waiting for a camera is not being stuck. Opening one takes several exchanges, each with its own timeout.
        self._lifeline.beat(6 * self._camera.timeout_s)
        with Video(source, self._camera.read_options()) as video:
            idler = None
            if self._camera.idle and source.live:
                idler = IdleReader(video, self._feeder.is_empty, lambda frame: self._feeder.sampler.differs(frame))
            elif source.kind == "rtsp" and not self._camera.hardware_decoder:
                video.decoder.draft_while(self._feeder.is_deserted)
            asked_s = time.monotonic()
            for packet in video.packets():
                # Frames of held packets are old, so they say nothing of when the next will come.
                self._waited_s = 0.0 if idler and idler.behind else time.monotonic() - asked_s
                for frame in (idler or video).decode(packet):
                    self._lifeline.beat(self._camera.timeout_s + 1)
                    self.frames += 1
                    yield frame
                self._lifeline.beat(self._camera.timeout_s + 1)
                self._feeder.tick()
                asked_s = time.monotonic()
