import ssl
import threading
import time
import traceback
from itertools import islice
from urllib.parse import quote

import av.logging
import cv2
import pytest

from facevote.errors import SourceError
from facevote.media.address import parse_source
from facevote.media.probe import probe
from facevote.media.video import ReadOptions, Video
from tests.support.clips import colour_card, moving_square, write_clip
from tests.support.login_gate import login_gate, serving
from tests.support.mjpeg import mjpeg
from tests.support.needs import free_port
from tests.support.rtsp import RtspServer, make_certificate

MARKER = "zq7marker"
PATIENT_S = 20
JPEG = cv2.imencode(".jpg", colour_card())[1].tobytes()


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return write_clip(tmp_path_factory.mktemp("clips") / "a.mp4", moving_square(100), keyframe_every=10)


@pytest.fixture(scope="module")
def server(clip):
    with RtspServer("admin", f"p@ss#1/?%{MARKER}", udp=True) as running:
        running.publish(clip)
        yield running


def frames_of(address, count=3, username=None, password=None, timeout_s=PATIENT_S, **options):
    with Video(parse_source(address, username, password), ReadOptions(timeout_s=timeout_s, **options)) as video:
        return list(islice(video, count))


def assert_fails(cause, address, **options):
    with pytest.raises(SourceError, match=cause) as caught:
        frames_of(address, None, **options)
    assert caught.value.__context__ is None
    assert MARKER not in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize("transport", ["tcp", "udp"])
def test_a_stream_joined_between_keyframes_is_damaged_until_the_next(server, transport):
    frames = frames_of(server.url("camera"), 15, transport=transport)
    first_key = next(frame.index for frame in frames if frame.keyframe)
    assert [frame.damaged for frame in frames] == [index < first_key for index in range(15)]
    assert frames[-1].time_s == pytest.approx(14 / 25, abs=0.1)


def test_probe_of_a_camera(server):
    info = probe(parse_source(server.url("camera")), ReadOptions(timeout_s=PATIENT_S)).info
    assert (info.width, info.height, info.codec, info.fps, info.duration_s) == (160, 96, "h264", 25, None)


def test_an_awkward_password_works_apart_and_encoded(clip):
    password = "p@ss#1/?%:x"
    with RtspServer() as server, login_gate(server.port, "admin", password) as port:
        server.publish(clip)
        assert len(frames_of(f"rtsp://127.0.0.1:{port}/camera", username="admin", password=password)) == 3
        assert len(frames_of(f"rtsp://admin:{quote(password, safe='')}@127.0.0.1:{port}/camera")) == 3
        assert_fails("wrong user name or password", f"rtsp://admin:{MARKER}@127.0.0.1:{port}/camera")


def test_failures_are_named_and_no_log_has_the_password(server, caplog, capfd):
    caplog.set_level(1, "libav")
    av.logging.set_level(av.logging.TRACE)
    assert_fails("wrong user name or password", server.url("camera", login=False), username="admin", password=MARKER)
    assert_fails("no such stream", server.url(f"other?password={MARKER}"))
    for scheme in ("rtsp", "rtsps", "http"):
        assert_fails("refused", f"{scheme}://admin:{MARKER}@127.0.0.1:{free_port()}/a?password={MARKER}")
    assert MARKER not in caplog.text + "".join(capfd.readouterr())


@pytest.mark.parametrize("scheme", ["rtsp", "rtsps", "http"])
def test_a_server_that_says_nothing(scheme):
    done = threading.Event()
    with serving(lambda _: done.wait(PATIENT_S)) as port:
        assert_fails("timed out", f"{scheme}://admin:{MARKER}@127.0.0.1:{port}/", timeout_s=0.3)
        done.set()


def test_silence_suspension_death_and_recovery(clip):
    timeout_s = 2
    with RtspServer() as server:
        address = server.publish(clip)
        for fault, repair, cause in [
            (server.suspend, server.resume, "timed out"),
            (server.stop, server.start, "ended"),
        ]:
            with Video(parse_source(address), ReadOptions(timeout_s=timeout_s)) as video:
                frames = iter(video)
                next(frames)
                fault()
                started_s = time.monotonic()
                with pytest.raises(SourceError, match=cause):
                    list(frames)
                # FFmpeg, left to itself, waits twice.
                assert time.monotonic() - started_s < 1.9 * timeout_s
            repair()
        assert len(frames_of(address)) == 3
        server.suspend("camera")
        assert_fails("no media", address, timeout_s=timeout_s)


def test_rtsps_checks_the_certificate_and_its_name(clip):
    with RtspServer(tls=True) as server:
        address = server.publish(clip)
        assert_fails("certificate", address)
        assert_fails("certificate", address.replace("127.0.0.1", "localhost"), ca_file=server.certificate)
        assert_fails("not be encrypted", address, transport="udp")
        assert len(frames_of(address, ca_file=server.certificate)) == 3
        assert len(frames_of(address, verify_tls=False)) == 3


def test_https_checks_the_certificate(tmp_path):
    certificate, key = make_certificate(tmp_path)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)

    def handle(viewer):
        with context.wrap_socket(viewer, server_side=True) as secured:
            mjpeg([JPEG] * 9, 0.01)(secured)

    with serving(handle) as port:
        assert_fails("certificate", f"https://127.0.0.1:{port}/")
        assert len(frames_of(f"https://127.0.0.1:{port}/", ca_file=certificate)) == 3


def test_mjpeg_is_timed_by_arrival_and_outlives_a_bad_picture():
    with serving(mjpeg([JPEG] * 3 + [b"\xff\xd8 broken"] + [JPEG] * 3, every_s=0.2)) as port:
        frames = frames_of(f"http://127.0.0.1:{port}/video", 6)
    assert frames[-1].time_s > 0.4  # At FFmpeg's assumed 25 frames a second it would be 0.24.
    assert [(frame.size, frame.damaged) for frame in frames] == [((160, 96), False)] * 6


def test_an_http_stream_that_ends_stalls_or_is_a_page():
    done = threading.Event()
    page = b"HTTP/1.0 200 OK\r\nContent-Length: 39\r\n\r\n<html><body>Please log in</body></html>"
    cases = [
        (mjpeg([JPEG] * 5), "ended"),
        (mjpeg([JPEG] * 5, then=lambda: done.wait(PATIENT_S)), "timed out"),
        (lambda viewer: viewer.recv(1 << 16) and viewer.sendall(page), "not video"),
    ]
    for handle, cause in cases:
        with serving(handle) as port:
            assert_fails(cause, f"http://127.0.0.1:{port}/?password={MARKER}", timeout_s=1.5)
    done.set()


def test_udp_to_a_camera_that_only_has_tcp_says_so(tmp_path):
    with RtspServer() as server:
        address = server.publish(write_clip(tmp_path / "a.mp4", moving_square(25)))
        assert_fails('set transport = "tcp"', address, transport="udp")
