"""The peers' parts that need neither YuNet's weights nor the peers' own environment."""

import json
import os
import subprocess
import sys

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.peers.frames import read_with_opencv, read_with_pyav
from benchmarks.peers.linkers import OverlapLinker, OverlapSettings
from benchmarks.peers.motion import Motion, patches
from benchmarks.peers.pipelines import Pace
from benchmarks.peers.regions import RegionSearch, regions
from tests.support.clips import colour_card, moving_square, write_clip
from tests.support.needs import ROOT, free_port
from tests.support.rtsp import RtspServer

RUN = [sys.executable, "-m", "benchmarks.peers.run"]


def lines_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.mark.parametrize("read", [read_with_pyav, read_with_opencv])
@pytest.mark.parametrize(("size", "analysed"), [((1280, 720), (640, 360)), ((800, 600), (480, 360)), ((160, 96),) * 2])
def test_every_way_to_a_picture_gives_the_same_one(tmp_path, read, size, analysed):
    (frame,) = read(str(write_clip(tmp_path / "card.mp4", [colour_card(size)])))
    assert np.abs(frame.bgr().astype(int) - colour_card(analysed)).mean() < 3


def test_noise_is_no_motion_but_a_slow_change_adds_up():
    random, motion = np.random.default_rng(0), Motion()
    scene = np.full((100, 160), 100, np.uint8)
    assert motion.mask(scene.copy()).all()
    masks = []
    for _ in range(4):
        scene[10:20, 30:50] += 8
        masks.append(motion.mask(scene + random.integers(0, 2, scene.shape, np.uint8)))
    assert masks[:2] == [None, None]
    assert [30, 10, 20, 10] in [box for mask in masks if mask is not None for box in patches(mask).tolist()]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(*(st.integers(1, most) for most in (320, 180, 320, 180))), min_size=1, max_size=6))
def test_regions_cover_what_moved_and_stay_in_the_frame(boxes):
    covered = np.zeros((360, 640), bool)
    for rows, columns in regions(np.array(boxes, float), 360, 640):
        assert covered[rows, columns].shape == (rows.stop - rows.start, columns.stop - columns.start)
        covered[rows, columns] = True
    assert all(covered[y : y + h, x : x + w].all() for x, y, w, h in boxes)


def test_only_what_moves_is_searched_and_a_still_face_is_kept(tmp_path):
    def scene(left):
        image = np.zeros((360, 640, 3), np.uint8)
        image[40:70, 40:70] = image[200:230, left : left + 30] = 255
        return image

    def find_squares(image):
        searched.append(image.shape[0] * image.shape[1])
        found = patches(cv2.inRange(image, (200,) * 3, (255,) * 3))
        return np.column_stack([found, np.ones(len(found))])

    searched, search = [], RegionSearch(find_squares)
    clip = write_clip(tmp_path / "squares.mp4", map(scene, (400, 400, 420)))
    lefts = [sorted(search(frame)[:, 0]) for frame in read_with_pyav(str(clip))]
    assert lefts == [[40, 400], [40, 400], [40, 420]]
    assert searched[0] == 640 * 360
    assert len(searched) == 2
    assert searched[1] <= 128 * 128


@pytest.mark.parametrize("fps", [25, 30])
def test_five_frames_a_second_are_picked(fps):
    pace = Pace()
    assert [n for n in range(4 * fps) if pace.steps_since_pick(n / fps) is None] == list(range(0, 4 * fps, fps // 5))


def test_linking_by_overlap_bridges_a_short_gap_only():
    linker = OverlapLinker(OverlapSettings(score=0.5, overlap=0.2, memory_steps=2))
    face, weak = [10, 10, 20, 20, 0.9], [10, 10, 20, 20, 0.4]
    tracks = [linker.update(np.array([row]))[:, 4].tolist() for row in (face, weak, face, weak, weak, face)]
    assert tracks == [[1], [], [1], [], [], [2]]


def test_a_run_writes_a_line_for_every_frame_of_every_source(tmp_path):
    clips = [write_clip(tmp_path / f"{count}.mp4", moving_square(count)) for count in (3, 5)]
    done = subprocess.run([*RUN, "floor", "--out", tmp_path, *clips], cwd=ROOT, capture_output=True, check=True)
    assert done.stdout == b"ready\n"
    for index, count in enumerate((3, 5)):
        expected = [{"frame": n, "time_s": pytest.approx(n / 25), "faces": []} for n in range(count)]
        assert lines_of(tmp_path / f"{index}.jsonl") == expected


def test_a_live_run_ends_on_sigterm_with_its_lines_written(tmp_path):
    with RtspServer() as server:
        url = server.publish(write_clip(tmp_path / "clip.mp4", moving_square(25)))
        with subprocess.Popen([*RUN, "floor", "--out", tmp_path, url], cwd=ROOT, stdout=subprocess.PIPE) as peer:
            said = peer.stdout.readline()
            peer.terminate()
    assert (said, peer.returncode) == (b"ready\n", 0)
    assert lines_of(tmp_path / "0.jsonl")[0]["frame"] == 0


def test_a_dead_source_is_named_without_its_password(tmp_path):
    url = f"rtsp://user:marker@127.0.0.1:{free_port()}/camera"
    done = subprocess.run([*RUN, "floor", "--out", tmp_path, url], cwd=ROOT, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (1, "", "source 0: Connection refused\n")


def test_the_peers_load_neither_facevote_nor_openvinos_telemetry(tmp_path):
    (tmp_path / "openvino_telemetry.py").write_text("print('telemetry')")
    (tmp_path / "openvino.py").write_text("try:\n import openvino_telemetry\nexcept ImportError:\n print('stub')")
    script = "import sys, benchmarks.peers.run as run; run.runtimes.import_openvino(); print('facevote' in sys.modules)"
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    assert subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, env=environment) == b"stub\nFalse\n"
