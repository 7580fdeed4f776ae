"""Each stage alone, against a direct computation or a known answer."""

import math
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from facevote.images import ImageFrame
from facevote.profiles import load_profile, run_job
from facevote.vision.boxes import overlap
from facevote.vision.candidates import find_candidates, product
from facevote.vision.following import follow, look_of
from facevote.vision.planes import Planes, shrink
from facevote.vision.pyramid import Pyramid
from facevote.vision.sampling import Sample, Sampler
from facevote.vision.scaling import analysis_size
from facevote.vision.scan_plan import ScanPlan
from facevote.vision.settings import Pace, Settings, inside
from facevote.vision.shape import head_peaks
from facevote.vision.skin_cue import SkinRatios
from facevote.vision.tracking import CameraTracker
from facevote.vision.voting import HALF_LIFE_S, Ballot, Vote
from facevote.wire.codec import MAX_MESSAGE_BYTES
from tests.support.scenes import scene

RULES = load_profile("default").rules
seeded = settings(derandomize=True, deadline=None, max_examples=60)


def test_a_vote_fades_with_the_age_of_its_frame_and_then_abstains():
    ballot, half_life_s = Ballot(), HALF_LIFE_S["skin"]
    ballot.cast("skin", Vote(2.0, 10.0))
    assert [ballot.faded("skin", 10 + n * half_life_s) for n in (0, 1, 2, 3)] == [2.0, 1.0, 0.5, None]
    assert ballot.report(10.0).verifier is None


def test_a_late_vote_does_not_replace_a_newer_one():
    ballot = Ballot()
    ballot.cast("verifier", Vote(3.0, 5.0))
    ballot.cast("verifier", Vote(-9.0, 4.0))
    ballot.cast("template", Vote(1.0, 5.0))
    assert ballot.tally(5.0) == 4.0


def cluster(x, y, size, log_odds):
    return [(x + dx, y + dy, size + dx, size + dx, log_odds) for dx in (-2, 0, 2) for dy in (-2, 0, 2)]


def test_camshift_finds_each_cluster_once_at_its_mean():
    cells = np.array(cluster(100, 80, 40, 2.0) + cluster(300, 90, 24, 0.0), np.float32)
    found = find_candidates(cells, product(cells, None, None, RULES), RULES, 10)
    assert np.allclose(found.windows, [(100, 80, 40, 40), (300, 90, 24, 24)], atol=0.1)
    assert np.allclose(found.mass, [9 / (1 + math.exp(-2)), 4.5], atol=0.01)


def test_a_missing_map_counts_as_one_and_skin_has_a_floor():
    cells = np.array([(40, 40, 20, 20, 0), (120, 40, 20, 20, 0), (400, 40, 20, 20, 0)], np.float32)
    likelihood = np.zeros((40, 80), np.uint8)
    likelihood[:, :40] = 255
    skin = SkinRatios(likelihood, (0, 0))
    assert product(cells, None, None, RULES).tolist() == [0.5] * 3
    assert np.allclose(product(cells, skin, None, RULES), [0.5, 0.5 * RULES.skin_floor, 0.5])
    assert product(cells, skin, None, replace(RULES, skin_floor=0)).tolist() == [0.5, 0, 0.5]


@pytest.mark.parametrize("lit", [np.s_[:0], np.s_[:], np.s_[7:8], np.s_[40:80]], ids=["none", "all", "one", "a line"])
def test_degenerate_maps_give_finite_candidates(lit):
    cells = np.array([(8 * x + 4, 8 * y + 4, 24, 24, -30) for y in range(30) for x in range(40)], np.float32)
    cells[lit, 4] = 30
    found = find_candidates(cells, product(cells, None, None, RULES), RULES, 100)
    assert bool(len(found.windows)) == bool(len(cells[lit])) and len(found.windows) <= 100
    assert all(np.isfinite(column).all() for column in found) and (found.windows > 0).all()


@pytest.mark.parametrize("shift", [(0, 0), (13, -7), (-25, 20)])
def test_following_finds_a_moved_face(shift):
    before, after = (Pyramid(Planes.from_image(scene(("hopper", 300 + x, 180 + y, 80)))) for x, y in ((0, 0), shift))
    window = (300, 180, 68, 80)
    x, y, match = follow(after, window, look_of(before, window), load_profile("default").skin_table.likelihood)
    assert math.dist((x - 300, y - 180), shift) < 3 and match > 0.8


def test_following_a_blank_picture_matches_nothing():
    window = (300, 180, 68, 80)
    look = look_of(Pyramid(Planes.from_image(scene(("hopper", 300, 180, 80)))), window)
    assert follow(Pyramid(Planes.from_image(np.full((360, 640), 90, np.uint8))), window, look, None) == (300, 180, 0)


@pytest.mark.parametrize("thickness", [cv2.FILLED, 1])
def test_the_shape_cue_finds_heads_and_not_a_wide_bump(thickness):
    mask = np.zeros((45, 80), np.uint8)
    for x, y in ((14, 12), (40, 20)):
        cv2.ellipse(mask, (x, y), (3, 4), 0, 0, 360, 255, thickness)
        cv2.rectangle(mask, (x - 8, y + 5), (x + 8, 44), 255, thickness)
    cv2.ellipse(mask, (66, 44), (12, 6), 0, 0, 360, 255, thickness)
    assert np.allclose(head_peaks(mask)[:, :3], [(14.5, 11.5, 7), (40.5, 19.5, 7)], atol=1.1)


def test_a_still_noisy_scene_is_sampled_once_a_second_and_motion_at_once():
    sampler, random, empty = Sampler(Settings(RULES)), np.random.default_rng(0), scene()
    takes = [cv2.add(empty, random.integers(0, 8, empty.shape, np.uint8)) for _ in range(5)]
    samples = [sampler.sample(ImageFrame(takes[i % 5], i, i / 25)) for i in range(150)]
    assert [sample.changed for sample in samples[25:] if sample] in ([None] * 4, [None] * 5)
    moved = [sampler.sample(ImageFrame(scene(("hopper", 100, 100, 40)), i, i / 25)) for i in range(150, 153)]
    x, y, width, height = cv2.boundingRect(next(filter(None, moved)).changed)
    assert x < 100 / 8 < x + width < 20 and y < 100 / 8 < y + height < 20


def test_a_flicker_does_not_end_the_quiet_but_motion_does():
    sampler, empty = Sampler(Settings(RULES)), scene()
    for i in range(100):
        sampler.sample(ImageFrame(cv2.add(empty, 20 * (i >= 80)), i, i / 25))
    assert sampler.still_for_s < 1 and sampler.quiet_for_s > 3
    for i in range(100, 108):
        sampler.sample(ImageFrame(scene(("hopper", 5 * i - 400, 100, 40)), i, i / 25))
    assert sampler.quiet_for_s == 0


def thinned_sampler():
    sampler = Sampler(Settings(RULES))
    sampler.calm = sampler.thinned = True
    return sampler


def test_familiar_change_waits_for_its_scan_but_change_elsewhere_does_not():
    sampler, random, sampled = thinned_sampler(), np.random.default_rng(0), []
    for i in range(90):
        image = scene(*[("hopper", 480, 180, 40)] * (i >= 76))
        image[100:200, 100:200] = random.integers(0, 256, (100, 100, 1))
        sampled += [i] * bool(sampler.sample(ImageFrame(image, i, i / 25)))
    assert sampled == [0, 12, 24, 36, 48, 60, 72, 76, 88]


@pytest.mark.parametrize("thinned", [False, True])
def test_the_scan_of_familiar_change_is_not_put_off_once_its_samples_are_thinned(thinned):
    tracker, planes = CameraTracker(Settings(RULES), load_profile("default").skin_table), Planes.from_image(scene())
    changed = np.zeros((45, 80), np.uint8)
    changed[10:20, 10:20] = 255
    for time_s in 0.0, 0.48, 0.64:
        for request in tracker.take(Sample(0, time_s, planes.size, planes, changed, None, thinned)):
            request.answer(run_job(load_profile("default"), request.job))
    assert tracker.last_scan.time_s == (0.64 if thinned else 0.48)


def test_a_clock_that_ticks_soon_after_a_flicker_does_not_end_the_quiet():
    sampler = thinned_sampler()
    for i in range(200):
        image = cv2.add(scene(), 20 * (i // 48 % 2))
        cv2.putText(image, f"{(i + 16) // 24}", (20, 40), cv2.FONT_HERSHEY_SIMPLEX, 1, (0, 0, 0), 3)
        sampler.sample(ImageFrame(image, i, i / 25))
    assert sampler.quiet_for_s > 7


@seeded
@given(st.integers(1, 90), st.integers(1, 90), st.integers(1, 90), st.integers(1, 90))
def test_a_plane_is_scaled_as_opencv_would_resize_it(width, height, across, down):
    plane = np.random.default_rng(width).integers(0, 256, (height, width), np.uint8)
    size = max(across, width // 2 + 1), down
    assert cv2.absdiff(shrink(plane, size), cv2.resize(plane, size)).max() <= 1


def test_asking_whether_a_frame_differs_changes_nothing():
    sampler, empty = Sampler(Settings(RULES)), scene()
    sampler.sample(ImageFrame(empty, 0, 0.0))
    assert sampler.differs(ImageFrame(scene(size=(320, 240)), 1, 0.1))
    assert all(sampler.differs(ImageFrame(cv2.add(empty, 10), 1, 0.1)) for _ in range(200))
    assert not sampler.differs(ImageFrame(empty, 1, 0.1))


def test_a_wanted_track_that_has_left_the_frame_is_not_scanned():
    plan = ScanPlan((640, 360), Pace())
    plan.take(0.0, [], [], True)
    assert plan.take(0.3, [], [(800, 100, 50, 60)], True) == []


@seeded
@given(
    st.integers(1, 400),
    st.integers(1, 300),
    st.lists(st.tuples(st.floats(0, 0.999), st.floats(0, 0.999)), min_size=1, max_size=6),
)
def test_scanned_regions_are_even_inside_the_frame_and_cover_all_change(half_width, half_height, places):
    width, height = 2 * half_width, 2 * half_height
    plan = ScanPlan((width, height), Pace())
    assert plan.take(0.0, [], [], True) == [(0, 0, width, height)]
    changed = np.zeros((-(-height // 8), -(-width // 8)), np.uint8)
    for x, y in places:
        changed[int(y * height) // 8, int(x * width) // 8] = 255
    plan.note(changed)
    regions = plan.take(1.0, [], [], True)
    for left, top, across, down in regions:
        assert not (left | top | across | down) & 1
        assert 0 <= left < left + across <= width and 0 <= top < top + down <= height
    for x, y in places:
        assert any(left <= x * width < left + w and top <= y * height < top + h for left, top, w, h in regions)
    assert plan.take(2.0, [], [], True) == []


@seeded
@given(st.lists(st.tuples(*[st.integers(0, 30)] * 2, *[st.integers(1, 20)] * 2), min_size=2, max_size=2))
def test_overlap_counts_pixels(boxes):
    masks = np.zeros((2, 50, 50), bool)
    for mask, (x, y, width, height) in zip(masks, boxes, strict=True):
        mask[y : y + height, x : x + width] = True
    one, other = np.array([(x + w / 2, y + h / 2, w, h) for x, y, w, h in boxes], np.float32)
    assert overlap(one, other) == pytest.approx(masks.all(0).sum() / masks.any(0).sum())


@seeded
@given(st.lists(st.tuples(st.integers(0, 20), st.integers(0, 20)), min_size=3, max_size=8), st.integers(0, 400))
def test_inside_agrees_with_opencv(corners, place):
    x, y = place % 20 + 0.4142, place // 20 + 0.7321
    assert inside(tuple(corners), x, y) == (cv2.pointPolygonTest(np.float32(corners), (x, y), False) > 0)


def test_change_inside_a_mask_is_no_change():
    sampler = Sampler(Settings(RULES, masks=(((0, 0), (0.4, 0), (0.4, 0.2), (0, 0.2)),)))
    clocks = (cv2.putText(scene(), f"12:00:{second:02}", (10, 40), 0, 1.2, (0, 0, 0), 3) for second in range(5))
    samples = [sampler.sample(ImageFrame(image, i, float(i))) for i, image in enumerate(clocks)]
    assert [sample.changed for sample in samples[1:]] == [None] * 4
    assert sampler.differs(ImageFrame(scene(("hopper", 400, 200, 40))))


def test_the_largest_video_frame_fits_in_a_message():
    assert math.prod(analysis_size((10240, 9760), RULES, 8, video=True)) < MAX_MESSAGE_BYTES
    assert analysis_size((7680, 4320), RULES, 8, video=True) == (7680, 4320)


def test_the_crop_of_a_large_face_averages_away_the_noise_of_every_plane():
    noise = np.random.default_rng(0).normal(128, 25, (1024, 1024, 3)).clip(0, 255).astype(np.uint8)
    planes = Planes.from_image(noise)
    crops = Pyramid(planes).crops(np.array([[512, 512, 400, 400]], np.float32))
    assert crops.luma.std() < planes.luma.std() / 6 and crops.chroma.std() < planes.chroma.std() / 6


@pytest.mark.parametrize("halvings", [0, 1, 2])
def test_a_skin_map_of_a_halved_picture_is_read_at_the_same_places(halvings):
    likelihood = np.zeros((80 >> halvings, 160 >> halvings), np.uint8)
    likelihood[:, 80 >> halvings :] = 255
    windows = np.array([(x, 80, 90, 90) for x in (60, 160, 260)], np.float32)
    assert SkinRatios(likelihood, (0, 0), halvings)(windows) == pytest.approx([0, 0.5, 1], abs=0.02)
