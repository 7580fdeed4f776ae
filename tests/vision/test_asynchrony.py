"""The tracker's stage with cues that are late, out of order or down."""

import math
import random

import pytest

from facevote.images import ImageFrame
from facevote.profiles import load_profile, run_job
from facevote.vision.jobs import SkinJob, TemplateJob, VerifierJob
from facevote.vision.sampling import Sampler
from facevote.vision.settings import Settings
from facevote.vision.tracking import CameraTracker
from tests.support.scenes import scene

PROFILE = load_profile("default")


def place(index):
    return 320 + 150 * math.sin(index / 30), 180


def walk(delay=lambda job, index: 0, down=lambda job, index: False, masks=()):
    """Each answer comes `delay` frames late, or is an abstention."""
    settings = Settings(PROFILE.rules, masks=masks)
    sampler, tracker, waiting, frames = Sampler(settings), CameraTracker(settings, PROFILE.skin_table), [], []
    for index in range(200):
        sample = sampler.sample(ImageFrame(scene(("collins", *place(index), 80)), index, index / 25))
        requests = tracker.take(sample) if sample else []
        while True:
            waiting += [(index + delay(request.job, index), request) for request in requests]
            if (due := next((entry for entry in waiting if entry[0] <= index), None)) is None:
                break
            waiting.remove(due)
            job, answer = due[1]
            requests = answer(None if down(job, index) else run_job(PROFILE, job))
        frames.append(tracker.faces_at(index, index / 25).faces)
    return frames


def assert_followed(frames, first):
    for index, faces in list(enumerate(frames))[first:]:
        ((x, y, width, height),) = [face.box for face in faces if face.track == 1]
        assert len(faces) == 1 and math.dist((x + width / 2, y + height / 2), place(index)) < 25, index


@pytest.mark.parametrize("seed", range(4))
def test_answers_may_come_late_and_in_any_order(seed):
    chance = random.Random(seed)
    assert_followed(walk(delay=lambda job, index: chance.randrange(12 if isinstance(job, SkinJob) else 4)), 15)


@pytest.mark.parametrize(("kind", "cue"), [(SkinJob, "skin"), (TemplateJob, "template"), (VerifierJob, "verifier")])
def test_a_cue_that_goes_down_abstains_and_the_track_goes_on(kind, cue):
    frames = walk(down=lambda job, index: isinstance(job, kind) and index > 20)
    assert_followed(frames, 0)
    assert getattr(frames[15][0].votes, cue) is not None
    assert getattr(frames[-1][0].votes, cue) is None


def test_with_every_cue_down_a_face_is_not_reported_for_ever():
    assert not walk(down=lambda job, index: index > 20)[-1]


def test_a_face_is_not_reported_while_it_is_in_a_mask():
    frames = walk(masks=(((0.6, 0), (1, 0), (1, 1), (0.6, 1)),))
    for index, faces in enumerate(frames):
        if abs(place(index)[0] - 0.6 * 640) > 40:
            assert len(faces) == (place(index)[0] < 0.6 * 640), index
