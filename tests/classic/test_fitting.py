"""The steps of fitting, on made-up data whose right answer is known."""

from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from facevote.classic.classifier import Perceptron
from facevote.classic.model import EIGENVECTOR_STEPS
from facevote.errors import FacevoteError
from training.classic_bioid import Portrait, fit_templates, fitted_numbers, other_numbers, read_portrait
from training.classic_examples import Scene, read_cbcl
from training.classic_learning import fit_clusters, fit_perceptron
from training.classic_rates import try_profiles


def test_the_portraits_that_are_fitted_on_are_never_tested_on():
    assert len(set(fitted_numbers())) == 299
    assert sorted(fitted_numbers() + other_numbers()) == list(range(1521))


def test_the_average_face_has_level_eyes_40_px_apart():
    portraits = []
    for eyes in ([(80, 90), (140, 100)], [(100, 120), (150, 105)]):
        luma = np.full((240, 240), 200, np.uint8)
        for eye in eyes:
            cv2.circle(luma, eye, 5, 0, cv2.FILLED)
        portraits.append(Portrait(luma, np.array(eyes, np.float32) + 0.5))
    average, _ = fit_templates(portraits)
    rows, columns = np.nonzero(average < 100)
    assert average.shape == (73, 65)
    assert (columns[columns < 32].mean(), columns[columns > 32].mean()) == pytest.approx((12, 52), abs=0.5)
    assert rows[columns < 32].mean() == pytest.approx(rows[columns > 32].mean(), abs=0.5)


def test_six_gaussians_are_recovered():
    generator = np.random.default_rng(0)
    centres, patterns = 20 * np.eye(6, 80), generator.normal(0, 0.2, (6, 300, 80))
    patterns[..., 10] *= 5
    means, steps, variances = fit_clusters((patterns + centres[:, None]).reshape(-1, 80).astype(np.float32))
    assert means[np.argsort(means.argmax(1))] == pytest.approx(centres, abs=0.3)
    assert variances[:, 0] == pytest.approx(1, abs=0.25)
    assert (np.abs(steps[:, 0].astype(int)).argmax(1) == 10).all()
    assert np.linalg.norm(steps[:, 1:] / EIGENVECTOR_STEPS, axis=2) == pytest.approx(1, abs=0.05)


def test_the_perceptron_works_on_distances_as_they_come():
    generator = np.random.default_rng(0)
    faces, others = generator.normal(100, 1, (2, 1500, 24)) + generator.normal(0, 30, (2, 1500, 1))
    others[:, 0] += 6
    perceptron = Perceptron(*fit_perceptron(faces[:1000], others[:1000]))
    assert (perceptron(faces[1000:]) > 0.5).mean() > 0.95
    assert (perceptron(others[1000:]) > 0.5).mean() < 0.05


def test_false_detections_are_counted_against_the_faces(monkeypatch):
    boxes = [(0, 0, 40, 40), (2, 2, 40, 40), (100, 0, 40, 40), (300, 0, 40, 40)]
    monkeypatch.setattr("facevote.detect", lambda *_, **__: [SimpleNamespace(box=box, score=0.9) for box in boxes])
    truth = np.array([(20, 20, 40, 40), (120, 20, 40, 40), (220, 20, 40, 40)], np.float32)
    (outcome,) = try_profiles(["classic"], [Scene(None, truth, np.array([True, False, True]))])
    assert outcome.rates(0.7) == (0.5, 1.0)


def test_a_folder_without_its_set_is_named(tmp_path):
    with pytest.raises(FacevoteError, match="BioID"):
        read_portrait(tmp_path, 0)
    with pytest.raises(FacevoteError, match="CBCL"):
        read_cbcl(tmp_path)
