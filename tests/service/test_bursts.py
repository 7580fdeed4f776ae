"""Frames that reach the analysis late and all at once: after a stall, and when idle mode catches up."""

import threading
import time

import av
import cv2
import pytest

from tests.support.clips import write_clip
from tests.support.login_gate import serving
from tests.support.mjpeg import mjpeg
from tests.support.needs import wait_until
from tests.support.relay import rtp_relay
from tests.support.rtsp import RtspServer
from tests.support.scenes import scene


@pytest.fixture(scope="module")
def visit(tmp_path_factory):
    """Six seconds with one visit, of 0.96 s. Its only keyframe has the visitor 150 px from where they came in."""
    images = [scene(*[("hopper", 10 * index - 950, 180, 90)] * (110 <= index < 135)) for index in range(150)]
    return write_clip(tmp_path_factory.mktemp("bursts") / "visit.mp4", images)


def assert_followed_whole(service, camera, number):
    left = wait_until(lambda: service.events("face.left", camera)[number:], 30)[0]
    assert service.events("face.appeared", camera)[number]["face"]["box"][0] < 200
    assert left["reason"] == "gone" and left["face"]["box"][0] > 300 and left["duration_s"] > 0.6


def test_an_idle_camera_leaves_frames_undecoded_and_still_follows_a_whole_visit(service, visit):
    with RtspServer() as server:
        service.add("attic", server.publish(visit), idle=True)
        wait_until(lambda: service.events("face.left", "attic"), 30)
        read, began_s = service.metric("frames_read_total", camera="attic"), time.monotonic()
        assert_followed_whole(service, "attic", 1)
        assert service.metric("frames_read_total", camera="attic") - read < 0.9 * 25 * (time.monotonic() - began_s)


def test_a_visit_during_a_stall_of_rtsp_or_of_its_capture_is_followed_whole(service, visit):
    (flowing := threading.Event()).set()
    with RtspServer() as server, rtp_relay(server.port, lambda packet: flowing.wait() and packet) as port:
        service.add("wired", server.publish(visit))
        service.add("wifi", f"rtsp://127.0.0.1:{port}/camera", timeout_s=10)
        service.add("idle-wifi", f"rtsp://127.0.0.1:{port}/camera", timeout_s=10, idle=True)
        cameras, capture = ("wired", "wifi", "idle-wifi"), wait_until(lambda: service.worker("capture wired"), 30)
        wait_until(lambda: all(service.events("face.left", camera) for camera in cameras), 30)
        time.sleep(2)  # The third camera goes idle. The next visit begins 2 s later.
        flowing.clear()
        time.sleep(1.5)
        capture.suspend()
        time.sleep(1.5)
        capture.resume()
        flowing.set()
        for camera in cameras:
            assert_followed_whole(service, camera, 1)


def test_a_visit_during_a_stall_of_http_is_followed_whole(service, visit):
    def stream(connection):
        connection.recv(1 << 16)
        connection.sendall(b"HTTP/1.0 200 OK\r\nContent-Type: video/mp2t\r\n\r\n")
        with av.open(connection.makefile("wb", 0), "w", "mpegts", container_options={"flush_packets": "1"}) as out:
            for lap in range(2):
                with av.open(visit) as clip:
                    video = out.streams.video[0] if lap else out.add_stream_from_template(clip.streams.video[0])
                    for index, packet in enumerate(packet for packet in clip.demux() if packet.size):
                        time.sleep(0.04 if lap or index < 100 else 2 * (index == 100))
                        packet.pts = packet.dts = packet.pts + lap * clip.streams.video[0].duration
                        packet.stream = video
                        out.mux(packet)

    with serving(stream) as port:
        service.add("shed", f"http://127.0.0.1:{port}/live.ts")
        assert_followed_whole(service, "shed", 0)


def test_a_visit_across_a_stall_of_mjpeg_is_followed_whole(service, visit):
    with av.open(visit) as clip:
        pictures = [cv2.imencode(".jpg", frame.to_ndarray(format="bgr24"))[1].tobytes() for frame in clip.decode()]

    def stalling():
        """The stall begins just after the visitor has come in."""
        began_s = time.monotonic()
        for index, picture in enumerate(pictures[50:] + pictures[:75]):
            time.sleep(max(began_s + max(index, 115 * (index >= 65)) / 25 - time.monotonic(), 0))
            yield picture

    with serving(mjpeg(stalling())) as port:
        service.add("barn", f"http://127.0.0.1:{port}/video.mjpg")
        assert_followed_whole(service, "barn", 0)


def test_a_file_does_not_race_through_a_visit_after_its_capture_was_held_up(service, visit):
    service.add("tape", visit, loop=True)
    wait_until(lambda: service.events("camera.online", "tape"), 30)
    capture = service.worker("capture tape")
    time.sleep(4)
    capture.suspend()
    time.sleep(1.5)
    capture.resume()
    assert_followed_whole(service, "tape", 0)
