"""The public ZeroMQ socket. A subscriber asks for one page at a time, so a slow one costs only its place."""

import asyncio
from dataclasses import dataclass

import msgpack
import msgspec
import zmq

from facevote.errors import FacevoteError
from facevote.wire.public import ANSWER_WITHIN_S, PROTOCOL, Ask, CurveKeys
from facevote_services.hub.doorkeeper import Doorkeeper
from facevote_services.hub.event_log import Batch, EventLog, Page
from facevote_services.hub.link import MESSAGES_A_TURN, Pump, new_socket

MAX_SUBSCRIBERS = 500
_MAX_REQUEST_BYTES = 2**18
_NOW, _READABLE, _EVENTS = int(zmq.DONTWAIT), int(zmq.POLLIN), int(zmq.EVENTS)
_decode_ask = msgspec.msgpack.Decoder(Ask).decode


@dataclass(slots=True)
class _Subscriber:
    """`envelope` is the return address of a request that is not answered yet."""

    envelope: list[bytes] | None
    since: int
    cameras: frozenset[str]
    asked_s: float


class Subscribers:
    def __init__(self, log: EventLog, doorkeeper: Doorkeeper, host: str, port: int, curve: bool) -> None:
        self._log = log
        self._known: dict[bytes, _Subscriber] = {}
        self._now_s = 0.0
        self._packer = msgpack.Packer()
        self._socket = new_socket(zmq.ROUTER)
        self._socket.sndhwm = self._socket.rcvhwm = 4
        self._socket.maxmsgsize = _MAX_REQUEST_BYTES
        self._socket.linger = 200
        self._socket.ipv6 = ":" in host
        self._socket.tcp_keepalive = 1
        self.keys: CurveKeys | None = None
        if curve:
            (server_key, server_secret), (public_key, secret_key) = zmq.curve_keypair(), zmq.curve_keypair()
            self.keys = CurveKeys(server_key.decode(), public_key.decode(), secret_key.decode())
            self._socket.curve_secretkey, self._socket.curve_server = server_secret, True
        doorkeeper.guard(self._socket, "subscribers", {self.keys.public_key} if self.keys else None)
        try:
            self._socket.bind(f"tcp://{bracketed(host)}:{port or '*'}")
        except zmq.ZMQError as error:
            raise FacevoteError(
                f"cannot listen for subscribers on port {port}: {zmq.strerror(error.errno or 0)}; change http.zmq_port"
            ) from None
        self.port = int(self._socket.last_endpoint.rpartition(b":")[2])
        self._pump = Pump(self._socket, self._drain)
        log.listeners.append(self._offer_all)

    def __len__(self) -> int:
        return len(self._known)

    def sweep(self, now_s: float) -> None:
        self._now_s = now_s
        for peer, subscriber in list(self._known.items()):
            waited_s = now_s - subscriber.asked_s
            if subscriber.envelope and waited_s > ANSWER_WITHIN_S / 2:
                self._answer(subscriber, self._log.read(subscriber.since, subscriber.cameras))
            elif waited_s > ANSWER_WITHIN_S:
                del self._known[peer]

    async def catch_up(self) -> None:
        """Return once every subscriber has been sent the whole log."""
        while any(subscriber.since < self._log.head for subscriber in self._known.values()):
            await asyncio.sleep(0.02)

    def close(self) -> None:
        self._pump.close()

    def _drain(self) -> bool:
        for _ in range(MESSAGES_A_TURN):
            if not self._socket.get(_EVENTS) & _READABLE:
                return False
            *envelope, body = self._socket.recv_multipart(_NOW)
            # Beyond the identity, REQ adds a delimiter and perhaps a request id.
            if len(envelope) <= 3 and (error := self._take(envelope, body)):
                self._send(envelope, msgpack.packb({"v": PROTOCOL, "type": "error", "error": error}))
        return True

    def _take(self, envelope: list[bytes], body: bytes) -> str | None:
        try:
            ask = _decode_ask(body)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            return f"not a request of protocol {PROTOCOL}: {error}"
        if ask.v != PROTOCOL:
            return f"this hub speaks protocol {PROTOCOL}, not {ask.v}"
        if envelope[0] not in self._known and len(self._known) >= MAX_SUBSCRIBERS:
            return f"the limit of {MAX_SUBSCRIBERS} subscribers is reached"
        if ask.since is None:
            welcome = {"v": PROTOCOL, "type": "welcome", "log": self._log.id, "through": self._log.head, "events": []}
            self._send(envelope, msgpack.packb(welcome))
            return None
        subscriber = _Subscriber(envelope, ask.since, frozenset(ask.cameras or ()), self._now_s)
        self._known[envelope[0]] = subscriber
        self._offer(subscriber, ask.log)
        return None

    def _offer_all(self, batch: Batch) -> None:
        if batch.events:
            for subscriber in self._known.values():
                if subscriber.envelope:
                    self._offer(subscriber)

    def _offer(self, subscriber: _Subscriber, log: str | None = None) -> None:
        page = self._log.read(subscriber.since, subscriber.cameras, log)
        subscriber.since = page.through
        if page or page.through < self._log.head:
            self._answer(subscriber, page)

    def _answer(self, subscriber: _Subscriber, page: Page) -> None:
        assert subscriber.envelope
        fields = {
            "v": PROTOCOL,
            "type": "events",
            "log": self._log.id,
            "through": page.through,
            "removed": page.removed,
            "replaced": page.replaced,
            "events": [],
        }
        # The last byte is the empty list. In its place go the events, each packed once for all subscribers.
        parts = [self._packer.pack(fields)[:-1], self._packer.pack_array_header(len(page.records))]
        self._send(subscriber.envelope, b"".join(parts + [record.packed for record in page.records]))
        subscriber.envelope = None

    def _send(self, envelope: list[bytes], body: bytes) -> None:
        self._socket.send_multipart([*envelope, body], _NOW)
        self._pump.look_again()


def bracketed(host: str) -> str:
    return f"[{host}]" if ":" in host else host
