"""The verifier's jobs of several cameras travel as one, and each camera still gets its own verdicts."""

import time

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from facevote.metrics import Meter
from facevote.vision.jobs import VerifierJob
from facevote.vision.pyramid import Crops
from facevote.wire.worker_messages import Done
from facevote_services.tracker.dispatch import DEADLINE_S, Dispatcher


class Bench:
    """A dispatcher with one verifier, whose verdict on a crop is the crop's own luma, chroma and newness."""

    def __init__(self):
        self.sent, self.answers = [], []
        self.dispatcher = Dispatcher(self, Meter())
        self.dispatcher.offered(b"worker", "verifier")

    def send(self, work, to):
        self.sent.append(work)
        return True

    def ask(self, mark, count, profile="default"):
        crops = Crops(np.full((count, 64, 64), mark, np.uint8), np.full((count, 32, 32, 2), mark, np.uint8))
        job = VerifierJob(crops, [mark % 2 == 1] * count)
        self.dispatcher.submit(job, f"c{mark}", "stream", 0, profile, lambda rows: self.answers.append((mark, rows)))

    def answer(self, work):
        verdicts = np.column_stack((work.job.crops.luma[:, 0, 0], work.job.crops.chroma[:, 0, 0, 0], work.job.new))
        self.dispatcher.done(b"worker", Done("verifier", work.number, verdicts))


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.tuples(st.integers(1, 20), st.sampled_from(["default", "classic"]), st.booleans()), max_size=12))
def test_every_camera_gets_its_own_verdicts_once_from_its_own_profile(jobs):
    bench = Bench()
    for mark, (count, profile, ends_round) in enumerate(jobs):
        bench.ask(mark, count, profile)
        if ends_round:
            bench.dispatcher.flush()
    bench.dispatcher.flush()
    for work in bench.sent:
        marks = set(work.job.crops.luma[:, 0, 0].tolist())
        assert {jobs[mark][1] for mark in marks} == {work.profile} and (len(marks) == 1 or len(work.job.new) <= 16)
        bench.answer(work)
    expected = [(mark, [[mark, mark, mark % 2]] * count) for mark, (count, *_) in enumerate(jobs)]
    assert [(mark, rows.tolist()) for mark, rows in bench.answers] == expected and bench.dispatcher.idle


def test_a_round_is_one_job_and_all_of_its_cameras_hear_if_it_expires():
    bench = Bench()
    for mark in range(3):
        bench.ask(mark, 2)
    bench.dispatcher.flush()
    bench.dispatcher.expire(time.monotonic() + 2 * DEADLINE_S)
    assert len(bench.sent) == 1 and bench.answers == [(0, None), (1, None), (2, None)]


def test_the_pool_is_busy_only_once_its_credit_is_used_up():
    bench, busy = Bench(), []
    bench.ask(0, 1)
    bench.dispatcher.flush()
    bench.answer(bench.sent[0])
    now_s = time.monotonic()
    for mark in range(3):
        bench.ask(mark, 16)
        busy.append(bench.dispatcher.busy(now_s))
    assert busy == [False, False, True]
