"""What a node is told through Ray. It holds no secret: cameras reach a node only from the hub, over CURVE."""

from typing import NamedTuple


class Orders(NamedTuple):
    hub_address: str
    server_key: str
    """The hub's public key."""
    workers: str
    """`WorkersConfig` as JSON."""
    alone_for_s: float
