"""Deciding who may connect to the hub's TCP sockets, by the ZeroMQ Authentication Protocol (RFC 27)."""

from collections.abc import Container
from typing import Any

import zmq
from zmq.utils import z85

from facevote_services.hub.link import Pump, new_socket


class Doorkeeper:
    """A ZeroMQ context has room for one of these."""

    def __init__(self) -> None:
        self._admitted: dict[bytes, Container[str] | None] = {}
        self._may_return: set[bytes] = set()
        self._socket = new_socket(zmq.REP)
        self._socket.bind("inproc://zeromq.zap.01")
        self._pump = Pump(self._socket, self._drain)

    def guard(self, socket: Any, domain: str, public_keys: Container[str] | None, may_return: bool = False) -> None:
        """Before a socket binds, limit it to these CURVE keys, or with None to anyone who speaks ZMTP 3.

        A domain also turns off ZMTP 1, which has no handshake and would take a web page's POST for messages.
        A peer that is refused never dials again, unless it `may_return`, because its key may become known later.
        """
        socket.zap_domain = domain.encode()
        self._admitted[domain.encode()] = public_keys
        if may_return:
            self._may_return.add(domain.encode())

    def close(self) -> None:
        self._pump.close()

    def _drain(self) -> bool:
        if not self._socket.get(zmq.EVENTS) & zmq.POLLIN:
            return False
        version, request, domain, _, _, mechanism, *credentials = self._socket.recv_multipart()
        keys = self._admitted.get(domain, ())
        admitted = keys is None or (mechanism == b"CURVE" and z85.encode(credentials[0]).decode() in keys)
        refusal = b"300" if domain in self._may_return else b"400"
        self._socket.send_multipart([version, request, b"200" if admitted else refusal, b"", b"", b""])
        return True
