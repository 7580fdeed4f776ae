import contextlib
import subprocess
import sys

import cv2
import httpx
import numpy as np
import pytest

from tests.support.needs import ROOT, free_port
from tests.support.scenes import passer_clip, scene, sitter_clip
from tests.support.service import Service

EXAMPLES = ROOT / "examples"


@contextlib.contextmanager
def running(name, *arguments):
    with subprocess.Popen([sys.executable, EXAMPLES / name, *arguments], stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.py")), ids=lambda path: path.name)
def test_an_example_is_under_sixty_lines(path):
    assert len(path.read_text(encoding="utf-8").splitlines()) < 60


def test_the_mirror_warps_the_face_and_leaves_the_wall(tmp_path):
    with running("funny_mirror.py", sitter_clip(tmp_path / "sitter.mp4", seconds=0.4)) as mirror:
        url = mirror.stdout.readline().split()[1]
        assert httpx.get(url.rpartition("/")[0], trust_env=False, timeout=60).status_code == 404
        parts = httpx.get(url, trust_env=False, timeout=60).content.split(b"--frame\r\n")[1:]
    assert len(parts) == 10
    shown = cv2.imdecode(np.frombuffer(parts[5].partition(b"\r\n\r\n")[2], np.uint8), cv2.IMREAD_COLOR)
    change = cv2.absdiff(shown, cv2.flip(scene(("collins", 320, 180, 90)), 1))
    assert change[150:210, 290:350].mean() > 15
    assert change[:, :200].mean() < 4


def test_the_door_counter_counts_a_passer(tmp_path):
    with (
        Service(tmp_path, f"door={passer_clip(tmp_path / 'passer.mp4')}") as service,
        running("door_counter.py", service.url, "--since", "0") as counter,
    ):
        assert counter.stdout.readline() == "door: 1 passed (1 right)\n"


def test_the_door_counter_says_when_no_service_runs():
    command = [sys.executable, EXAMPLES / "door_counter.py", f"http://127.0.0.1:{free_port()}"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, len(result.stderr.splitlines())) == (1, 1)
