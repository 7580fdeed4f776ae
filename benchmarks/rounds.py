"""A shared machine's speed drifts by a tenth within minutes, so rivals take turns several times."""

from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

ROUNDS = 3
Result = TypeVar("Result")


def in_turns(runs: Mapping[str, Callable[[], Result]], rounds: int) -> dict[str, list[Result]]:
    results: dict[str, list[Result]] = {name: [] for name in runs}
    for _ in range(rounds):
        for name, run in runs.items():
            results[name].append(run())
    return results


def median_of(results: Sequence[Result], cost: Callable[[Result], float]) -> Result:
    return sorted(results, key=cost)[len(results) // 2]
