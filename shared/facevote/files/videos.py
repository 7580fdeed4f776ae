"""The faces of every frame of a video file. One thread decodes and samples while another tracks."""

from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing
from functools import partial

from facevote.detection import Tracker
from facevote.faces import FrameFaces
from facevote.files.annotation import annotate
from facevote.files.batch import Item
from facevote.files.search import Search
from facevote.files.threads import ahead
from facevote.media.address import Source
from facevote.media.video import ReadOptions, Video, VideoFrame, VideoInfo
from facevote.media.writer import write_video
from facevote.vision.sampling import Sample

OnProgress = Callable[[float], None]
"""Takes the share of a file that is done."""

# Decoder threads cost up to a tenth more CPU time. A small, short file is done in a moment without them.
_ONE_THREAD_PIXELS, _ONE_THREAD_S = 1280 * 720, 60
# Fixed, because which frames count as damaged depends on it, and results must not depend on the machine.
_DECODER_THREADS = 4
_LOT_PIXELS = 8_000_000
_LARGEST_LOT = 16


def open_video(source: Source) -> tuple[Video, VideoInfo]:
    with Video(source) as video:
        info = video.info
    brief = _pixels(info) <= _ONE_THREAD_PIXELS and 0 < (info.duration_s or 0) < _ONE_THREAD_S
    return Video(source, ReadOptions(threads=1 if brief else _DECODER_THREADS)), info


def share_done(info: VideoInfo, time_s: float) -> float:
    return min(time_s / info.duration_s, 1) if info.duration_s else 0


def _lot_size(info: VideoInfo) -> int:
    """How many frames to pass between threads at once."""
    return max(min(_LOT_PIXELS // _pixels(info), _LARGEST_LOT), 1)


def track_video(
    item: Item, search: Search, *, audio: bool = True, progress: OnProgress = lambda share: None
) -> Generator[FrameFaces]:
    """Every frame's faces. If the item has an output, the marked video appears there after the last frame.

    A damaged frame has none: its smears can look like faces, and hide real ones.
    """
    tracker = Tracker(profile=search.profile, min_face_px=search.min_face_px, min_score=search.min_score)
    video, info = open_video(item.source)

    def sampled() -> Iterator[tuple[VideoFrame, Sample | None]]:
        for frame in video:
            yield frame, None if frame.damaged else tracker.sampler.sample(frame)

    with video, ExitStack() as stack:
        writer = item.output and stack.enter_context(
            write_video(item.source, item.output, audio=audio, overwrite=item.overwrite)
        )
        for frame, sample in stack.enter_context(closing(ahead(sampled(), _lot_size(info)))):
            if frame.damaged:
                found = FrameFaces(frame.index, round(frame.time_s, 6), *frame.size, ())
            else:
                found = tracker.advance(frame.index, frame.time_s, sample)
            if writer:
                writer.write(frame, partial(annotate, faces=found.faces))
            progress(share_done(info, frame.time_s))
            yield found


def _pixels(info: VideoInfo) -> int:
    return (info.width or 1) * (info.height or 1)
