import contextlib
import json
import os
import pty
import shutil
import subprocess
import sys

import cv2
import pytest

from facevote import Tracker
from facevote.media.address import parse_source
from facevote.media.video import Video
from tests.support.clips import copy_packets, write_clip
from tests.support.needs import FACEVOTE, reference
from tests.support.scenes import scene


def lines(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_json_has_a_line_for_each_photo_and_frame(facevote, photo, clip):
    result = facevote("detect", "--json", photo, clip, photo)
    assert (result.returncode, result.stderr) == (0, "")
    first, *frames, last = lines(result)
    assert first == last and list(first) == ["source", "frame", "time_s", "width", "height", "faces"]
    (face,) = first["faces"]
    assert list(face) == ["track", "box", "score", "landmarks", "votes"] and face["track"] is None
    assert face["box"] == pytest.approx([137, 60, 46, 60], abs=8)
    assert [(line["frame"], line["time_s"]) for line in frames] == [(i, i / 25) for i in range(25)]
    # The threads change nothing: the result is that of one tracker, fed frame by frame.
    tracker = Tracker()
    with Video(parse_source(clip)) as video:
        expected = [[[face.track, list(face.box)] for face in tracker.look_at(frame).faces] for frame in video]
    assert expected[-1]
    assert [[[face["track"], face["box"]] for face in line["faces"]] for line in frames] == expected


def test_bad_files_get_a_line_each_and_the_rest_is_done(facevote, ffmpeg, photo, clip, tmp_path):
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "text.jpg").write_text("no picture")
    (tmp_path / "cut.jpg").write_bytes(photo.read_bytes()[:1500])
    (tmp_path / "cut.mp4").write_bytes(clip.read_bytes()[:3000])
    (tmp_path / "nothing").mkdir()
    ffmpeg("-f lavfi -i sine=d=0.1", tmp_path / "sound.m4a")
    causes = {"empty.mp4": "empty", "text.jpg": "not a video or photo", "cut.jpg": "cut short", "cut.mp4": "cut short"}
    causes |= {"sound.m4a": "only sound", "missing.png": "no such file", "nothing": "no photo or video"}
    good = ["a b 100%d: é.jpg", "http:x %03d.mp4", "0", os.fsdecode(b"latin \xe9.jpg")]
    for name in good:
        shutil.copy(clip if name.endswith("mp4") else photo, tmp_path / name)
    result = facevote("detect", "--json", *causes, *good, cwd=tmp_path)
    said = dict(line.split(": ", 2)[1:] for line in result.stderr.splitlines())
    assert result.returncode == 1 and said.keys() == causes.keys()
    assert all(cause in said[name] for name, cause in causes.items())
    assert {line["source"] for line in lines(result) if line["faces"]} == {*good[:3], "latin \\xe9.jpg"}


def test_every_ordinary_file_works(facevote):
    folder = reference("data/ordinary")
    result = facevote("detect", folder)
    assert (result.returncode, result.stderr) == (0, "")
    assert all(f"{path}: " in result.stdout for path in folder.iterdir())


def test_damaged_frames_raise_no_face(facevote, tmp_path):
    images = (scene(("collins", 100 + 2 * i, 90, 60), size=(320, 180)) for i in range(30))
    whole = write_clip(tmp_path / "whole.mp4", images, keyframe_every=10)
    found = lines(facevote("detect", "--json", copy_packets(whole, tmp_path / "lossy.mp4", lambda index: index != 12)))
    assert [round(25 * line["time_s"]) for line in found[2:] if not line["faces"]] == list(range(13, 20))
    assert {face["track"] for line in found for face in line["faces"]} == {1}


def test_output_marks_the_faces_and_nothing_else(facevote, photo, clip, tmp_path):
    result = facevote("detect", photo, clip, "--output", tmp_path / "marked")
    assert "1 face; wrote" in result.stdout and "1 track in 25 frames" in result.stdout

    def last_picture(path):
        with Video(parse_source(path)) as video:
            return list(video)[-1].image()

    for path in (photo, clip):
        change = cv2.absdiff(last_picture(path), last_picture(tmp_path / "marked" / path.name)).max(2) > 50
        assert change[30:130, 120:200].sum() == change.sum() > 100


def test_a_closed_pipe_is_no_traceback(clip):
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run([FACEVOTE, "detect", "--json", clip], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (result.returncode, result.stderr) == (141, b"")


def test_progress_shows_on_a_terminal_and_not_in_the_json(clip):
    screen, terminal = pty.openpty()
    command = [FACEVOTE, "detect", "--json", clip.name]
    options = {"stdout": subprocess.PIPE, "text": True, "cwd": clip.parent, "env": os.environ | {"TERM": "xterm"}}
    result = subprocess.run(command, stderr=terminal, **options)
    os.close(terminal)
    shown = b""
    with os.fdopen(screen, "rb", buffering=0) as file, contextlib.suppress(OSError):
        while part := file.read(4096):
            shown += part
    assert b"sitter.mp4" in shown and b"%" in shown and len(lines(result)) == 25


def test_one_photo_imports_nothing_that_it_does_not_need(photo):
    result = subprocess.run([sys.executable, "-X", "importtime", FACEVOTE, "detect", photo], capture_output=True)
    imported = {line.rpartition(b"|")[2].strip().decode() for line in result.stderr.splitlines()}
    assert "onnxruntime" in imported and not imported & {"av", "rich", "sklearn", "zmq"}
