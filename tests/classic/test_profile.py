"""The classic profile through the library. The clips' faces are not among those that it was fitted on."""

import itertools
import shutil

import av
import cv2
import numpy as np
import pytest

import facevote
from facevote.classic.decisions import DECISIONS
from facevote.classic.model import MODEL_FILE, SHIPPED, SKIN_FILE, Model
from facevote.classic.profile import ClassicProfile
from facevote.classic.templates import FULL_WIDTH_PX
from facevote.errors import ConfigError, FacevoteError
from facevote.vision.boxes import overlap
from facevote.vision.planes import Planes
from facevote.vision.pyramid import Crops
from tests.support.needs import reference


def frames(name, count):
    with av.open(reference(f"data/{name}")) as clip:
        return [frame.to_ndarray(format="bgr24") for frame in itertools.islice(clip.decode(video=0), count)]


def agreement(one, other):
    windows = np.array([(x + w / 2, y + h / 2, w, h) for x, y, w, h in (one.box, other.box)])
    return overlap(*windows)


@pytest.fixture(scope="module")
def photo():
    return frames("video/newsreader.mp4", 1)[0]


@pytest.mark.parametrize("decision", DECISIONS)
@pytest.mark.parametrize("grey", [False, True])
def test_each_decision_finds_the_face_that_the_default_profile_does(photo, decision, grey):
    image = cv2.cvtColor(photo, cv2.COLOR_BGR2GRAY) if grey else photo
    (face,), (expected,) = facevote.detect(image, profile=ClassicProfile(decision)), facevote.detect(photo)
    assert agreement(face, expected) > 0.65
    assert np.array(face.landmarks) == pytest.approx(np.array(expected.landmarks), abs=0.15 * expected.box[2])


def test_the_decisions_score_doubtful_candidates_differently():
    crops = np.random.default_rng(0).integers(0, 256, (8, 64, 64), np.uint8)
    job = Crops(crops, np.full((8, 32, 32, 2), 128, np.uint8))
    log_odds = [ClassicProfile(decision).verifier(job, np.zeros(8, bool))[:, 0] for decision in DECISIONS]
    assert not any(np.allclose(one, other) for one, other in itertools.combinations(log_odds, 2))
    assert np.max(log_odds) < 0


@pytest.mark.parametrize("zoom", [0.55, 0.8, 1.4, 2.2])
@pytest.mark.parametrize("profile", ["classic", ClassicProfile(template_px=FULL_WIDTH_PX)])
def test_a_face_is_found_across_the_nine_scales(photo, zoom, profile):
    image = cv2.resize(photo[40:230, 90:270], None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    assert agreement(facevote.detect(image, profile=profile)[0], facevote.detect(image)[0]) > 0.6


def test_colour_can_veto_a_face(photo):
    assert facevote.detect(np.ascontiguousarray(photo[..., ::-1]), profile="classic") == []


@pytest.mark.parametrize("shape", [(2, 2), (2, 600), (30, 28), (120, 160)])
@pytest.mark.parametrize("level", [0, 128, 255])
def test_a_flat_or_tiny_picture_has_no_cells(shape, level):
    assert ClassicProfile().template(Planes.from_image(np.full(shape, level, np.uint8))).shape == (0, 5)


def test_a_face_that_moves_and_grows_keeps_one_track(photo):
    tracker, numbers = facevote.Tracker(profile="classic"), []
    for i in range(75):
        motion = cv2.getRotationMatrix2D((178, 130), 0, 0.8 + 0.008 * i)
        motion[0, 2] += 2 * i - 70
        image = cv2.warpAffine(photo, motion, photo.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)
        faces = tracker.update(image, i / 25)
        numbers += [face.track for face in faces]
    assert len(numbers) >= 70 and set(numbers) == {1}
    assert agreement(faces[0], facevote.detect(image)[0]) > 0.6


def test_a_clip_without_faces_has_no_track():
    tracker = facevote.Tracker(profile="classic")
    assert not any(tracker.update(image, i / 25) for i, image in enumerate(frames("noface/fire.mp4", 60)))


def test_bad_choices_name_their_cause(tmp_path, photo):
    with pytest.raises(ConfigError, match="mlp, sum, product, knn"):
        ClassicProfile("vote")
    with pytest.raises(ConfigError, match="2 px wide"):
        ClassicProfile(template_px=2)
    shutil.copy(SHIPPED / SKIN_FILE, tmp_path)
    np.savez(tmp_path / MODEL_FILE, kind="classic model", version=99, **Model.load(SHIPPED / MODEL_FILE)._asdict())
    with pytest.raises(FacevoteError, match="version 99"):
        facevote.detect(photo, profile=ClassicProfile(models=tmp_path))
