import gc
import random
import weakref

import numpy as np
import pytest

from facevote.media import drafts
from facevote.media.address import parse_source
from facevote.media.video import Video
from tests.support.clips import copy_packets, moving_square, write_clip

COARSE = {
    "libx264": {"crf": "35"},
    "libx265": {"crf": "35", "x265-params": "log-level=none:pools=none:bframes=0:scenecut=0:keyint=25"},
}


def read(path, is_empty=None):
    """Every frame. `is_empty` is asked with the index of the frame that is about to be decoded."""
    frames = []
    with Video(parse_source(path)) as video:
        if is_empty:
            video.decoder.draft_while(lambda: is_empty(len(frames)))
        for frame in video:
            frames.append(frame)
    return frames


def drafted(path, is_empty):
    """The indices of the frames that differ from those of exact decoding, which must otherwise be the same."""
    exact, frames = read(path), read(path, is_empty)
    assert [(f.index, f.time_s, f.size, f.damaged) for f in frames] == [
        (f.index, f.time_s, f.size, f.damaged) for f in exact
    ]
    pairs = zip(frames, exact, strict=True)
    return {one.index for one, other in pairs if not np.array_equal(one.raw.to_ndarray(), other.raw.to_ndarray())}


@pytest.fixture(scope="module", params=COARSE)
def clip(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("drafts") / "a.ts"
    return write_clip(path, moving_square(150), codec=request.param, options=COARSE[request.param])


def test_frames_are_exact_from_the_moment_that_the_scene_is_not_empty(clip):
    rough = drafted(clip, lambda index: not 60 <= index < 90)
    assert rough & set(range(26, 60)) and rough & set(range(101, 150))
    assert not rough & {*range(25), *range(60, 100)}


@pytest.mark.parametrize("seed", range(8))
def test_no_frame_of_any_visit_is_a_draft(clip, seed):
    chance = random.Random(seed)
    starts = [chance.choice([chance.randrange(150), 25 * chance.randrange(6)]) for _ in range(3)]
    visits = {index for start in starts for index in range(start, start + chance.randint(1, 12))}
    rough = drafted(clip, lambda index: index not in visits)
    assert rough and not rough & visits


def test_a_lost_packet_is_damage_in_a_draft_too(tmp_path):
    whole = write_clip(tmp_path / "a.ts", moving_square(100), options=COARSE["libx264"])
    path = copy_packets(whole, tmp_path / "b.ts", lambda index: index != 55)
    assert any(frame.damaged for frame in read(path))
    assert not drafted(path, lambda index: index < 65) & set(range(74, 99))


@pytest.mark.parametrize("options", [{"bf": "2"}, {"intra-refresh": "1"}], ids=["B-frames", "no whole keyframes"])
def test_a_stream_that_could_not_be_caught_up_is_never_drafted(tmp_path, options):
    path = write_clip(tmp_path / "a.ts", moving_square(100), options=COARSE["libx264"] | options)
    assert not drafted(path, lambda index: True)


def test_a_stream_that_would_take_long_to_catch_up_is_never_drafted(clip, monkeypatch):
    monkeypatch.setattr(drafts, "_LONGEST_CATCH_UP_S", 0)
    assert not drafted(clip, lambda index: True)


def test_held_packets_are_bounded_when_keyframes_stop(tmp_path):
    options = COARSE["libx264"]
    parts = [
        write_clip(tmp_path / f"{every}.h264", moving_square(count), keyframe_every=every, options=options)
        for count, every in ((20, 10), (80, 1000))
    ]
    (path := tmp_path / "both.h264").write_bytes(b"".join(part.read_bytes() for part in parts))
    assert 30 < max(drafted(path, lambda index: True)) < 40


def test_a_change_of_size_while_drafting_reaches_the_exact_codec(tmp_path):
    parts = [
        write_clip(tmp_path / f"{size[0]}.h264", moving_square(75, size), options=COARSE["libx264"])
        for size in ((160, 96), (96, 160))
    ]
    (path := tmp_path / "both.h264").write_bytes(b"".join(part.read_bytes() for part in parts))
    assert 75 < max(drafted(path, lambda index: index < 110)) < 110


def test_a_closed_stream_is_freed_without_the_garbage_collector(clip):
    # The collector may not run for hours, and each reconnection would keep two codecs' frames until then.
    gc.disable()
    try:
        with Video(parse_source(clip)) as video:
            video.decoder.draft_while(lambda: True)
            assert len(list(video)) == 150
            decoder = weakref.ref(video.decoder)
        del video
        assert decoder() is None
    finally:
        gc.enable()
