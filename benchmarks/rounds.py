"""A shared machine's speed drifts by a fifth within minutes, so rivals run side by side or take several turns."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

ROUNDS = 3
Result = TypeVar("Result")


def in_turns(runs: Mapping[str, Callable[[], Result]], rounds: int) -> dict[str, list[Result]]:
    results: dict[str, list[Result]] = {name: [] for name in runs}
    for _ in range(rounds):
        for name, run in runs.items():
            results[name].append(run())
    return results


def side_by_side(one: Callable[[], Result], other: Callable[[], Result]) -> tuple[Result, Result]:
    """For paced work, of which both fit the machine at once."""
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(other)
        return one(), running.result()


def median_of(results: Sequence[Result], cost: Callable[[Result], float]) -> Result:
    return sorted(results, key=cost)[len(results) // 2]
