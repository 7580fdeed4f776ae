"""Fits Sung and Poggio's classifier: clusters by elliptical k-means, a perceptron, and non-faces by bootstrapping."""

import warnings
from typing import NamedTuple

import numpy as np
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from facevote.classic.classifier import CLUSTERS_A_CLASS, EIGENVECTORS, HIDDEN_UNITS, Clusters, Perceptron
from facevote.classic.model import EIGENVECTOR_STEPS
from facevote.vision.planes import Floats
from training.classic_examples import with_mirror_images

_ELLIPTICAL_PASSES = 3
_LEAST_VARIANCE = 0.01
_ROUNDS, _MISTAKES_A_ROUND = 4, 4000
_EPOCHS = 60
_AT_ONCE = 4096


class Classifier(NamedTuple):
    """The arrays as they are stored, so that the perceptron learns from the very distances that it will be given."""

    means: np.ndarray
    eigenvectors: np.ndarray
    variances: np.ndarray
    hidden: Floats
    output: Floats

    def posteriors(self, patterns: Floats) -> Floats:
        return Perceptron(self.hidden, self.output)(_distances(patterns, *self[:3]))


def bootstrap(faces: Floats, others: Floats, pool: Floats) -> Classifier:
    """Fit again and again, each time with more of the pool's non-faces: those that the last fit liked best."""
    faces, taken = with_mirror_images(faces), np.zeros(len(pool), bool)
    taken[:: max(len(pool) // _MISTAKES_A_ROUND, 1)] = True
    face_clusters = fit_clusters(faces)
    for round_ in range(1, _ROUNDS + 1):
        mistakes = with_mirror_images(np.concatenate((others, pool[taken])))
        clusters = [np.concatenate(pair) for pair in zip(face_clusters, fit_clusters(mistakes), strict=True)]
        classifier = Classifier(*clusters, *fit_perceptron(*(_distances(p, *clusters) for p in (faces, mistakes))))
        liked = classifier.posteriors(pool)
        print(
            f"round {round_}: {len(faces)} faces, {len(mistakes)} others; {(liked > 0.5).mean():.2%} of the pool pass"
        )
        taken[np.argsort(np.where(taken, 0, -liked))[:_MISTAKES_A_ROUND]] = True
    return classifier


def fit_clusters(patterns: Floats) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Plain k-means, and then passes in which each pattern joins the Gaussian that explains it best."""
    owners = KMeans(CLUSTERS_A_CLASS, max_iter=30, random_state=0).fit_predict(patterns)
    for _ in range(_ELLIPTICAL_PASSES):
        costs = [
            np.log(variances).sum() + ((patterns - mean) @ axes.T) ** 2 @ (1 / variances)
            for mean, axes, variances in _gaussians(patterns, owners)
        ]
        owners = np.argmin(costs, axis=0)
    means, axes, variances = map(np.array, zip(*_gaussians(patterns, owners), strict=True))
    steps = (axes[:, :EIGENVECTORS] * EIGENVECTOR_STEPS).round().clip(-127, 127).astype(np.int8)
    return means.astype(np.float16), steps, variances[:, :EIGENVECTORS]


def fit_perceptron(of_faces: Floats, of_others: Floats) -> tuple[Floats, Floats]:
    distances = np.concatenate((of_faces, of_others)).astype(np.float64)
    # The distances rise and fall together. They are whitened for learning, and that is folded into the weights.
    mean = distances.mean(0)
    whiten = np.linalg.inv(np.linalg.cholesky(np.cov(distances.T))).T
    network = MLPClassifier(
        (HIDDEN_UNITS,), "tanh", alpha=0.02, batch_size=512, learning_rate_init=0.004, max_iter=_EPOCHS, random_state=0
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        network.fit((distances - mean) @ whiten, np.arange(len(distances)) < len(of_faces))
    first = whiten @ network.coefs_[0]
    hidden = np.vstack((first, network.intercepts_[0] - mean @ first))
    return hidden.astype(np.float32), np.append(network.coefs_[1], network.intercepts_[1]).astype(np.float32)


def _gaussians(patterns: Floats, owners: np.ndarray) -> list[tuple[Floats, Floats, Floats]]:
    """Each cluster's mean, and its eigenvectors and their variances, largest first."""
    fitted = []
    for cluster in range(CLUSTERS_A_CLASS):
        members = patterns[owners == cluster]
        variances, axes = np.linalg.eigh(np.cov(members.T, dtype=np.float32))
        fitted.append((members.mean(0), axes.T[::-1].copy(), variances[::-1] + _LEAST_VARIANCE))
    return fitted


def _distances(patterns: Floats, means: np.ndarray, steps: np.ndarray, variances: np.ndarray) -> Floats:
    clusters = Clusters(means, steps / EIGENVECTOR_STEPS, variances)
    return np.concatenate([clusters.distances(patterns[i : i + _AT_ONCE]) for i in range(0, len(patterns), _AT_ONCE)])
