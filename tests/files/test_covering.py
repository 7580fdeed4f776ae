"""Scripted faces, each of which must be covered in every frame that shows any of it."""

import cv2
import numpy as np
import pytest

from facevote.effects import hide
from facevote.files.covering import cover_faces
from facevote.files.moments import scanned_moments
from facevote.files.sightings import Finder
from facevote.images import ImageFrame
from tests.support.scenes import scene

SIZE = 320, 192


def covered(images, fps=25):
    """For each frame, where it is hidden."""
    finder = Finder()
    frames = (ImageFrame(np.ascontiguousarray(image), i, i / fps) for i, image in enumerate(images))
    masks = []
    for covers in cover_faces(scanned_moments(frames, finder), finder):
        shown = np.ones(covers.size[::-1], np.uint8)
        hide(shown, covers.boxes, "solid")
        masks.append(shown == 0)
    assert len(masks) == len(images)
    return masks


def picture(place, height=48):
    return scene(*[("collins", *place, height)] if place else [], size=SIZE)


def showing(masks, places, height=48):
    """The frames in which some of the face is not hidden."""

    def span(middle, reach):
        return slice(max(round(middle - reach), 0), max(round(middle + reach), 0))

    return [
        i
        for i, (mask, place) in enumerate(zip(masks, places, strict=True))
        if place and not mask[span(place[1], height / 2), span(place[0], 0.38 * height)].all()
    ]


@pytest.mark.parametrize(
    ("start", "step", "count"),
    [((-50, 96), (9, 0), 48), ((370, 96), (-30, 0), 15), ((160, -50), (0, 8), 38), ((-40, 230), (8, -6), 48)],
)
def test_a_passer_is_covered_from_the_first_sliver_to_the_last(start, step, count):
    places = [(start[0] + i * step[0], start[1] + i * step[1]) for i in range(count)]
    assert showing(covered([picture(place) for place in places]), places) == []


@pytest.mark.parametrize("blind", [range(10, 13), range(8, 22), range(12), range(18, 30)], ids=str)
def test_frames_in_which_every_network_fails_are_covered(blind):
    """The face is shown in negative there, while it keeps moving."""
    places = [(40 + 8 * i, 96) for i in range(30)]
    images = [picture(place) for place in places]
    for i in blind:
        part = np.s_[40:170, max(places[i][0] - 45, 0) : places[i][0] + 45]
        images[i][part] = cv2.blur(255 - images[i][part], (25, 25))
    assert Finder().scan(ImageFrame(images[blind[0]]).planes(SIZE), [0]) == []
    assert showing(covered(images), places) == []


@pytest.mark.parametrize("height", [14, 48])
def test_a_face_in_a_single_frame_is_covered_and_soon_let_go(height):
    places = [(200, 80) if i == 16 else None for i in range(32)]
    masks = covered([picture(place, height) for place in places])
    assert showing(masks, places, height) == []
    assert not masks[0].any() and not masks[-1].any()


def test_a_cut_shows_neither_face_and_leaves_no_ghost():
    places = [(70, 96)] * 15 + [(250, 96)] * 15
    images = [picture(place) for place in places[:15]] + [picture((70, 96))[:, ::-1] for _ in range(15)]
    for image in images[15:]:
        image[:, :180] = 10
    masks = covered(images)
    assert showing(masks, places) == []
    assert not masks[22][:, :150].any() and not masks[7][:, 170:].any()


def test_a_flash_is_no_way_through():
    places = [(100 + 3 * i, 96) for i in range(20)]
    images = [cv2.add(picture(place), (235,) * 3) if i in (9, 10) else picture(place) for i, place in enumerate(places)]
    assert showing(covered(images), places) == []


@pytest.mark.parametrize("turn", [1, 2, 3])
def test_a_camera_on_its_side_or_upside_down(turn):
    places = [None] * 3 + [(-40 + 10 * i, 96) for i in range(30)]
    masks = covered([np.rot90(picture(place), turn) for place in places])
    assert showing([np.rot90(mask, -turn) for mask in masks], places) == []


@pytest.mark.parametrize("fps", [0.5, 240])
def test_the_frame_rate_does_not_matter(fps):
    places = [(-45 + 6 * i, 96) for i in range(25)]
    assert showing(covered([picture(place) for place in places], fps), places) == []


def test_a_change_of_size():
    images = [picture((100, 96))] * 5 + [cv2.resize(picture((100, 96)), None, fx=1.5, fy=1.5)] * 5
    masks = covered(images)
    assert showing(masks[:5], [(100, 96)] * 5) == showing(masks[5:], [(150, 144)] * 5, 72) == []


def test_frames_are_let_go_while_the_video_goes_on():
    read, image, finder = 0, picture((100, 96))[40:140, 50:150], Finder()

    def frames():
        nonlocal read
        for read in range(300):
            yield ImageFrame(image, read, read / 25)

    waiting = [read - i for i, _ in enumerate(cover_faces(scanned_moments(frames(), finder), finder))]
    assert len(waiting) == 300 and max(waiting) < 90
