"""One service's life on one Ray cluster, which is slow to start. Each scenario takes over from the one before.

`test_on_ray.py` runs this file in a network namespace. It refuses to run in any other place.
"""

import itertools
import math
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest

from tests.cluster.ray_cluster import RayCluster, signal_all
from tests.support.clips import write_clip
from tests.support.needs import FACEVOTE, wait_until
from tests.support.rtsp import RtspServer
from tests.support.scenes import passer_clip, scene
from tests.support.service import Service, assert_whole
from tests.support.trials import alive, files_allowed, replace_worker

PASSWORD = "marker-4f9c1e"
SEATS = {"a": [0], "b": [1], "c": [2], "d": [0, 2], "e": [], "f": [1, 2], "yard": [0], "rtsp": [1]}
"""The thirds of its picture in which each camera has a face."""
BACK_WITHIN_S = 20


def seated_clip(path, seats):
    def picture(turn):
        sway = 8 * math.sin(2 * math.pi * turn)
        return scene(*((("collins", "hopper")[seat % 2], 110 + 210 * seat + sway, 180, 90) for seat in seats))

    return write_clip(path, (picture(number / 10) for number in range(10)), fps=5, keyframe_every=5)


@pytest.fixture(scope="module")
def cluster():
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, RayCluster(folder) as cluster:
        cluster.add("one")
        cluster.add("two", label="yard")
        yield cluster


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    clips = {name: seated_clip(folder / f"{name}.mp4", seats) for name, seats in SEATS.items()}
    with RtspServer("viewer", PASSWORD) as server:
        yield clips | {"rtsp": server.publish(clips["rtsp"])}


def watching(folder, sources, *arguments, **options):

    config = files_allowed(sources["a"].parent)
    config += f"[[cameras]]\nname = 'yard'\nsource = '{sources['yard']}'\nloop = true\nnode = 'yard'\n"
    named = [f"{name}={source}" for name, source in sources.items() if name != "yard"]
    return Service(folder, "--loop", *named, *arguments, config=config, **options)


@pytest.fixture(scope="module")
def service(cluster, sources, tmp_path_factory):
    folder = tmp_path_factory.mktemp("hub")
    with watching(folder, sources, "--cluster", cluster.address, environment=cluster.environment) as service:
        yield service


def cameras(service):
    return {camera["name"]: camera for camera in service.http.get("/api/cameras").json()["cameras"]}


def node_of(camera):
    return (camera["running_on"] or "").partition("-")[0]


def everyone_is_seen(service, but_not_by=None):
    now, faces = cameras(service), Counter(open_tracks(service).values())
    return all(
        (now[name]["state"], faces[name]) == ("online", len(seats)) and node_of(now[name]) != but_not_by
        for name, seats in SEATS.items()
    )


def people(service):
    wait_until(lambda: everyone_is_seen(service), 60)
    return {(one["camera"], int(one["face"]["box"][0] // 210)) for one in service.events("face.appeared")}


def open_tracks(service):
    events = service.events()
    left = {one["track"] for one in events if one["type"] == "face.left"}
    return {one["track"]: one["camera"] for one in events if "track" in one and one["track"] not in left}


def captures(node):
    titles = (" ".join(process.cmdline()).strip() for process in alive(node.processes()))
    return {title.removeprefix("facevote: capture ") for title in titles if title.startswith("facevote: capture ")}


def ask_ray(cluster, expression):
    script = f"import ray; ray.init({cluster.address!r}); print({expression})"
    return subprocess.check_output([sys.executable, "-c", script], env=cluster.environment, text=True)


def lose(service, node, how):
    """Checks that the node's tracks end, the others' go on, and its cameras are back. Returns what `how` does."""
    wait_until(lambda: everyone_is_seen(service))
    lost, before, began_s = captures(node), open_tracks(service), time.monotonic()
    assert set(before.values()) & lost
    result = how()
    wait_until(lambda: everyone_is_seen(service, but_not_by=node.name), BACK_WITHIN_S)
    print(f"{len(lost)} cameras were back {time.monotonic() - began_s:.1f} s after {how.__name__}")
    reasons = {event["track"]: event["reason"] for event in service.events("face.left")}
    for track, camera in before.items():
        assert reasons.get(track) in (("node_lost", "tracker_lost") if camera in lost else (None,)), camera
    return result


def test_eight_cameras_on_two_nodes_give_the_people_that_one_machine_does(cluster, service, sources, tmp_path):
    on_the_cluster = people(service)
    where = {name: node_of(camera) for name, camera in cameras(service).items()}
    assert where["yard"] == "two"
    assert sorted(Counter(where.values()).values()) in ([4, 4], [3, 5])
    for name in "one", "two":
        assert captures(cluster.nodes[name]) == {camera for camera, node in where.items() if node == name}
    assert service.metric("camera_info", camera="yard", node=service.camera("yard")["running_on"]) == 1
    assert service.http.get("/api/cameras/yard/preview.jpg").content[:2] == b"\xff\xd8"
    picture = service.events("face.appeared")[0]["picture"]
    wait_until(lambda: service.http.get(picture).status_code == 200)
    with watching(tmp_path, sources) as alone:
        assert on_the_cluster == people(alone) == {(name, seat) for name, seats in SEATS.items() for seat in seats}


def test_a_camera_that_fits_nowhere_waits_for_a_node(cluster, service, sources):
    reasons = {
        "big": "waiting for a node with 1.5 cores free",
        "cellar": "waiting for a node labelled facevote=cellar with 0.1 cores free",
        "typo": "no node can be labelled '!yard'; a label has only letters, digits, and - _ . between them",
    }
    service.add("big", sources["e"], loop=True, cost_cores=1.5)
    service.add("cellar", sources["e"], loop=True, node="cellar")
    service.add("typo", sources["e"], loop=True, node="!yard")
    wait_until(lambda: {name: service.camera(name)["reason"] for name in reasons} == reasons)
    node = cluster.add("three", cores=2, label="cellar")
    wait_until(lambda: service.camera("big")["state"] == service.camera("cellar")["state"] == "online", 60)
    assert captures(node) == {"big", "cellar"}
    for name in reasons:
        service.remove(name)
    wait_until(lambda: not captures(node))


def refusal(cluster, folder, **settings):
    command = [FACEVOTE, "run", "--cluster", cluster.address, "--port", "0", "--data-dir", folder]
    done = subprocess.run(command, env=cluster.environment | settings, capture_output=True, text=True, timeout=90)
    assert done.returncode == 1 and "Traceback" not in done.stderr, done.stderr
    return done.stderr.splitlines()[-1]


def test_a_wrong_token_and_a_cluster_without_one_are_refused(cluster, tmp_path):
    assert "did not take this machine's token" in refusal(cluster, tmp_path, RAY_AUTH_TOKEN="not-the-token")
    settings = {"RAY_AUTH_MODE": "disabled", "PYTHONPYCACHEPREFIX": cluster.environment["PYTHONPYCACHEPREFIX"]}
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, RayCluster(folder, **settings) as unguarded:
        assert "start the cluster with token authentication" in refusal(unguarded, tmp_path)


def test_a_killed_nodes_cameras_resume_elsewhere(cluster, service):
    lose(service, cluster.nodes["one"], cluster.nodes["one"].kill)


def test_a_suspended_node_is_replaced_and_reports_nothing_when_it_wakes(cluster, service):
    node = cluster.nodes["three"]
    frozen = lose(service, node, node.freeze)
    tracks, head = open_tracks(service), service.events()[-1]["seq"]
    # The worst order: its workers wake first, and Ray is not there to end them.
    workers = [process for process in frozen if process.cmdline()[0].startswith("facevote: ")]
    signal_all(workers, signal.SIGCONT)
    time.sleep(3)
    signal_all(frozen, signal.SIGCONT)
    wait_until(lambda: not alive(workers), 60)
    assert [event for event in service.events()[head:] if event["type"] != "face.updated"] == []
    assert open_tracks(service) == tracks


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM], ids=lambda how: how.name)
def test_a_restart_of_the_hub_loses_nothing(service, sources, how):
    # It passes by every four seconds.
    service.add(how.name, passer_clip(sources["a"].with_name("passer.mp4")), loop=True)
    wait_until(lambda: service.events("face.appeared", how.name))
    sitting = {track: camera for track, camera in open_tracks(service).items() if camera in SEATS}
    service.kill() if how == signal.SIGKILL else service.stop()
    away = datetime.now(UTC)
    time.sleep(6)
    back = datetime.now(UTC)
    service.start()

    def visits():
        return [datetime.fromisoformat(event["time"]) for event in service.events("face.appeared", how.name)]

    wait_until(lambda: visits()[-1] > back)
    assert any(away < visit < back for visit in visits())
    gaps = [later - earlier for earlier, later in itertools.pairwise(visits())]
    assert all(timedelta(seconds=2) < gap < timedelta(seconds=7) for gap in gaps), gaps
    service.remove(how.name)
    assert open_tracks(service) == sitting


def test_a_new_placer_moves_nothing_and_a_new_actor_brings_its_node_back(cluster, service):
    before = open_tracks(service)
    replace_worker(service, "placer", signal.SIGKILL)
    assert open_tracks(service) == before
    (actor,) = (one for one in alive(cluster.nodes["two"].processes()) if "NodeActor" in one.cmdline()[0])
    workers = actor.children(recursive=True)
    actor.kill()
    wait_until(lambda: not alive(workers))
    wait_until(lambda: everyone_is_seen(service) and not open_tracks(service).keys() & before, 60)


def test_ray_never_sees_a_password(cluster, service, sources):
    service.add("refused", sources["rtsp"].replace(PASSWORD, f"{PASSWORD}-wrong"))

    def logs():
        return "".join(path.read_text(errors="replace") for path in cluster.folder.glob("ray/**/*") if path.is_file())

    wait_until(lambda: "camera refused: " in logs())
    # What the dashboard shows.
    state = "ray._private.state"
    tables = ask_ray(cluster, f"{state}.jobs(), {state}.actors(), ray.util.placement_group_table(), ray.timeline()")
    assert "NodeActor" in tables and "/refused/" in tables
    commands = " ".join(" ".join(one.cmdline()) for node in cluster.nodes.values() for one in alive(node.processes()))
    assert (logs() + tables + commands + service.output).count(PASSWORD) == 0


def test_an_interrupt_leaves_nothing_behind_and_the_log_is_whole(cluster, service):
    sitting = open_tracks(service)
    assert service.stop(signal.SIGINT) == 0
    assert not [one for one in alive(cluster.nodes["two"].processes()) if one.cmdline()[0].startswith("facevote: ")]
    assert (
        ask_ray(cluster, "{group['state'] for group in ray.util.placement_group_table().values()}") == "{'REMOVED'}\n"
    )
    assert "Traceback" not in service.output
    with Service(service.folder, "--roles", "hub,tracker,skin,template,verifier") as reader:
        assert_whole(reader.events())
        assert {one["reason"] for one in reader.events("face.left") if one["track"] in sitting} == {"shutdown"}
