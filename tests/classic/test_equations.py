"""Each of the paper's equations, against a direct and slow computation."""

import math

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import multivariate_normal, rankdata
from sklearn.neighbors import KNeighborsClassifier

from facevote.classic.classifier import Clusters, Perceptron
from facevote.classic.decisions import DECISIONS, Combiner, symmetry_posterior
from facevote.classic.patterns import MASK, MIRRORED, PIXELS, mirror_correlation, normalise
from facevote.classic.profile import RULES, ClassicProfile
from facevote.classic.templates import edge_match, face_match, horizontal_edges
from facevote.skin import grid
from facevote.vision.candidates import find_candidates, product
from facevote.vision.skin_cue import SkinRatios

seeded = settings(derandomize=True, max_examples=10, deadline=None)
generators = st.integers(0, 9999).map(np.random.default_rng)


def slide(image, template, measure):
    rows, columns = template.shape
    tops, lefts = range(image.shape[0] - rows + 1), range(image.shape[1] - columns + 1)
    return np.array([[measure(image[v : v + rows, u : u + columns]) for u in lefts] for v in tops])


@seeded
@given(generators, st.integers(4, 23), st.integers(4, 20))
def test_the_average_face_match_is_normalised_cross_correlation(generator, rows, columns):
    image, template = (generator.integers(0, 256, shape, np.uint8) for shape in ((30, 34), (rows, columns)))
    direct = slide(image, template, lambda window: np.corrcoef(window.ravel(), template.ravel())[0, 1])
    assert face_match(image, template) == pytest.approx(direct, abs=1e-4)


@seeded
@given(generators, st.integers(4, 23), st.integers(4, 20))
def test_equation_1(generator, rows, columns):
    f, t = ((generator.random(shape) < 0.4).astype(np.uint8) for shape in ((30, 34), (rows, columns)))
    t[0, :2] = 0, 1
    direct = slide(f, t, lambda under: (under * t).sum() / t.sum() * (1 - (under * (1 - t)).sum() / (1 - t).sum()))
    assert edge_match(f, t) == pytest.approx(direct, abs=1e-4)


def test_only_horizontal_edges_count():
    step = np.full((40, 40), 60, np.uint8)
    step[20:] = 120
    assert np.flatnonzero(horizontal_edges(step, (23, 20)).any(1)).tolist() == [19, 20]
    assert not horizontal_edges(step.T.copy(), (23, 20)).any()


def test_the_skin_table_is_one_gaussian_on_hue_and_saturation():
    """Its log-odds are then a quadratic of those two alone, with its peak on a skin colour."""
    log_odds, rgb = ClassicProfile().skin_table.log_odds.ravel(), grid.centres()
    hue, saturation, value = cv2.cvtColor(rgb[:, None].astype(np.float32), cv2.COLOR_RGB2HSV)[:, 0].T
    usable = (log_odds > -6) & (saturation * value > 0.05) & (value > 0.1) & (rgb.min(1) < 0.95)
    h, s = (hue[usable] + 180) % 360 - 180, saturation[usable]
    terms = np.column_stack((h * h, h * s, s * s, h, s, np.ones_like(h))).astype(float)
    weights = np.linalg.lstsq(terms, log_odds[usable])[0]
    assert terms @ weights == pytest.approx(log_odds[usable], abs=0.06)
    peak = np.linalg.solve([[2 * weights[0], weights[1]], [weights[1], 2 * weights[2]]], -weights[3:5])
    assert 5 < peak[0] < 30 and 0.2 < peak[1] < 0.6


@seeded
@given(generators)
def test_the_product_rule_takes_the_windows_skin_ratio(generator):
    likelihood = generator.integers(0, 256, (60, 60), np.uint8)
    likelihood[:, 30:] = 0
    cells = np.array([(30, 60, 40, 40, -0.5), (90, 60, 40, 40, 3)], np.float32)
    # The map has half the picture's resolution, and the ratio is that of the middle 70% of each side.
    ratio = (likelihood[23:37, 8:22] >= 128).mean()
    expected = [ratio / (1 + math.exp(0.5)), 0]
    assert product(cells, SkinRatios(likelihood, (0, 0)), None, RULES) == pytest.approx(expected, abs=1e-6)


def test_camshift_climbs_to_each_mode_above_the_threshold():
    x, y = (axis.ravel() for axis in np.mgrid[0:300:2, 0:60:2])
    peaks = [(51, 31, 0.5), (151, 29, 0.3), (251, 31, 0.9 * RULES.seed_floor)]
    combined = sum(height * np.exp(-((x - u) ** 2 + (y - v) ** 2) / 18) for u, v, height in peaks).astype(np.float32)
    cells = np.column_stack((x, y, np.full((len(x), 2), 40), np.zeros(len(x)))).astype(np.float32)
    found = find_candidates(cells, combined, RULES, 100)
    assert found.windows == pytest.approx(np.array([(51, 31, 40, 40), (151, 29, 40, 40)]), abs=0.05)


@seeded
@given(generators)
def test_a_pattern_loses_its_slope_of_light_and_is_equalised(generator):
    y, x = np.indices((19, 19))
    square = generator.uniform(0, 60, (19, 19)) + generator.uniform(0, 5) * x + generator.uniform(0, 5) * y
    plane = np.column_stack((x[MASK], y[MASK], np.ones(PIXELS)))
    rest = square[MASK] - plane @ np.linalg.lstsq(plane, square[MASK])[0]
    direct = 2 * (rankdata(rest) - 1) / (PIXELS - 1) - 1
    assert normalise(square[None])[0] == pytest.approx(direct, abs=0.05)


@seeded
@given(generators)
def test_the_mirror_image_and_its_correlation(generator):
    square = generator.normal(size=(19, 19))
    square += generator.uniform(-1, 1) * square[:, ::-1]
    pattern, flipped = square[MASK], square[:, ::-1][MASK]
    assert (pattern[MIRRORED] == flipped).all()
    assert mirror_correlation(pattern[None])[0] == pytest.approx(np.corrcoef(pattern, flipped)[0, 1], abs=1e-5)


@seeded
@given(generators)
def test_the_two_distances_to_each_cluster(generator):
    means, variances = generator.normal(size=(3, 40)), generator.uniform(0.2, 5, (3, 7))
    axes = np.linalg.qr(generator.normal(size=(3, 40, 7)))[0].transpose(0, 2, 1)
    patterns = generator.normal(size=(4, 40)).astype(np.float32)
    for pattern, distances in zip(patterns, Clusters(means, axes, variances).distances(patterns), strict=True):
        for k in range(3):
            within = axes[k] @ (pattern - means[k])
            beside = pattern - means[k] - axes[k].T @ within
            mahalanobis = -multivariate_normal(cov=np.diag(variances[k])).logpdf(within)
            assert distances[[k, 3 + k]] == pytest.approx((mahalanobis, beside @ beside), rel=1e-4)


@seeded
@given(generators)
def test_the_perceptrons_output_is_normalised_to_a_posterior(generator):
    hidden, output, inputs = generator.normal(size=(5, 3)), generator.normal(size=4), generator.normal(size=4)
    units = [math.tanh(sum(inputs[i] * hidden[i, j] for i in range(4)) + hidden[4, j]) for j in range(3)]
    signed = math.tanh((sum(units[j] * output[j] for j in range(3)) + output[3]) / 2)
    assert Perceptron(hidden, output)(inputs[None])[0] == pytest.approx((signed + 1) / 2)


@seeded
@given(generators)
def test_equation_2(generator):
    faces, others = generator.normal(0.6, 0.3, 2000).clip(-1, 1), generator.normal(0, 0.4, 500).clip(-1, 1)
    face, other = ((np.histogram(values, 20, (-1, 1))[0] + 1) / (len(values) + 20) for values in (faces, others))
    assert symmetry_posterior(faces, others) == pytest.approx(face * 0.5 / (face * 0.5 + other * 0.5))


@seeded
@given(generators)
def test_the_four_decisions_and_the_bypass(generator):
    stacked = np.concatenate((generator.beta(3, 1.5, (2000, 3)), generator.beta(1.5, 3, (2000, 3))))
    neighbours = KNeighborsClassifier(100).fit(stacked, np.arange(4000) < 2000)
    scores, combiner = generator.uniform(0, 0.9, (12, 3)), Combiner(stacked.T, 0.95)
    direct = {
        "mlp": [original for original, _, _ in scores],
        "sum": [0.45 * original + 0.45 * flipped + 0.1 * symmetry for original, flipped, symmetry in scores],
        "product": [original**0.45 * flipped**0.45 * symmetry**0.1 for original, flipped, symmetry in scores],
        "knn": neighbours.predict_proba(scores)[:, 1],
    }
    for decision in DECISIONS:
        assert combiner(scores, decision) == pytest.approx(direct[decision], abs=1e-6)
        assert combiner(np.array([(0.96, 0.01, 0.01)]), decision) == [0.96]
