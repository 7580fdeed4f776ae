import shutil
import subprocess
from itertools import pairwise

import av
import cv2
import numpy as np
import pytest

from facevote.errors import SourceError
from facevote.media import opening, video
from facevote.media.address import parse_source
from facevote.media.photo import is_photo
from facevote.media.probe import probe
from facevote.media.video import ReadOptions, Video
from facevote.vision.planes import Planes
from tests.support.clips import colour_card, copy_packets, moving_square, write_clip
from tests.support.needs import program, reference

CARD = colour_card()


def read(path, **options):
    with Video(parse_source(path), ReadOptions(**options)) as clip:
        return list(clip)


def ffmpeg(*arguments):
    subprocess.run([program("ffmpeg"), "-nostdin", "-v", "error", *map(str, arguments)], check=True)


def assert_alike(actual, expected, levels=3.0):
    assert actual.shape == expected.shape
    assert actual.dtype == np.uint8
    assert np.abs(actual.astype(int) - expected).mean() < levels


def assert_shows(frame, image, levels=3.0):
    planes = Planes.from_image(image)
    assert frame.size == image.shape[1::-1]
    assert_alike(frame.image(), image, levels)
    assert_alike(frame.planes().luma, planes.luma, levels + 2)
    assert_alike(frame.planes().chroma, planes.chroma, levels)
    assert_alike(frame.planes((40, 24)).chroma, planes.resized((40, 24)).chroma, levels)
    assert_alike(frame.glance((20, 12)), cv2.resize(planes.luma, (20, 12)), levels + 2)
    assert_alike(frame.image((13, 7, 41, 30)), frame.image()[7:37, 13:54], 0.2)
    assert frame.image((-5, -5, 15, 25)).shape == (20, 10, 3)


@pytest.mark.parametrize(
    ("name", "codec", "pixels"),
    [
        ("a.mp4", "libx264", "yuv420p"),
        ("a.mov", "libx264", "yuv422p10le"),
        ("a.ts", "libx264", "yuvj420p"),
        ("a.h264", "libx264", "yuv444p"),
        ("a.mkv", "libx265", "yuv420p10le"),
        ("a.hevc", "libx265", "yuv420p"),
        ("a.webm", "libvpx-vp9", "yuv420p"),
        ("av1.mp4", "libsvtav1", "yuv420p"),
        ("a.avi", "mjpeg", "yuvj422p"),
        ("a.mjpeg", "mjpeg", "yuvj420p"),
        ("a.wmv", "wmv2", "yuv420p"),
        ("nv12.nut", "rawvideo", "nv12"),
        ("webcam.avi", "rawvideo", "yuyv422"),
        ("rgb.mov", "png", "rgb24"),
        ("a.apng", "apng", "rgb24"),
    ],
)
def test_formats_give_the_same_picture_and_times(tmp_path, name, codec, pixels):
    path = write_clip(tmp_path / name, [CARD] * 6, codec=codec, pixel_format=pixels)
    frames = read(path)
    assert not is_photo(path)
    assert [(frame.index, round(frame.time_s, 3), frame.damaged) for frame in frames] == [
        (index, round(index / 25, 3), False) for index in range(6)
    ]
    assert_shows(frames[-1], CARD)


@pytest.mark.parametrize("matrix", ["bt709", "smpte170m", "bt2020nc"])
@pytest.mark.parametrize("levels", ["tv", "pc"])
def test_colours_follow_the_matrix_and_range(tmp_path, matrix, levels):
    cv2.imwrite(tmp_path / "card.png", CARD)
    scale = f"scale=out_color_matrix={matrix.removesuffix('nc')}:out_range={levels},format=yuv420p"
    ffmpeg(
        "-i",
        tmp_path / "card.png",
        "-vf",
        scale,
        "-colorspace",
        matrix,
        "-color_range",
        levels,
        "-crf",
        8,
        tmp_path / "a.mp4",
    )
    frame = read(tmp_path / "a.mp4")[0]
    assert_alike(frame.image(), CARD, 2.5)
    assert_alike(frame.planes().chroma, Planes.from_image(CARD).chroma, 1.5)


def test_odd_sizes_and_grey(tmp_path):
    odd = colour_card((161, 97))
    assert_shows(read(write_clip(tmp_path / "a.webm", [odd], codec="libvpx-vp9"))[0], odd)
    grey = cv2.cvtColor(CARD, cv2.COLOR_BGR2GRAY)
    frame = read(write_clip(tmp_path / "a.avi", [grey], codec="rawvideo", pixel_format="gray"))[0]
    assert_shows(frame, cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR), 1)


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
@pytest.mark.parametrize("mirror", [False, True])
def test_rotation_and_mirroring_are_applied_as_ffmpeg_plays_them(tmp_path, rotation, mirror):
    path = write_clip(tmp_path / "a.mp4", [CARD], rotation=rotation, mirror=mirror)
    expected = np.rot90(CARD, rotation // 90)
    expected = np.ascontiguousarray(expected[:, ::-1] if mirror else expected)
    with Video(parse_source(path)) as clip:
        assert (clip.info.width, clip.info.height) == expected.shape[1::-1]
        assert_shows(next(iter(clip)), expected)


@pytest.mark.parametrize("how", [("-vf", "setsar=2"), ("-c", "copy", "-aspect", "160:96")])
def test_non_square_pixels_are_stretched(tmp_path, how):
    ffmpeg("-i", write_clip(tmp_path / "narrow.mp4", [cv2.resize(CARD, (80, 96))]), *how, tmp_path / "a.mkv")
    assert_shows(read(tmp_path / "a.mkv")[0], CARD, 4)


def test_interlaced_frames_have_no_comb(tmp_path):
    combed = CARD.copy()
    combed[1::2] = 0
    source = write_clip(tmp_path / "a.mkv", [combed], codec="ffv1", pixel_format="yuv444p")
    ffmpeg("-i", source, "-vf", "setfield=tff", "-flags", "+ildct+ilme", "-c", "libx264", "-crf", 4, tmp_path / "a.ts")
    assert_shows(read(tmp_path / "a.ts")[0], CARD)


def test_a_stream_may_change_size_and_restart_its_clock(tmp_path):
    sizes = [(640, 360), (1280, 720), (360, 640)]
    parts = [write_clip(tmp_path / "part.ts", [colour_card(size)] * 10).read_bytes() for size in sizes]
    (tmp_path / "a.ts").write_bytes(b"".join(parts))
    frames = read(tmp_path / "a.ts")
    assert [frame.size for frame in frames] == [size for size in sizes for _ in range(10)]
    assert [frame.time_s for frame in frames] == pytest.approx(np.arange(30) / 25)
    assert not any(frame.damaged for frame in frames if frame.keyframe)
    assert_shows(frames[-1], colour_card(sizes[-1]))


def test_pauses_are_kept_and_jumps_are_not(tmp_path):
    frames = read(write_clip(tmp_path / "a.mkv", [CARD] * 5, times_s=[2, 2.04, 32, 7200, 7200.04]))
    assert [frame.time_s for frame in frames] == pytest.approx([0, 0.04, 30, 30.04, 30.08], abs=0.02)


@pytest.mark.parametrize("name", ["a.mp4", "a.avi", "a.h264"])
@pytest.mark.parametrize("threads", [1, 2])
def test_reordered_frames_keep_an_even_pace(tmp_path, name, threads):
    frames = read(write_clip(tmp_path / name, moving_square(40), options={"bf": "3"}), threads=threads)
    assert [frame.time_s for frame in frames] == pytest.approx(np.arange(40) / 25)
    assert not any(frame.damaged for frame in frames)


@pytest.mark.parametrize("name", ["a.mp4", "a.ts", "a.h264"])
def test_a_lost_frame_is_damage_until_the_next_keyframe(tmp_path, name):
    whole = write_clip(tmp_path / "whole.mp4", moving_square(60))
    frames = read(copy_packets(whole, tmp_path / name, keep=lambda index: index != 10))
    assert [frame.damaged for frame in frames] == [False] * 10 + [True] * 14 + [False] * 35


def test_hevc_keeps_its_frames_after_a_loss_and_marks_them(tmp_path):
    options = {"x265-params": "log-level=none:pools=none:bframes=0:open-gop=0:scenecut=0"}
    whole = write_clip(tmp_path / "whole.mp4", moving_square(60), codec="libx265", options=options)
    frames = read(copy_packets(whole, tmp_path / "a.mp4", keep=lambda index: index != 10))
    assert [frame.damaged for frame in frames] == [False] * 10 + [True] * 14 + [False] * 35


def test_damage_ends_in_a_stream_without_keyframes(tmp_path):
    whole = write_clip(tmp_path / "whole.mp4", moving_square(150), options={"intra-refresh": "1"})
    frames = read(copy_packets(whole, tmp_path / "a.ts", keep=lambda index: index != 10))
    assert [frames[index].damaged for index in (9, 10, 20, -1)] == [False, True, True, False]


@pytest.mark.parametrize(
    ("name", "codec"), [("a.mp4", "libx264"), ("a.mkv", "libx264"), ("a.avi", "mjpeg"), ("a.wmv", "wmv2")]
)
def test_a_truncated_file_gives_what_it_has_and_then_says_so(tmp_path, name, codec):
    noise = np.random.default_rng(0).integers(0, 255, (30, 48, 64, 3), np.uint8)
    pixels = "yuvj420p" if codec == "mjpeg" else "yuv420p"
    path = write_clip(
        tmp_path / name, noise, codec=codec, pixel_format=pixels, container_options={"movflags": "faststart"}
    )
    assert len(read(path)) == 30
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    frames = []
    with pytest.raises(SourceError, match="cut short"), Video(parse_source(path)) as clip:
        frames.extend(clip)
    assert 5 < len(frames) < 30


def test_an_avi_that_lost_only_its_index_is_whole(tmp_path):
    path = write_clip(tmp_path / "a.avi", moving_square(9))
    path.write_bytes(path.read_bytes().rpartition(b"idx1")[0])
    assert len(read(path)) == 9


def test_what_is_no_video_gets_its_cause(tmp_path):
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "notes.txt").write_text("Some notes.\n" * 500)
    (tmp_path / "cut.mp4").write_bytes(write_clip(tmp_path / "a.mp4", moving_square(30)).read_bytes()[:900])
    ffmpeg("-f", "lavfi", "-i", "sine=d=0.2", tmp_path / "sound.m4a")
    causes = {"empty.mp4": "empty", "notes.txt": "not a video", "cut.mp4": "cut short", "sound.m4a": "only sound"}
    for name, cause in (causes | {"gone.mp4": "no such file", ".": "folder"}).items():
        with pytest.raises(SourceError, match=f": .*{cause}"):
            read(tmp_path / name)


@pytest.mark.parametrize(
    "name", ["a b é.mp4", "frame%03d.png", "concat:a.ts|b.ts", "pipe:0", "12:30.m3u8", "a?b=c.mp4"]
)
def test_a_name_is_only_a_name(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    shutil.move(write_clip(tmp_path / "clip.mp4", [CARD] * 2), name)
    assert len(read(name)) == 2


@pytest.mark.parametrize(
    "text",
    ["ffconcat version 1.0\nfile a.ts\n", "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\na.ts\n#EXT-X-ENDLIST\n"],
)
def test_a_playlist_opens_no_other_file(tmp_path, monkeypatch, text):
    monkeypatch.chdir(tmp_path)
    write_clip(tmp_path / "a.ts", [CARD] * 9)
    (tmp_path / "list.m3u8").write_text(text)
    with av.open("list.m3u8") as unguarded:
        assert next(unguarded.decode(video=0))
    with pytest.raises(SourceError, match="playlists are not read"):
        read("list.m3u8")


@pytest.mark.parametrize("name", ["a.mp4", "a.h264"])
def test_frames_past_the_limit_are_refused(tmp_path, monkeypatch, name):
    path = write_clip(tmp_path / name, [CARD] * 3)
    monkeypatch.setattr(video, "MAX_FRAME_PIXELS", 10_000)
    monkeypatch.setitem(opening.DECODER_OPTIONS, "max_pixels", "10000")
    with pytest.raises(SourceError, match="million pixels"):
        read(path)


def test_scrambled_files_give_frames_or_one_line(tmp_path):
    random = np.random.default_rng(1)
    outcomes = set()
    for name in ("a.mp4", "a.mkv", "a.ts", "a.avi", "a.h264"):
        clean = np.fromfile(write_clip(tmp_path / name, moving_square(12)), np.uint8)
        for count in (2, 5, 10, 20, 50, 200) * 4:
            data = clean.copy()
            data[random.integers(0, len(data), count)] = random.integers(0, 256, count)
            data.tofile(tmp_path / "scrambled")
            try:
                outcomes.update(frame.planes((16, 16)).size for frame in read(tmp_path / "scrambled"))
            except SourceError as error:
                outcomes.add(str(error).count("\n"))
    assert outcomes == {(16, 16), 0}


def test_absent_hardware_and_cameras_are_named(tmp_path):
    path = write_clip(tmp_path / "a.mp4", [CARD])
    with pytest.raises(SourceError, match="no hardware decoder 'abacus'"):
        read(path, hardware_decoder="abacus")
    with pytest.raises(SourceError, match="hardware decoder 'drm'"):
        read(path, hardware_decoder="drm")
    with pytest.raises(SourceError, match=r"local camera.*no such file"):
        read("987")


def test_probe_gives_the_facts_and_a_small_upright_picture(tmp_path):
    card = colour_card((720, 1280))
    found = probe(parse_source(write_clip(tmp_path / "a.mp4", [card] * 5, rotation=90)))
    assert found.info == video.VideoInfo(1280, 720, "h264", 25, 0.2, 5)
    assert_alike(cv2.imdecode(np.frombuffer(found.jpeg, np.uint8), 1), cv2.resize(np.rot90(card), (640, 360)))


@pytest.mark.parametrize(
    ("name", "size", "count"),
    [
        ("grey.avi", (176, 144), 1),
        ("hevc_10bit.mp4", (200, 200), 30),
        ("no_duration.webm", (1280, 720), 74),
        ("no_first_keyframe.ts", (626, 352), 15),
        ("non_square_pixels.mpg", (501, 288), 36),
        ("phone_rotated.mov", (720, 1280), 14),
        ("raw_hevc.265", (385, 288), 60),
        ("variable_rate.mp4", (3026, 1386), 63),
    ],
)
def test_ordinary_files(name, size, count):
    with Video(parse_source(reference(f"data/ordinary/{name}"))) as clip:
        seen = [(frame.time_s, frame.size, frame.planes((64, 64)).size) for frame in clip]
    assert [facts[1:] for facts in seen] == [(size, (64, 64))] * count
    assert all(earlier[0] < later[0] for earlier, later in pairwise(seen))
