from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from facevote.media.damage import Damage
from facevote.media.timeline import Timeline


def times(stamps):
    timeline = Timeline(step_s=0.04, max_gap_s=10)
    return [timeline.advance(stamp) or timeline.time_s for stamp in stamps]


@pytest.mark.parametrize(
    "stamps",
    [
        [100, 100.04, 7300, 7300.04, 100.16],
        [50, 50.04, 0, 0.04, 0.08],
        [None, 9, 9.04, None, 9.12],
        [None] * 5,
        [3] * 5,
    ],
)
def test_faulty_timestamps_leave_an_even_pace(stamps):
    assert times(stamps) == pytest.approx([0, 0.04, 0.08, 0.12, 0.16])


def test_a_pause_is_kept_and_jitter_adds_no_drift():
    assert times([1, 1.04, 6, 5.98, 6.08]) == pytest.approx([0, 0.04, 5, 5.001, 5.08])


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.none() | st.floats(-1e9, 1e9) | st.floats(0, 1), min_size=1))
def test_time_starts_at_zero_and_moves_on_in_bounded_steps(stamps):
    result = times(stamps)
    assert result[0] == 0
    assert all(0 < later - earlier <= 10.001 for earlier, later in pairwise(result))


def test_a_keyframe_from_before_the_loss_does_not_end_the_damage():
    damage = Damage()
    damage.note_key_packet()
    damage.note_loss()
    assert [damage.judge(0, True, False), damage.judge(0.04, False, False)] == [False, True]


def test_a_stream_that_never_marks_a_recovery_is_trusted_in_the_end():
    damage = Damage()
    verdicts = [damage.judge(second, False, True) for second in range(30)]
    assert all(verdicts[:20])
    assert not verdicts[-1]
