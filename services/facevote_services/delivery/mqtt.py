"""Delivery to an MQTT broker: events in order from the cursor, beside the retained state."""

import asyncio
import contextlib
import math
import time
from collections import deque

import msgspec

from facevote.config.delivery import MqttConfig
from facevote.events import Event
from facevote_services.delivery import metrics
from facevote_services.delivery.broker_link import BrokerLink, Receipt
from facevote_services.delivery.outbox import BATCH, DeliveryError, Outbox
from facevote_services.delivery.retained import RetainedState
from facevote_services.delivery.topics import OFFLINE, Topics

DOUBTFUL_S = 2.0
"""A broker acknowledges before it forwards, so what it took this shortly before it died may have died with it."""
WITHDRAW_S = 0.4


class MqttSender:
    def __init__(self, config: MqttConfig, outbox: Outbox) -> None:
        self._config = config
        self._outbox = outbox
        self._topics = Topics(config.topic_prefix)
        self._recent: deque[tuple[float, int]] = deque()
        """For each doubtful batch, when it ended and the cursor before it."""
        self._resume_at_s: float | None = None
        self._max_retained_bytes = math.inf

    async def run(self) -> None:
        """One connection, from start to end."""
        client_id, will = f"facevote-{self._outbox.feed.service_id}", (self._topics.status, OFFLINE)
        link = BrokerLink(self._config, client_id, will, self._max_retained_bytes)
        try:
            await link.open()
            if self._recent and not link.session_present:
                self._outbox.cursor = self._recent[0][1]
                self._outbox.save()
            self._recent.clear()
            await self._serve(link)
        finally:
            link.close()
            self._max_retained_bytes = link.max_retained_bytes

    async def _serve(self, link: BrokerLink) -> None:
        state = RetainedState(self._config, self._outbox, link)
        jobs = link.keep_alive(), state.watch_cameras(), state.run(), self._send_events(link)
        tasks = [asyncio.create_task(job) for job in jobs]
        try:
            ended, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            ended.pop().result()
        except asyncio.CancelledError:
            await _stop(tasks)
            if link.connected:
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(WITHDRAW_S):
                        await state.withdraw()
                        link.disconnect()
            raise
        finally:
            await _stop(tasks)
            self._trust_before(link.heard_s - DOUBTFUL_S)

    async def _send_events(self, link: BrokerLink) -> None:
        outbox, rate = self._outbox, self._config.max_events_per_s
        if outbox.trouble:
            # The deadline outlives the connection, so that a link that keeps dropping still gets its events.
            self._resume_at_s = self._resume_at_s or time.monotonic() + self._config.resume_after_s
            await asyncio.sleep(self._resume_at_s - time.monotonic())
            self._resume_at_s = None
        outbox.succeeded()
        while True:
            events = await outbox.next_events(min(BATCH, int(rate)))
            started_s = time.monotonic()
            try:
                sent = await self._send_batch(link, events)
            except DeliveryError as error:
                # The connection stays, for the state's sake.
                await asyncio.sleep(outbox.failed(str(error)))
            else:
                await asyncio.sleep(started_s + sent / rate - time.monotonic())

    async def _send_batch(self, link: BrokerLink, events: list[Event]) -> int:
        receipts: dict[int, Receipt] = {}
        try:
            for event in filter(self._config.wants, events):
                receipts[event.seq] = await link.publish(self._topics.events, msgspec.json.encode(event))
            for receipt in receipts.values():
                if reason := await receipt:
                    raise DeliveryError(f"the broker refused {self._topics.events}: {reason}")
        finally:
            self._advance(link, events, receipts)
        return len(receipts)

    def _advance(self, link: BrokerLink, events: list[Event], receipts: dict[int, Receipt]) -> None:
        """Move the cursor up to the first event that the broker has not accepted."""
        outbox, before, accepted = self._outbox, self._outbox.cursor, 0
        for event in events:
            if self._config.wants(event):
                receipt = receipts.get(event.seq)
                if receipt is None or not receipt.done() or receipt.cancelled() or receipt.result():
                    break
                accepted += 1
            outbox.done_with(event)
        outbox.save()
        if accepted:
            outbox.count(metrics.DELIVERED, by=accepted)
            outbox.succeeded()
            self._recent.append((link.heard_s, before))
            self._trust_before(link.heard_s - DOUBTFUL_S)

    def _trust_before(self, time_s: float) -> None:
        while self._recent and self._recent[0][0] < time_s:
            self._recent.popleft()


async def _stop(tasks: list[asyncio.Task[None]]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
