"""ZeroMQ sockets that carry typed messages, with every queue bounded."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Generic, Literal

import zmq

from facevote.metrics import BAD_MESSAGES, Meter
from facevote.wire.codec import MAX_MESSAGE_BYTES, Decoder, Message, Tagged, WireError, encode

# Plain integers: arithmetic on pyzmq's flag enums costs more than a small send.
_MORE, _NOW, _EVENTS = int(zmq.SNDMORE), int(zmq.DONTWAIT), int(zmq.EVENTS)
_READABLE, _WRITABLE = int(zmq.POLLIN), int(zmq.POLLOUT)


@dataclass(frozen=True, slots=True)
class Endpoint:
    """Where to connect. With keys (Z85 text) the link uses CURVE."""

    address: str
    server_key: str | None = None
    secret_key: str | None = None


class Channel(Generic[Message]):
    """A DEALER or ROUTER that never blocks. It holds `bound` messages for each peer and direction."""

    def __init__(self, kind: Literal["dealer", "router"], incoming: Any, meter: Meter, bound: int = 1000) -> None:
        self._routed = kind == "router"
        self._decode: Decoder[Message] = Decoder(incoming)
        self._meter = meter
        context: Any = zmq.Context.instance()
        self.socket = context.socket(zmq.ROUTER if self._routed else zmq.DEALER)
        self.socket.sndhwm = self.socket.rcvhwm = bound
        self.socket.linger = 0
        self.socket.maxmsgsize = MAX_MESSAGE_BYTES
        if self._routed:
            self.socket.router_mandatory = True
        else:
            # Queue nothing for a peer that is away: senders decide for themselves what is worth sending again.
            self.socket.immediate = True
            self.socket.reconnect_ivl = 20
            self.socket.reconnect_ivl_max = 250

    def connect(self, endpoint: Endpoint) -> None:
        if endpoint.server_key and endpoint.secret_key:
            self.socket.curve_serverkey = endpoint.server_key.encode()
            self.socket.curve_secretkey = endpoint.secret_key.encode()
            self.socket.curve_publickey = zmq.curve_public(endpoint.secret_key.encode())
            self.socket.ipv6 = "[" in endpoint.address
            # A hub that does not know the key yet says nothing, so give up early and dial again.
            self.socket.handshake_ivl = 3000
            # A machine that vanishes closes no connection, so notice the silence and dial again.
            self.socket.heartbeat_ivl, self.socket.heartbeat_timeout = 2000, 10_000
        self.socket.connect(endpoint.address)

    def send(self, message: Tagged, to: bytes | None = None) -> bool:
        """Queue a message; a ROUTER names the peer. False means that the peer is away or its queue is full."""
        *first, last = encode(message) if to is None else [to, *encode(message)]
        try:
            for frame in first:
                self.socket.send(frame, _NOW | _MORE)
            self.socket.send(last, _NOW)
        except zmq.ZMQError as error:
            if error.errno not in (zmq.EAGAIN, zmq.EHOSTUNREACH):
                raise
            return False
        return True

    def receive(self, most: int = 256) -> Iterator[tuple[bytes, Message]]:
        """The messages that wait, each with its sender (empty on a DEALER). Bad ones are counted and skipped."""
        for _ in range(most):
            if not self.socket.get(_EVENTS) & _READABLE:
                return
            frames = self._frames()
            sender = frames.pop(0).bytes if self._routed else b""
            if (message := self._decoded(frames)) is not None:
                yield sender, message

    def take(self) -> Message | None:
        """One message, from a channel that a `Waiter` has just returned."""
        return self._decoded(self._frames())

    @property
    def connected(self) -> bool:
        """Whether a DEALER has a peer with room for a message."""
        return bool(self.socket.get(_EVENTS) & _WRITABLE)

    def _frames(self) -> list[Any]:
        frames = [self.socket.recv(_NOW, copy=False)]
        while frames[-1].more:
            frames.append(self.socket.recv(_NOW, copy=False))
        return frames

    def _decoded(self, frames: list[Any]) -> Message | None:
        try:
            return self._decode(frames)
        except WireError:
            self._meter.count(BAD_MESSAGES)
            return None

    def close(self) -> None:
        self.socket.close()


class Waiter:
    """Waits for a message on any of several channels."""

    def __init__(self, *channels: Channel[Any]) -> None:
        self._channels = {channel.socket: channel for channel in channels}
        self._sockets = [(socket, _READABLE) for socket in self._channels]

    def wait(self, seconds: float) -> list[Channel[Any]]:
        return [self._channels[socket] for socket, _ in zmq.zmq_poll(self._sockets, math.ceil(max(seconds, 0) * 1000))]
