"""A feed in memory, with delivery running on an event loop of its own as it does in the hub."""

import asyncio
import contextlib
import threading
import time
from bisect import bisect_right
from datetime import UTC, datetime

import uvloop

from facevote.config.loading import validate
from facevote.config.service import ServiceConfig
from facevote.events import Event
from facevote.metrics import Meter
from facevote_services.delivery.destinations import deliver
from facevote_services.delivery.feed import CameraState


class MemoryHub:
    service_id = "0123456789abcdef"

    def __init__(self):
        self.head = 0
        self.cursors = {}
        self.loop_errors = []
        self._events = []
        self._texts = {}
        self._cameras = {}
        self._revision = 0
        self._changed = asyncio.Event()
        self._meter = Meter()
        self._figures = {}
        self._task = None
        self._loop = uvloop.new_event_loop()
        self._loop.set_exception_handler(lambda _, context: self.loop_errors.append(context))
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    def start(self, **settings):
        async def start():
            self._task = asyncio.create_task(deliver(validate(ServiceConfig, settings), self, self._meter))
            await asyncio.sleep(0)

        self._call(start())

    def stop(self):
        async def stop():
            self._task.cancel()
            with contextlib.suppress(asyncio.CancelledError):
                await self._task

        if self._task:
            self._call(stop())

    def close(self):
        self.stop()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def add(self, count=1, type="face.appeared", camera="door"):
        def add():
            first, self.head = self.head + 1, self.head + count
            self._events += [Event(seq, type, datetime.now(UTC), camera) for seq in range(first, self.head + 1)]

        self._change(add)

    def erase(self, *seqs):
        self._change(lambda: setattr(self, "_events", [event for event in self._events if event.seq not in seqs]))

    def show(self, name, online=True, faces=0, zones=None, picture=None):
        self._change(lambda: self._cameras.update({name: CameraState(online, faces, zones or {}, picture)}))

    def remove(self, name):
        self._change(lambda: self._cameras.pop(name))

    def figure(self, metric, destination):
        for measured in self._meter.drain():
            key = measured.metric, *measured.labels
            self._figures[key] = measured.value + (self._figures.get(key, 0) if key[0].endswith("_total") else 0)
        return self._figures.get((metric.name, destination))

    def cpu_s(self):
        async def read():
            return time.thread_time()

        return self._call(read())

    def _call(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(30)

    def _change(self, action):
        async def change():
            action()
            self._revision += 1
            self._changed.set()
            self._changed.clear()

        self._call(change())

    async def events_after(self, seq, limit):
        while (first := bisect_right(self._events, seq, key=lambda event: event.seq)) == len(self._events):
            await self._changed.wait()
        return self._events[first : first + limit]

    def cursor(self, destination):
        return self.cursors.get(destination, self.head)

    def save_cursor(self, destination, seq):
        self.cursors[destination] = seq

    def recall(self, key):
        return self._texts.get(key)

    def remember(self, key, text):
        self._texts[key] = text

    def cameras(self):
        return self._cameras

    async def cameras_changed(self, seen):
        while self._revision <= seen:
            await self._changed.wait()
        return self._revision
