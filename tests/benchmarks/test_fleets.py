import threading

import pytest

from benchmarks.fleets import on_one_scale
from benchmarks.live import Cost
from benchmarks.rounds import side_by_side


def test_rivals_run_at_the_same_time():
    both = threading.Barrier(2, timeout=10)
    assert side_by_side(lambda: (both.wait(), "one")[1], lambda: (both.wait(), "other")[1]) == ("one", "other")


def test_drift_between_pairs_cancels_and_one_stray_round_is_outvoted():
    def rounds(*speeds_and_ratios):
        return [(Cost(2 * slowdown, 1), Cost(2 * slowdown * ratio, 1)) for slowdown, ratio in speeds_and_ratios]

    floor, peer = rounds((0.8, 0.75), (0.9, 0.75), (1, 0.75)), rounds((1, 1.5), (1.3, 4), (1.4, 1.5))
    costs = {name: cost.ms_a_frame for name, cost in on_one_scale({"floor": floor, "B": peer}).items()}
    assert costs == pytest.approx({"facevote": 2, "floor": 1.5, "B": 3})
