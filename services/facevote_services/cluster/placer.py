"""The placer: Ray's driver. It tells Ray what the cameras need, and the hub where Ray has put them.

It is a process of its own because Ray ends a driver that loses the head. It keeps nothing: the reservations and the
actors outlive it, and its successor finds them by name.
"""

import logging
import os
import signal
import threading
import time

# Ray reads these on import. With the first, it refuses a cluster on which anyone could pose as a node.
os.environ["RAY_AUTH_MODE"] = "token"
os.environ["RAY_USAGE_STATS_ENABLED"] = "0"

import ray

from facevote.config.service import ServiceConfig
from facevote.errors import FacevoteError
from facevote.wire.cluster_messages import Demand, Placement, PlacerReport
from facevote.wire.sockets import Channel, Endpoint, Waiter
from facevote_services import places
from facevote_services.cluster.crew import Crew
from facevote_services.cluster.orders import Orders
from facevote_services.cluster.reservations import Reservations
from facevote_services.hub.subscribers import bracketed
from facevote_services.lifeline import Lifeline

_EVERY_S = 0.5
_STEP_WITHIN_S = 20.0
"""A step that reserves for a thousand cameras is long, and one that waits for a dead head is endless."""


def serve(config: ServiceConfig, address: str, lifeline: Lifeline) -> None:
    leaving = threading.Event()
    lifeline.on_settings = lambda _: leaving.set()
    hub = _HubLink(config, lifeline)
    demand = hub.exchange(PlacerReport(None))
    if demand is None:
        return
    _join(address, f"facevote-{demand.service}")
    host = config.cluster.host or ray.util.get_node_ip_address()  # type: ignore[no-untyped-call]
    hub_address = f"tcp://{bracketed(host)}:{config.cluster.port}"
    orders = Orders(hub_address, demand.server_key, config.workers.model_dump_json(), config.cluster.alone_for_s)
    reservations, crew, ready = Reservations(demand.service), Crew(orders), False
    while demand is not None:
        lifeline.beat(_STEP_WITHIN_S)
        if leaving.is_set():
            crew.dismiss()
            reservations.follow([], ())
            hub.exchange(PlacerReport(Placement(host), last=True))
            return
        demand = hub.exchange(PlacerReport(_place(demand, host, reservations, crew)))
        if demand and not ready:
            ready = True
            lifeline.ready()
        leaving.wait(_EVERY_S)


def _place(demand: Demand, host: str, reservations: Reservations, crew: Crew) -> Placement:
    members = crew.muster()
    placed = reservations.follow(demand.needs, members)
    placement = Placement(host, {member.name: member.key for member in members.values()})
    for need in demand.needs:
        member = members.get(placed.get(need, ""))
        if member:
            placement.nodes[need.camera] = member.name
        if problem := member.problem if member else reservations.waiting.get(need):
            placement.problems[need.camera] = problem
    return placement


def _join(address: str, namespace: str) -> None:
    # Ray prints pages about every node that dies. Its own logs have them too.
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    on_sigterm = signal.getsignal(signal.SIGTERM)
    try:
        ray.init(address, namespace=namespace, log_to_driver=False, logging_level=logging.ERROR)
    except ray.exceptions.AuthenticationError:
        raise FacevoteError(
            f"Ray at {address} did not take this machine's token; start the cluster with token authentication, and"
            " put its token in ~/.ray/auth_token or RAY_AUTH_TOKEN"
        ) from None
    except (OSError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
        cause = " ".join(str(error).split()).rstrip(".")
        raise FacevoteError(f"cannot join Ray at {address}: {cause}; run this on one of the cluster's nodes") from None
    finally:
        # Ray has put its own handler there, even if it failed.
        signal.signal(signal.SIGTERM, on_sigterm)


class _HubLink:
    def __init__(self, config: ServiceConfig, lifeline: Lifeline) -> None:
        self._lifeline = lifeline
        self._channel: Channel[Demand] = Channel("dealer", Demand, lifeline.meter, bound=4)
        self._channel.connect(Endpoint(places.hub_address(config)))

    def exchange(self, report: PlacerReport) -> Demand | None:
        """Report, for as long as it takes the hub to answer. None means that the placer is to stop."""
        while not self._lifeline.stopping.is_set():
            self._lifeline.beat(_STEP_WITHIN_S)
            if not self._channel.send(report):
                time.sleep(0.05)
            elif Waiter(self._channel).wait(1) and (answers := list(self._channel.receive())):
                _, demand = answers[-1]
                if demand.problem:
                    raise FacevoteError(demand.problem)
                return demand
        return None
