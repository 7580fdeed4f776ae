from itertools import pairwise

import pytest

from facevote_services.capture.stalls import Stalls


def read(stall_s, rate=1.0, is_empty=False):
    """A camera sends 25 frames a second, and stalls at frame 50. Gives each frame's time of reading, and its delay."""
    stalls, now_s, times_s = Stalls(), 0.0, []
    for index in range(500):
        times_s.append(now_s := max(index / 25, (2 + stall_s) * (index >= 50), now_s) + 0.001)
        now_s += stalls.rest_s(rate * index / 25, now_s, is_empty)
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
    assert stalls.rest_s(9.96, now_s=9.96, is_empty=False) == 0
    assert stalls.rest_s(10, now_s=13, is_empty=False) == 0
    assert 0 < stalls.rest_s(13, now_s=13, is_empty=False) < 0.13


def test_the_burst_of_an_empty_scene_is_read_at_once():
    assert max(read(2, is_empty=True)[1][103:]) < 0.002


@pytest.mark.parametrize("rate", [0.5, 10, 1000])
def test_timestamps_at_the_wrong_rate_leave_no_backlog(rate):
    assert max(read(2, rate)[1][220:]) < 0.002
