"""The settings of `facevote run --cluster`."""

from pydantic import Field

from facevote.config.section import Section


class ClusterConfig(Section):
    """How the nodes of a Ray cluster reach the hub. Without `--cluster`, these do nothing."""

    host: str | None = Field(None, pattern=r"^[0-9A-Fa-f.:]+$")
    """The IP address of the hub's machine at which the nodes connect. Unset, it is the one that Ray uses."""
    port: int = Field(8472, ge=1, le=65535)
    """The port at which the nodes connect."""
    alone_for_s: float = Field(3600, ge=5)
    """How long a node goes on watching its cameras without the hub. It keeps its backlog beyond that."""
