"""Scenes that trip trackers up, through the public `Tracker`."""

import math

import cv2
import numpy as np
import pytest

import facevote
from tests.support.scenes import noisy, scene, skin_coloured_things


def follow(images, fps=25, **options):
    tracker = facevote.Tracker(**options)
    return [tracker.update(image, index / fps) for index, image in enumerate(images)]


def tracks(frames):
    return {face.track for faces in frames for face in faces}


def centre(face):
    x, y, width, height = face.box
    return x + width / 2, y + height / 2


def swaying(count, name="collins", height=90):
    return [scene((name, 320 + 20 * math.sin(index / 8), 180, height)) for index in range(count)]


def grey(image):
    return cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)


def test_one_track_through_a_flash_night_mode_and_a_purple_cast():
    random, images = np.random.default_rng(0), swaying(150)
    images[25:28] = [np.full_like(images[0], 255)] * 3
    images[50:85] = [noisy(grey(image), 10, random) for image in images[50:85]]
    images[85:120] = [cv2.multiply(image, (1.3, 0.55, 1.1, 0)) for image in images[85:120]]
    frames = follow(images)
    assert tracks(frames) == {1}
    assert sum(map(len, frames)) >= 140
    assert frames[20][0].votes.skin is not None
    assert frames[84][0].votes.skin is None


@pytest.mark.parametrize("fps", [25, 5])
@pytest.mark.parametrize(("front_px", "behind_px"), [(90, 70), (80, 80)])
def test_crossing_faces_keep_their_ids(fps, front_px, behind_px):
    def places(time_s):
        return 120 + 100 * time_s, 520 - 100 * time_s

    times_s = [index / fps for index in range(4 * fps)]
    images = (
        scene(("collins", places(t)[0], 180, behind_px), ("hopper", places(t)[1], 180, front_px)) for t in times_s
    )
    frames = follow(images, fps)
    assert tracks(frames) == {1, 2}
    first, last = (sorted(frames[index], key=centre) for index in (fps // 2, -1))
    assert [face.track for face in first] == [face.track for face in reversed(last)]
    assert all(face.box[2] < 1.15 * front_px for faces in frames for face in faces)


@pytest.mark.parametrize("covered_from", [0, 30])
@pytest.mark.parametrize("name", ["collins", "hopper"])
def test_a_face_with_its_lower_half_covered(name, covered_from):
    images = swaying(90, name)
    for index in range(covered_from, 90):
        x = round(320 + 20 * math.sin(index / 8))
        cv2.rectangle(images[index], (x - 42, 186), (x + 42, 232), (225, 205, 170), cv2.FILLED)
    frames = follow(images)
    assert tracks(frames) == {1}
    assert all(frames[65:])


@pytest.mark.parametrize("size", [(1920, 1080), (3840, 2160)])
@pytest.mark.parametrize("height", [40, 150, 400, 900])
def test_a_face_of_any_size(size, height):
    image = scene(("collins", size[0] * 0.4, size[1] / 2, height), size=size)
    (face,) = follow([image] * 12, fps=5, min_face_px=30)[-1]
    assert math.dist(centre(face), (size[0] * 0.4, size[1] / 2)) < 0.15 * height
    assert face.box[3] == pytest.approx(height, rel=0.2)


def test_one_track_through_a_zoom():
    heights = np.geomspace(20, 320, 100).round().astype(int).tolist()
    frames = follow(scene(("hopper", 320, 180, height)) for height in heights)
    assert tracks(frames) == {1}
    assert all(
        faces[0].box[3] == pytest.approx(height, rel=0.25)
        for faces, height in zip(frames[15:], heights[15:], strict=True)
    )


@pytest.mark.parametrize("way", [(x, y) for x in (-1, 0, 1) for y in (-1, 0, 1) if x or y])
def test_a_face_that_leaves_is_never_outside_the_frame_nor_left_behind(way):
    frames = follow(scene(("collins", 320 + way[0] * 8 * i, 180 + way[1] * 4.5 * i, 80)) for i in range(75))
    assert tracks(frames) == {1}
    assert all(frames[:30]) and not any(frames[50:])
    for x, y, width, height in (face.box for faces in frames for face in faces):
        assert 0 <= x < x + width <= 640.001 and 0 <= y < y + height <= 360.001


@pytest.mark.parametrize("light", ["dim", "backlit", "green", "blue"])
@pytest.mark.parametrize("skin", [1.0, 0.45])
def test_colour_never_vetoes_a_face(light, skin):
    image = scene(("collins", 320, 180, 90)).astype(np.float32)
    image[110:250, 265:375] *= skin
    if light == "backlit":
        image[:, :255] = image[:, 385:] = 255
    image *= {"dim": 0.3, "backlit": 1, "green": (0.5, 1.1, 0.4), "blue": (1.3, 0.7, 0.35)}[light]
    image = image.clip(0, 255).astype(np.uint8)
    assert len(facevote.detect(image)) == 1
    assert len(follow([image] * 15, fps=5)[-1]) == 1


def test_a_face_that_keeps_still_stays_tracked():
    random, still = np.random.default_rng(1), scene(("hopper", 200, 150, 60))
    takes = [noisy(still, 3, random) for _ in range(7)]
    frames = follow((takes[index % 7] for index in range(600)), fps=5)
    assert tracks(frames) == {1}
    assert all(frames)


def test_a_hair_or_collar_does_not_keep_a_track_alive():
    images = swaying(25) + [scene(("collins", 320, 180, 90))] * 150
    images[30:] = [cv2.rectangle(images[30].copy(), (283, 135), (357, 228), (140, 160, 200), cv2.FILLED)] * 145
    assert not any(follow(images)[70:])


def text(random):
    image = np.full((360, 640, 3), 235, np.uint8)
    for y in range(14, 360, 16):
        cv2.putText(image, "".join(random.choice(list("oeacgs 08@Q"), 90)), (0, y), 0, 0.45, (20, 20, 20))
    return image


def coarse_noise(random):
    return cv2.resize(random.integers(0, 256, (60, 106, 3), np.uint8), (640, 360), interpolation=cv2.INTER_CUBIC)


@pytest.mark.parametrize("make", [skin_coloured_things, text, coarse_noise])
def test_things_that_are_no_faces_raise_no_track(make):
    random = np.random.default_rng(2)
    pictures = [make(random) for _ in range(10)]
    assert not tracks(follow((noisy(pictures[index // 15], 4, random) for index in range(150)), fps=5))


def test_a_track_outlives_a_change_of_frame_size():
    sizes = [(640, 360)] * 15 + [(1280, 720)] * 15 + [(360, 640)] * 25
    frames = follow(scene(("collins", size[0] / 2, size[1] / 2, min(size) // 4), size=size) for size in sizes)
    assert tracks(frames) == {1}
    for index in (14, 29, 54):
        assert math.dist(centre(frames[index][0]), np.divide(sizes[index], 2)) < 20


def test_five_hundred_faces():
    places = [(32 + 62 * column, 36 + 53 * row) for column in range(25) for row in range(20)]
    image = scene(*[("collins", x, y, 26) for x, y in places], size=(1920, 1080))
    assert len(facevote.detect(image)) == 500
    assert len(follow([image] * 14, fps=5, min_face_px=12)[-1]) == 500
