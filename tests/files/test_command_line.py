"""What all commands share: help, mistakes, names and Ctrl-C."""

import os
import signal
import subprocess
from pathlib import Path

import psutil
import pytest

from tests.support.needs import FACEVOTE, wait_until


@pytest.mark.parametrize("words", ["", "camera", "skin screen", "detect -h"])
def test_help_is_easy_to_come_by(facevote, words):
    result = facevote(*words.split())
    assert result.returncode == 0 and f"Usage: facevote {words.removesuffix('-h')}" in result.stdout


def test_a_mistake_points_to_the_help(facevote):
    result = facevote("detect")
    assert result.returncode == 2 and result.stderr.endswith("'PATH...' (see `facevote detect --help`)\n")


def test_a_config_file_is_not_taken_for_a_camera(facevote, tmp_path):
    result = facevote("run", "facevote.toml", "--port", "0", "--data-dir", tmp_path, timeout=60)
    assert result.returncode == 1 and "put --config before it" in result.stderr


def test_a_name_that_the_terminal_cannot_show_is_escaped(facevote, clip, tmp_path):
    (tmp_path / "玄.mp4").symlink_to(clip)
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    assert "\\u7384.mp4" in facevote("camera", "probe", tmp_path / "玄.mp4", env=environment).stdout
    assert "玄.mp4" in facevote("camera", "probe", "--json", tmp_path / "玄.mp4", env=environment).stdout


def test_ctrl_c_is_quiet_while_the_fork_server_imports(tmp_path):
    command = [FACEVOTE, "run", "--port", "0", "--data-dir", tmp_path]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True) as service:
        children = psutil.Process(service.pid).children
        wait_until(lambda: any("numpy" in Path(f"/proc/{child.pid}/maps").read_text() for child in children()))
        os.killpg(service.pid, signal.SIGINT)
        said = service.communicate(timeout=60)[1]
    assert service.returncode in (0, 130) and "Traceback" not in said and "cannot" not in said
