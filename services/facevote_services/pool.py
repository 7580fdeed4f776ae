"""A worker of the skin, template or verifier pool. It keeps no state, and serves every tracker."""

import functools
import logging
import time
from collections.abc import Sequence

from facevote.errors import FacevoteError
from facevote.metrics import FAILURES, STAGE_LATENCY, Meter
from facevote.profiles import load_profile, run_job
from facevote.vision.jobs import Answer
from facevote.wire.sockets import Channel, Endpoint, Waiter
from facevote.wire.worker_messages import Done, Idle, Pool, Work
from facevote_services.lifeline import Lifeline

_OFFER_EVERY_S = 1.0
_RETRY_OFFER_S = 0.05
_LONGEST_JOB_S = 2.0
_log = logging.getLogger(__name__)


def serve(pool: Pool, trackers: Sequence[str], provider: str, lifeline: Lifeline) -> None:
    # Loaded now, so that a missing model or provider stops the start, and the first job does not wait.
    getattr(load_profile("default", provider), "skin_table" if pool == "skin" else pool)
    offer_at_s: dict[Channel[Work], float] = {}
    for address in trackers:
        channel: Channel[Work] = Channel("dealer", Work, lifeline.meter, bound=8)
        channel.connect(Endpoint(address))
        offer_at_s[channel] = 0.0
    waiter = Waiter(*offer_at_s)
    lifeline.ready()
    while not lifeline.stopping.is_set():
        now_s = time.monotonic()
        for channel, due_s in offer_at_s.items():
            if now_s >= due_s:
                offer_at_s[channel] = now_s + (_OFFER_EVERY_S if channel.send(Idle(pool)) else _RETRY_OFFER_S)
        lifeline.beat(_OFFER_EVERY_S + _LONGEST_JOB_S)
        for channel in waiter.wait(min(offer_at_s.values()) - now_s):
            work = channel.take()
            if work is not None:
                began_s = time.monotonic()
                answer = _answer(pool, work, provider, lifeline.meter) if began_s < work.deadline_s else None
                channel.send(Done(pool, work.number, answer))
                ended_s = time.monotonic()
                lifeline.meter.observe(STAGE_LATENCY, pool, seconds=ended_s - began_s)
                offer_at_s[channel] = ended_s + _OFFER_EVERY_S


def _answer(pool: Pool, work: Work, provider: str, meter: Meter) -> Answer:
    """A job that fails abstains: the worker has other cameras to serve."""
    try:
        return run_job(load_profile(work.profile, provider), work.job)
    except Exception as error:
        meter.count(FAILURES, pool)
        _warn_once(work.camera, str(error) if isinstance(error, FacevoteError) else f"the {pool} job failed: {error!r}")
        return None


@functools.lru_cache(maxsize=256)
def _warn_once(camera: str, cause: str) -> None:
    _log.warning("camera %s: %s", camera, cause)
