"""How fast a backlog drains to mosquitto and to a webhook, and what an outage of 30 s leaves them with."""

import tempfile
import time
from pathlib import Path

from tests.delivery.memory_hub import MemoryHub
from tests.support.broker import Broker
from tests.support.needs import wait_until
from tests.support.receiver import Receiver

OUTAGE_S = 30


def drain(destination: str, count: int, **settings: object) -> None:
    hub = MemoryHub()
    hub.start(**settings)
    hub.add()
    wait_until(lambda: hub.cursors[destination] == 1)
    hub.add(count)
    wall_s, cpu_s = time.perf_counter(), hub.cpu_s()
    wait_until(lambda: hub.cursors[destination] == hub.head, within_s=300)
    wall_s, cpu_s = time.perf_counter() - wall_s, hub.cpu_s() - cpu_s
    print(f"{destination}: {count / wall_s:,.0f} events a second, {cpu_s / count * 1e3:.2f} ms of CPU each")
    hub.close()


def outage(broker: Broker, receiver: Receiver) -> None:
    """With default settings, and 100 events a second before, during and after it."""
    hub, subscriber = MemoryHub(), broker.subscribe("facevote/events")
    hub.start(mqtt={"host": "127.0.0.1", "port": broker.port}, webhooks=[{"name": "b", "url": receiver.url}])
    for tick in range(10 * (OUTAGE_S + 4)):
        if tick == 20:
            broker.stop()
            receiver.stop()
        elif tick == 20 + 10 * OUTAGE_S:
            broker.start()
            receiver.start()
        hub.add(10)
        time.sleep(0.1)
    for name, listener in (("subscriber", subscriber), ("receiver", receiver)):
        wait_until(lambda listener=listener: hub.head in listener.seqs(), within_s=120)
        complete, repeats = listener.seqs() == list(range(1, hub.head + 1)), len(listener.events()) - hub.head
        print(f"after {OUTAGE_S} s down, the {name} has all {hub.head} events in order: {complete}; repeats: {repeats}")
    hub.close()


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, Broker(Path(folder)) as broker, Receiver() as receiver:
        drain("mqtt", 30_000, mqtt={"host": "127.0.0.1", "port": broker.port, "max_events_per_s": 1e9})
        drain("webhook:a", 2_000, webhooks=[{"name": "a", "url": receiver.url}])
        receiver.posts.clear()
        outage(broker, receiver)


if __name__ == "__main__":
    main()
