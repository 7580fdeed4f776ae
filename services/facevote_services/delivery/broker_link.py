"""One connection to an MQTT 5 broker: paho's protocol, driven by the event loop."""

import asyncio
import concurrent.futures
import socket
import ssl
import threading
import time
from collections.abc import Callable
from typing import Any

from paho.mqtt.client import Client, ConnectFlags, MQTTMessage, MQTTv5
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from facevote.config.delivery import MqttConfig
from facevote_services.delivery.network import cause_of, tls_context
from facevote_services.delivery.outbox import DeliveryError

KEEPALIVE_S = 15
SESSION_EXPIRY_S = 7 * 86400
MAX_IN_FLIGHT = 100
_PUBLISH_OVERHEAD_BYTES = 10

Receipt = asyncio.Future[str | None]
"""The broker's PUBACK: None, or why it refused the message. It stays pending if the connection is lost."""


class BrokerLink:
    """Never reconnects, so paho's own queue cannot resend anything out of turn: after a loss, make a new link."""

    def __init__(self, config: MqttConfig, client_id: str, will: tuple[str, bytes], max_retained_bytes: float) -> None:
        self.max_retained_bytes = max_retained_bytes
        """A limit that the broker does not announce. This link may learn a lower one, for the next."""
        self.session_present = False
        self.heard_s = 0.0
        """When the broker's side last sent or closed anything, on the monotonic clock."""
        self._config = config
        self._loop = asyncio.get_running_loop()
        self._receipts: dict[int, Receipt] = {}
        self._retained_bytes: dict[int, int] = {}
        self._window = asyncio.Semaphore(0)
        self._max_packet_bytes = 2**28
        self._answered = asyncio.Event()
        self._loss: str | None = None
        self._client = Client(CallbackAPIVersion.VERSION2, client_id, protocol=MQTTv5, reconnect_on_failure=False)
        self._client.max_inflight_messages = 0
        self._client.will_set(*will, qos=1, retain=True)
        if config.username is not None:
            self._client.username_pw_set(
                config.username, config.password.get_secret_value() if config.password else None
            )

    async def open(self) -> None:
        """Connect. Call `close` afterwards, even if this fails."""
        dialled: concurrent.futures.Future[None] = concurrent.futures.Future()
        # A daemon, so that a silent host cannot hold up the process's exit.
        threading.Thread(target=self._dial, args=(dialled,), name="mqtt-connect", daemon=True).start()
        try:
            await asyncio.wrap_future(dialled)
            self._attach()
            async with asyncio.timeout(KEEPALIVE_S):
                await self._answered.wait()
        except OSError as error:
            raise DeliveryError(cause_of(error)) from None
        if self._loss:
            raise DeliveryError(self._loss)

    async def keep_alive(self) -> None:
        """Ping the broker, and raise once the connection is lost."""
        while not self._loss:
            self._client.loop_misc()
            await asyncio.sleep(0.2)
        raise DeliveryError(self._loss)

    async def publish(self, topic: str, payload: bytes, retain: bool = False) -> Receipt:
        """Send with QoS 1, waiting only for room among the messages in flight."""
        receipt: Receipt = self._loop.create_future()
        packet_bytes = len(topic.encode()) + len(payload) + _PUBLISH_OVERHEAD_BYTES
        if packet_bytes > self._max_packet_bytes or (retain and len(payload) > self.max_retained_bytes):
            # The broker would hang up on it, at every attempt.
            receipt.set_result("Packet too large")
        else:
            await self._window.acquire()
            mid = self._client.publish(topic, payload, qos=1, retain=retain).mid
            self._receipts[mid], self._retained_bytes[mid] = receipt, len(payload) if retain else 0
        return receipt

    def subscribe(self, topic: str, on_payload: Callable[[bytes], None]) -> None:
        def on_message(_client: Client, _data: Any, message: MQTTMessage) -> None:
            if not message.retain:
                on_payload(bytes(message.payload))

        self._client.message_callback_add(topic, on_message)
        self._client.subscribe(topic)

    @property
    def connected(self) -> bool:
        return self._answered.is_set() and not self._loss

    def disconnect(self) -> None:
        """Leave in good order, which withdraws the will."""
        self._client.disconnect()
        self._client.loop_write()

    def close(self) -> None:
        """Drop the connection. Unless `disconnect` came first, the broker publishes the will."""
        self._lose("closed")
        if self._client.on_socket_close and (stream := self._client.socket()) and stream.fileno() >= 0:
            self._detach(self._client, None, stream)
            stream.close()
        self._client.on_socket_close = self._client.on_socket_unregister_write = None
        self._client.on_socket_register_write = None

    def _dial(self, dialled: concurrent.futures.Future[None]) -> None:
        config = self._config
        if not dialled.set_running_or_notify_cancel():
            return
        try:
            if config.encrypted:
                self._client.tls_set_context(tls_context(config.ca_file, config.cert_file, config.key_file))
            # The session holds nothing of value. Its absence shows that the broker has lost its memory.
            properties = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
            properties.SessionExpiryInterval = SESSION_EXPIRY_S
            self._client.connect(*config.address, KEEPALIVE_S, clean_start=False, properties=properties)
            dialled.set_result(None)
        except Exception as error:
            dialled.set_exception(error)

    def _attach(self) -> None:
        client, loop = self._client, self._loop
        stream = client.socket()
        if not isinstance(stream, socket.socket):
            raise DeliveryError("the broker hung up at once (check port and tls)")
        stream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        client.on_connect, client.on_publish = self._on_connect, self._on_publish
        client.on_disconnect = lambda *_: self._lose(
            "the connection was lost" if self._answered.is_set() else "the broker hung up (check port and tls)"
        )
        client.on_socket_close = self._detach
        client.on_socket_register_write = lambda *_: loop.add_writer(stream.fileno(), client.loop_write)
        client.on_socket_unregister_write = self._stop_writing
        loop.add_reader(stream.fileno(), self._read, stream)

    def _detach(self, _client: Client, _data: Any, stream: Any) -> None:
        self._loop.remove_reader(stream.fileno())
        self._loop.remove_writer(stream.fileno())

    def _stop_writing(self, _client: Client, _data: Any, stream: Any) -> None:
        self._loop.remove_writer(stream.fileno())

    def _read(self, stream: socket.socket) -> None:
        self.heard_s = time.monotonic()
        try:
            outcome = self._client.loop_read()
            # What TLS has already decrypted does not make the socket readable.
            while isinstance(stream, ssl.SSLSocket) and not self._loss and stream.pending():
                outcome = self._client.loop_read()
        except Exception as error:
            self._lose(f"the broker's answer is not MQTT 5 ({type(error).__name__})")
            self.close()
            return
        # Past its message_size_limit, mosquitto answers with a code that a PUBACK may not have, and paho hangs up.
        if outcome == MQTTErrorCode.MQTT_ERR_PROTOCOL and (
            oldest_bytes := next(iter(self._retained_bytes.values()), 0)
        ):
            self.max_retained_bytes = oldest_bytes - 1

    def _lose(self, cause: str) -> None:
        self._loss = self._loss or cause
        self._answered.set()

    def _on_connect(self, _client: Client, _data: Any, flags: ConnectFlags, reason: ReasonCode, limits: Any) -> None:
        if reason.is_failure:
            self._lose(f"the broker refused the connection: {reason}")
            return
        self.session_present = flags.session_present
        self._window = asyncio.Semaphore(min(getattr(limits, "ReceiveMaximum", MAX_IN_FLIGHT), MAX_IN_FLIGHT))
        self._max_packet_bytes = getattr(limits, "MaximumPacketSize", self._max_packet_bytes)
        self._answered.set()

    def _on_publish(self, _client: Client, _data: Any, mid: int, reason: ReasonCode, _properties: Any) -> None:
        self._window.release()
        receipt = self._receipts.pop(mid)
        del self._retained_bytes[mid]
        if not receipt.cancelled():
            receipt.set_result(str(reason) if reason.is_failure else None)
