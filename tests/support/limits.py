"""Ways to fill a running `Service` or `HubProcess` to its limits."""

import json
import math
import resource
import socket
from contextlib import ExitStack, contextmanager

import msgpack
import zmq
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from facevote.config.camera import MAX_VERTICES, MAX_ZONES
from facevote.wire.codec import encode
from facevote.wire.hub_messages import BestPicture, TrackerReport

_WITHIN_S = 30


def limit_descriptors(count):
    resource.setrlimit(resource.RLIMIT_NOFILE, (count, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))


@contextmanager
def zeromq_readers(hub, count):
    """Readers that all ask at once. Calling one gives its first event's `seq`, or the text of its refusal."""
    address = hub.http.get("/api/info").json()["zmq"]

    def reader(dealer):
        request = msgpack.packb({"v": 1, "since": 0})
        dealer.rcvtimeo = 1000 * _WITHIN_S
        dealer.connect(address)
        dealer.send(request)

        def read():
            while (answer := msgpack.unpackb(dealer.recv()))["type"] != "error" and not answer["events"]:
                dealer.send(request)
            return answer.get("error") or answer["events"][0]["seq"]

        return read

    context = zmq.Context()
    dealers = [context.socket(zmq.DEALER) for _ in range(count)]
    try:
        yield [reader(dealer) for dealer in dealers]
    finally:
        context.destroy(linger=0)


@contextmanager
def sse_readers(hub, count):
    """As `zeromq_readers`."""

    def reader(connection):
        connection.sendall(b"GET /api/events/stream?since=0 HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n")

        def read():
            with connection.makefile("rb") as reply:
                if b" 429 " in reply.readline():
                    headers = dict(line.split(b": ", 1) for line in iter(reply.readline, b"\r\n"))
                    return json.loads(reply.read(int(headers[b"content-length"])))["detail"]
                return next(json.loads(line[6:])["seq"] for line in reply if line.startswith(b"data: "))

        return read

    connections = [socket.create_connection(("127.0.0.1", hub.http.base_url.port), _WITHIN_S) for _ in range(count)]
    try:
        yield [reader(connection) for connection in connections]
    finally:
        for connection in connections:
            connection.close()


@contextmanager
def websocket_readers(hub, count):
    """As `zeromq_readers`, but they connect in turn."""

    def reader(connection):
        def read():
            try:
                while not (events := json.loads(connection.recv(_WITHIN_S)).get("events")):
                    pass
            except ConnectionClosed as closed:
                return closed.rcvd.reason
            return events[0]["seq"]

        return read

    with ExitStack() as stack:
        address = f"ws{hub.url.removeprefix('http')}/api/live?since=0"
        yield [reader(stack.enter_context(connect(address, proxy=None, max_queue=None))) for _ in range(count)]


def report_of(size, tracker):
    """A fake tracker's next report, made `size` bytes long by the picture of a track that nobody has seen."""

    def report(padding):
        picture = BestPicture("nowhere", 1, bytes(padding))
        return TrackerReport(tracker.producer, tracker.epoch, "here", tracker.stored + 1, [picture], None)

    return report(size + 2**16 - len(encode(report(2**16))[0]))


def zones(count=MAX_ZONES, corners=MAX_VERTICES):
    """Circles over the middle of the frame, in numbers of full length."""
    angles = [math.tau * corner / corners for corner in range(corners)]
    polygon = [[0.5 + 0.4 * math.cos(angle), 0.5 + 0.4 * math.sin(angle)] for angle in angles]
    return [{"name": f"zone{number}", "polygon": polygon} for number in range(count)]
