import asyncio
import json
import re
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress
from itertools import islice

import msgpack
import psutil
import pytest
import zmq

import facevote
from facevote.client import Gap, UnreachableError
from facevote.wire.public import DEFAULT_URL
from tests.support.needs import FACEVOTE, ROOT, free_port, missing, program, wait_until


@contextmanager
def running(*command):
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout
        finally:
            process.kill()


@contextmanager
def raw_socket(hub, kind=zmq.REQ):
    with zmq.Context() as context, context.socket(kind) as raw:
        raw.linger, raw.rcvtimeo = 0, 30_000
        raw.connect(hub.http.get("/api/info").json()["zmq"])
        yield raw


def sse_data(response):
    return (json.loads(line[6:]) for line in response.iter_lines() if line.startswith("data: "))


def test_the_first_event_after_subscribing_always_arrives(hub):
    tracker = hub.tracker().see("camera.online").sync()
    for number in range(1, 101):
        with hub.subscribe() as subscription:
            tracker.see("face.appeared", number).report()
            assert next(subscription).track == number
    with pytest.raises(TimeoutError):
        next(hub.subscribe(timeout_s=0.05))


def test_both_clients_resume_across_restarts_and_filter_by_camera(hub):
    tracker = hub.tracker()

    async def follow():
        seen = []
        async with facevote.subscribe_async(hub.url, camera="yard", timeout_s=30) as subscription:
            for number, stop in enumerate([hub.kill, hub.kill]):
                with pytest.raises(TimeoutError):
                    await asyncio.wait_for(anext(subscription), 0.05)
                stop()
                hub.start()
                tracker.visit(number).visit(number, "yard").sync()
                seen += [await anext(subscription) for _ in range(3 - number)]
        return seen

    with hub.subscribe() as plain:
        assert asyncio.run(follow()) == hub.events(camera="yard")
        assert list(islice(plain, 10)) == hub.events()


def test_a_stalled_subscriber_costs_no_memory_and_catches_up(hub):
    tracker, memory = hub.tracker(), psutil.Process(hub.process.pid).memory_info
    with (
        hub.subscribe() as fast,
        hub.subscribe() as stalled,
        hub.http.stream("GET", "/api/events/stream") as unread,
        raw_socket(hub, zmq.DEALER) as greedy,
    ):
        greedy.rcvhwm, sizes = 1, []
        for turn in range(8):
            for number in range(1500):
                tracker.visit(number)
            tracker.sync()
            for _ in range(30):
                greedy.send(msgpack.packb({"v": 1, "since": 0}))
            assert list(islice(fast, 3000))[-1].seq == 3000 * (turn + 1)
            sizes.append(memory().rss)
        # Kept as messages for three readers, the last 12,000 events would be 13 MB.
        assert sizes[-1] - sizes[3] < 8e6
        assert [event.seq for event in islice(stalled, 24_001)] == list(range(1, 24_002))
        assert [event["seq"] for event in islice(sse_data(unread), 24_001)] == list(range(1, 24_002))


def test_subscribers_are_told_of_removed_events_and_of_a_replaced_log(hub):
    hub.tracker().visit(1).visit(1, "yard").sync()
    hub.http.delete("/api/events", params={"camera": "door"})
    gaps = []
    with hub.subscribe(since=0, on_gap=gaps.append) as subscription:
        assert [event.seq for event in islice(subscription, 3)] == [4, 5, 6]
        with hub.http.stream("GET", "/api/events/stream?since=0") as response:
            assert next(sse_data(response)) == {"type": "gap", "removed": 3, "replaced": False}
        hub.kill()
        shutil.rmtree(hub.data_dir)
        hub.start().tracker().visit(1).visit(2).visit(3).visit(4).sync()
        assert next(subscription).seq == 1
    assert gaps == [Gap(3, False), Gap(0, True)]


def test_server_sent_events_resume_and_end_with_the_shutdown(hub):
    hub.tracker().see("face.appeared", 1).sync()
    with hub.http.stream("GET", "/api/events/stream?since=0", headers={"Last-Event-ID": "1"}) as response:
        hub.process.terminate()
        assert [event["type"] for event in sse_data(response)] == ["face.appeared", "face.left", "camera.offline"]
    hub.stop()


def test_the_socket_greets_and_explains_bad_requests(hub):
    hub.tracker().visit(1).sync()
    with raw_socket(hub) as raw:
        for request, cause in [
            (b"\xc1", "not a request"),
            (msgpack.packb({"v": 2}), "protocol 1"),
            (msgpack.packb({"v": 1, "since": -1}), "since"),
            (msgpack.packb({"v": 1, "camera": "door"}), "camera"),
        ]:
            raw.send(request)
            assert cause in msgpack.unpackb(raw.recv())["error"]
        raw.send(msgpack.packb({"v": 1}))
        welcome = msgpack.unpackb(raw.recv())
        assert (welcome["type"], welcome["through"]) == ("welcome", 3)
        raw.send(msgpack.packb({"v": 1, "since": 0, "log": welcome["log"]}))
        assert msgpack.unpackb(raw.recv())["events"] == hub.http.get("/api/events").json()["events"]


def test_the_socket_hangs_up_on_http(hub):
    port = int(hub.http.get("/api/info").json()["zmq"].rpartition(":")[2])
    with socket.create_connection(("127.0.0.1", port), timeout=20) as connection:
        connection.sendall(b"POST / HTTP/1.1\r\nHost: localhost\r\n\r\n")
        # At most the ten bytes with which ZeroMQ opens every connection. Left open, the read would time out.
        with suppress(ConnectionResetError):
            assert len(connection.makefile("rb").read()) <= 10


def test_a_subscriber_loads_nothing_heavy(hub):
    script = f"import facevote, sys; facevote.subscribe({hub.url!r}); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "facevote.client" in modules
    assert not {"cv2", "onnxruntime", "numpy", "av"} & set(modules)


def test_the_hub_loads_nothing_heavy(hub):
    libraries = " ".join(region.path for region in psutil.Process(hub.process.pid).memory_maps())
    assert "uvloop" in libraries
    assert not re.search("/cv2/|/av/|onnxruntime", libraries)


def test_subscribing_to_nothing_says_so():
    with pytest.raises(UnreachableError, match="is `facevote run` running"):
        facevote.subscribe(f"http://127.0.0.1:{free_port()}")


@pytest.mark.parametrize("example", ["client.py", "subscriber.py", "subscriber.mjs"])
def test_the_documented_subscribers_work(hub, tmp_path, example):
    page = (ROOT / "docs/events.md").read_text()
    code = re.search(rf"`{example}`[^`]*?:\n\n```\w+\n(.*?)```", page, re.S)[1]
    assert len(code.strip().splitlines()) <= 10
    (tmp_path / example).write_text(code.replace(DEFAULT_URL, hub.url))
    command = [sys.executable, "-u"]
    if example.endswith("js"):
        command = [program("node"), "--experimental-eventsource", "--no-warnings"]
        if subprocess.run([*command, "-e", ""], capture_output=True).returncode:
            missing("this Node.js has no EventSource")
    hub.tracker().visit(1).sync()
    with running(*command, tmp_path / example) as lines:
        assert [line.split() for line in islice(lines, 3)][1:] == [
            ["2", "face.appeared", "door"],
            ["3", "face.left", "door"],
        ]


def test_the_events_command_points_out_a_mistyped_camera(hub):
    hub.http.post("/api/cameras", json={"name": "porch", "source": "0", "paused": True}).raise_for_status()
    command = [FACEVOTE, "events", "--url", hub.url, "--export", "jsonl", "--camera", "porch", "--camera", "proch"]
    (line,) = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    assert "no camera is named 'proch'" in line


def test_the_events_command_follows_and_exports(hub):
    tracker = hub.tracker().visit(1, "yard").sync()
    events = [FACEVOTE, "events", "--url", hub.url]
    with running(*events, "--since", "0", "--camera", "door", "--json") as lines, running(*events) as plain:
        wait_until(lambda: hub.metrics()['facevote_subscribers{transport="zeromq"}'] == 2)
        tracker.visit(2, duration_s=1.5).sync()
        assert [json.loads(line)["seq"] for line in islice(lines, 3)] == [4, 5, 6]
        assert list(islice(plain, 3))[2].endswith("door  face.left       track 2, after 1.5 s, lost\n")
    export = [*events, "--export", "jsonl", "--type", "face.left", "--from", "2020-01-01"]
    assert [json.loads(line)["seq"] for line in subprocess.check_output(export).splitlines()] == [3, 6]
