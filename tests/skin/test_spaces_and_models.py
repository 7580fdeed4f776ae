import colorsys
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import multivariate_normal

from facevote.errors import FacevoteError
from facevote.skin import grid
from facevote.skin.densities import Gaussians, Histogram
from facevote.skin.model import MODELS, Bayes, LikelihoodRatio, Recipe, SkinModel
from facevote.skin.roc import Roc
from facevote.skin.samples import Samples
from facevote.skin.spaces import SPACES, Space

quick = settings(derandomize=True, deadline=None, max_examples=60, database=None)


def cloud(centre, spread=6, count=1500):
    return np.random.default_rng(centre).normal(centre, spread, (count, 3)).clip(0, 255).astype(np.uint8)


def convert(name, *rgb, brightness=True):
    return Space(name, brightness).convert(np.array([rgb]) / 255)[0]


@quick
@given(st.tuples(*[st.integers(1, 255)] * 3).filter(lambda rgb: max(rgb) - min(rgb) > 5))
def test_hue_spaces_follow_their_definitions(rgb):
    r, g, b = np.array(rgb) / 255
    angle = np.arccos(np.clip((r - g + r - b) / 2 / np.sqrt((r - g) ** 2 + (r - b) * (g - b)), -1, 1)) / (2 * np.pi)
    hue, lightness, saturation = colorsys.rgb_to_hls(r, g, b)
    expected = {
        "hsi": (angle if b <= g else 1 - angle, 1 - 3 * min(r, g, b) / (r + g + b), (r + g + b) / 3),
        "hsv": colorsys.rgb_to_hsv(r, g, b),
        "hsl": (hue, saturation, lightness),
    }
    for name, values in expected.items():
        difference = convert(name, *rgb) - values
        difference[0] = (difference[0] + 0.5) % 1 - 0.5
        assert np.abs(difference).max() < 1e-3, name


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("rg", (1, 0, 1 / 3)),
        ("ycrcb", (0.701, -0.299, 0.299)),
        ("lab", (80.09, 67.20, 53.24)),
        ("luv", (175.01, 37.76, 53.24)),
        ("xyz", (0.4124, 0.2126, 0.0193)),
        ("yes", (0.5, 0.25, 0.253)),
        ("yuv", (-0.147, 0.615, 0.299)),
        ("yiq", (0.596, 0.211, 0.299)),
        ("tsl", (0.3238, 1, 0.299)),
        ("fleck", (0.3238, 282.7, 0)),
    ],
)
def test_pure_red_has_its_known_coordinates(name, expected):
    assert convert(name, 255, 0, 0) == pytest.approx(expected, rel=3e-3, abs=1e-3)


@pytest.mark.parametrize("name", SPACES)
def test_without_brightness_all_greys_are_one_colour(name):
    dark, light = Space(name, False).points(np.array([[0.3] * 3, [0.8] * 3]))
    first = 1 if Space(name).angular else 0
    assert dark[first:] == pytest.approx(light[first:], abs=0.01)


@pytest.mark.parametrize(("name", "brightness", "model"), list(product(SPACES, (True, False), MODELS)))
def test_every_combination_compiles_to_a_table_that_separates(name, brightness, model):
    samples = Samples(cloud((200, 140, 110)), np.concatenate([cloud((60, 140, 70)), cloud((90, 110, 200))]), 0.3)
    table = SkinModel.fit(samples, Recipe(Space(name, brightness), model, components=2)).compile(LikelihoodRatio())
    roc = Roc.of_samples(table, samples)
    assert roc.found[128] > 0.95
    assert roc.false_positives[128] < 0.01


@pytest.mark.parametrize("model", MODELS)
def test_hue_wraps_round_through_red(model):
    samples = Samples(cloud((200, 90, 90)), np.concatenate([cloud((90, 200, 200)), cloud((200, 200, 90))]), 0.5)
    skin = SkinModel.fit(samples, Recipe(Space("hsv", False), model, components=2)).skin
    just_above, just_below, cyan = skin.at(np.array([(200, 92, 90), (200, 90, 92), (90, 200, 200)]) / 255)
    assert just_above == pytest.approx(just_below, rel=0.3)
    assert just_above > 20
    assert cyan < 1e-6


def test_unstable_hues_do_not_move_the_model():
    skin, other = cloud((200, 140, 110)), cloud((60, 140, 70))
    recipe = Recipe(Space("hsv", False), "gaussian")
    clean = SkinModel.fit(Samples(skin, other, 0.5), recipe).skin
    unstable = np.array([(128, 129, 131), (1, 3, 10), (250, 255, 253)] * 500, np.uint8)
    noisy = SkinModel.fit(Samples(np.concatenate([skin, unstable]), other, 0.5), recipe).skin
    assert np.array_equal(noisy.density.means, clean.density.means)
    assert noisy.unstable_share == 0.5


def test_one_gaussian_is_the_sample_mean_and_covariance():
    points = cloud((200, 140, 110), 20) / 255
    direct = multivariate_normal(points.mean(axis=0), np.cov(points.T)).pdf(points[:50])
    assert Gaussians.fit(points, 1, angular=False).at(points[:50]) == pytest.approx(direct, rel=0.02)


@pytest.mark.parametrize("angular", [False, True])
def test_densities_integrate_to_one(angular):
    points = cloud((128, 100, 150), 20)[:, :2] / 255
    square = (np.indices((96, 96)).reshape(2, -1).T + 0.5) / 96
    for density in (Histogram.fit(points, 16, angular=angular), Gaussians.fit(points, 3, angular=angular)):
        assert density.at(square).mean() == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("prior", [0.1, 0.5, 0.8])
def test_the_table_holds_bayes_rule(prior):
    samples = Samples(cloud((170, 130, 110), 20), cloud((140, 130, 120), 25), 0.5)
    model = SkinModel.fit(samples, Recipe(Space("rgb"), "gaussian"))
    planes = grid.planes_of(samples.skin[:200])
    centres = grid.centres()[grid.cells_of(planes)[:, 0]]
    skin, other = prior * model.skin.at(centres), (1 - prior) * model.other.at(centres)
    likelihood = model.compile(Bayes(prior)).likelihood(planes)
    explained = model.other.at(centres) > 1  # rarer colours lean towards non-skin, by design
    assert explained.mean() > 0.8
    assert np.abs(likelihood[:, 0] - 255 * skin / (skin + other))[explained].max() < 4
    assert np.array_equal(likelihood, model.compile(LikelihoodRatio((1 - prior) / prior)).likelihood(planes))


@pytest.mark.parametrize("model", MODELS)
def test_one_pixel_a_class_is_enough(model):
    samples = Samples(np.array([(200, 140, 110)], np.uint8), np.array([(0, 0, 0)], np.uint8), 0.5)
    table = SkinModel.fit(samples, Recipe(model=model)).compile(LikelihoodRatio())
    assert Roc.of_samples(table, samples).equal_error_rate == 0


def test_grey_skin_has_no_hue_to_learn():
    with pytest.raises(FacevoteError, match="all grey"):
        SkinModel.fit(Samples(np.full((9, 3), 90, np.uint8), cloud((9, 90, 9)), 0.5), Recipe(Space("hsi")))


@quick
@given(*[st.lists(st.integers(0, 255), min_size=1, max_size=30)] * 2)
def test_the_area_under_the_roc_is_the_chance_of_ranking_a_pair_rightly(skin, other):
    roc = Roc.from_maps([(np.array(skin + other, np.uint8), np.repeat([1, 0], [len(skin), len(other)]))])
    assert roc.area == pytest.approx(np.mean([(a > b) + (a == b) / 2 for a in skin for b in other]))


def test_rates_of_two_overlapping_ramps():
    roc = Roc.from_maps([(np.r_[60:160, 0:100].astype(np.uint8), np.repeat([1, 0], 100))])
    assert roc.equal_error_rate == pytest.approx(0.2)
    assert [roc.false_positives_at(found) for found in (0.5, 0.9, 1)] == pytest.approx([0, 0.3, 0.4])
