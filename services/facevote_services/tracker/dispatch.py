"""Feeds the pools by credit: a worker gets a job only while it has answered its earlier ones."""

import itertools
import time
from collections import deque
from collections.abc import Callable
from typing import NamedTuple, get_args

from facevote.metrics import JOBS_EXPIRED, Meter
from facevote.vision.jobs import Answer, Job, SkinJob, TemplateJob, VerifierJob
from facevote.wire.sockets import Channel
from facevote.wire.worker_messages import Done, FromWorkers, Pool, Work

DEADLINE_S = 1.0
_CREDIT = 2
"""One job in hand and one on its way, so that a busy worker never waits for the tracker."""
_ALIVE_FOR_S = 0.5
"""A pool that has not answered for this long is down rather than busy, and nothing waits for it."""
POOL_OF: dict[type[Job], Pool] = {SkinJob: "skin", TemplateJob: "template", VerifierJob: "verifier"}


class _Pending(NamedTuple):
    work: Work
    answer: Callable[[Answer], None]


class Dispatcher:
    """Each camera has only a few jobs out at a time, so the queues are bounded and serve the cameras in turn.

    A job that is not answered by its deadline is answered with None, and counted.
    """

    def __init__(self, channel: Channel[FromWorkers], meter: Meter) -> None:
        self._channel, self._meter = channel, meter
        # An answer to this tracker's predecessor must not fit a job of its own.
        self._numbers = itertools.count(time.monotonic_ns())
        self._pending: dict[int, _Pending] = {}
        self.queues: dict[Pool, deque[int]] = {pool: deque() for pool in get_args(Pool)}
        self._in_hand: dict[Pool, dict[bytes, set[int]]] = {pool: {} for pool in get_args(Pool)}
        self._answered_s: dict[Pool, float] = dict.fromkeys(get_args(Pool), 0.0)

    @property
    def idle(self) -> bool:
        return not self._pending

    def busy(self, now_s: float) -> bool:
        """Whether jobs that can find a face are waiting for a worker. More of them would only miss their deadlines."""
        pools: tuple[Pool, ...] = "template", "verifier"
        return any(self.queues[pool] and now_s - self._answered_s[pool] < _ALIVE_FOR_S for pool in pools)

    def submit(
        self, job: Job, camera: str, stream: str, frame: int, profile: str, answer: Callable[[Answer], None]
    ) -> None:
        work = Work(next(self._numbers), camera, stream, frame, time.monotonic() + DEADLINE_S, profile, job)
        self._pending[work.number] = _Pending(work, answer)
        self.queues[POOL_OF[type(job)]].append(work.number)
        self._feed(POOL_OF[type(job)])

    def offered(self, worker: bytes, pool: Pool) -> None:
        self._in_hand[pool].setdefault(worker, set())
        self._feed(pool)

    def done(self, worker: bytes, done: Done) -> None:
        self._in_hand[done.pool].setdefault(worker, set()).discard(done.number)
        self._answered_s[done.pool] = time.monotonic()
        self._feed(done.pool)
        if pending := self._pending.pop(done.number, None):
            pending.answer(done.answer)

    def expire(self, now_s: float) -> None:
        for number in list(itertools.takewhile(lambda n: self._pending[n].work.deadline_s < now_s, self._pending)):
            pending = self._pending.pop(number)
            pool = POOL_OF[type(pending.work.job)]
            if self.queues[pool] and self.queues[pool][0] == number:
                self.queues[pool].popleft()
            # Whoever held it is dead, frozen or slow, and gets no more until it speaks again.
            self._in_hand[pool] = {worker: jobs for worker, jobs in self._in_hand[pool].items() if number not in jobs}
            self._meter.count(JOBS_EXPIRED, pool)
            pending.answer(None)

    def _feed(self, pool: Pool) -> None:
        queue, workers = self.queues[pool], self._in_hand[pool]
        while queue and workers:
            if queue[0] not in self._pending:
                queue.popleft()
                continue
            worker = min(workers, key=lambda worker: len(workers[worker]))
            if len(workers[worker]) >= _CREDIT:
                return
            if self._channel.send(self._pending[queue[0]].work, worker):
                workers[worker].add(queue.popleft())
            else:
                del workers[worker]
