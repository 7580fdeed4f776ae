"""The hub's limits at their real values, and one past them."""

import resource
from collections import Counter
from functools import partial

import pytest
import zmq

from facevote.wire.codec import MAX_MESSAGE_BYTES
from tests.support.hub import SOURCE, HubProcess
from tests.support.limits import limit_descriptors, report_of, sse_readers, websocket_readers, zeromq_readers, zones
from tests.support.needs import wait_until


@pytest.fixture
def many_descriptors():
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    limit_descriptors(min(4096, hard))
    yield
    limit_descriptors(soft)


@pytest.mark.parametrize(
    ("transport", "readers", "limit", "what"),
    [
        ("zeromq", zeromq_readers, 500, "subscribers"),
        ("sse", sse_readers, 200, "open streams"),
        ("websocket", websocket_readers, 200, "open streams"),
    ],
)
def test_subscribers_are_served_up_to_the_limit(tmp_path, many_descriptors, transport, readers, limit, what):
    def held():
        return hub.metrics()[f'facevote_subscribers{{transport="{transport}"}}']

    # The soft limit that macOS starts a program with.
    with HubProcess(tmp_path, prepare=partial(limit_descriptors, 256)) as hub:
        tracker = hub.tracker().visit(1).sync()
        with readers(hub, limit + 20) as crowd:
            assert Counter(read() for read in crowd) == {1: limit, f"the limit of {limit} {what} is reached": 20}
            tracker.visit(2).sync()
        wait_until(lambda: not held())
        with readers(hub, 1) as [read]:
            assert read() == 1


def test_a_message_past_the_limit_is_refused_and_its_sender_goes_on(hub):
    tracker = hub.tracker().sync()
    tracker.send(report_of(MAX_MESSAGE_BYTES, tracker))
    wait_until(lambda: tracker.listen(0.1) or tracker.stored == 1)
    with tracker.channel.socket.get_monitor_socket(zmq.EVENT_DISCONNECTED) as monitor:
        tracker.send(report_of(MAX_MESSAGE_BYTES + 1, tracker))
        assert monitor.poll(30_000)
        tracker.channel.socket.disable_monitor()
    assert tracker.visit(1).sync().stored == 3
    assert hub.story() == ["camera.online", "face.appeared", "face.left lost"]


def test_cameras_whose_settings_would_not_fit_a_message_are_refused(hub):
    settings = {"source": SOURCE, "zones": zones()}
    replies = [hub.http.post("/api/cameras", json=settings | {"name": f"c{number}"}) for number in range(110)]
    added = sum(reply.status_code == 201 for reply in replies)
    supervisor = hub.supervisor()
    supervisor.report()
    assert len(supervisor.cameras()) == added + 2 > 90
    assert replies[-1].status_code == 409 and "limit of 60 MiB" in replies[-1].text
    assert hub.http.patch("/api/cameras/c0", json={"paused": True}).status_code == 200
