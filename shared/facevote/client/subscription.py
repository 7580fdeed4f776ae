"""Following the event log over ZeroMQ, in order and once each, whatever restarts on the way."""

import logging
import math
import time
import unicodedata
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Self

import msgpack
import msgspec
import zmq

from facevote.client.service import Service, ServiceError, UnreachableError
from facevote.events import Event
from facevote.wire.public import ANSWER_WITHIN_S, DEFAULT_URL, PROTOCOL, Answer, Info

_RETRY_S = 0.25
_SILENT_FOR_S = ANSWER_WITHIN_S + 1
_decode_answer = msgspec.msgpack.Decoder(Answer).decode
logger = logging.getLogger("facevote")


@dataclass(frozen=True, slots=True)
class Gap:
    """What a subscriber cannot be given.

    `removed` events, of any camera, were lost to retention or erasure. `replaced` says that the log is not the one
    that the subscriber was reading, so it has gone back to the start of the new one.
    """

    removed: int
    replaced: bool

    def __str__(self) -> str:
        if self.replaced:
            return "the event log is not the one that was being read; starting at its beginning"
        return f"{self.removed} events were removed from the log, by retention or erasure, before they were read"


def _warn(gap: Gap) -> None:
    logger.warning("%s", gap)


class _Reader:
    """What the plain and the async subscription share. Only `_redial` blocks."""

    def __init__(
        self,
        service: Service,
        since: int | None = None,
        camera: str | Iterable[str] | None = None,
        on_gap: Callable[[Gap], None] = _warn,
        timeout_s: float | None = None,
    ) -> None:
        self._sockets: list[Any] = []
        self._service, self._on_gap, self._timeout_s = service, on_gap, math.inf if timeout_s is None else timeout_s
        names = [camera] if isinstance(camera, str) else camera or ()
        self._cameras = [unicodedata.normalize("NFC", name) for name in names]
        self._events: deque[Event] = deque()
        self._closed = self._heard = False
        info = service.info()
        self._log, self._since = info.log, info.head if since is None else since
        self._dial(info)

    def close(self) -> None:
        self._closed = True
        self._hang_up()

    def __del__(self) -> None:
        self._hang_up()

    def _dial(self, info: Info) -> None:
        if info.protocol != PROTOCOL:
            raise ServiceError(f"{self._service.url} speaks protocol {info.protocol}; use its version, {info.version}")
        socket: Any = zmq.Context.instance().socket(zmq.DEALER)
        socket.linger, socket.ipv6 = 0, "[" in info.zmq
        if keys := info.curve:
            socket.curve_serverkey = keys.server_key.encode()
            socket.curve_publickey, socket.curve_secretkey = keys.public_key.encode(), keys.secret_key.encode()
        self._sockets = [socket, socket.get_monitor_socket(zmq.EVENT_DISCONNECTED)]
        socket.connect(info.zmq)
        self._endpoint = info.zmq
        self._ask()

    def _redial(self) -> Info | None:
        """Look the hub up again, since its port and keys change when it restarts."""
        time.sleep(_RETRY_S)
        try:
            return self._service.info()
        except UnreachableError:
            return None

    def _hang_up(self) -> None:
        for socket in self._sockets:
            socket.close(linger=0)
        self._sockets = []

    def _ask(self) -> None:
        request = {"v": PROTOCOL, "since": self._since, "log": self._log, "cameras": self._cameras}
        self._sockets[0].send(msgpack.packb(request))
        self._silent_at_s = time.monotonic() + _SILENT_FOR_S

    def _watched(self, poller: Any) -> Any:
        for socket in self._sockets:
            poller.register(socket, zmq.POLLIN)
        return poller

    def _wait_ms(self, deadline_s: float) -> int:
        return math.ceil(1000 * max(0, min(deadline_s, self._silent_at_s) - time.monotonic()))

    def _take(self, ready: list[tuple[Any, int]]) -> None:
        """Act on the result of a poll."""
        if any(socket is self._sockets[0] for socket, _ in ready):
            answer = _decode_answer(self._sockets[0].recv())
            if answer.type == "error":
                raise ServiceError(f"{self._service.url}: {answer.error}")
            self._log, self._since, self._heard = answer.log, answer.through, True
            self._events.extend(answer.events)
            # The next page travels while the caller works on this one.
            self._ask()
            if answer.removed or answer.replaced:
                self._on_gap(Gap(answer.removed, answer.replaced))
        elif ready or time.monotonic() >= self._silent_at_s:
            if not (self._heard or ready):
                logger.warning("no answer from %s; if a firewall is in the way, set http.zmq_port", self._endpoint)
            self._hang_up()

    def _check(self, deadline_s: float) -> None:
        if not self._events and time.monotonic() >= deadline_s:
            raise TimeoutError(f"no event came in {self._timeout_s:g} s")


class Subscription(_Reader):
    """An iterator of events, which `close` or a `with` block ends. Use it from one thread at a time."""

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Event:
        deadline_s = time.monotonic() + self._timeout_s
        while not (self._events or self._closed):
            if self._sockets:
                self._take(self._watched(zmq.Poller()).poll(self._wait_ms(deadline_s)))
            elif info := self._redial():
                self._dial(info)
            self._check(deadline_s)
        if self._closed:
            raise StopIteration
        return self._events.popleft()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncSubscription(_Reader):
    """An async iterator of events, which `close` or an `async with` block ends. Cancelling a wait loses nothing."""

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Event:
        import asyncio

        from zmq.asyncio import Poller

        deadline_s = time.monotonic() + self._timeout_s
        while not (self._events or self._closed):
            if self._sockets:
                self._take(await self._watched(Poller()).poll(self._wait_ms(deadline_s)))
            elif info := await asyncio.to_thread(self._redial):
                self._dial(info)
            self._check(deadline_s)
        if self._closed:
            raise StopAsyncIteration
        return self._events.popleft()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.close()


def subscribe(
    url: str = DEFAULT_URL,
    since: int | None = None,
    camera: str | Iterable[str] | None = None,
    token: str | None = None,
    *,
    on_gap: Callable[[Gap], None] = _warn,
    timeout_s: float | None = None,
) -> Subscription:
    """The events of a running service: those after this call returns, or those after the `seq` in `since`.

    The service must be up now; later, the iterator waits for it to come back. `on_gap` is told of events that are no
    longer in the log, and by default logs a warning. With `timeout_s`, waiting that long raises `TimeoutError`.
    """
    return Subscription(Service(url, token), since, camera, on_gap, timeout_s)


def subscribe_async(
    url: str = DEFAULT_URL,
    since: int | None = None,
    camera: str | Iterable[str] | None = None,
    token: str | None = None,
    *,
    on_gap: Callable[[Gap], None] = _warn,
    timeout_s: float | None = None,
) -> AsyncSubscription:
    """`subscribe`, for `async for`. The call itself makes one blocking HTTP request, so that it returns subscribed."""
    return AsyncSubscription(Service(url, token), since, camera, on_gap, timeout_s)
