"""What the placer, which talks to Ray, exchanges with the hub. None of it is secret."""

from msgspec import Struct

from facevote.wire.codec import Tagged


class Need(Struct, frozen=True, array_like=True):
    """What one camera asks of a node."""

    camera: str
    cost_cores: float
    label: str | None


class Placement(Struct, frozen=True):
    """Where Ray has put the cameras."""

    host: str
    """The address at which the hub is to listen for nodes."""
    keys: dict[str, str | None] = {}
    """Every living node, with its public key if it has told one."""
    nodes: dict[str, str] = {}
    """The node of each camera that has one."""
    problems: dict[str, str] = {}
    """Why a camera waits, or its node cannot run it."""


class PlacerReport(Tagged, frozen=True):
    """The placer's heartbeat. `placement` is None until it knows the demand. `last` says that the nodes are stopped."""

    placement: Placement | None
    last: bool = False


class Demand(Tagged, frozen=True):
    """The hub's answer to every `PlacerReport`. `service` is unique to the data folder; `problem` stops the placer."""

    service: str
    server_key: str
    needs: list[Need]
    problem: str | None
