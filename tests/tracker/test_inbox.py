import numpy as np
import pytest

from facevote.vision.planes import Planes
from facevote.vision.sampling import Sample
from facevote.wire.worker_messages import Sampled
from facevote_services.tracker.inbox import Inbox

PLANES = Planes.from_image(np.zeros((2, 2), np.uint8))


def sampled(frame):
    """Every second frame is sampled, at 25 a second."""
    sample = Sample(frame, frame / 25, (2, 2), PLANES, None, None)
    return Sampled("door", "stream", frame / 25, 0.0, sample, [(frame - 1, (frame - 1) / 25)])


@pytest.fixture
def dropped():
    return []


@pytest.fixture
def inbox(dropped):
    return Inbox(lambda one: dropped.append(one.sample.frame))


def test_two_samples_of_one_round_are_both_taken_and_the_second_waits_for_the_answers_to_the_first(inbox, dropped):
    inbox.put(sampled(1))
    inbox.put(sampled(3))
    assert inbox.take(0.2, answers_due=False).sample.frame == 1
    assert inbox.take(0.2, answers_due=True) is None
    assert inbox.take(0.2, answers_due=False).sample.frame == 3
    assert not inbox and not dropped


def test_answers_that_never_come_hold_a_sample_only_until_the_next_arrives(inbox):
    inbox.put(sampled(1))
    inbox.put(sampled(3))
    inbox.take(0.2, answers_due=False)
    inbox.put(sampled(5))
    assert inbox.take(0.2, answers_due=True).sample.frame == 3


def test_a_sample_that_comes_alone_waits_for_nothing(inbox):
    for frame in (1, 3):
        inbox.put(sampled(frame))
        assert inbox.take(0.2, answers_due=True).sample.frame == frame


@pytest.mark.parametrize(("last", "carried"), [(5, range(3)), (7, range(5)), (21, range(12, 19))])
def test_the_frames_of_dropped_samples_pass_to_the_oldest_that_is_kept(inbox, dropped, last, carried):
    for frame in range(1, last + 1, 2):
        inbox.put(sampled(frame))
    kept = inbox.take(last / 25, answers_due=False)
    assert kept.sample.frame == last - 2 and dropped == list(range(1, last - 2, 2))
    assert [frame for frame, _ in kept.passed] == list(carried)


def test_a_stale_sample_is_dropped_at_its_turn(inbox, dropped):
    inbox.put(sampled(1))
    inbox.put(sampled(21))
    assert inbox.take(1.0, answers_due=False).sample.frame == 21
    assert dropped == [1]
