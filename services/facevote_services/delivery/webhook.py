"""Which event a webhook gets next: all of them in order, giving up only one that it refuses while it accepts others."""

import asyncio
import contextlib
import logging

from facevote.config.delivery import WebhookConfig
from facevote.events import Event
from facevote_services.delivery import metrics
from facevote_services.delivery.endpoint import Endpoint
from facevote_services.delivery.outbox import BATCH, FIRST_PAUSE_S, Outbox

log = logging.getLogger(__name__)


class WebhookSender:
    """A 400 is also how many receivers answer a wrong secret, so a refusal alone proves nothing about the event.

    The cursor stays before a refused event while later ones are offered. Once one of those is accepted, the endpoint
    is known to work: the events before it are offered again, and any that is still refused is given up.
    """

    def __init__(self, config: WebhookConfig, outbox: Outbox) -> None:
        self._config = config
        self._outbox = outbox
        self._endpoint = Endpoint(config)
        self._offered_to = 0
        self._accepted_ahead = 0

    async def run(self) -> None:
        try:
            while True:
                for event in await self._outbox.next_events():
                    if self._config.wants(event) and event.seq != self._accepted_ahead:
                        if not await self._settle(event):
                            break
                        self._outbox.done_with(event)
                        self._outbox.save()
                    else:
                        self._outbox.done_with(event)
                self._outbox.save()
                # A backlog that the filter leaves out entirely would otherwise never yield.
                await asyncio.sleep(0)
        finally:
            await self._endpoint.disconnect()

    async def _settle(self, event: Event) -> bool:
        """Whether the event is done with. If not, it is read again from the log, which may have erased it since."""
        refusal = await self._offer(event)
        if refusal is None:
            self._offered_to = 0
            return True
        if event.seq < self._accepted_ahead:
            log.warning("%s: refused event %d with %d; it is skipped", self._outbox.name, event.seq, refusal)
            self._outbox.count(metrics.REFUSED)
            return True
        self._offered_to = max(self._offered_to, event.seq)
        if not await self._accepts_a_later_event():
            pause_s = self._outbox.failed(f"answered {refusal}, and has accepted no later event")
            await asyncio.sleep(FIRST_PAUSE_S)
            await self._later_events(within_s=pause_s)
        return False

    async def _accepts_a_later_event(self) -> bool:
        if self._offered_to >= self._outbox.feed.head:
            return False
        for event in await self._later_events(within_s=1):
            accepted = self._config.wants(event) and await self._offer(event) is None
            self._offered_to = event.seq
            if accepted:
                self._accepted_ahead = event.seq
                return True
        return False

    async def _later_events(self, within_s: float) -> list[Event]:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(within_s):
                return await self._outbox.feed.events_after(self._offered_to, BATCH)
        return []

    async def _offer(self, event: Event) -> int | None:
        refusal = await self._endpoint.post(event, self._outbox.feed.service_id)
        if refusal is None:
            self._outbox.count(metrics.DELIVERED)
            self._outbox.succeeded()
        return refusal
