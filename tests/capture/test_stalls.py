from itertools import pairwise

import pytest

from facevote_services.capture.stalls import Stalls


def read(stall_s, rate=1.0):
    """A camera sends 25 frames a second, and stalls at frame 50. Gives each frame's time of reading, and its delay."""
    stalls, now_s, times_s = Stalls(), 0.0, []
    for index in range(500):
        waited_s = max(max(index / 25, (2 + stall_s) * (index >= 50)) - now_s, 0)
        times_s.append(now_s := now_s + waited_s + 0.001)
        now_s += stalls.rest_s(rate * index / 25, waited_s, now_s)
    return times_s, [time_s - index / 25 for index, time_s in enumerate(times_s)]


@pytest.mark.parametrize("stall_s", [0.4, 2, 4.5])
def test_a_burst_is_spread_over_as_long_again_and_no_frame_is_later_than_its_first(stall_s):
    times_s, delays_s = read(stall_s)
    assert min(later - earlier for earlier, later in pairwise(times_s[51:])) > 0.019
    assert max(delays_s) == delays_s[50] and max(delays_s[50 + round(50 * stall_s) :]) < 0.002


def test_a_steady_camera_is_never_held_up():
    assert max(read(0)[1]) < 0.002


def test_frames_that_were_lost_in_a_stall_are_not_waited_for():
    stalls = Stalls()
    assert stalls.rest_s(10, waited_s=3, now_s=13) == 0
    assert stalls.rest_s(13, waited_s=0, now_s=13) < 0.13


@pytest.mark.parametrize("rate", [0.5, 10, 1000])
def test_timestamps_at_the_wrong_rate_leave_no_backlog(rate):
    assert max(read(2, rate)[1][220:]) < 0.002
