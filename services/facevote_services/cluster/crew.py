"""An actor on every Ray node that has CPUs, and the supervisor that each of them keeps running."""

import os
import subprocess
import sys
import time
from dataclasses import dataclass
from typing import Any

import msgspec
import ray
import zmq

from facevote_services.cluster.orders import Orders

_ASK_EVERY_S = 2.0
_RETRY_AFTER_S = 15.0
_STOP_WITHIN_S = 8.0
_STEADY_S = 20.0
"""A supervisor that has run this long is past whatever stopped the last one."""


class NodeActor:
    """The supervisor is a plain process, because Ray's threads and signal handlers do not survive a fork server."""

    def __init__(self, name: str) -> None:
        self._name = name
        # Made here, so that the secret half never passes through Ray.
        self._public_key, self._secret_key = (key.decode() for key in zmq.curve_keypair())
        self._process: subprocess.Popen[bytes] | None = None
        self._orders: Orders | None = None
        self._problem: str | None = None
        self._started_s = 0.0

    def obey(self, orders: Orders) -> tuple[str, str | None]:
        """Keep a supervisor running under these orders. Returns the public key, and why the last could not start."""
        if not self._process or self._process.poll() is not None or orders != self._orders:
            self.stop()
            self._start(orders)
        elif time.monotonic() - self._started_s > _STEADY_S:
            self._problem = None
        return self._public_key, self._problem

    def stop(self) -> None:
        if self._process:
            # This closes its standard input, which stops it, as this actor's death would.
            cause, _ = self._process.communicate()
            self._process, self._problem = None, cause.decode().strip() or None

    def _start(self, orders: Orders) -> None:
        command = [sys.executable, "-P", "-m", "facevote_services.cluster.node"]
        environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
        process = subprocess.Popen(command, bufsize=0, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment)
        self._process, self._orders, self._started_s = process, orders, time.monotonic()
        assert process.stdin is not None
        process.stdin.write(msgspec.json.encode((self._name, orders, self._secret_key)) + b"\n")


@dataclass(slots=True)
class Member:
    """One node, as of its actor's last answer."""

    name: str
    node_id: str
    actor: Any = None
    key: str | None = None
    problem: str | None = None
    asked: Any = None
    ask_at_s: float = 0.0


class Crew:
    def __init__(self, orders: Orders) -> None:
        self._orders = orders
        self._actors: Any = ray.remote(NodeActor)
        self._members: dict[str, Member] = {}

    def muster(self) -> dict[str, Member]:
        """The nodes that Ray holds to be alive, by id. It waits for none of them."""
        nodes = ray.nodes()  # type: ignore[no-untyped-call]
        living = {node["NodeID"]: node for node in nodes if node["Alive"] and node["Resources"].get("CPU")}
        for lost in self._members.keys() - living:
            if actor := self._members.pop(lost).actor:
                ray.kill(actor)
        for node_id in living.keys() - self._members:
            # A machine that rejoins has a new id, and so a new name: its former self cannot speak for it.
            self._members[node_id] = Member(f"{living[node_id]['NodeName']}-{node_id[:6]}", node_id)
        for member in self._members.values():
            self._ask(member)
        return self._members

    def dismiss(self) -> None:
        """Stop every node, after its trackers have sent their last events."""
        actors = [member.actor for member in self._members.values() if member.actor]
        ray.wait([actor.stop.remote() for actor in actors], num_returns=len(actors), timeout=_STOP_WITHIN_S)
        for actor in actors:
            ray.kill(actor)

    def _enlist(self, member: Member) -> Any:
        return self._actors.options(
            name=member.name,
            get_if_exists=True,
            lifetime="detached",
            num_cpus=0,
            max_restarts=-1,
            label_selector={"ray.io/node-id": member.node_id},
            enable_task_events=False,
        ).remote(member.name)

    def _ask(self, member: Member) -> None:
        if member.asked is not None and ray.wait([member.asked], timeout=0)[0]:
            try:
                member.key, cause = ray.get(member.asked)
            except ray.exceptions.ActorUnavailableError:
                # Ray is restarting the actor, or is about to give the node up.
                cause = None
            except ray.exceptions.RayError:
                cause = "its actor failed; check that it has this version of facevote, and see Ray's logs there"
                member.actor, member.ask_at_s = None, time.monotonic() + _RETRY_AFTER_S
            member.asked, member.problem = None, cause and f"node {member.name} cannot run cameras: {cause}"
        if member.asked is None and (now_s := time.monotonic()) >= member.ask_at_s:
            member.actor = member.actor or self._enlist(member)
            member.asked, member.ask_at_s = member.actor.obey.remote(self._orders), now_s + _ASK_EVERY_S
