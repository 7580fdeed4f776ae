"""Runs every configured destination, each as a task of its own."""

import asyncio
import contextlib
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Protocol

from facevote.config.delivery import MqttConfig, WebhookConfig
from facevote.config.service import ServiceConfig
from facevote.metrics import Meter
from facevote_services.delivery.feed import Feed
from facevote_services.delivery.outbox import DeliveryError, Outbox

FLUSH_S = 0.4
GOODBYE_S = 0.5
REPORT_EVERY_S = 0.5


class Sender(Protocol):
    async def run(self) -> None:
        """Deliver until something fails. It is called again after a pause."""


async def deliver(config: ServiceConfig, feed: Feed, meter: Meter) -> None:
    """Deliver until cancelled; then send what can be sent, and return within a second."""
    builders: dict[Outbox, Callable[[Outbox], Sender]] = {
        Outbox(f"webhook:{webhook.name}", feed, meter, longest_pause_s=30): partial(_webhook, webhook)
        for webhook in config.webhooks
    }
    if config.mqtt:
        builders[Outbox("mqtt", feed, meter, longest_pause_s=5)] = partial(_mqtt, config.mqtt)
    tasks = [asyncio.create_task(_keep_running(*entry), name=entry[0].name) for entry in builders.items()]
    try:
        while True:
            for outbox in builders:
                outbox.report()
            await asyncio.sleep(REPORT_EVERY_S)
    finally:
        try:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(FLUSH_S):
                    while any(outbox.backlog and not outbox.trouble for outbox in builders):
                        await asyncio.sleep(0.01)
        finally:
            for task in tasks:
                task.cancel()
        if tasks:
            await asyncio.wait(tasks, timeout=GOODBYE_S)


async def _keep_running(outbox: Outbox, build: Callable[[Outbox], Sender]) -> None:
    sender: Sender | None = None
    while True:
        try:
            # In a thread, because importing a client library and loading certificates would stall the hub.
            if sender is None:
                sender = await asyncio.to_thread(build, outbox)
            await sender.run()
        except DeliveryError as error:
            await asyncio.sleep(max(outbox.failed(str(error)), error.wait_s))
        except Exception as error:
            # Only the type and the place: the text could quote a URL.
            frame = traceback.extract_tb(error.__traceback__)[-1]
            place = f"{Path(frame.filename).name}:{frame.lineno}"
            await asyncio.sleep(outbox.failed(f"unexpected {type(error).__name__} at {place}"))


def _webhook(config: WebhookConfig, outbox: Outbox) -> Sender:
    from facevote_services.delivery.webhook import WebhookSender

    return WebhookSender(config, outbox)


def _mqtt(config: MqttConfig, outbox: Outbox) -> Sender:
    from facevote_services.delivery.mqtt import MqttSender

    return MqttSender(config, outbox)
