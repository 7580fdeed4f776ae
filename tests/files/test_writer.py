"""What a rewritten file keeps and drops, as FFmpeg's own programs see it."""

import json
import subprocess
from operator import methodcaller

import av
import cv2
import numpy as np
import pytest
from PIL import Image, ImageCms

from facevote.errors import FacevoteError
from facevote.media.address import parse_source
from facevote.media.containers import CONTAINERS
from facevote.media.photo import read_photo
from facevote.media.photo_writer import PHOTO_FORMATS, write_photo
from facevote.media.video import Video
from facevote.media.writer import write_video
from tests.support.clips import colour_card, write_clip
from tests.support.needs import program, reference


def rewrite(path, output, paint=lambda canvas: None, **options):
    source = parse_source(path)
    with Video(source) as video, write_video(source, output, **options) as writer:
        for frame in video:
            writer.write(frame, paint)
    return output


def frames(path):
    with Video(parse_source(path)) as video:
        return list(video)


def probe(path):
    command = [program("ffprobe"), "-v", "quiet", "-show_streams", "-show_format", "-show_chapters", "-of", "json"]
    return json.loads(subprocess.check_output([*command, path]))


def beep_after_flash_s(path):
    """On the file's own clock, as a player has it."""
    with av.open(str(path)) as file:
        shown = list(file.decode(video=0))
        flash = next(i for i, frame in enumerate(shown) if frame.to_ndarray(format="gray").mean() > 128)
        fixed = CONTAINERS[path.suffix].fixed_rate
        flash_s = (
            float(file.streams.video[0].start_time * shown[0].time_base) + flash / 25 if fixed else shown[flash].time
        )
    with av.open(str(path)) as file:
        to_mono = av.AudioResampler("flt", "mono")
        for frame in (mono for part in file.decode(audio=0) for mono in to_mono.resample(part)):
            if len(loud := np.flatnonzero(abs(frame.to_ndarray()[0]) > 0.2)):
                return frame.time + loud[0] / frame.sample_rate - flash_s
    raise AssertionError("no beep")


@pytest.fixture
def clapper(tmp_path, ffmpeg):
    """A rotated clip of variable rate that flashes and beeps at 1.2 s. Its picture or its sound starts late."""

    def make(name, codec, late="sound"):
        times_s = [0, 0.04, 0.08, 0.6, 0.64, 1.2, 1.24, 1.6]
        images = [np.full((48, 64), 255 * (time_s >= 1.2), np.uint8) for time_s in times_s]
        silent = write_clip(tmp_path / "silent.mp4", images, times_s=times_s, rotation=90)
        picture_s, sound_s = (0, 0.3) if late == "sound" else (0.3, 0)
        beep = f"aevalsrc='gte(t,{1.2 + picture_s - sound_s})*sin(4000*t)':d=1.8:s=44100"
        inputs = f"-itsoffset {picture_s} -i", silent, f"-itsoffset {sound_s} -f lavfi -i {beep}"
        ffmpeg(*inputs, f"-c:v copy -c:a {codec}", tmp_path / name)
        return tmp_path / name

    return make


@pytest.mark.parametrize("suffix", CONTAINERS)
@pytest.mark.parametrize(("name", "codec", "late"), [("a.mp4", "aac", "sound"), ("a.mov", "pcm_s16le", "picture")])
def test_sound_stays_in_step_at_a_variable_rate(clapper, tmp_path, name, codec, late, suffix):
    source = clapper(name, codec, late)
    output = rewrite(source, tmp_path / f"out{suffix}")
    assert abs(beep_after_flash_s(source)) < 0.01
    assert abs(beep_after_flash_s(output)) < (0.01 if suffix in (".mp4", ".mov", ".mkv") else 0.05)
    assert {frame.size for frame in frames(output)} == {(48, 64)}
    assert CONTAINERS[suffix].fixed_rate or len(frames(output)) == 8


def test_sound_is_copied_untouched_or_dropped(clapper, tmp_path, ffmpeg):
    source = clapper("a.mp4", "aac")
    kept = rewrite(source, tmp_path / "kept.mp4")
    assert ffmpeg("-i", kept, "-vn -c copy -f data -map 0:a -") == ffmpeg(
        "-i", source, "-vn -c copy -f data -map 0:a -"
    )
    assert [frame.time_s for frame in frames(kept)] == [frame.time_s for frame in frames(source)]
    assert len(probe(rewrite(source, tmp_path / "mute.mp4", audio=False))["streams"]) == 1


@pytest.mark.parametrize("suffix", [".mp4", ".avi"])
@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
def test_paint_lands_upright(tmp_path, rotation, mirror, suffix):
    source = write_clip(tmp_path / "a.mp4", [colour_card()] * 2, rotation=rotation, mirror=mirror)

    def paint(canvas):
        for plane, value in zip(canvas.planes, canvas.values((255, 0, 255)), strict=True):
            plane[: plane.shape[0] // 2, : plane.shape[1] // 4] = value

    expected = frames(source)[1].image()
    expected[: expected.shape[0] // 2, : expected.shape[1] // 4] = 255, 0, 255
    assert cv2.absdiff(frames(rewrite(source, tmp_path / f"b{suffix}", paint))[1].image(), expected).mean() < 3


@pytest.mark.parametrize(
    ("coding", "size"),
    [
        ("-pix_fmt yuv420p -colorspace bt709 -color_primaries bt709 -color_trc bt709", (160, 96)),
        ("-pix_fmt yuv420p10le -colorspace bt2020nc -color_primaries bt2020 -color_trc arib-std-b67", (160, 96)),
        ("-pix_fmt yuv422p -colorspace bt709 -color_range pc", (160, 96)),
        ("-pix_fmt yuv420p -vf setsar=4/3", (161, 95)),
        ("-pix_fmt bgr0", (160, 96)),
        ("-pix_fmt gray", (160, 96)),
    ],
)
def test_size_and_colours_are_kept(tmp_path, ffmpeg, coding, size):
    cv2.imwrite(str(tmp_path / "card.png"), colour_card(size))
    ffmpeg("-i", tmp_path / "card.png", f"-c:v ffv1 {coding}", source := tmp_path / "a.mkv")
    (before,), (after,) = frames(source), frames(output := rewrite(source, tmp_path / "b.mp4"))
    assert cv2.absdiff(before.image(), after.image()).mean() < 2.5
    if "-colorspace" in coding:
        tags = [[probe(path)["streams"][0].get(key) for key in _TAGS] for path in (source, output)]
        assert tags[0] == tags[1]
    pasted = rewrite(source, tmp_path / "c.mp4", methodcaller("paste", 255 - before.image()))
    assert cv2.absdiff(255 - before.image(), frames(pasted)[0].image()).mean() < 2.5


_TAGS = "color_space", "color_primaries", "color_transfer", "width", "height"


@pytest.mark.parametrize("suffix", CONTAINERS)
def test_wide_pixels_are_shown_at_the_same_size(tmp_path, suffix):
    source = write_clip(tmp_path / "a.mp4", [colour_card()] * 12, rotation=90, options={"x264-params": "sar=3/2"})
    width, height = frames(rewrite(source, tmp_path / f"b{suffix}"))[0].size
    assert width / height == 96 / 240


def test_frames_of_another_size_are_scaled(tmp_path):
    parts = [write_clip(tmp_path / f"{size[0]}.ts", [colour_card(size)] * 3) for size in ((160, 96), (96, 160))]
    (tmp_path / "both.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    after = frames(rewrite(tmp_path / "both.ts", tmp_path / "out.mp4"))
    assert len(after) == 6
    assert all(cv2.absdiff(frame.image(), colour_card()).mean() < 4 for frame in after)


def test_nothing_but_picture_and_sound_is_carried(clip, photo, tmp_path, ffmpeg):
    (tmp_path / "words.srt").write_text("1\n00:00:00,000 --> 00:00:01,000\nSECRET\n")
    inputs = "-i", clip, "-i", photo, "-i", tmp_path / "words.srt", "-f lavfi -i sine=d=1"
    streams = "-map 0 -map 0 -map 1 -map 2 -map 3 -c:v copy -c:s mov_text -disposition:v:2 attached_pic"
    tags = "-timecode 01:00:00:00 -metadata location=+48.8577+002.2950/ -metadata title=SECRET"
    ffmpeg(*inputs, streams, tags, "-metadata:s:a handler_name=SECRET", source := tmp_path / "rich.mp4")
    assert len(probe(source)["streams"]) >= 6 and "48.85" in str(probe(source))
    output = rewrite(source, tmp_path / "bare.mp4")
    assert [stream["codec_type"] for stream in probe(output)["streams"]] == ["video", "audio"]
    assert b"SECRET" not in output.read_bytes() and "48.85" not in str(probe(output))


@pytest.mark.parametrize("name", ["no_first_keyframe.ts", "non_square_pixels.mpg", "phone_rotated.mov", "raw_hevc.265"])
def test_ordinary_files_keep_their_frames_and_sound(name, tmp_path):
    source = reference(f"data/ordinary/{name}")
    before, after = frames(source), frames(output := rewrite(source, tmp_path / "out.mp4"))
    assert [frame.size for frame in after] == [frame.size for frame in before]
    assert [frame.time_s for frame in after] == pytest.approx([frame.time_s for frame in before], abs=0.002)
    sounds = [
        [float(s["duration"]) for s in probe(p)["streams"] if s["codec_type"] == "audio"] for p in (source, output)
    ]
    assert sounds[1] == pytest.approx(sounds[0], abs=0.1)


@pytest.mark.parametrize("suffix", PHOTO_FORMATS)
def test_a_photo_keeps_its_pixels_and_colour_profile_only(tmp_path, suffix):
    exif, profile = Image.Exif(), ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    exif.update({0x0112: 6, 0x010E: "SECRET"})
    Image.fromarray(colour_card()).save(source := tmp_path / "a.jpg", exif=exif, icc_profile=profile, comment="SECRET")
    write_photo(output := tmp_path / f"b{suffix}", read_photo(source), like=source)
    assert cv2.absdiff(read_photo(output), read_photo(source)).mean() < 6
    assert b"SECRET" not in output.read_bytes()
    if suffix in (".jpg", ".png", ".webp", ".tif"):
        assert Image.open(output).info["icc_profile"] == profile


def test_pages_are_not_dropped_in_silence(tmp_path):
    page = Image.fromarray(colour_card())
    page.save(source := tmp_path / "a.tif", save_all=True, append_images=[page])
    with pytest.raises(FacevoteError, match="several pages"):
        write_photo(tmp_path / "b.tif", read_photo(source), like=source)


@pytest.mark.parametrize(("pixels", "suffix"), [("yuv420p", ".mp4"), ("yuv420p10le", ".mkv"), ("yuv420p", ".webm")])
def test_frames_too_large_to_hold_many_of_are_written(tmp_path, monkeypatch, pixels, suffix):
    monkeypatch.setattr("facevote.media.writer._HELD_PIXELS", 1)
    source = write_clip(tmp_path / "a.mp4", [colour_card()] * 5, pixel_format=pixels)
    assert len(frames(rewrite(source, tmp_path / f"b{suffix}"))) == 5
