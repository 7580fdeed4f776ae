"""The whole service killed, its receivers away, and its machine in trouble."""

import os
import signal
import socket
import subprocess
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from tests.support.hub import in_namespace
from tests.support.needs import FACEVOTE, free_port, missing, wait_until
from tests.support.scenes import sitter_clip
from tests.support.service import Service, assert_whole
from tests.support.trials import alive, kill_at_random, outages, three_subscribers


def refusal(*arguments):
    """The one line with which `facevote run` gives up."""
    done = subprocess.run([FACEVOTE, "run", *map(str, arguments)], capture_output=True, text=True, timeout=60)
    lines = done.stderr.splitlines()
    assert done.returncode != 0 and len(lines) == 1, done.stderr
    return lines[0]


def test_no_event_is_lost_or_unpaired_when_the_service_is_killed(tmp_path):
    kill_at_random(tmp_path, times=2)


def test_receivers_that_were_away_get_every_event_in_order(tmp_path):
    outages(tmp_path, seconds=2)


def test_slow_and_suspended_subscribers_catch_up(service, clips):
    assert three_subscribers(service, clips / "passer.mp4", seconds=2)["events"] > 5


def test_what_stops_a_start_is_named_in_one_line(service, tmp_path):
    assert "another facevote is using" in refusal("--port", free_port(), "--data-dir", service.folder / "data")
    assert service.ready()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "in use" in refusal("--port", taken.getsockname()[1], "--data-dir", tmp_path)
    assert "absent.mp4" in refusal(tmp_path / "absent.mp4", "--port", free_port(), "--data-dir", tmp_path)
    (tmp_path / "notes.mp4").write_text("not a video")
    assert "notes.mp4" in refusal(tmp_path / "notes.mp4", "--port", free_port(), "--data-dir", tmp_path)


def test_a_folder_too_long_for_sockets_is_named_in_one_line(tmp_path, monkeypatch):
    (deep := tmp_path / ("x" * 100)).mkdir()
    (tmp_path / "deep.toml").write_text(f"[workers]\nsocket_dir = '{deep}'\n")
    common = "--port", free_port(), "--data-dir", tmp_path / "data"
    assert "make workers.socket_dir" in refusal("--config", tmp_path / "deep.toml", *common)
    monkeypatch.setenv("TMPDIR", str(deep))
    assert "make TMPDIR" in refusal(*common)


def test_one_readable_file_is_enough_to_be_ready(tmp_path, clips):
    with Service(tmp_path, tmp_path / "absent.mp4", clips / "short.mp4") as service:
        wait_until(lambda: "ready at" in service.output and "absent.mp4" in service.output)


def fill_the_disk(folder):
    clip, disk = sitter_clip(Path(folder, "sitter.mp4"), sway=0.2), Path(folder, "data")
    disk.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", disk], check=True)
    config = f"[storage]\nmin_free_mb = 0.5\n[[cameras]]\nname = 'desk'\nsource = '{clip}'\nloop = true\n"
    with Service(folder, config=config + "update_every_s = 0.1\n") as service:
        wait_until(lambda: service.metric("tracks_open"))

        def full():
            with (disk / "filler").open("ab", buffering=0) as file, suppress(OSError):
                while file.write(bytes(4096)):
                    pass
            return "disk is full" in service.http.get("/healthz").text

        wait_until(full, 60)
        wait_until(lambda: service.metric("queue_depth", queue="events") >= 2)
        (disk / "filler").unlink()
        wait_until(lambda: len(service.events("face.appeared")) == 2)
        assert [event["reason"] for event in service.events() if "reason" in event] == ["log_full"] * 2
        assert service.http.get("/healthz").status_code == 200

        # A supervisor that is killed leaves no orphan, and its workers close their tracks.
        processes = service.processes()
        service.stop(signal.SIGKILL)
        wait_until(lambda: not alive(processes))
    with Service(folder) as service:
        assert_whole(service.events())
    subprocess.run(["mount", "-o", "remount,bind,ro", disk], check=True)
    assert "Read-only file system" in refusal("--port", free_port(), "--data-dir", disk)


def test_a_full_disk_pauses_analysis_until_there_is_room(tmp_path):
    in_namespace("mount", fill_the_disk, tmp_path)


def test_a_wall_clock_that_steps_disturbs_no_track(tmp_path, clips):
    library = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None) or missing("there is no libfaketime")
    offset = tmp_path / "offset"

    def step(hours):
        (tmp_path / "next").write_text(f"{hours:+}h\n")
        (tmp_path / "next").replace(offset)

    def hours_ahead():
        newest = service.events("face.updated")[-1:]
        return newest and round(
            (datetime.fromisoformat(newest[0]["time"]) - datetime.now().astimezone()).total_seconds() / 3600
        )

    step(0)
    faked = {"LD_PRELOAD": str(library), "FAKETIME_TIMESTAMP_FILE": str(offset), "FAKETIME_NO_CACHE": "1"}
    faked |= {"FAKETIME_DONT_FAKE_MONOTONIC": "1", "FAKETIME_FORCE_MONOTONIC_FIX": "0"}
    config = f"[[cameras]]\nname = 'desk'\nsource = '{clips}/restless.mp4'\nloop = true\nupdate_every_s = 0.1\n"
    with Service(tmp_path, config=config, environment=os.environ | faked) as service:
        wait_until(lambda: service.events("face.appeared"))
        for hours in 5, -3:
            step(hours)
            wait_until(lambda hours=hours: hours_ahead() == hours)
        events = service.events()
        assert service.metric("worker_restarts_total") == 0
    assert {event["type"] for event in events[2:]} == {"face.updated"}
    durations = [event["duration_s"] for event in events[2:]]
    assert durations == sorted(durations) and 0 < durations[0] <= durations[-1] < 120
