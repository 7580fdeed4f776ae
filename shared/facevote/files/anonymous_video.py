"""A copy of a video with its faces hidden.

The file is decoded twice, side by side. The first reader runs ahead and keeps only frames of the analysis size, so
looking back costs no more memory at 8K than at 1080p.
"""

from contextlib import closing
from functools import partial

from facevote.effects import Effect, hide_on
from facevote.files.batch import Item
from facevote.files.covering import Covers, cover_faces
from facevote.files.moments import scanned_moments
from facevote.files.sightings import Finder
from facevote.files.threads import ahead
from facevote.files.videos import OnProgress, open_video, share_done
from facevote.media.canvas import Canvas
from facevote.media.writer import write_video


def anonymize_video(
    item: Item, finder: Finder, effect: Effect, *, audio: bool = True, progress: OnProgress = lambda share: None
) -> tuple[int, int]:
    """Write the item's output. Returns the number of frames, and of those in which something is hidden."""
    assert item.output is not None
    frames = hidden = 0
    scout, info = open_video(item.source)
    with (
        scout,
        open_video(item.source)[0] as video,
        write_video(item.source, item.output, audio=audio, overwrite=item.overwrite) as writer,
        closing(scanned_moments(scout, finder)) as moments,
        closing(ahead(cover_faces(moments, finder), 1)) as plan,
    ):
        for frame in video:
            covers = next(plan, None)
            if covers is None or covers.time_s != frame.time_s:
                raise item.source.error("it changed while it was read; wait until it is complete")
            writer.write(frame, partial(_hide, covers, effect))
            frames, hidden = frames + 1, hidden + bool(covers.boxes)
            progress(share_done(info, frame.time_s))
    return frames, hidden


def _hide(covers: Covers, effect: Effect, canvas: Canvas) -> None:
    across, down = canvas.size[0] / covers.size[0], canvas.size[1] / covers.size[1]
    hide_on(canvas, [(x * across, y * down, w * across, h * down) for x, y, w, h in covers.boxes], effect)
