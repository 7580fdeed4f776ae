"""The hub's end of its link with trackers and supervisors, and ZeroMQ sockets on an event loop."""

import asyncio
from collections.abc import Callable
from typing import Any

import zmq

from facevote.errors import FacevoteError
from facevote.metrics import Meter
from facevote.wire.codec import Tagged
from facevote.wire.hub_messages import ToHub
from facevote.wire.sockets import Channel

MESSAGES_A_TURN = 64
"""After this many messages from one socket, the loop's other work gets a turn."""


def new_socket(kind: int) -> Any:
    socket: Any = zmq.Context.instance().socket(kind)
    socket.linger = 0
    return socket


class Pump:
    """Calls `drain` whenever a socket may have input. `drain` returns whether it left some."""

    def __init__(self, socket: Any, drain: Callable[[], bool]) -> None:
        self._socket, self._drain = socket, drain
        self._loop = asyncio.get_running_loop()
        self._due = False
        self._loop.add_reader(socket.fd, self._run)
        self.look_again()

    def look_again(self) -> None:
        """Call after sending: the descriptor signals only an edge, and a send can swallow it (see ZMQ_FD)."""
        if not self._due:
            self._due = True
            self._loop.call_soon(self._run)

    def close(self) -> None:
        if not self._socket.closed:
            self._loop.remove_reader(self._socket.fd)
            self._socket.close()

    def _run(self) -> None:
        self._due, more = True, True
        try:
            more = not self._socket.closed and self._drain()
        finally:
            self._due = False
            if more:
                self.look_again()


class Link:
    """One ROUTER. Each message goes to `handle` with its sender, who can be answered through `send`."""

    def __init__(self, address: str, meter: Meter, handle: Callable[[bytes, ToHub], None]) -> None:
        self._handle = handle
        self._channel: Channel[ToHub] = Channel("router", ToHub, meter)
        self.socket = self._channel.socket
        try:
            self._channel.socket.bind(address)
        except zmq.ZMQError as error:
            raise FacevoteError(f"cannot listen at {address}: {zmq.strerror(error.errno or 0)}") from None
        self._pump = Pump(self._channel.socket, self._drain)

    def send(self, message: Tagged, peer: bytes) -> bool:
        self._pump.look_again()
        return not self._channel.socket.closed and self._channel.send(message, peer)

    def close(self) -> None:
        self._pump.close()

    def _drain(self) -> bool:
        count = 0
        for peer, message in self._channel.receive(MESSAGES_A_TURN):
            count += 1
            self._handle(peer, message)
        return count == MESSAGES_A_TURN
