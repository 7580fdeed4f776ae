"""The settings of the hub: where it listens and what it stores."""

import re
from typing import Annotated, Self

from pydantic import AfterValidator, Field, SecretStr, model_validator

from facevote.config.section import ConfigPath, Secret, Section


def _fit_for_a_header(token: SecretStr) -> SecretStr:
    if not re.fullmatch(r"[!-~]{16,512}", token.get_secret_value()):
        raise ValueError("a token is 16 to 512 ASCII characters, without spaces")
    return token


Token = Annotated[Secret, AfterValidator(_fit_for_a_header)]


class HttpConfig(Section):
    """The API, the console and the subscribers' socket."""

    host: str = "127.0.0.1"
    """The address to listen on. Any but loopback requires a token."""
    port: int = Field(8470, ge=0, le=65535)
    """The HTTP port. 0 takes a free one."""
    zmq_port: int = Field(0, ge=0, le=65535)
    """The port of ZeroMQ subscribers, which `/api/info` tells them. 0 takes a free one; fix it behind a firewall."""
    token: Token | None = None
    """The token that may do everything. Setting it requires a token on loopback too. Unset, one is generated."""
    read_token: Token | None = None
    """The token that changes nothing. Setting it requires a token on loopback too. Unset, one is generated."""
    export_read_token: ConfigPath | None = None
    """A file to which the read-only token is copied, for Prometheus. Anyone who can enter its folder can read it."""
    allowed_hosts: tuple[str, ...] = ()
    """The names, besides loopback's, by which it is reached, such as a proxy's. Setting them requires a token."""
    tls_cert: ConfigPath | None = None
    """A PEM certificate chain. It turns on HTTPS."""
    tls_key: ConfigPath | None = None
    """The certificate's private key, without a passphrase, unless it is in the same file."""
    allowed_folders: tuple[ConfigPath, ...] = ()
    """The folders in which a camera that is added by the API may name a video, a skin model or a certificate."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.tls_key and not self.tls_cert:
            raise ValueError("tls_key needs tls_cert")
        if self.token and self.token == self.read_token:
            raise ValueError("token and read_token must differ")
        return self


class StorageConfig(Section):
    """The event log and the pictures."""

    data_dir: ConfigPath | None = None
    """The data folder. Unset, it is `facevote` in the user's data directory."""
    events_days: float = Field(90, gt=0, le=36500)
    """How long events are kept. Those that MQTT or a webhook has yet to receive are kept longer."""
    events_max_mb: float = Field(1000, ge=1)
    """The size of the event log at which its oldest events are removed, delivered or not."""
    pictures_days: float = Field(7, ge=0, le=36500)
    """How long pictures of faces are kept. 0 keeps none."""
    pictures_max_mb: float = Field(1000, gt=0)
    """The size of all pictures at which the oldest are removed."""
    min_free_mb: float = Field(50, ge=0)
    """With less room than this on the disk, pictures are given up, oldest first, so that the log can be written."""
