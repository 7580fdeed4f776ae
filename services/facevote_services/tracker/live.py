"""One camera's live-only streams: boxes, previews and cue maps. They cost nothing while nobody watches."""

import math

from facevote.faces import FrameFaces
from facevote.vision.boxes import Window
from facevote.vision.tracking import CameraTracker
from facevote.wire.hub_messages import CueMaps, LiveBoxes, Preview, Watching
from facevote.wire.worker_messages import Sampled
from facevote_services.tracker.outbox import Outbox
from facevote_services.tracker.views import cue_maps, preview

_WHOLE_SCAN_EVERY_S = 0.19
"""Maps and private previews need a scan of the whole frame. Other previews are cheap, so every sample gives one."""
_SUSPECT = 0.25
"""A private preview covers every cell of this strength too, whether or not it became a track."""


class LiveStreams:
    def __init__(self, camera: str, outbox: Outbox) -> None:
        self._camera, self._outbox = camera, outbox
        self._scanned_s = -math.inf
        self._preview_due = self._maps_due = False

    def plan(self, sampled: Sampled, private: bool) -> bool:
        """Decide what to show of a new sample. True means that this needs a scan of the whole frame."""
        watching, now_s = self._outbox.watching, sampled.read_at_s
        rested = now_s - self._scanned_s >= _WHOLE_SCAN_EVERY_S
        self._preview_due = self._camera in watching.previews and (rested or not private)
        self._maps_due = self._camera in watching.maps and rested
        return self._maps_due or (self._preview_due and private)

    def show(self, sampled: Sampled, tracker: CameraTracker, frame: FrameFaces, private: bool, complete: bool) -> None:
        """`complete` says that every cue that can find a face has answered for this sample."""
        outbox, sample, scan = self._outbox, sampled.sample, tracker.last_scan
        if self._camera in outbox.watching.boxes:
            outbox.send_new()  # The hub shows a face only once it knows of its event.
            frames = [tracker.faces_at(*passed) for passed in sampled.passed]
            outbox.channel.send(LiveBoxes(outbox.epoch, self._camera, [*frames, frame]))
        scanned = scan is not None and scan.time_s == sample.time_s and scan.region[2:] == sample.planes.size
        if self._preview_due:
            hidden: list[Window] | None = []
            if private:
                hidden = _suspects(tracker, sample.time_s) if complete and scanned else None
                self._scanned_s = sampled.read_at_s
            jpeg = preview(sample.planes, hidden, _preview_px(self._camera, outbox.watching))
            outbox.channel.send(Preview(outbox.epoch, self._camera, jpeg, frame, private))
        if self._maps_due and scan is not None and scanned:
            outbox.channel.send(CueMaps(outbox.epoch, self._camera, cue_maps(scan, sample, private), frame, private))
            self._scanned_s = sampled.read_at_s


def _preview_px(camera: str, watching: Watching) -> int:
    """A preview's longer side. Past three by three, tiles are small. A camera that is shown with its maps is not."""
    return 384 if len(watching.previews) > 9 and camera not in watching.maps else 640


def _suspects(tracker: CameraTracker, time_s: float) -> list[Window]:
    windows = [track.expected(time_s) for track in tracker.roster.tracks]
    scan = tracker.last_scan
    if scan is not None and scan.cells is not None and scan.combined is not None:
        windows += map(tuple, scan.cells[scan.combined >= _SUSPECT, :4].tolist())
    return windows
