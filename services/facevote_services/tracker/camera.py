"""One camera in a tracker: its stream's state, the jobs of its samples, and the events that come of them."""

import logging
import time
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from functools import partial

from facevote.config.camera import Analysis
from facevote.errors import FacevoteError
from facevote.events import Event
from facevote.metrics import FAILURES, FRAME_AGE, FRAMES_ANALYSED, FRAMES_DROPPED, STAGE_LATENCY, VOTES, Meter
from facevote.profiles import load_profile, skin_table
from facevote.track_events import TrackEvents
from facevote.vision.jobs import Answer, Request, SkinJob
from facevote.vision.tracking import CameraTracker
from facevote.wire.hub_messages import BestPicture, CameraStatus, Observed
from facevote.wire.sockets import Channel
from facevote.wire.worker_messages import CONNECTING, ENDED, Attention, FromWorkers, PictureCut, Sampled, StreamState
from facevote_services.tracker.dispatch import Dispatcher
from facevote_services.tracker.inbox import Inbox
from facevote_services.tracker.live import LiveStreams
from facevote_services.tracker.outbox import Outbox
from facevote_services.tracker.pictures import PictureChooser

_BLIND_FOR_S = 30.0
"""How long tracks outlast a stream that flows but gives no samples: damaged frames wait for a sound keyframe."""
_TIMEOUTS_TO_CONNECT = 6
_log = logging.getLogger(__name__)


class Camera:
    def __init__(
        self,
        state: StreamState,
        channel: Channel[FromWorkers],
        dispatcher: Dispatcher,
        outbox: Outbox,
        numbers: Iterator[int],
        meter: Meter,
    ) -> None:
        self.state, self._name = state, state.camera
        self._channel, self._dispatcher, self._outbox = channel, dispatcher, outbox
        self._numbers, self._meter = numbers, meter
        self._events = TrackEvents(self._name, Analysis.model_validate_json(state.analysis))
        self._live, self._pictures = LiveStreams(self._name, outbox), PictureChooser()
        self._capture = b""
        self._heard_s = self._fed_s = self._down_since_s = time.monotonic()
        self._online: bool | None = None
        self._attention: Attention | None = None
        self.inbox = Inbox(self._drop)
        self._sampled: Sampled | None = None
        self._awaited, self._shown, self._complete = 0, True, True
        self._has_failed = False
        self._start_afresh()

    @property
    def _down(self) -> str | None:
        return self.state.down or self._outbox.blocked

    @property
    def sample_s(self) -> float:
        return self._tracker.settings.pace.sample_s

    def status(self) -> CameraStatus:
        width, height = self._tracker.roster.scaling.source
        return CameraStatus(self._name, self._down is None, self._down, width or None, height or None)

    def restate(self, capture: bytes, state: StreamState, now_s: float) -> None:
        """Raises pydantic's ValidationError, and changes nothing, if the state's settings are not valid."""
        analysis = None if state.analysis == self.state.analysis else Analysis.model_validate_json(state.analysis)
        before, self.state, self._heard_s = self.state, state, now_s
        if state.down != before.down:
            self._outbox.report_soon()
        if state.down and state.down != before.down and CONNECTING in (state.down, before.down or CONNECTING):
            self._down_since_s = now_s
        if state.stream != before.stream or (state.down and not before.down):
            self.end_tracks(ENDED if state.down == ENDED else "stream_lost")
            self.inbox.clear()
        if analysis is not None:
            self._reconfigure(analysis)
        if capture != self._capture:
            # It may be a camera that was removed and added again, of which the hub has yet to be told anything.
            self._capture, self._attention, self._online = capture, None, None

    def receive(self, sampled: Sampled, now_s: float) -> None:
        """Hold a sample until `analyse`."""
        self.inbox.put(sampled)
        self._heard_s = self._fed_s = now_s

    def analyse(self) -> bool:
        """Take a sample that is held. False means that none was ready, so the camera keeps its turn."""
        if self._down:
            self.inbox.clear()
            return True
        began_s = time.monotonic()
        if (sampled := self.inbox.take(began_s, self._awaited > 0)) is None:
            return False
        try:
            self._analyse(sampled, began_s)
        except Exception:
            self._fail()
        return True

    def _drop(self, sampled: Sampled) -> None:
        self._meter.count(FRAMES_DROPPED, self._name)
        try:
            self._tracker.skip(sampled.sample)
        except Exception:
            self._fail()

    def _fail(self) -> None:
        """Whatever one camera's frames provoke, the tracker's other cameras go on."""
        self._meter.count(FAILURES, "tracker")
        if not self._has_failed:
            _log.exception("camera %s: analysis failed and starts afresh; please report this", self._name)
        self._has_failed = True
        self.end_tracks("failed")

    def _analyse(self, sampled: Sampled, began_s: float) -> None:
        if not self._shown:
            self._settle()
        if not self._online:
            self._online = True
            self._emit([Event(0, "camera.online", _time_of(sampled), self._name)], sampled.read_at_s)
        self._sampled, self._shown, self._complete = sampled, False, True
        self._ask(self._tracker.take(sampled.sample, self._live.plan(sampled, self._events.analysis.privacy)))
        self._meter.count(FRAMES_ANALYSED, self._name)
        self._meter.observe(FRAME_AGE, seconds=began_s - sampled.read_at_s)
        self._meter.observe(STAGE_LATENCY, "tracker", seconds=time.monotonic() - began_s)

    def take_picture(self, picture: PictureCut) -> None:
        if picture.jpeg is None:
            self._pictures.missed(picture.track)
        elif not self._events.analysis.privacy:
            self._outbox.add(BestPicture(self._name, picture.track, picture.jpeg), time.monotonic())

    def check(self, now_s: float) -> bool:
        """Act on the monotonic deadlines. False means that the capture has fallen silent for good."""
        for (cue, in_favour), count in self._tracker.votes_cast.items():
            self._meter.count(VOTES, cue, "for" if in_favour else "against", by=count)
        self._tracker.votes_cast.clear()
        sample_s, timeout_s = self.sample_s, self.state.timeout_s
        blind_for_s = max(_BLIND_FOR_S, timeout_s + 1) + sample_s
        if self._sampled and (self._outbox.blocked or now_s - self._fed_s > blind_for_s):
            self.end_tracks(self._outbox.blocked or "stream_lost")
        if (reason := self._offline_reason(now_s)) and self._online is not False:
            self._online = False
            self._emit([Event(0, "camera.offline", datetime.now(UTC), self._name, reason=reason)], now_s)
        # A capture is silent while it waits for its camera, which when connecting can take several timeouts.
        return now_s - self._heard_s - sample_s < timeout_s * (_TIMEOUTS_TO_CONNECT if self.state.down else 1) + 2

    def end_tracks(self, reason: str) -> None:
        self._emit(self._events.end_all(reason, datetime.now(UTC)), time.monotonic())
        self._start_afresh()

    def _offline_reason(self, now_s: float) -> str | None:
        state, down_s = self.state, now_s - self._down_since_s
        if state.down == CONNECTING:
            # One capture would have said why by now, so each is dying before it can.
            return "capture_failed" if down_s > _TIMEOUTS_TO_CONNECT * state.timeout_s else None
        if state.down and not state.final and down_s < self._events.analysis.offline_after_s:
            return None
        return self._down

    def _start_afresh(self) -> None:
        analysis = self._events.analysis
        profile = load_profile(analysis.profile)
        settings = analysis.settings(profile.rules)
        try:
            table = skin_table(profile, settings.skin_model)
        except FacevoteError as error:
            _log.warning("camera %s: %s; using the profile's own skin model", self._name, error)
            settings, table = (
                analysis.model_copy(update={"skin_model": None}).settings(profile.rules),
                profile.skin_table,
            )
        self._tracker = CameraTracker(settings, table, self._numbers)
        self._sampled, self._awaited, self._shown = None, 0, True

    def _reconfigure(self, analysis: Analysis) -> None:
        before, self._events.analysis = self._events.analysis, analysis
        if (analysis.profile, analysis.skin_model) != (before.profile, before.skin_model):
            self.end_tracks("reconfigured")
        else:
            self._tracker.reconfigure(analysis.settings(self._tracker.settings.rules))

    def _ask(self, requests: list[Request]) -> None:
        if self._sampled is None:
            return
        for request in requests:
            # Nothing is held back for the skin's answer: it can neither find a face nor move one.
            self._awaited += not isinstance(request.job, SkinJob)
            answer = partial(self._answer, self._tracker, request)
            frame, profile = self._sampled.sample.frame, self._events.analysis.profile
            self._dispatcher.submit(request.job, self._name, self.state.stream, frame, profile, answer)
        if not self._awaited:
            self._settle()

    def _answer(self, tracker: CameraTracker, request: Request, answer: Answer) -> None:
        if tracker is not self._tracker:
            return
        try:
            further = request.answer(answer)
            if not isinstance(request.job, SkinJob):
                self._awaited -= 1
                self._complete &= answer is not None
                self._ask(further)
        except Exception:
            self._fail()

    def _settle(self) -> None:
        """Report the sample in hand, because its jobs are answered or because the next one will not wait for them."""
        sampled, tracker, private = self._sampled, self._tracker, self._events.analysis.privacy
        if sampled is None:
            return
        frame = tracker.faces_at(sampled.sample.frame, sampled.sample.time_s)
        alive = {track.number for track in tracker.roster.tracks}
        self._emit(self._events.follow(frame, alive, _time_of(sampled)), sampled.read_at_s)
        if frame.faces and not private:
            for wanted in self._pictures.choose(tracker, frame):
                self._channel.send(wanted, self._capture)
        watching = self._outbox.watching
        calm = tracker.is_calm and self._name not in watching.previews
        attention = Attention(bool(alive), calm, self._name in watching.boxes or self._name in watching.maps)
        if attention != self._attention and self._channel.send(attention, self._capture):
            self._attention = attention
        if not self._shown:
            self._shown = True
            self._live.show(sampled, tracker, frame, private, self._complete and not self._awaited)

    def _emit(self, events: Iterable[Event], read_at_s: float) -> None:
        for event in events:
            self._outbox.add(Observed(event), read_at_s)


def _time_of(sampled: Sampled) -> datetime:
    return datetime.fromtimestamp(sampled.read_at_unix_s, UTC)
