"""Keeps the broker's retained topics equal to the cameras as they are now, whatever the backlog of events."""

import asyncio
import contextlib
import logging
import math
import time

import msgspec

from facevote.config.delivery import MqttConfig
from facevote_services.delivery import metrics
from facevote_services.delivery.broker_link import BrokerLink
from facevote_services.delivery.discovery import discovery_messages
from facevote_services.delivery.feed import CameraState
from facevote_services.delivery.outbox import Outbox
from facevote_services.delivery.topics import OFFLINE, ONLINE, Topics

SHORTEST_ROUND_S = 0.05
_KEY = "mqtt.retained"

log = logging.getLogger(__name__)


class RetainedState:
    """Lives as long as one connection, and starts by assuming nothing of what the broker holds.

    A topic is stored before it is first published, and forgotten only when the broker has acknowledged its clearing.
    So a camera that is removed while either side is down still leaves nothing behind.
    """

    def __init__(self, config: MqttConfig, outbox: Outbox, link: BrokerLink) -> None:
        self._config = config
        self._outbox = outbox
        self._feed = outbox.feed
        self._link = link
        self._topics = Topics(config.topic_prefix)
        self._stored = set(msgspec.json.decode(self._feed.recall(_KEY) or "[]", type=list[str]))
        self._stale = set(self._stored)
        self._shown: dict[str, tuple[CameraState, bool]] = {}
        self._sent: dict[str, dict[str, bytes]] = {}
        self._visible_until_s: dict[str, float] = {}
        self._refusals: set[str] = set()
        self._wake = asyncio.Event()
        self._announce_again = False

    async def run(self) -> None:
        if self._config.discovery:
            self._link.subscribe(f"{self._config.discovery_prefix}/status", self._on_home_assistant_status)
        self._stale.discard(self._topics.status)
        await self._synchronise()
        # Last, so that nobody takes what the broker held from before for current.
        self._store(self._stored | {self._topics.status})
        await self._publish({self._topics.status: ONLINE})
        while True:
            await asyncio.sleep(SHORTEST_ROUND_S)
            next_off_s = min(self._visible_until_s.values(), default=math.inf)
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(None if next_off_s == math.inf else next_off_s - time.monotonic()):
                    await self._wake.wait()
            self._wake.clear()
            await self._synchronise()

    async def watch_cameras(self) -> None:
        revision = -1
        while True:
            revision = await self._feed.cameras_changed(revision)
            self._wake.set()
            await asyncio.sleep(0)

    async def withdraw(self) -> None:
        """Say offline, and clear the pictures: retention and erasure cannot reach them while the service is down."""
        pictures = {self._topics.camera(name, "picture"): b"" for name in self._sent}
        await self._publish({self._topics.status: OFFLINE, **pictures})

    def _on_home_assistant_status(self, payload: bytes) -> None:
        if payload == ONLINE:
            self._announce_again = True
            self._wake.set()

    async def _synchronise(self) -> None:
        cameras = {name: state for name, state in self._feed.cameras().items() if self._config.covers(name)}
        again, self._announce_again = self._announce_again, False
        changes: dict[str, bytes] = {}
        for name in self._sent.keys() - cameras.keys():
            self._stale.update(self._sent.pop(name))
            self._visible_until_s.pop(name, None)
            del self._shown[name]
        for index, (name, state) in enumerate(cameras.items(), 1):
            shown = state, self._visible(name, state)
            if again or shown != self._shown.get(name):
                before, after = self._sent.get(name, {}), self._messages(name, *shown)
                self._shown[name], self._sent[name] = shown, after
                self._stale.update(before.keys() - after.keys())
                self._stale.difference_update(after)
                changes.update(
                    (topic, payload)
                    for topic, payload in after.items()
                    if payload != before.get(topic) or (again and self._announces(topic))
                )
            if index % 100 == 0:
                await asyncio.sleep(0)
        if not self._stored.issuperset(changes):
            self._store(self._stored.union(changes))
        # Entities go before their state does, or Home Assistant would read the empty payload as a value.
        clearings = dict.fromkeys(sorted(self._stale, key=self._announces, reverse=True), b"")
        self._stale.clear()
        refused = await self._publish(clearings | changes)
        # What a refused message should have replaced is out of date, and may be a picture that was erased.
        await self._publish({topic: b"" for topic in refused if changes.get(topic)})
        if cleared := clearings.keys() - refused:
            self._store(self._stored - cleared)

    def _announces(self, topic: str) -> bool:
        return topic.startswith(f"{self._config.discovery_prefix}/") and topic.endswith("/config")

    def _visible(self, name: str, state: CameraState) -> bool:
        now_s, until_s = time.monotonic(), self._visible_until_s
        if state.faces:
            until_s[name] = math.inf
        elif until_s.get(name) == math.inf:
            until_s[name] = now_s + self._config.off_delay_s
        if until_s.get(name, math.inf) <= now_s:
            del until_s[name]
        return name in until_s

    def _messages(self, name: str, state: CameraState, visible: bool) -> dict[str, bytes]:
        config, topics = self._config, self._topics
        messages = {
            # First, so that an automation on the count finds the new picture. An empty payload clears the topic.
            topics.camera(name, "picture"): (state.picture or b"") if config.pictures else b"",
            topics.camera(name, "faces"): b"%d" % state.faces,
            topics.camera(name, "visible"): b"ON" if visible else b"OFF",
            **{topics.zone(name, zone): b"%d" % count for zone, count in state.zones.items()},
            topics.camera(name, "status"): ONLINE if state.online else OFFLINE,
        }
        if config.discovery:
            messages |= discovery_messages(config.discovery_prefix, topics, name, state.zones, config.pictures)
        return messages

    async def _publish(self, messages: dict[str, bytes]) -> set[str]:
        """Return the topics that the broker refused. They must not hold up the others, or the events."""
        receipts = {topic: await self._link.publish(topic, payload, retain=True) for topic, payload in messages.items()}
        refused = set()
        for topic, receipt in receipts.items():
            if reason := await receipt:
                refused.add(topic)
                self._outbox.count(metrics.REFUSED)
                if reason not in self._refusals:
                    self._refusals.add(reason)
                    log.warning("mqtt: the broker refused %s: %s; check its access list and size limit", topic, reason)
        return refused

    def _store(self, topics: set[str]) -> None:
        self._stored = topics
        self._feed.remember(_KEY, msgspec.json.encode(list(topics)).decode())
