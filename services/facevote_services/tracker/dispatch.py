"""Feeds the pools by credit: a worker gets a job only while it has answered its earlier ones."""

import itertools
import time
from collections import deque
from collections.abc import Callable
from typing import NamedTuple, cast, get_args

import msgspec

from facevote.metrics import JOBS_EXPIRED, Meter
from facevote.vision.jobs import Answer, Job, SkinJob, TemplateJob, VerifierJob
from facevote.wire.sockets import Channel
from facevote.wire.worker_messages import Done, FromWorkers, Pool, Work

DEADLINE_S = 1.0
_CREDIT = 2
"""One job in hand and one on its way, so that a busy worker never waits for the tracker."""
_ALIVE_FOR_S = 0.5
"""A pool that has not answered for this long is down rather than busy, and nothing waits for it."""
_JOINED_CROPS = 16
"""Several cameras' crops go in one job up to this many. More would save little, and leave other workers idle."""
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
        alive = (pool for pool in pools if self.queues[pool] and now_s - self._answered_s[pool] < _ALIVE_FOR_S)
        return any(self._free_worker(pool) is None for pool in alive)

    def submit(
        self, job: Job, camera: str, stream: str, frame: int, profile: str, answer: Callable[[Answer], None]
    ) -> None:
        """The newest of the verifier's jobs waits for `flush`, so that others can join it."""
        pool = POOL_OF[type(job)]
        if isinstance(job, VerifierJob):
            if self._join(job, profile, answer):
                return
            self.flush()
        work = Work(next(self._numbers), camera, stream, frame, time.monotonic() + DEADLINE_S, profile, job)
        self._pending[work.number] = _Pending(work, answer)
        self.queues[pool].append(work.number)
        if pool != "verifier":
            self._feed(pool)

    def flush(self) -> None:
        self._feed("verifier")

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

    def _join(self, job: VerifierJob, profile: str, answer: Callable[[Answer], None]) -> bool:
        """Add a job to the last one that has not been sent, if it fits."""
        queue = self.queues["verifier"]
        if not queue or (last := self._pending.get(queue[-1])) is None:
            return False
        first = cast(VerifierJob, last.work.job)
        if last.work.profile != profile or (rows := len(first.new)) + len(job.new) > _JOINED_CROPS:
            return False

        def share_out(verdicts: Answer) -> None:
            last.answer(None if verdicts is None else verdicts[:rows])
            answer(None if verdicts is None else verdicts[rows:])

        self._pending[queue[-1]] = _Pending(msgspec.structs.replace(last.work, job=first.joined(job)), share_out)
        return True

    def _free_worker(self, pool: Pool) -> bytes | None:
        workers = self._in_hand[pool]
        worker = min(workers, key=lambda worker: len(workers[worker]), default=None)
        return worker if worker is not None and len(workers[worker]) < _CREDIT else None

    def _feed(self, pool: Pool) -> None:
        queue, workers = self.queues[pool], self._in_hand[pool]
        while queue and (worker := self._free_worker(pool)) is not None:
            if queue[0] not in self._pending:
                queue.popleft()
            elif self._channel.send(self._pending[queue[0]].work, worker):
                workers[worker].add(queue.popleft())
            else:
                del workers[worker]
