"""The settings of the hub: where it listens and what it stores."""

from pydantic import Field

from facevote.config.section import ConfigPath, Section


class HttpConfig(Section):
    """The API, the console and the subscribers' socket."""

    host: str = "127.0.0.1"
    """The address to listen on. Any but loopback requires a token."""
    port: int = Field(8470, ge=0, le=65535)
    """The HTTP port. 0 takes a free one."""


class StorageConfig(Section):
    """The event log and the pictures."""

    data_dir: ConfigPath | None = None
    """The data folder. Unset, it is `facevote` in the user's data directory."""
