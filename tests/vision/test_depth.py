"""The depth cue, on scenes that are rendered here by casting rays at ellipsoids. None comes from a real sensor."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from facevote.errors import ConfigError
from facevote.vision.depth import heads_in_depth
from facevote.vision.shape import in_a_head

WIDTH, HEIGHT, FOCAL_PX = 320, 240, 262.0
ROWS, COLUMNS = np.indices((HEIGHT, WIDTH)) + 0.5
RAYS = np.stack(((COLUMNS - WIDTH / 2) / FOCAL_PX, (ROWS - HEIGHT / 2) / FOCAL_PX, np.ones_like(ROWS)), axis=2)


def ellipsoid(centre, radii):
    rays, centre = RAYS / radii, np.divide(centre, radii)
    a, b, c = (rays**2).sum(2), rays @ centre, centre @ centre - 1
    reach = b * b - a * c
    return np.where(reach > 0, (b - np.sqrt(np.abs(reach))) / a, np.inf)


def person(x, y, z, scale=1.0):
    """Head, neck and trunk, by the head's centre in metres; y points down."""
    parts = [(0, (0.08, 0.115, 0.1)), (0.14, (0.05, 0.1, 0.05)), (0.3, (0.23, 0.13, 0.12)), (0.8, (0.21, 0.65, 0.13))]
    return np.min([ellipsoid((x, y + below * scale, z), np.multiply(radii, scale)) for below, radii in parts], axis=0)


def render(*things, wall_m=6.0, seed=0):
    """A room with a floor and a slanted wall, with noise that grows with distance, and 3% of its readings missing."""
    floor = np.where(RAYS[..., 1] > 0, 1.4 / RAYS[..., 1], np.inf)
    metres = np.min([floor, wall_m / (1 + 0.3 * RAYS[..., 0]), *things], axis=0)
    generator = np.random.default_rng(seed)
    seen = (metres < 12) & (generator.random(metres.shape) > 0.03)
    metres = np.where(seen, metres, 0)
    return (1000 * (metres + generator.normal(0, 0.0015, metres.shape) * metres**2)).astype(np.uint16)


def assert_heads(found, *centres):
    assert len(found) == len(centres)
    for (column, row, width, _, distance_m), (x, y, z) in zip(found, centres, strict=True):
        place = np.array((column - WIDTH / 2, row - HEIGHT / 2)) * z / FOCAL_PX
        assert place == pytest.approx((x, y - 0.03), abs=0.05)
        assert width * z / FOCAL_PX == pytest.approx(0.16, abs=0.05)
        assert distance_m == pytest.approx(z - 0.09, abs=0.05)


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.floats(-0.4, 0.4), st.floats(-0.2, 0.1), st.floats(0.8, 4.5), st.integers(0, 99))
def test_a_person_anywhere_in_the_room_has_one_head(across, down, z, seed):
    centre = across * z, down * z, z
    assert_heads(heads_in_depth(render(person(*centre), seed=seed), FOCAL_PX), centre)


@pytest.mark.parametrize("gap_m", [0.35, 0.6, 1.5])
def test_a_head_in_front_of_another_body_is_found(gap_m):
    child, adult = (0.02, 0.2, 2.0), (0.0, -0.3, 2.0 + gap_m)
    assert_heads(heads_in_depth(render(person(*child), person(*adult)), FOCAL_PX), child, adult)


def test_people_shoulder_to_shoulder_have_a_head_each():
    one, other = (-0.2, -0.2, 2.5), (0.2, -0.1, 2.56)
    assert_heads(heads_in_depth(render(person(*one), person(*other)), FOCAL_PX), one, other)


@pytest.mark.parametrize(("scale", "heads"), [(0.45, 0), (1.0, 1), (3.5, 0)])
def test_size_is_judged_in_metres(scale, heads):
    """A doll, a person and a statue, each so far away that all three cover the same pixels."""
    assert len(heads_in_depth(render(person(0, 0, 1.5 * scale, scale), wall_m=9), FOCAL_PX)) == heads


def test_no_reading_is_neither_near_nor_a_head():
    assert_heads(heads_in_depth(render(person(0, 0, 2), wall_m=np.inf), FOCAL_PX), (0, 0, 2))
    assert not len(heads_in_depth(np.where(np.isfinite(person(0, 0, 2)), 0, render()), FOCAL_PX))


def test_a_wall_seen_through_a_head_shaped_hole_is_no_head():
    board = np.where(np.isfinite(person(0, 0, 3)), np.inf, 1.5)
    assert not len(heads_in_depth(render(board, wall_m=3), FOCAL_PX))


@pytest.mark.parametrize("depth", [render(), np.zeros((1, 1), np.uint16), np.full((9, 40), 65535, np.uint16)])
def test_an_empty_scene_has_no_heads(depth):
    assert heads_in_depth(depth, FOCAL_PX).shape == (0, 5)


def test_other_units_give_the_same_head():
    assert_heads(heads_in_depth(render(person(0, 0, 2)) * 5, FOCAL_PX, units_per_m=5000), (0, 0, 2))


def test_the_heads_serve_as_the_shape_cue():
    face, chest = (160, 123, 19, 24), (160, 170, 19, 24)
    heads = heads_in_depth(render(person(0, 0, 2)), FOCAL_PX)
    assert in_a_head(np.array([face, chest], np.float32), heads).tolist() == [1, 0]


@pytest.mark.parametrize(
    ("depth", "focal_px", "cause"),
    [
        (np.zeros((8, 8), np.uint8), 500, "uint16"),
        (np.zeros((8, 8, 3), np.uint16), 500, "2-D"),
        (None, 500, "uint16"),
        (np.zeros((8, 8), np.uint16), 0, "focal_px"),
        (np.zeros((8, 8), np.uint16), np.nan, "focal_px"),
    ],
)
def test_bad_input_names_its_cause(depth, focal_px, cause):
    with pytest.raises(ConfigError, match=cause):
        heads_in_depth(depth, focal_px)
