"""Best pictures are most of what a node sends, so those that are soon bettered stay behind."""

from contextlib import closing
from datetime import UTC, datetime

from facevote.events import Event
from facevote.metrics import Meter
from facevote.wire.hub_messages import BestPicture, Observed, ToHub
from facevote.wire.sockets import Channel, Endpoint
from facevote_services.tracker.outbox import Outbox
from tests.support.needs import wait_until


def test_the_first_picture_goes_at_once_and_the_best_before_the_end_or_after_a_while():
    hub = Channel("router", ToHub, Meter())
    hub.socket.bind("inproc://picture-traffic")
    outbox = Outbox(Endpoint("inproc://picture-traffic"), "here", "tracker", Meter())

    def sent(now_s, *items):
        for item in items:
            if isinstance(item, bytes):
                outbox.add(BestPicture("door", 1, item), now_s)
            else:
                outbox.add(Observed(Event(0, item, datetime.now(UTC), "door", track=1)), now_s)
        outbox.flush(now_s, list)
        *_, (_, report) = wait_until(lambda: list(hub.receive()))
        return [item.jpeg if isinstance(item, BestPicture) else item.event.type for item in report.items]

    # Nothing is acknowledged, so every heartbeat repeats all that has been sent.
    with closing(hub), closing(outbox.channel):
        assert sent(0, "face.appeared", b"first", b"second") == ["face.appeared", b"first"]
        assert sent(2, b"third")[2:] == []
        assert sent(6)[2:] == [b"third"]
        assert sent(8, b"fourth", b"best", "face.left")[3:] == [b"best", "face.left"]
