"""Workers that die, freeze, slow down or start in an odd order."""

import os
import signal
import time

import psutil
import pytest

from tests.support.login_gate import serving
from tests.support.needs import wait_until
from tests.support.trials import WORKERS, attach_and_detach, overload, replace_worker, started_in_order, working


def reasons(service, camera):
    return [event["reason"] for event in service.events("face.left", camera)]


def test_each_killed_worker_is_replaced_and_only_a_cameras_own_end_its_track(service, clips):
    service.add("desk", clips / "sitter.mp4", loop=True)
    working(service, "desk")
    for name in ("hub", "skin-0", "template-0", "verifier-0"):
        replace_worker(service, name, signal.SIGKILL)
        working(service, "desk")
    assert reasons(service, "desk") == []
    for count, name in enumerate(("tracker-0", "capture desk"), 2):
        replace_worker(service, name, signal.SIGKILL)
        wait_until(lambda count=count: len(service.events("face.appeared", "desk")) == count)
    service.remove("desk")
    assert reasons(service, "desk") == ["tracker_lost", "stream_lost", "removed"]
    assert [event["type"] for event in service.events(camera="desk") if "track" not in event] == [
        "camera.online",
        "camera.offline",
    ]
    wait_until(lambda: service.metric("worker_restarts_total") >= 6)


def test_suspended_workers_show_in_health_and_are_replaced(service, clips):
    service.add("frozen", clips / "sitter.mp4", loop=True)
    working(service, "frozen")
    frozen = [service.worker(name) for name in (*WORKERS[:-1], "capture frozen")]
    fork_server = frozen[0].parent()
    for process in (fork_server, *frozen):
        process.suspend()
    wait_until(lambda: "making no progress" in service.http.get("/healthz").text)
    wait_until(lambda: not any(process.is_running() for process in frozen))
    replace_worker(service, "hub", signal.SIGSTOP)
    working(service, "frozen")
    wait_until(lambda: service.http.get("/healthz").status_code == 200)


def test_a_frozen_capture_that_is_sent_long_settings_does_not_hold_up_the_supervisor(service, clips):
    service.add("zoned", clips / "sitter.mp4", loop=True)
    working(service, "zoned")
    (capture := service.worker("capture zoned")).suspend()
    polygon = [[i / 1009, i / 1013] for i in range(200)]
    service.change("zoned", zones=[{"name": f"zone{i}", "polygon": polygon} for i in range(40)])
    wait_until(lambda: not capture.is_running() and service.worker("capture zoned"))


def test_suspending_the_whole_service_costs_no_worker(service, clips):
    service.add("asleep", clips / "sitter.mp4", loop=True)
    working(service, "asleep")
    before = service.processes()
    os.killpg(service.process.pid, signal.SIGSTOP)
    time.sleep(3.5)
    os.killpg(service.process.pid, signal.SIGCONT)
    working(service, "asleep")
    assert all(map(psutil.Process.is_running, before))
    assert reasons(service, "asleep") == []


def test_cameras_come_and_go_and_leave_nothing_behind(service, clips):
    attach_and_detach(service, clips / "short.mp4", 8)


@pytest.mark.parametrize("worker", ["tracker-0", "template-0"])
def test_past_capacity_cameras_share_fairly_and_frames_stay_fresh(service, clips, worker):
    assert overload(service, clips / "passer.mp4", worker, cameras=5, seconds=4)["dropped"] > 0


def test_roles_start_in_any_order_and_a_silent_cue_abstains(tmp_path, clips):
    order = "capture", "skin,verifier", "template,tracker", "hub"
    with started_in_order(tmp_path, clips / "sitter.mp4", order) as (service, parts):
        # With their supervisor suspended too, nobody replaces them.
        pools = parts["skin,verifier"]
        supervisor, skin, verifier = (pools.worker(name) for name in ("supervisor", "skin-0", "verifier-0"))
        supervisor.suspend(), skin.suspend()
        service.add("colourless", clips / "sitter.mp4", loop=True)
        votes = wait_until(lambda: service.events("face.appeared", "colourless"))[0]["face"]["votes"]
        assert votes["skin"] is None and votes["verifier"] > 0

        verifier.suspend()
        wait_until(lambda: service.metric("jobs_expired_total", stage="verifier"))
        # Its late reply comes now.
        verifier.resume(), skin.resume(), supervisor.resume()
        working(service, "colourless")
        assert len(service.events("face.appeared", "colourless")) == 1
        assert service.metric("failures_total") == 0


def test_a_camera_whose_captures_keep_dying_goes_offline(service):
    def dial(_):
        """A stream that crashes whatever opens it."""
        service.worker("capture crashing").kill()

    with serving(dial) as port:
        service.add("crashing", f"rtsp://127.0.0.1:{port}/", timeout_s=1, offline_after_s=3600)
        assert wait_until(lambda: service.events("camera.offline", "crashing"))[0]["reason"] == "capture_failed"
        service.remove("crashing")
