import random

import pytest

from facevote_services.tracker.rounds import Rounds


def rests(arrivals):
    """For each (time, camera, pace) in order: how long the tracker would rest once that sample is done."""
    rounds, found = Rounds(), []
    for now_s, camera, sample_s in sorted(arrivals):
        rounds.note(camera, sample_s, now_s)
        found.append(max(rounds.ends_s - now_s, 0))
    return found


def sending(cameras, sample_s, seconds=3, seed=0):
    chance = random.Random(seed)
    starts = {camera: chance.uniform(0, sample_s) for camera in cameras}
    return [
        (s + i * sample_s, camera, sample_s) for camera, s in starts.items() for i in range(int(seconds / sample_s))
    ]


def test_one_or_two_cameras_never_wait():
    assert not any(rests(sending("ab", 0.08)))


def test_cameras_that_have_fallen_quiet_do_not_count():
    found = rests(sending("a", 0.08) + sending("bc", 0.08, seconds=1))
    assert any(found[:30]) and not any(found[-20:])


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(("sample_s", "longest_s"), [(0.08, 0.08), (0.2, 0.15)])
def test_a_round_follows_the_quickest_camera_and_is_bounded(seed, sample_s, longest_s):
    found = rests(sending("ab", sample_s, seed=seed) + sending("c", 0.25, seed=seed))
    assert max(found) == pytest.approx(longest_s)
