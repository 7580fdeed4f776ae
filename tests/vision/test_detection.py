"""`facevote.detect` and `facevote.Tracker`, as a caller meets them."""

import math
import shutil

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import facevote
from facevote.profiles import MODELS, DefaultProfile
from tests.support.scenes import scene

TWO = scene(("collins", 180, 170, 60), ("hopper", 450, 190, 130))


def test_faces_come_with_boxes_landmarks_and_votes():
    small, large = sorted(facevote.detect(TWO), key=lambda face: face.box[0])
    for face, (x, y, height) in ((small, (180, 170, 60)), (large, (450, 190, 130))):
        left, top, across, down = face.box
        assert math.dist((left + across / 2, top + down / 2), (x, y)) < 0.1 * height
        assert down == pytest.approx(height, rel=0.15)
        left_eye, right_eye, nose, mouth, _ = face.landmarks
        assert left < left_eye[0] < nose[0] < right_eye[0] < left + across
        assert top < left_eye[1] < nose[1] < mouth[1] < top + down
        assert face.track is None and face.score > 0.99
        assert face.votes.template > 0 and face.votes.verifier > 0 and face.votes.skin is not None


@pytest.mark.parametrize(
    "convert",
    [
        lambda image: cv2.cvtColor(image, cv2.COLOR_BGR2BGRA),
        lambda image: image.astype(np.uint16) * 257,
        lambda image: np.asfortranarray(image),
        lambda image: np.pad(image, ((0, 1), (0, 1), (0, 0)), "edge"),
    ],
)
def test_other_forms_of_an_array_give_the_same_faces(convert):
    assert facevote.detect(convert(TWO)) == facevote.detect(TWO)


def test_skin_abstains_on_a_grey_photo():
    faces = facevote.detect(cv2.cvtColor(TWO, cv2.COLOR_BGR2GRAY))
    assert [face.votes.skin for face in faces] == [None, None]


def test_a_path_gives_what_its_pixels_give(tmp_path):
    cv2.imwrite(str(tmp_path / "two.png"), TWO)
    assert facevote.detect(str(tmp_path / "two.png")) == facevote.detect(tmp_path / "two.png") == facevote.detect(TWO)


def test_the_smallest_face_is_honoured():
    assert [face.box[3] > 100 for face in facevote.detect(TWO, min_face_px=100)] == [True]
    assert [face.box[3] > 100 for face in facevote.Tracker(min_face_px=100).update(TWO, 0)] == [True]


def test_a_photo_too_large_for_one_pass_has_each_face_once():
    places = [(x, y) for x in (100, 1536, 3072, 3500) for y in (100, 1536)]
    faces = facevote.detect(scene(*[("hopper", x, y, 90) for x, y in places], size=(3600, 1700)))
    assert len(faces) == len(places)


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (None, "NumPy array"),
        (TWO.astype(np.float32), "ambiguous"),
        (TWO[:0], "shape"),
        (TWO.transpose(2, 0, 1), "shape"),
        (TWO[None], "shape"),
        (np.broadcast_to(np.uint16(0), (40_000, 40_000, 3)), "260 million"),
    ],
)
def test_a_bad_image_is_refused_with_its_cause(image, cause):
    with pytest.raises(facevote.FacevoteError, match=cause):
        facevote.detect(image)


@pytest.mark.parametrize("options", [{"min_score": 70}, {"min_face_px": 0}, {"profile": "fast"}])
def test_a_bad_option_is_refused(options):
    with pytest.raises(facevote.FacevoteError):
        facevote.Tracker(**options)


@pytest.mark.parametrize("time_s", [0.5, math.nan, math.inf])
def test_time_may_not_go_back(time_s):
    tracker = facevote.Tracker()
    tracker.update(TWO, 1.0)
    with pytest.raises(facevote.FacevoteError, match="time_s"):
        tracker.update(TWO, time_s)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.sampled_from([1, 2, 3, 7, 31, 33, 170, 700]), st.integers(1, 400), st.sampled_from([(), (3,)]), st.booleans())
def test_any_size_of_image_is_taken(one, other, channels, tall):
    shape = (one, other) if tall else (other, one)
    image = np.random.default_rng(one * other).integers(0, 256, (*shape, *channels), np.uint8)
    assert facevote.detect(image) == facevote.Tracker().update(image, 0.0) == []


def test_the_same_frames_give_the_same_faces_on_any_clock_and_in_a_reused_buffer():
    images = [cv2.cvtColor(scene(("collins", 100 + 9 * i, 180, 80)), cv2.COLOR_BGR2GRAY) for i in range(40)]
    first, second, buffer = facevote.Tracker(), facevote.Tracker(), np.empty_like(images[0])
    for index, image in enumerate(images):
        buffer[:] = image
        (face,) = first.update(image, index / 32)
        assert second.update(buffer, 1_800_000_000 + index / 32) == [face]


def test_the_float_networks_agree_with_the_8_bit_ones(tmp_path, monkeypatch):
    small = facevote.detect(TWO)
    for name in ("scan.onnx", "verifier.onnx"):
        shutil.copy(MODELS / name, tmp_path)
    monkeypatch.setenv("FACEVOTE_MODELS", str(tmp_path))
    exact = facevote.detect(TWO, profile=DefaultProfile())
    assert exact != small
    assert np.allclose(sorted(face.box for face in exact), sorted(face.box for face in small), atol=2.5)


def test_a_missing_model_or_provider_is_named(tmp_path, monkeypatch):
    with pytest.raises(facevote.FacevoteError, match="has no CUDAExecutionProvider"):
        facevote.detect(TWO, profile=DefaultProfile("CUDAExecutionProvider"))
    monkeypatch.setenv("FACEVOTE_MODELS", str(tmp_path))
    with pytest.raises(facevote.FacevoteError, match=r"scan\.onnx"):
        facevote.detect(TWO, profile=DefaultProfile())
