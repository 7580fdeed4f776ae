"""The main job: 24 people through a door, from an RTSP server with a password, to a subscriber and to Prometheus."""

import json
import subprocess
import threading
from contextlib import contextmanager, suppress

import httpx
import numpy as np

from benchmarks.scoring import read_labels, tracking
from facevote.client import watch_boxes
from tests.support.listener import Listener
from tests.support.needs import free_port, program, reference, wait_until
from tests.support.rtsp import RtspServer
from tests.support.service import assert_whole

FRAMES, FIRST_PERSON_AT = 806, 121


@contextmanager
def prometheus(folder, target):
    """Gives a function from a query to its value, or None."""
    job = {"job_name": "facevote", "scrape_interval": "2s", "static_configs": [{"targets": [target]}]}
    (folder / "prometheus.yml").write_text(json.dumps({"scrape_configs": [job]}))
    address = f"127.0.0.1:{free_port()}"

    def value(query):
        with suppress(httpx.HTTPError, IndexError):
            reply = httpx.get(f"http://{address}/api/v1/query", params={"query": query}, trust_env=False, verify=False)
            return float(reply.raise_for_status().json()["data"]["result"][0]["value"][1])

    command = [program("prometheus"), "--config.file=prometheus.yml", "--storage.tsdb.path=series", "--log.level=error"]
    with subprocess.Popen([*command, f"--web.listen-address={address}"], cwd=folder) as server:
        try:
            yield value
        finally:
            server.kill()


def test_the_doorway(service, tmp_path):
    clip, labels = reference("data/video/doorway.mp4"), read_labels(reference("data/video/doorway.csv"), FRAMES)
    boxes = {}

    def watch():
        for frame in watch_boxes("door", service.url):
            boxes[frame.frame] = [(*face.box, face.track) for face in frame.faces]

    with (
        prometheus(tmp_path, f"127.0.0.1:{service.port}") as scraped,
        RtspServer("admin", "p@ss word") as server,
        Listener(service) as listener,
    ):
        service.add("door", server.publish(clip, loop=False), offline_after_s=0)
        threading.Thread(target=watch, daemon=True).start()
        wait_until(lambda: any(event["type"] == "camera.offline" for event in listener.events), 90)
        # Counted after the last frame, so the count of frames is then complete.
        wait_until(lambda: service.metric("reconnects_total"))
        tracks = sum(event["type"] == "face.appeared" for event in listener.events)
        wait_until(lambda: scraped("facevote_tracks_total") == tracks and scraped("facevote_camera_up") == 0)
        assert scraped("up") == 1 and scraped("count(facevote_stage_latency_seconds_count > 0)") >= 5
    subprocess.run([program("promtool"), "check", "metrics"], input=service.http.get("/metrics").content, check=True)
    assert_whole(listener.events)

    # The camera is joined a little way in, and its frames count from there. The last one or two may be cut off.
    missed = FRAMES - int(service.metric("frames_read_total"))
    assert missed < FIRST_PERSON_AT
    scores = [
        tracking([np.reshape(boxes.get(frame - joined, []), (-1, 5)) for frame in range(FRAMES)], labels)
        for joined in range(missed - 3, missed + 1)
    ]
    print(tracks, score := max(scores, key=lambda score: score.recall))
    assert tracks <= 34 and score.people_matched == 24
