"""Real RTSP cameras that misbehave."""

import itertools
import random
import socket
import subprocess
import threading
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import quote

import pytest

from tests.support.clips import write_clip
from tests.support.hub import in_namespace
from tests.support.login_gate import login_gate, serving
from tests.support.needs import free_port, wait_until
from tests.support.relay import rtp_relay
from tests.support.rtsp import RtspServer
from tests.support.scenes import scene, sitter_clip
from tests.support.service import Service
from tests.support.trials import camera_faults

MARKER = "zq7marker"


@pytest.fixture(scope="module")
def server(clips):
    with RtspServer() as running:
        running.publish(clips / "restless.mp4")
        yield running


def story(service, camera):
    return [event["type"] for event in service.events(camera=camera) if event["type"] != "face.updated"]


def test_awkward_passwords_connect_and_no_password_shows_anywhere(tmp_path, server):
    password, done = f"p@ss#1/?%:x{MARKER}", threading.Event()
    encoded = quote(password, safe="")
    with login_gate(server.port, "admin", password) as port, serving(lambda _: done.wait(60)) as mute:
        sources = {
            "encoded": f"rtsp://admin:{encoded}@127.0.0.1:{port}/camera",
            "wrong": f"rtsp://admin:{MARKER}@127.0.0.1:{port}/camera?password={MARKER}",
            "refused": f"rtsp://admin:{encoded}@127.0.0.1:{free_port()}/camera?password={MARKER}",
        }
        with Service(tmp_path, *(f"{name}={source}" for name, source in sources.items())) as service:
            service.add("apart", f"rtsp://127.0.0.1:{port}/camera", username="admin", password=password)
            service.add("mute", f"rtsp://admin:{encoded}@127.0.0.1:{mute}/?password={MARKER}", timeout_s=1)
            wait_until(lambda: len(service.events("face.appeared")) == 2 and len(service.events("camera.offline")) == 3)
            causes = {event["camera"]: event["reason"] for event in service.events("camera.offline")}
            assert "wrong user name or password" in causes["wrong"]
            assert "refused" in causes["refused"] and "timed out" in causes["mute"]
            paths = "/", "/metrics", "/healthz", "/api/cameras", "/api/events", "/api/stats"
            shown = [service.http.get(path).text for path in (*paths, "/api/cameras/wrong/preview.jpg")]
            shown += [" ".join(process.cmdline()) for process in service.processes()]
            mistyped = [*service.command[:6], f"rtps://admin:{encoded}@127.0.0.1:{mute}/?password={MARKER}"]
        done.set()
    with socket.create_server(("127.0.0.1", 0)) as camera:
        place = f"127.0.0.1:{camera.getsockname()[1]}"
        ambiguous = [*mistyped[:-1], f"rtsp://{place}/{MARKER}#@{place}/camera"]
        for command in mistyped, ambiguous:
            refused = subprocess.run(command, capture_output=True, text=True, timeout=60)
            assert refused.returncode and len(refused.stderr.splitlines()) == 1
            shown.append(refused.stderr)
        camera.setblocking(False)
        with pytest.raises(BlockingIOError):
            camera.accept()
    assert MARKER not in "".join(shown) + service.output


def test_silent_frozen_and_dead_servers_are_reported_and_recovered_from(service, clips):
    camera_faults(service, clips / "sitter.mp4", timeout_s=2, offline_after_s=1)


def test_a_blip_ends_the_track_but_raises_no_offline(service, server, clips):
    service.add("blip", server.publish(clips / "sitter.mp4", "blip"), offline_after_s=20)
    wait_until(lambda: service.camera("blip")["faces"])
    server.publish(clips / "sitter.mp4", "blip")
    wait_until(lambda: len(service.events("face.appeared", "blip")) == 2)
    assert story(service, "blip") == ["camera.online", "face.appeared", "face.left", "face.appeared"]
    assert service.events("face.left", "blip")[0]["reason"] == "stream_lost"
    server.unpublish("blip")


def test_a_camera_added_again_says_again_that_it_is_offline(service):
    for count in 1, 2:
        service.add("again", f"rtsp://127.0.0.1:{free_port()}/", offline_after_s=0)
        wait_until(lambda count=count: len(service.events("camera.offline", "again")) == count)
        service.remove("again")


def test_lost_packets_and_wild_timestamps_disturb_no_track(service, server, clips, tmp_path):
    frames, stamps, blinding, withheld = itertools.count(), {}, threading.Event(), set()

    def lose(seed):
        chance = random.Random(seed)
        return lambda packet: None if chance.random() < 0.02 else packet

    def restamp(packet):
        """Each 25 frames: true, hours ahead, hours behind, counting from zero, and standing still."""
        if (stamp := packet[4:8]) not in stamps:
            phase, within = divmod(next(frames), 25)
            true = int.from_bytes(stamp)
            ticks = true, true + 3 * 3600 * 90_000, true - 2 * 3600 * 90_000, within * 3600, 7
            stamps[stamp] = (ticks[phase % 5] % 2**32).to_bytes(4)
        return packet[:4] + stamps[stamp] + packet[8:]

    def blind(packet):
        """Damage that outlasts the camera's timeout: five keyframes in a row, a second apart, are lost."""
        keyframe = packet[12] & 31 == 28 and packet[13] & 31 == 5  # RFC 6184: a fragment of an IDR slice
        if keyframe and blinding.is_set() and len(withheld) < 5:
            withheld.add(packet[4:8])
        return None if keyframe and packet[4:8] in withheld else packet

    def damaged(camera):
        return service.metric("frames_damaged_total", camera=camera)

    def analysed(camera):
        return service.metric("frames_analysed_total", camera=camera)

    def durations():
        return [event["duration_s"] for event in service.events("face.updated", "restamped")]

    server.publish(clips / "sitter.mp4", "sitter")
    server.publish(write_clip(tmp_path / "empty.mp4", [scene()] * 25), "empty")
    cameras = {"lossy": (lose(8), "camera"), "lossy and empty": (lose(9), "empty"), "restamped": (restamp, "camera")}
    cameras["blinded"] = blind, "sitter"
    with ExitStack() as stack:
        for name, (edit, path) in cameras.items():
            port = stack.enter_context(rtp_relay(server.port, edit))
            service.add(
                name, f"rtsp://127.0.0.1:{port}/{path}", update_every_s=0.1, timeout_s=3 if edit is blind else 5
            )
        # The cameras join at different times, and the service's reports trail the relays, so each step is awaited.
        watched = "lossy", "restamped", "blinded"
        wait_until(lambda: all(service.camera(camera)["faces"] for camera in watched) and durations())
        blinding.set()
        # Up to 25 frames before the first keyframe are damaged too. A lost one costs 17: FFmpeg drops the rest.
        wait_until(lambda: damaged("blinded") > 70 and min(damaged("lossy"), damaged("lossy and empty")) > 25)
        # A track that the damage had cost would end at the next sound frames.
        before = {camera: analysed(camera) for camera in watched}
        wait_until(lambda: all(analysed(camera) > before[camera] + 10 for camera in watched))
        wait_until(lambda: all(service.camera(camera)["faces"] for camera in watched) and durations()[-1] > 5)
        assert [event for event in service.events("face.left") if event["camera"] in cameras] == []
        assert [story(service, camera) for camera in watched] == [["camera.online", "face.appeared"]] * 3
        assert wait_until(lambda: story(service, "lossy and empty")) == ["camera.online"]
        restamped = durations()
        assert restamped == sorted(restamped) and 0 < restamped[0] < restamped[-1] < len(stamps) / 20
    server.unpublish("empty"), server.unpublish("sitter")


def test_a_stream_that_changes_size_keeps_its_zones_and_says_which_size(service, server, tmp_path):
    sizes = [(640, 360), (1280, 720), (360, 640)]
    parts = [sitter_clip(tmp_path / "part.ts", size=size, sway=0.07).read_bytes() for size in sizes]
    (tmp_path / "sizes.ts").write_bytes(b"".join(parts))
    middle, corner = [[0.3, 0.3], [0.7, 0.3], [0.7, 0.7], [0.3, 0.7]], [[0, 0], [0.35, 0], [0.35, 0.35], [0, 0.35]]
    zones = [{"name": "middle", "polygon": middle}, {"name": "corner", "polygon": corner}]
    service.add("sizes", server.publish(tmp_path / "sizes.ts", "sizes"), zones=zones, update_every_s=0.1)

    def faces():
        return [event for event in service.events(camera="sizes") if "face" in event]

    wait_until(lambda: {(event["width"], event["height"]) for event in faces()} == set(sizes))
    assert service.camera("sizes")["zone_faces"]["corner"] == 0
    for event in faces():
        x, y, width, height = event["face"]["box"]
        centre = (x + width / 2) / event["width"], (y + height / 2) / event["height"]
        assert centre == pytest.approx((0.5, 0.5), abs=0.13) and event.get("zone") in (None, "middle")
    assert service.events("zone.entered", "sizes")
    server.unpublish("sizes")


def watch_4k(folder):
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", "/dev/shm"], check=True)
    image = scene(("hopper", 1900, 1000, 400), size=(3840, 2160))
    clip = write_clip(Path(folder, "4k.mp4"), [image] * 5, fps=5, options={"preset": "ultrafast"})
    with RtspServer() as server, Service(folder, *[server.publish(clip)] * 2) as service:
        wait_until(lambda: len(service.events("face.appeared")) == 2)
        for event in service.events("face.appeared"):
            assert event["width"] == 3840 and event["face"]["box"][0] < 1900 < sum(event["face"]["box"][::2])
            wait_until(lambda event=event: service.http.get(event["picture"]).status_code == 200)
        assert not list(Path("/dev/shm").iterdir())


def test_two_4k_cameras_need_no_shared_memory(tmp_path):
    in_namespace("mount", watch_4k, tmp_path)


def test_a_brief_visit_between_two_keyframes_of_a_long_empty_room_is_seen(service, server, tmp_path):
    images = [scene(*[("hopper", 300, 180, 60)] * (156 <= index < 169)) for index in range(175)]
    service.add("porch", server.publish(write_clip(tmp_path / "porch.mp4", images), "porch"))
    (appeared,) = wait_until(lambda: service.events("face.appeared", "porch"), 20)
    assert 250 < appeared["face"]["box"][0] < 300
    server.unpublish("porch")
