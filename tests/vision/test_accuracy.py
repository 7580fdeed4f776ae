"""Accuracy on the labelled clips may not fall below what is committed here. The tracker was tuned on them."""

import numpy as np
import pytest

import facevote
from benchmarks.scoring import read_labels, tracking
from facevote.media.address import parse_source
from facevote.media.video import Video
from tests.support.needs import reference

# Least IDF1, least recall and most tracks.
BASELINES = {
    "doorway": (0.94, 0.96, 28),
    "otb_david": (0.98, 0.98, 1),
    "otb_faceocc1": (0.92, 0.88, 1),
    "otb_girl": (0.75, 0.70, 2),
}


def track(clip):
    tracker = facevote.Tracker()
    with Video(parse_source(reference(f"data/{clip}"))) as video:
        return [tracker.look_at(frame) for frame in video]


@pytest.mark.parametrize("clip", BASELINES)
def test_a_labelled_clip_keeps_its_baseline(clip):
    frames = track(f"video/{clip}.mp4")
    found = [np.array([[*face.box, face.track] for face in frame.faces]).reshape(-1, 5) for frame in frames]
    score = tracking(found, read_labels(reference(f"data/video/{clip}.csv"), len(frames)))
    idf1, recall, tracks = BASELINES[clip]
    assert score.idf1 >= idf1 and score.recall >= recall and score.tracks <= tracks, score


@pytest.mark.parametrize("clip", ["newsreader.mp4", "signer.mkv", "talker.mpg", "lighting.wmv"])
def test_one_sitter_is_one_track_in_every_frame(clip):
    assert {tuple(face.track for face in frame.faces) for frame in track(f"video/{clip}")} == {(1,)}


@pytest.mark.parametrize("clip", ["bottles_and_hands.mp4", "cockatoo.mp4", "fire.mp4", "motorway.mp4", "tree.avi"])
def test_a_clip_without_faces_has_no_track(clip):
    frames = track(f"noface/{clip}")
    assert len(frames) > 50
    assert not any(frame.faces for frame in frames)
