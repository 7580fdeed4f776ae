"""A real mosquitto on loopback, and a subscriber that records what it hears."""

import contextlib
import getpass
import json
import signal
import socket
import subprocess
import threading
import uuid

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from tests.support.needs import free_port, program, wait_until


class Broker:
    """Running inside `with`. `stop` and `start` keep the port and, if `persistent`, sessions and retained topics.

    Subscribers use `port`. `settings` are further lines of mosquitto.conf, and can open a second listener.
    """

    def __init__(self, folder, persistent=True, settings=""):
        folder.mkdir(parents=True, exist_ok=True)
        self.port = free_port()
        self._folder = folder
        self._persistent = persistent
        self._process = None
        self._subscribers = []
        self.configure(settings)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        for subscriber in self._subscribers:
            subscriber.stop()
        self.kill()

    def configure(self, settings):
        """Takes effect at the next start."""
        (self._folder / "mosquitto.conf").write_text(
            f"user {getpass.getuser()}\n"
            f"persistence {str(self._persistent).lower()}\n"
            f"persistence_location {self._folder}/\n"
            "max_queued_messages 100000\n"
            "set_tcp_nodelay true\n"
            "allow_anonymous true\n"
            f"listener {self.port} 127.0.0.1\n{settings}\n"
        )

    def start(self):
        with (self._folder / "mosquitto.log").open("ab") as log:
            self._process = subprocess.Popen([program("mosquitto"), "-c", self._folder / "mosquitto.conf"], stderr=log)
        wait_until(self._listening)

    def stop(self):
        self._process.terminate()
        self._process.wait()

    def kill(self):
        """It forgets whatever happened since its last orderly stop."""
        self._process.kill()
        self._process.wait()

    def freeze(self):
        self._process.send_signal(signal.SIGSTOP)

    def subscribe(self, topic="#"):
        self._subscribers.append(Subscriber(self.port, topic))
        return self._subscribers[-1]

    def retained(self):
        """Payloads by topic, as a new subscriber finds them."""
        subscriber = Subscriber(self.port, "#", persistent=False)
        marker = f"marker/{uuid.uuid4()}"
        subscriber.publish(marker, b"end")
        wait_until(lambda: subscriber.payloads(marker))
        subscriber.stop()
        return {message.topic: message.payload for message in subscriber.messages if message.retain}

    def _listening(self):
        assert self._process.poll() is None, (self._folder / "mosquitto.log").read_text()
        with contextlib.suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", self.port)):
            return True


class Subscriber:
    """Has a persistent session with QoS 1, and reconnects unaided. It is subscribed when `start` returns."""

    def __init__(self, port, topic, persistent=True):
        self.messages = []
        self._port = port
        self._topic = topic
        self._persistent = persistent
        self._id = uuid.uuid4().hex
        self.start()

    def start(self):
        subscribed = threading.Event()
        self._client = Client(CallbackAPIVersion.VERSION2, self._id, clean_session=not self._persistent)
        self._client.reconnect_delay_set(0.1, 0.1)
        self._client.on_connect = lambda client, *_: client.subscribe(self._topic, qos=1)
        self._client.on_subscribe = lambda *_: subscribed.set()
        self._client.on_message = lambda _client, _data, message: self.messages.append(message)
        self._client.connect("127.0.0.1", self._port)
        self._client.loop_start()
        assert subscribed.wait(30)

    def stop(self):
        self._client.disconnect()
        self._client.loop_stop()

    def publish(self, topic, payload):
        self._client.publish(topic, payload, qos=1).wait_for_publish(30)

    def payloads(self, topic):
        return [message.payload for message in list(self.messages) if message.topic == topic]

    def events(self, prefix="facevote"):
        """As they arrived, with any repeats."""
        return [json.loads(payload) for payload in self.payloads(f"{prefix}/events")]

    def seqs(self):
        """In order of first arrival."""
        return list(dict.fromkeys(event["seq"] for event in self.events()))
