"""What the service leaves in the temporary folder."""

import fcntl
import os
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from facevote_services.temp_folders import CLAIM_SUFFIX, hold, remove_abandoned, temp_folder
from tests.support.needs import FACEVOTE, free_port, wait_until
from tests.support.service import Service
from tests.support.trials import alive


@pytest.fixture
def temp(monkeypatch):
    """Its path is short, because sockets go in it."""
    with tempfile.TemporaryDirectory() as folder:
        monkeypatch.setenv("TMPDIR", folder)
        monkeypatch.setattr(tempfile, "tempdir", folder)
        yield Path(folder)


def test_what_killed_services_left_goes_at_the_next_start_and_a_stop_leaves_nothing(tmp_path, temp):
    command = [FACEVOTE, "demo", "--port", str(free_port())]
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as demo:
        try:
            assert demo.stdout.readline().startswith(b"Open")
            of_the_demo = set(temp.iterdir())
            with Service(tmp_path / "killed") as service:
                assert of_the_demo < set(temp.iterdir())
                processes = service.processes()
                service.stop(signal.SIGKILL)
        finally:
            os.killpg(demo.pid, signal.SIGKILL)
        # The end of its output is the end of its last process.
        demo.stdout.read()
    wait_until(lambda: not alive(processes))
    left = set(temp.iterdir())
    with Service(tmp_path / "next"):
        assert left and not left & set(temp.iterdir())
    assert not list(temp.iterdir())


def test_a_shared_folder_goes_with_its_last_user(temp):
    with temp_folder() as folder:
        with temp_folder(folder):
            pass
        remove_abandoned()
        assert folder.is_dir()
    assert not folder.exists()


def test_the_users_own_folders_and_those_of_lingering_workers_stay(temp):
    (temp / "facevote-clips").mkdir()
    (temp / "facevote-notes").write_text("mine")
    lingering = temp / "facevote-lingering"
    os.close(hold(lingering))
    with (lingering / f"hub{CLAIM_SUFFIX}").open("a") as claim:
        fcntl.flock(claim, fcntl.LOCK_SH)
        remove_abandoned()
        assert lingering.is_dir()
    remove_abandoned()
    assert {path.name for path in temp.iterdir()} == {"facevote-clips", "facevote-notes"}
