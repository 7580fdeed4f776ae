"""Refits all of the classic profile: `python -m training.fit_classic DATA LABELS`."""

import argparse
import itertools
import random
import tempfile
from pathlib import Path

import numpy as np

from facevote.classic.decisions import DECISIONS, STACKED_A_CLASS, symmetry_posterior
from facevote.classic.model import MODEL_FILE, SHIPPED, SKIN_FILE, Model
from facevote.classic.patterns import MIRRORED, mirror_correlation
from facevote.classic.profile import RULES, ClassicProfile
from facevote.classic.templates import Templates
from facevote.classic.verifier import MIN_SCORE, ClassicVerifier
from facevote.errors import FacevoteError
from facevote.skin import grid
from facevote.skin.face_labels import LabelledFace
from facevote.skin.folders import PhotoSet
from facevote.skin.model import ClassModel, Recipe
from facevote.skin.samples import Samples
from facevote.skin.spaces import Space
from facevote.skin.table import SkinTable
from facevote.vision.planes import Floats
from training.classic_bioid import fit_templates, fitted_numbers, read_portrait
from training.classic_examples import (
    Examples,
    Scene,
    close_up_scenes,
    harvest,
    labelled_scene,
    portrait_scene,
    read_cbcl,
)
from training.classic_learning import Classifier, bootstrap
from training.classic_rates import try_profiles
from training.labels import Label, read_labels

# How many photos of each set teach the perceptron, and how many others the second level and the thresholds.
SETS = {"wider_val": (700, 250), "fairface": (8000, 2500), "neg_houses": (500, 100), "neg_haartraining": (500, 100)}
_PORTRAIT_ZOOMS = (0.6, 0.7, 0.8, 0.9, 1.0, 1.1)
_SKIN_PHOTOS, _SKIN_KEPT = 400, 0.95
_BYPASS = 0.99
_RIDGE = 300


def choose_photos(data: Path, labels: Path) -> tuple[dict[str, list[Label]], dict[str, list[Label]]]:
    """By set, the photos for the first level and for the second."""
    listed = [
        label for name in ("train", "train_portraits") for label in read_labels(labels / f"{name}.jsonl.xz", data)
    ]
    random.Random(0).shuffle(listed)
    first, second = {}, {}
    for name, (some, more) in SETS.items():
        photos = [label for label in listed if label.photo.parent.name == name and label.photo.exists()]
        if len(photos) < some + more:
            raise FacevoteError(f"{data / 'train' / name}: has {len(photos)} labelled photos; give {some + more}")
        first[name], second[name] = photos[:some], photos[some : some + more]
    return first, second


def fit_skin(labels: list[Label]) -> SkinTable:
    """One Gaussian on hue and saturation, and the threshold on its likelihood that keeps 95% of skin."""
    photos = PhotoSet(
        [
            (label.photo, [LabelledFace(tuple(f[:4]), ignore=bool(f[4])) for f in label.faces.tolist()])
            for label in labels
        ]
    )
    skin = Samples.draw(photos, len(photos))[0]
    gaussian = ClassModel.fit(skin, Recipe(Space("hsv", brightness=False), "gaussian"))
    threshold = np.quantile(gaussian.at(skin / np.float32(255)), 1 - _SKIN_KEPT)
    log_odds = np.log(gaussian.at(grid.centres()) / threshold + 1e-6)
    return SkinTable(log_odds, description="one Gaussian on hue and saturation")


def gather(portraits: list[Scene], photos: dict[str, list[Label]], template: Templates) -> Examples:
    scenes = (
        close_up_scenes(labels) if name == "fairface" else (labelled_scene(label, frontal=True) for label in labels)
        for name, labels in photos.items()
    )
    return harvest(itertools.chain(portraits, *scenes), template)


def fit_correction(examples: Examples) -> Floats:
    """Ridge regression from a pattern to its face's offset and log size."""
    rows = np.column_stack((examples.displaced, np.ones(len(examples.displaced))))
    penalty = np.diag([_RIDGE] * examples.displaced.shape[1] + [0])
    return np.linalg.solve(rows.T @ rows + penalty, rows.T @ examples.displacements).astype(np.float32)


def second_level_patterns(examples: Examples, classifier: Classifier) -> tuple[Floats, Floats]:
    """2000 faces and 2000 non-faces. Few non-faces fool the perceptron, so half are those that come closest."""
    generator, others = np.random.default_rng(0), examples.others
    ranked = np.argsort(-classifier.posteriors(others) - classifier.posteriors(others[:, MIRRORED]))
    hard = STACKED_A_CLASS // 2
    chosen = np.append(ranked[:hard], generator.choice(ranked[hard:], STACKED_A_CLASS - hard, replace=False))
    return generator.choice(examples.faces, STACKED_A_CLASS, replace=False), others[chosen]


def choose_thresholds(model: Model, skin: SkinTable, trials: list[list[Scene]]) -> Floats:
    """For each decision, the threshold at which the total errors of the sets of scenes have the least sum."""
    with tempfile.TemporaryDirectory() as folder:
        # At this threshold, the score that `detect` reports is the decision's own.
        model._replace(thresholds=np.full(len(DECISIONS), MIN_SCORE)).save(Path(folder, MODEL_FILE))
        skin.save(Path(folder, SKIN_FILE))
        profiles = [ClassicProfile(decision, models=Path(folder)) for decision in DECISIONS]
        outcomes = [try_profiles(profiles, scenes) for scenes in trials]
    thresholds = []
    for decision, *results in zip(DECISIONS, *outcomes, strict=True):
        best = min(np.arange(0.105, _BYPASS, 0.01), key=lambda at: sum(result.total_error(at) for result in results))
        rates = ("{:.1%} found at {:.1%} false".format(*result.rates(best)) for result in results)
        print(f"{decision} from {best:.3f}: {'; '.join(rates)}")
        thresholds.append(best)
    return np.array(thresholds, np.float32)


def fit(data: Path, labels: Path) -> tuple[Model, SkinTable]:
    first, second = choose_photos(data, labels)
    portraits = [read_portrait(data / "bioid", number) for number in fitted_numbers()]
    average_face, edges = fit_templates(portraits)
    template = Templates(average_face, edges, RULES.seed_floor)
    skin = fit_skin(first["wider_val"][:_SKIN_PHOTOS] + first["fairface"][:_SKIN_PHOTOS])

    held_out = [portrait_scene(portrait, zoom) for portrait in portraits[::3] for zoom in _PORTRAIT_ZOOMS]
    taught = [portrait_scene(each, zoom) for i, each in enumerate(portraits) if i % 3 for zoom in _PORTRAIT_ZOOMS]
    examples = gather(taught, first, template)
    faces = np.concatenate((read_cbcl(data / "cbcl/trainset/faces"), examples.faces))
    classifier = bootstrap(faces, read_cbcl(data / "cbcl/trainset/non-faces"), examples.others)

    patterns = second_level_patterns(gather(held_out, second, template), classifier)
    model = Model(
        average_face.astype(np.float16),
        edges,
        *classifier,
        symmetry=symmetry_posterior(*map(mirror_correlation, patterns)),
        stacked=np.empty((3, 0)),
        bypass=np.array(_BYPASS),
        thresholds=np.full(len(DECISIONS), MIN_SCORE),
        correction=fit_correction(examples),
    )
    model = model._replace(stacked=ClassicVerifier(model, "mlp").scores(np.concatenate(patterns)).T.copy())
    trials = [held_out, [labelled_scene(label, frontal=False) for label in second["wider_val"]]]
    return model._replace(thresholds=choose_thresholds(model, skin, trials)), skin


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds bioid/, cbcl/ and train/")
    parser.add_argument("labels", type=Path, help="the folder of train.jsonl.xz and train_portraits.jsonl.xz")
    parser.add_argument("--output", type=Path, default=SHIPPED, help="the folder for the two model files")
    options = parser.parse_args()
    try:
        options.output.mkdir(parents=True, exist_ok=True)
        model, skin = fit(options.data, options.labels)
        model.save(options.output / MODEL_FILE)
        skin.save(options.output / SKIN_FILE)
    except (FacevoteError, OSError) as error:
        raise SystemExit(str(error)) from None


if __name__ == "__main__":
    main()
