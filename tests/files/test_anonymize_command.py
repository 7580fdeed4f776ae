import resource
import shutil
import signal
import subprocess

import cv2
import numpy as np
import pytest

from benchmarks.anonymize import coverage
from facevote import detect
from facevote.effects import hide
from facevote.files.anonymous_video import anonymize_video
from facevote.files.batch import plan_batch
from facevote.files.photos import anonymize_photo
from facevote.files.sightings import Finder
from facevote.media.address import parse_source
from facevote.media.video import Video
from tests.support.clips import write_clip
from tests.support.needs import FACEVOTE, reference, wait_until
from tests.support.scenes import scene


def test_a_folder_comes_out_with_no_face_and_nothing_unprocessed(facevote, photo, clip, tmp_path):
    shutil.copy(clip, tmp_path)
    (tmp_path / "names.txt").write_text("who is who")
    (tmp_path / "cut.jpg").write_bytes(photo.read_bytes()[:3000])
    (tmp_path / "cut.ts").write_bytes(b"")
    result = facevote("anonymize", tmp_path, tmp_path / "out", "--effect", "solid")
    assert result.returncode == 1 and len(result.stderr.splitlines()) == 3
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["photo.jpg", "sitter.mp4"]
    for path in (tmp_path / "out").iterdir():
        with Video(parse_source(path)) as video:
            assert all(frame.image()[65:115, 145:175].max() < 12 for frame in video)


@pytest.mark.parametrize("turn", range(4))
def test_a_photo_any_way_up(tmp_path, turn):
    image = scene(("collins", 100, 90, 70), ("hopper", 250, 60, 16), ("hopper", 318, 130, 50), size=(321, 181))
    cv2.imwrite(str(tmp_path / "a.png"), np.rot90(image, turn))
    anonymize_photo(plan_batch([str(tmp_path / "a.png")], str(tmp_path / "b.png")).items[0], Finder(), "solid")
    after = np.rot90(cv2.imread(str(tmp_path / "b.png")), -turn)
    assert not after[55:125, 72:128].any() and not after[52:68, 244:256].any() and not after[105:155, 300:].any()
    assert (after[:, :20] == image[:, :20]).all()


def test_a_rotated_video_with_wide_pixels_is_hidden_in_the_right_place(tmp_path):
    stored = cv2.resize(np.rot90(scene(("collins", 60, 100, 60), size=(180, 320)), -1).copy(), (160, 180))
    source = write_clip(tmp_path / "a.mp4", [stored] * 3, rotation=90, options={"x264-params": "sar=2/1"})
    anonymize_video(plan_batch([str(source)], str(tmp_path / "b.mp4")).items[0], Finder(), "pixelate")
    with Video(parse_source(source)) as before, Video(parse_source(tmp_path / "b.mp4")) as after:
        original, hidden = next(iter(before)).image(), next(iter(after)).image()
    expected = original.copy()
    hide(expected, [face.box for face in detect(original)], "pixelate")
    face = np.s_[70:130, 36:84]
    assert hidden.shape == (320, 180, 3)
    assert cv2.absdiff(hidden, expected)[face].mean() < 0.7 * cv2.absdiff(hidden, original)[face].mean()


def test_a_face_behind_a_magazine_stays_covered(tmp_path):
    source = reference("data/video/otb_faceocc1.mp4")
    anonymize_video(plan_batch([str(source)], str(tmp_path / "out.mp4")).items[0], Finder(), "solid")
    boxes, frame = coverage(source, tmp_path / "out.mp4")
    assert boxes >= 0.99 and frame < 0.4


@pytest.mark.parametrize("stage", ["scan", "look_again"])
def test_a_failed_stage_leaves_no_output(tmp_path, monkeypatch, stage):
    def fail(*_):
        raise RuntimeError("the network failed")

    source = write_clip(
        tmp_path / "a.mp4", [scene(("collins", 80, 60, 50), size=(160, 120))] * 70 + [scene(size=(160, 120))]
    )
    finder, calls = Finder(), iter(range(20 if stage == "scan" else 0))
    works = getattr(finder, stage)
    monkeypatch.setattr(finder, stage, lambda *given: (fail if next(calls, None) is None else works)(*given))
    with pytest.raises(RuntimeError, match="network failed"):
        anonymize_video(plan_batch([str(source)], str(tmp_path / "b.mp4")).items[0], finder, "blur")
    assert list(tmp_path.iterdir()) == [source]


def test_a_full_disk_leaves_the_old_output_and_no_other(facevote, photo, clip, tmp_path):
    shutil.copy(clip, tmp_path)
    (output := tmp_path / "out").mkdir()
    (output / "sitter.mp4").write_text("old")
    result = facevote(
        *("anonymize", tmp_path, output, "--overwrite"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000)),
    )
    assert result.returncode == 1
    assert ["cannot be written" in line for line in result.stderr.splitlines()] == [True, True]
    assert [path.read_text() for path in output.iterdir()] == ["old"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_nothing(clip, ffmpeg, tmp_path, number):
    ffmpeg("-stream_loop 600 -i", clip, "-c copy", tmp_path / "long.mp4")
    (output := tmp_path / "out").mkdir()
    with subprocess.Popen(
        [FACEVOTE, "anonymize", tmp_path / "long.mp4", output / "a.mp4"],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            wait_until(lambda: any(path.stat().st_size for path in output.iterdir()), 90)
        finally:
            process.send_signal(number)
        assert (process.stderr.read(), process.wait()) == (b"", 128 + number)
    assert not list(output.iterdir())
