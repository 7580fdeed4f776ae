import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.scoring import TrackingScore, average_precision, overlaps, read_labels, tracking

HERE, THERE, NOWHERE = [0, 0, 20, 20], [100, 0, 20, 20], [300, 300, 20, 20]
boxes = st.lists(st.tuples(*[st.integers(-50, 50)] * 2, *[st.integers(1, 60)] * 2), min_size=1, max_size=5)


def table(*rows, columns=5):
    return np.array(rows, float).reshape(-1, columns)


def pixels(x, y, w, h):
    return {(i, j) for i in range(x, x + w) for j in range(y, y + h)}


@settings(derandomize=True, max_examples=30, deadline=None)
@given(boxes, boxes)
def test_overlap_is_the_share_of_pixels_in_common(first, second):
    counted = [[len(pixels(*a) & pixels(*b)) / len(pixels(*a) | pixels(*b)) for b in second] for a in first]
    assert overlaps(np.array(first, float), np.array(second, float)) == pytest.approx(np.array(counted))


@pytest.mark.parametrize(
    ("found", "counted", "expected"),
    [
        ([[*HERE, 0.9], [*THERE, 0.8]], [True, True], 1),
        ([[*HERE, 0.9]], [True, True], 1 / 2),
        ([[*THERE, 0.7], [*NOWHERE, 0.8], [*HERE, 0.9]], [True, True], (1 + 2 / 3) / 2),
        ([[*HERE, 0.9], [*HERE, 0.8], [*THERE, 0.7]], [True, True], (1 + 2 / 3) / 2),
        ([[*THERE, 0.9], [*HERE, 0.8]], [True, False], 1),
        ([], [True, True], 0),
    ],
    ids=["all", "a miss", "a false one", "a repeat", "one not counted", "none"],
)
def test_average_precision(found, counted, expected):
    truth = table(HERE, THERE, columns=4)
    assert average_precision([table(*found)], [truth], [np.array(counted)]) == pytest.approx(expected)


def test_a_change_of_track_costs_idf1_but_not_recall():
    truth = [table([*HERE, 1, 0], columns=6)] * 4
    found = [table([*HERE, track]) for track in (7, 7, 7, 8)]
    assert tracking(found, truth) == TrackingScore(recall=1, precision=1, idf1=0.75, tracks=2, people_matched=1)


def test_an_ignored_face_costs_nothing_and_a_false_one_does():
    truth = [table([*HERE, 1, 0], [*THERE, 2, 1], columns=6)]
    score = tracking([table([*HERE, 1], [*THERE, 2], [*NOWHERE, 3])], truth)
    assert score == TrackingScore(recall=1, precision=0.5, idf1=2 / 3, tracks=3, people_matched=1)


@pytest.mark.parametrize(("seen", "matched"), [(0, 0), (1, 0), (2, 1)])
def test_a_person_is_matched_from_half_of_their_frames(seen, matched):
    found = [table([*HERE, 1])] * seen + [table()] * (4 - seen)
    assert tracking(found, [table([*HERE, 1, 0], columns=6)] * 4).people_matched == matched


def test_labels_are_given_for_every_frame(tmp_path):
    (tmp_path / "clip.csv").write_text("frame,person,x,y,w,h,ignore\n1,9,10,20,30,40,1\n")
    assert [rows.tolist() for rows in read_labels(tmp_path / "clip.csv", 3)] == [[], [[10, 20, 30, 40, 9, 1]], []]
