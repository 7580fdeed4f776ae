"""Work on other threads, with results in order. Decoders, networks and encoders all release Python's lock."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

In = TypeVar("In")
Out = TypeVar("Out")

# Beyond this the threads wait for Python's lock, while each holds a picture.
_MOST_THREADS = 16


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _MOST_THREADS)


def in_parallel(work: Callable[[In], Out], items: Iterable[In]) -> Generator[tuple[In, Future[Out]]]:
    """Each item with its result to come. Work runs on every core, at most two items a core ahead of the reader."""
    cores = usable_cores()
    pool = ThreadPoolExecutor(cores)
    waiting: deque[tuple[In, Future[Out]]] = deque()
    try:
        for item in items:
            waiting.append((item, pool.submit(work, item)))
            if len(waiting) >= 2 * cores:
                yield waiting.popleft()
        yield from waiting
    finally:
        pool.shutdown(cancel_futures=True)


def ahead(items: Iterator[Out], count: int) -> Generator[Out]:
    """Draw items on another thread, `count` at a time, at most two lots ahead. Close it before the items' source."""

    def draw(lot: list[Out]) -> None:
        for item in islice(items, count):
            lot.append(item)  # One by one, so that those before a failure are kept.

    pool = ThreadPoolExecutor(1)
    lots: deque[tuple[list[Out], Future[None]]] = deque()
    try:
        while True:
            while len(lots) < 3:
                fresh: list[Out] = []
                lots.append((fresh, pool.submit(draw, fresh)))
            lot, drawing = lots.popleft()
            drawing.exception()
            yield from lot
            drawing.result()
            if len(lot) < count:
                return
    finally:
        pool.shutdown(cancel_futures=True)
