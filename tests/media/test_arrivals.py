import pytest

from facevote.media.arrivals import STALL_S, Arrivals


def stamps_of(arrivals_s, step_s):
    """Frames are read as they come, but no faster than at twice their pace."""
    arrivals, now_s, stamps_s = Arrivals(), 0.0, []
    for arrival_s in arrivals_s:
        waited_s = max(arrival_s - now_s, 0)
        stamps_s.append(arrivals.stamp_s(waited_s, step_s, now_s + waited_s))
        now_s += waited_s + min(step_s, STALL_S) / 2 - 0.001
    return stamps_s


@pytest.mark.parametrize("fps", [0.5, 2, 5, 25])
def test_a_camera_that_only_jitters_is_timed_by_arrival(fps):
    arrivals_s = [(index + 0.05 * (index % 3)) / fps for index in range(20)]
    assert stamps_of(arrivals_s, 1 / fps) == pytest.approx(arrivals_s)


@pytest.mark.parametrize("fps", [2, 10, 25])
def test_frames_that_queued_up_in_a_stall_are_timed_about_as_they_were_taken(fps):
    taken_s = [index / fps for index in range(12 * fps)]
    stamps_s = stamps_of([5 if 2 < time_s < 5 else time_s for time_s in taken_s], 1 / fps)
    assert stamps_s == pytest.approx(taken_s, abs=STALL_S) and stamps_s == sorted(set(stamps_s))


def test_the_time_of_frames_that_a_camera_left_out_still_passes():
    taken_s = [index / 25 for index in range(200) if not 50 < index < 125]
    assert stamps_of(taken_s, 0.04)[52:] == pytest.approx(taken_s[52:])
