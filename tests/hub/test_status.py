import re
import subprocess

import msgspec

from facevote import metrics
from facevote_services.hub import supervisors, totals
from tests.support.hub import SOURCE, HubProcess
from tests.support.needs import program, wait_until


def forget_soon():
    supervisors.SILENT_FOR_S = totals.SILENT_FOR_S = 2


def test_readiness_and_health_say_why_not(hub):
    assert len(hub.http.get("/readyz").json()["problems"]) == 4
    assert hub.http.get("/healthz").status_code == 200
    supervisor, tracker = hub.supervisor(), hub.tracker()

    def problems(path):
        supervisor.report()
        return hub.http.get(path).json()["problems"]

    wait_until(lambda: problems("/readyz") == ["no tracker is reporting"])
    tracker.sync()
    assert hub.http.get("/readyz").status_code == 200
    supervisor.workers[3] = msgspec.structs.replace(supervisor.workers[3], healthy=False)
    assert "'verifier-0' on here is making no progress" in wait_until(lambda: problems("/healthz"))[0]
    assert hub.http.get("/healthz").status_code == hub.http.get("/readyz").status_code == 503


def test_metrics_add_up_pass_promtool_and_leave_with_their_owners(tmp_path):
    with HubProcess(tmp_path, prepare=forget_soon) as hub:
        at_first, name = hub.metrics(), 'a "gate" \\'
        assert at_first['facevote_frames_dropped_total{camera="door"}'] == 0
        zones = [{"name": "mat", "polygon": [[0, 0], [1, 0], [1, 1]]}]
        path = hub.http.post("/api/cameras", json={"name": name, "source": SOURCE, "zones": zones}).headers["location"]
        hub.tracker().vouch(name).see("face.appeared", 1, name).see("zone.entered", 1, name, zone="mat").sync()
        supervisor, meter = hub.supervisor(), metrics.Meter()
        for seconds in (0.002, 9):
            meter.count(metrics.FRAMES_READ, name, by=25)
            meter.count(metrics.FRAMES_READ, "unknown")
            meter.gauge(metrics.QUEUE_DEPTH, "tracker-0", "events", level=3)
            meter.observe(metrics.FRAME_AGE, seconds=seconds)
            supervisor.report(meter)
        found = wait_until(lambda: (now := hub.metrics())["facevote_frame_age_seconds_count"] == 2 and now)
        label = 'camera="a \\"gate\\" \\\\"'
        assert found[f"facevote_frames_read_total{{{label}}}"] == 50
        assert found[f'facevote_zone_faces{{{label},zone="mat"}}'] == found[f"facevote_camera_up{{{label}}}"] == 1
        assert found['facevote_frame_age_seconds_bucket{le="5.0"}'] == 1
        assert found['facevote_worker_cpu_seconds_total{node="here",role="skin",worker="skin-0"}'] == 1.5
        stats = hub.http.get("/api/stats").json()
        assert (stats["cameras"][0]["frames_read"], stats["frame_age"]["sum_s"]) == (50, 9.002)
        text = hub.http.get("/metrics").content
        subprocess.run([program("promtool"), "check", "metrics"], input=text, check=True)

        hub.http.delete(path)
        wait_until(
            lambda: hub.metrics().keys() - {"facevote_picture_bytes"} == at_first.keys() - {"facevote_picture_bytes"}
        )


def test_openapi_describes_what_is_really_sent(hub):
    hub.tracker().see("face.appeared", 1).see("zone.entered", 1, zone="mat").sync()
    response = hub.http.get("/openapi.json")
    schemas = response.json()["components"]["schemas"]
    assert set(re.findall(r"#/components/schemas/(\w+)", response.text)) <= schemas.keys()
    assert hub.http.get("/api/cameras/door").json().keys() == schemas["Camera"]["properties"].keys()
    assert hub.http.get("/api/events").json()["events"][2].keys() <= schemas["Event"]["properties"].keys()
    assert hub.http.get("/docs").status_code == 404
