"""Each camera's claim on a node, as a Ray placement group of one bundle.

Ray places such a group, keeps it pending while it fits nowhere, and moves it when its node dies, all as it would an
actor. Unlike an actor, it costs no process.
"""

import re
from collections.abc import Collection, Container

from ray.util import get_placement_group, placement_group, placement_group_table, remove_placement_group
from ray.util.placement_group import PlacementGroup

from facevote.wire.cluster_messages import Need

LABEL = "facevote"
_LEAST_CORES = 0.001
# Ray's rule for a label's value. Other text it would refuse, or read as an operator.
_LABEL_VALUE = re.compile(r"[A-Za-z0-9]([A-Za-z0-9_.-]*[A-Za-z0-9])?")


def _why_waiting(need: Need) -> str:
    if not _possible(need):
        return f"no node can be labelled {need.label!r}; a label has only letters, digits, and - _ . between them"
    labelled = f" labelled {LABEL}={need.label}" if need.label else ""
    return f"waiting for a node{labelled} with {need.cost_cores:g} cores free"


class Reservations:
    def __init__(self, service: str) -> None:
        # Ray's table holds the groups of every job in the cluster.
        self._prefix = f"facevote-{service}/"
        self._groups: dict[str, PlacementGroup] = {
            entry["name"]: get_placement_group(entry["name"])
            for entry in placement_group_table().values()
            if entry["name"].startswith(self._prefix) and entry["state"] != "REMOVED"
        }
        self._placed: dict[Need, str] = {}
        self.waiting: dict[Need, str] = {}
        """Why, for each need that Ray has tried and failed to place."""

    def follow(self, needs: Collection[Need], living: Container[str]) -> dict[Need, str]:
        """Reserve for these needs and no others. Returns the id of the node of each that has one."""
        wanted = {self._name(need): need for need in needs if _possible(need)}
        for name in self._groups.keys() - wanted:
            remove_placement_group(self._groups.pop(name))
        self.waiting = {need: _why_waiting(need) for need in needs if not _possible(need)}
        before, self._placed = self._placed, {}
        for name, need in wanted.items():
            if name not in self._groups:
                self._groups[name] = _reserve(name, need)
            # A group stays where it is for as long as its node lives, so Ray is asked only about the others.
            if before.get(need, "") in living:
                self._placed[need] = before[need]
            elif (entry := placement_group_table(self._groups[name]))["state"] == "CREATED":
                self._placed[need] = entry["bundles_to_node_id"][0]
            elif entry["stats"]["scheduling_state"] in ("NO_RESOURCES", "INFEASIBLE"):
                self.waiting[need] = _why_waiting(need)
        return self._placed

    def _name(self, need: Need) -> str:
        return f"{self._prefix}{need.camera}/{need.cost_cores}/{need.label or ''}"


def _possible(need: Need) -> bool:
    return not need.label or _LABEL_VALUE.fullmatch(need.label) is not None


def _reserve(name: str, need: Need) -> PlacementGroup:
    selector = [{LABEL: need.label}] if need.label else None
    bundle = {"CPU": max(need.cost_cores, _LEAST_CORES)}
    return placement_group([bundle], "SPREAD", name, lifetime="detached", bundle_label_selector=selector)
