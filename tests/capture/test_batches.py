import math

import pytest

from facevote_services.capture.batches import Batches


def read(rate, frames=2000, wanted_every=4):
    """A camera that sends 25 frames a second, with timestamps that run at `rate`. Gives wake-ups and the worst lag."""
    batches, now_s, wakeups, worst_s = Batches(), 0.0, 0, 0.0
    for index in range(frames):
        waited_s = max(index / 25 - now_s, 0)
        now_s += waited_s + 0.001
        batches.note(rate * index / 25, waited_s, now_s)
        wanted = math.ceil((index + 1) / wanted_every) * wanted_every
        if index % wanted_every == 0:
            worst_s = max(worst_s, now_s - index / 25)
        rest_s = batches.rest_s(rate * (wanted - 0.4) / 25, now_s)
        now_s += rest_s
        wakeups += (waited_s > 0) + (rest_s > 0)
    return wakeups / frames, worst_s


def test_a_steady_camera_is_read_in_batches_and_wanted_frames_do_not_wait():
    wakeups, worst_s = read(1.0)
    assert wakeups < 0.35 and worst_s < 0.015


@pytest.mark.parametrize("rate", [0.5, 0.99, 1.01, 2.0, 10.0])
def test_timestamps_at_the_wrong_rate_build_no_backlog(rate):
    assert read(rate)[1] < 0.7
