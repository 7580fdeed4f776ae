"""Events and live views as they happen: server-sent events, and one WebSocket that carries them all."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager, suppress
from typing import Annotated

import msgspec
from fastapi import APIRouter, Header, HTTPException, Query, Response, WebSocket, WebSocketDisconnect
from fastapi.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from facevote.config.camera import MAX_CAMERAS
from facevote.wire.hub_messages import Watching
from facevote.wire.public import ANSWER_WITHIN_S, MAX_SEQ
from facevote_services.hub.api.cameras import TheCamera
from facevote_services.hub.api.events import Names
from facevote_services.hub.api.replies import TheHub, bytes_of, described
from facevote_services.hub.event_log import Page
from facevote_services.hub.live import Viewer
from facevote_services.hub.parts import Hub

MAX_STREAMS = 200
_FULL = f"the limit of {MAX_STREAMS} open streams is reached"
_Cameras = Annotated[frozenset[str], msgspec.Meta(max_length=MAX_CAMERAS)]
Since = Annotated[int | None, Query(ge=0, le=MAX_SEQ)]

router = APIRouter(tags=["streams"])


class _Choice(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What a WebSocket's viewer wants to watch, in place of what it chose before."""

    boxes: _Cameras = frozenset()
    previews: _Cameras = frozenset()
    maps: _Cameras = frozenset()


@router.get("/api/events/stream", **described(bytes_of("text/event-stream")))
async def stream_events(
    hub: TheHub,
    since: Since = None,
    camera: Names = None,
    log: str | None = None,
    last_event_id: Annotated[int | None, Header(ge=0, le=MAX_SEQ)] = None,
) -> Response:
    """Events from now on, or after `since` or `Last-Event-ID`. Named `gap` messages tell of what cannot be replayed."""
    start = next(seq for seq in (last_event_id, since, hub.log.head) if seq is not None)

    async def messages() -> AsyncIterator[bytes]:
        # An id alone sets the place from which a browser resumes, even if no event comes before the break.
        yield b"retry: 1000\nid: %d\n\n" % start
        async for page in _pages(hub, start, camera, log):
            gap = b"event: gap\ndata: %s\n\n" % _gap(page) if page.removed or page.replaced else b""
            events = b"".join(b"id: %d\ndata: %s\n\n" % (record.seq, record.json) for record in page.records)
            yield gap + (events or b"id: %d\n\n" % page.through)

    return _EventStream(hub, messages())


@router.get("/api/cameras/{name}/boxes", **described(bytes_of("text/event-stream")))
async def stream_boxes(hub: TheHub, camera: TheCamera) -> Response:
    """The faces of each analysed frame from now on. A slow reader misses frames."""

    async def messages() -> AsyncIterator[bytes]:
        with hub.live.viewer() as viewer:
            hub.live.choose(viewer, Watching(boxes=frozenset([camera.name])))
            while not hub.stopping and camera.name in hub.cameras:
                yield b"".join(b"data: %s\n\n" % frame for frame in viewer.take()) or b":\n\n"
                with suppress(TimeoutError):
                    async with asyncio.timeout(ANSWER_WITHIN_S):
                        await viewer.wake.wait()

    return _EventStream(hub, messages())


@router.websocket("/api/live")
async def live(hub: TheHub, socket: WebSocket, since: Since = None, log: str | None = None) -> None:
    await socket.accept()
    if sum(hub.streams.values()) >= MAX_STREAMS:
        await socket.close(1013, _FULL)
        return
    start = hub.log.head if since is None else since
    with _counted(hub, "websocket"), hub.live.viewer() as viewer:
        jobs = _send_events(hub, socket, start, log), _send_live(socket, viewer), _take_choices(hub, socket, viewer)
        tasks = [asyncio.create_task(job) for job in jobs]
        try:
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in tasks:
                task.cancel()
            outcomes = await asyncio.gather(*tasks, return_exceptions=True)
    for outcome in outcomes:
        # Starlette raises RuntimeError on a send that follows the other task's close.
        if isinstance(outcome, Exception) and not isinstance(outcome, WebSocketDisconnect | RuntimeError):
            raise outcome


async def _send_events(hub: Hub, socket: WebSocket, start: int, log: str | None) -> None:
    await socket.send_json({"type": "welcome", "log": hub.log.id, "through": start})
    async for page in _pages(hub, start, None, log):
        if page.removed or page.replaced:
            await socket.send_text(_gap(page).decode())
        events = b",".join(record.json for record in page.records).decode()
        await socket.send_text(f'{{"type":"events","through":{page.through},"events":[{events}]}}')
    await socket.close(1001)


async def _send_live(socket: WebSocket, viewer: Viewer) -> None:
    while await viewer.wake.wait():
        for message in viewer.take():
            await socket.send_text(message.decode())


async def _take_choices(hub: Hub, socket: WebSocket, viewer: Viewer) -> None:
    while (message := await socket.receive())["type"] == "websocket.receive":
        try:
            choice = msgspec.json.decode(message.get("text") or "", type=_Choice)
        except msgspec.DecodeError:
            await socket.close(1007, "send a JSON object with lists of camera names: boxes, previews, maps")
            return
        known = frozenset(hub.cameras)
        hub.live.choose(viewer, Watching(choice.boxes & known, choice.previews & known, choice.maps & known))


async def _pages(hub: Hub, since: int, cameras: list[str] | None, log: str | None) -> AsyncIterator[Page]:
    """Pages as the log grows, and an empty one when it is quiet. Nothing is read ahead for a slow reader."""
    due_s = time.monotonic() + ANSWER_WITHIN_S
    while not (hub.stopping and since == hub.log.head):
        page = hub.log.read(since, cameras, log)
        since, log = page.through, None
        if page or time.monotonic() >= due_s:
            yield page
            due_s = time.monotonic() + ANSWER_WITHIN_S
        if since < hub.log.head:
            await asyncio.sleep(0)
        elif not hub.stopping:
            await hub.log.committed.wait(due_s - time.monotonic())


def _gap(page: Page) -> bytes:
    return msgspec.json.encode({"type": "gap", "removed": page.removed, "replaced": page.replaced})


@contextmanager
def _counted(hub: Hub, transport: str) -> Iterator[None]:
    hub.streams[transport] += 1
    try:
        yield
    finally:
        hub.streams[transport] -= 1


class _EventStream(StreamingResponse):
    def __init__(self, hub: Hub, messages: AsyncIterator[bytes]) -> None:
        headers = {"Facevote-Log": hub.log.id, "X-Accel-Buffering": "no"}
        super().__init__(messages, headers=headers, media_type="text/event-stream")
        self._hub = hub

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # Checked and counted in one turn of the loop, or requests that come together would all find room.
        if sum(self._hub.streams.values()) >= MAX_STREAMS:
            raise HTTPException(429, _FULL)
        with _counted(self._hub, "sse"):
            await super().__call__(scope, receive, send)
