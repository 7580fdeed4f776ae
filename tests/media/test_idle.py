import numpy as np
import pytest

from facevote.media.address import parse_source
from facevote.media.idle import IdleReader
from facevote.media.video import Video
from tests.support.clips import moving_square, write_clip

VISIT = range(60, 90)


def has_square(frame):
    return bool((frame.glance((40, 24)) > 245).any())


def watch(path, **limits):
    """The frames that idle mode gives to a caller who finds the scene empty while it shows no square."""
    seen = []
    with Video(parse_source(path)) as video:
        for frame in IdleReader(video, lambda: not (seen and has_square(seen[-1])), has_square, **limits):
            seen.append(frame)
    return seen


def every_frame(path):
    with Video(parse_source(path)) as video:
        return list(video)


def assert_same(frames, whole):
    for frame in frames:
        assert frame.time_s == pytest.approx(whole[frame.index].time_s)
        assert np.array_equal(frame.image(), whole[frame.index].image())
        assert not frame.damaged


@pytest.mark.parametrize(("name", "b_frames"), [("a.mp4", "0"), ("a.mp4", "2"), ("a.h264", "0"), ("a.ts", "2")])
def test_only_keyframes_until_one_differs_and_then_the_whole_visit(tmp_path, name, b_frames):
    path = write_clip(tmp_path / name, moving_square(160, visible=VISIT), options={"bf": b_frames}, rotation=90)
    frames = watch(path)
    # The first group shows how the stream is laid out, and the last is decoded because the stream ends.
    assert [frame.index for frame in frames] == [*range(26), *range(50, 101), 125, *range(150, 160)]
    assert_same(frames, every_frame(path))


def test_open_groups_of_pictures_keep_their_numbers(tmp_path):
    options = {"x265-params": "log-level=none:pools=none:bframes=4:b-adapt=0:scenecut=0:keyint=23"}
    path = write_clip(tmp_path / "a.mp4", moving_square(160, visible=VISIT), codec="libx265", options=options)
    frames = watch(path)
    assert [frame.index for frame in frames if has_square(frame)] == list(VISIT)
    assert len(frames) < 120
    assert_same([frame for frame in frames if not frame.keyframe], every_frame(path))


def test_past_the_bound_packets_are_decoded_and_not_dropped(tmp_path):
    path = write_clip(tmp_path / "a.mp4", moving_square(80, visible=()))
    frames = watch(path, max_held_bytes=4000)
    assert [frame.index for frame in frames] == list(range(80))
    assert_same(frames, every_frame(path))


def test_a_stream_without_keyframes_is_decoded_whole(tmp_path):
    path = write_clip(tmp_path / "a.ts", moving_square(120, visible=VISIT), options={"intra-refresh": "1"})
    frames = watch(path)
    assert len(frames) == 120
    assert_same(frames, every_frame(path))


def test_a_held_visit_is_given_at_twice_its_pace_and_the_empty_frames_before_it_at_once(tmp_path):
    path, seen, counts = write_clip(tmp_path / "a.mp4", moving_square(125, visible=range(60, 125))), [], []
    with Video(parse_source(path)) as video:
        reader = IdleReader(video, lambda: not (seen and has_square(seen[-1])), has_square)
        for packet in video.packets():
            before = len(seen)
            seen.extend(reader.decode(packet))
            counts.append(len(seen) - before)
    # The keyframe at 75 shows the square. Frames 51 to 61 come with it, and the other 14 are made up one a packet.
    assert counts[75:125] == [11] + [2] * 14 + [1] * 35
