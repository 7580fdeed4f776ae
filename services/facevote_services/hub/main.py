"""The hub's process, from start to stop."""

import asyncio
import gc
import os
import socket
import time
from contextlib import ExitStack, suppress

import uvloop
import zmq

from facevote.config.service import ServiceConfig
from facevote.wire.hub_messages import REPORT_EVERY_S
from facevote_services import places
from facevote_services.descriptors import allow_descriptors
from facevote_services.hub.api.app import make_app
from facevote_services.hub.data_folder import locked
from facevote_services.hub.http_server import HttpServer, listen
from facevote_services.hub.parts import Hub
from facevote_services.hub.subscribers import bracketed
from facevote_services.lifeline import Lifeline

_TICK_S = 0.25
_LAST_EVENTS_WITHIN_S = 0.4


def serve(config: ServiceConfig, lifeline: Lifeline, clustered: bool = False) -> None:
    """Run until the lifeline says to stop. A `FacevoteError` means that starting again would not help."""
    os.umask(0o077)
    allow_descriptors()
    with locked(places.data_dir(config)) as lock, listen(config.http) as listener:
        # The command line offers the folder's token only to the port that is written here.
        with suppress(OSError):
            os.write(lock, str(listener.getsockname()[1]).encode())
        try:
            uvloop.run(_run(config, lifeline, listener, clustered))
        finally:
            # This waits, for the sockets' linger, until subscribers' last pages have left.
            zmq.Context.instance().destroy()


async def _run(config: ServiceConfig, lifeline: Lifeline, listener: socket.socket, clustered: bool) -> None:
    address, port = listener.getsockname()[:2]
    with ExitStack() as closing:
        hub = Hub(config, address, closing, clustered)
        closing.callback(hub.link.close)
        server = HttpServer(make_app(hub), config.http)
        tasks = [asyncio.create_task(hub.log.keep_writing()), asyncio.create_task(hub.retention.keep_pruning())]
        if config.mqtt or config.webhooks:
            from facevote_services.delivery.destinations import deliver

            tasks.append(asyncio.create_task(deliver(config, hub.feed, hub.meter), name="delivery"))
        await server.start(listener)
        # What start-up made lives on, and walking it would make each full collection a stall.
        gc.freeze()
        shown = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, address)
        lifeline.ready(note=f"{'https' if config.http.tls_cert else 'http'}://{bracketed(shown)}:{port}")
        await _keep_time(hub, lifeline, tasks)
        await _stop(hub, server, tasks)


async def _keep_time(hub: Hub, lifeline: Lifeline, tasks: list[asyncio.Task[None]]) -> None:
    awake_s = swept_s = 0.0
    while not lifeline.stopping.is_set():
        before_s = time.monotonic()
        await asyncio.sleep(_TICK_S)
        lifeline.beat()
        _raise_failure(tasks)
        # While the hub stalls it hears nobody, which must not count as their silence.
        awake_s += min(time.monotonic() - before_s, 2 * _TICK_S)
        if awake_s - swept_s > REPORT_EVERY_S - _TICK_S / 2:
            swept_s = awake_s
            hub.sweep(awake_s)


async def _stop(hub: Hub, server: HttpServer, tasks: list[asyncio.Task[None]]) -> None:
    await hub.wind_down()
    hub.end_streams()
    # Cancelled, delivery still sends what it can, and saves its cursors.
    delivery = [task for task in tasks if task.get_name() == "delivery"]
    for task in delivery:
        task.cancel()
    with suppress(TimeoutError):
        async with asyncio.timeout(_LAST_EVENTS_WITHIN_S):
            await hub.subscribers.catch_up()
    await server.stop(within_s=0.1)
    if delivery:
        await asyncio.wait(delivery, timeout=1)
    await hub.log.flush()


def _raise_failure(tasks: list[asyncio.Task[None]]) -> None:
    """A hub whose writer or delivery has died must be replaced, not limp on."""
    for task in tasks:
        if task.done():
            task.result()
