from collections import Counter

import pytest

from benchmarks.soak import is_flat


def hour(column, level):
    return [Counter({column: level(turn / 3)}) for turn in range(181)]


@pytest.mark.parametrize(("column", "per_minute"), [("hub", 0.06), ("anonymous", 0.3), ("descriptors", 0.05)])
def test_steady_growth_is_not_flat(column, per_minute, capsys):
    assert not is_flat(hour(column, lambda minute: per_minute * minute))
    assert f"NOT FLAT: {column}" in capsys.readouterr().out


def test_warming_up_a_passing_peak_and_unsharing_are_flat():
    assert is_flat(hour("hub", lambda minute: min(minute, 20)))
    assert is_flat(hour("descriptors", lambda minute: 350 + 9 * (minute > 59)))
    assert is_flat(hour("PSS anon", lambda minute: minute))
