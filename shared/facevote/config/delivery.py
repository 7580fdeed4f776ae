"""The settings of MQTT and webhooks."""

import base64
import re
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, SecretStr, field_validator, model_validator

from facevote.config.section import ConfigPath, Name, Secret, Section
from facevote.events import Event, EventType

_OWN_HEADERS = re.compile(r"content-(length|type)|transfer-encoding|webhook-(id|timestamp|signature)", re.IGNORECASE)


def _topic_prefix(prefix: str) -> str:
    prefix = prefix.strip().rstrip("/")
    if not prefix or prefix.startswith("$") or not prefix.isprintable() or set(prefix) & set("+#"):
        raise ValueError("a topic prefix may not be empty, start with $, or hold +, # or a control character")
    return prefix


def signing_key(secret: SecretStr) -> bytes:
    """The key in a Standard Webhooks secret."""
    written = re.fullmatch(r"whsec_([A-Za-z0-9+/]{32,})=*", secret.get_secret_value().strip())
    if not written or len(written[1]) % 4 == 1:
        raise ValueError('not whsec_ and 24 or more bytes in base64; make one: echo "whsec_$(openssl rand -base64 32)"')
    return base64.b64decode(written[1] + "==")


_TopicPrefix = Annotated[str, Field(max_length=256), AfterValidator(_topic_prefix)]


class Destination(Section):
    """What a broker and a webhook share."""

    cameras: tuple[Name, ...] | None = Field(None, min_length=1)
    """Send only what concerns these cameras. Unset, all."""
    types: tuple[EventType, ...] | None = Field(None, min_length=1)
    """Send only events of these types. Unset, all."""
    ca_file: ConfigPath | None = None
    """The certificates to trust for TLS, in place of the system's. The server is always verified."""

    def covers(self, camera: str) -> bool:
        return self.cameras is None or camera in self.cameras

    def wants(self, event: Event) -> bool:
        return self.covers(event.camera) and (self.types is None or event.type in self.types)


class MqttConfig(Destination):
    """An MQTT 5 broker to publish to."""

    host: str
    """The broker's name or address."""
    port: int | None = Field(None, ge=1, le=65535)
    """Unset, it is 1883, or 8883 with TLS."""
    username: str | None = Field(None, max_length=1024)
    """The user name at the broker."""
    password: Secret | None = None
    """That user's password."""
    tls: bool | None = None
    """Encrypt the connection. Unset, it is on if the port is 8883 or a certificate is given."""
    cert_file: ConfigPath | None = None
    """A client certificate, for a broker that asks for one."""
    key_file: ConfigPath | None = None
    """Its unencrypted key, unless that is in `cert_file`."""
    topic_prefix: _TopicPrefix = "facevote"
    """The start of every topic. Services that share a broker each need their own."""
    discovery: bool = True
    """Announce the cameras to Home Assistant."""
    discovery_prefix: _TopicPrefix = "homeassistant"
    """Home Assistant's discovery prefix."""
    pictures: bool = True
    """Publish each camera's last face picture."""
    off_delay_s: float = Field(10, ge=0, le=86400)
    """How long "face visible" stays on after the last face has left."""
    resume_after_s: float = Field(12, ge=0, le=600)
    """After an outage, how long events wait so that the broker's subscribers can reconnect first."""
    max_events_per_s: float = Field(1000, ge=1)
    """The pace of a backlog. A broker drops what it cannot queue for a slow subscriber."""

    @property
    def encrypted(self) -> bool:
        return bool(self.port == 8883 or self.ca_file or self.cert_file) if self.tls is None else self.tls

    @property
    def address(self) -> tuple[str, int]:
        return self.host, self.port or (8883 if self.encrypted else 1883)

    @field_validator("host")
    @classmethod
    def _bare_host(cls, host: str) -> str:
        host = host.strip().removeprefix("[").removesuffix("]")
        if not re.fullmatch(r"[\w.:%-]+", host) or host.count(":") == 1:
            raise ValueError("give only the name or address here; port, tls, username and password are their own keys")
        return host

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.password is not None and self.username is None:
            raise ValueError("a password needs a username")
        if self.key_file and not self.cert_file:
            raise ValueError("a key_file needs a cert_file")
        if (self.ca_file or self.cert_file) and not self.encrypted:
            raise ValueError("a certificate is given but tls is false; remove one or the other")
        return self


class WebhookConfig(Destination):
    """An HTTP endpoint to post events to."""

    name: Name
    """Unique among the webhooks. Its place in the log is stored under this name."""
    url: Secret
    """Where to post: `https://` or `http://`. A user and password in it are sent as Basic authentication."""
    secret: Secret | None = None
    """`whsec_` and at least 24 random bytes in base64, to sign with. Unset, requests carry no signature."""
    headers: dict[str, Secret] = Field(default_factory=dict, max_length=32)
    """Further request headers, such as `Authorization`."""
    timeout_s: float = Field(15, gt=0, le=300)
    """How long one request may take."""

    @field_validator("url")
    @classmethod
    def _http_url(cls, secret: SecretStr) -> SecretStr:
        url = secret.get_secret_value().strip()
        try:
            parts = urlsplit(url)
            valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and url.isprintable()
        except ValueError:  # Its text can quote a password.
            valid = False
        # In http://user:12/34@host the password's slash makes the user name the host.
        if not valid or ((":" in parts.netloc or "@" in parts.netloc) and "@" in url.partition(parts.netloc)[2]):
            raise ValueError(
                "not a plain http:// or https:// address; percent-encode any / ? # in a password, and @ in a path"
            )
        return SecretStr(url)

    @field_validator("secret")
    @classmethod
    def _usable_secret(cls, secret: SecretStr | None) -> SecretStr | None:
        if secret is not None:
            signing_key(secret)
        return secret

    @field_validator("headers")
    @classmethod
    def _sendable_headers(cls, headers: dict[str, SecretStr]) -> dict[str, SecretStr]:
        for name, value in headers.items():
            if not re.fullmatch(r"[\w.-]+", name, re.ASCII) or not re.fullmatch(r"[ -~]*", value.get_secret_value()):
                raise ValueError("a header needs a name without spaces or colons, and one line of ASCII as its value")
            if _OWN_HEADERS.fullmatch(name):
                raise ValueError(f"facevote sets {name} itself; remove it")
        return {name: SecretStr(value.get_secret_value().strip()) for name, value in headers.items()}
