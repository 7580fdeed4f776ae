"""Accuracy and speed of the skin cue: `python -m benchmarks.skin DATA LABELS [PART ...]`."""

import argparse
import json
import lzma
import time
from collections import defaultdict
from collections.abc import Callable
from itertools import count, product
from pathlib import Path

import cv2
import numpy as np

import facevote
from facevote.media.photo import read_photo
from facevote.skin import grid
from facevote.skin.adaptation import Adaptation, SkinAdapter
from facevote.skin.face_labels import read_face_labels
from facevote.skin.folders import PhotoSet, with_masks
from facevote.skin.model import MODELS, LikelihoodRatio, Recipe, SkinModel
from facevote.skin.pixel_table import read_pixel_table
from facevote.skin.plots import plot_roc, plot_samples
from facevote.skin.roc import Roc
from facevote.skin.samples import OTHER, SKIN, LabelledPhoto, Samples
from facevote.skin.screen import Features, Screen
from facevote.skin.spaces import SPACES, Space
from facevote.skin.table import THRESHOLD, SkinTable
from facevote.vision.planes import Planes
from training.fit_skin import training_samples

Options = argparse.Namespace


def pratheepan(options: Options) -> PhotoSet:
    folder = options.data / "skin/pratheepan"
    return with_masks(folder / "Pratheepan_Dataset", folder / "Ground_Truth")


def accuracy(options: Options) -> None:
    """The shipped table on the Pratheepan photos, pixels pooled, as they are and under a blue cast."""
    table, photos = SkinTable.shipped(), list(pratheepan(options))
    blue = [LabelledPhoto(cv2.transform(photo.image, np.diag([1.0, 0.9, 0.75])), photo.labels) for photo in photos]
    curves = {
        "fixed": Roc.of_photos(table, photos),
        "adaptive": Roc.of_photos(table, photos, adapt=True),
        "fixed, blue cast": Roc.of_photos(table, blue),
        "adaptive, blue cast": Roc.of_photos(table, blue, adapt=True),
    }
    print(f"| {len(photos)} photos | At 80% found | At 90% found | Equal error rate | Found / false at threshold |")
    for name, roc in curves.items():
        print(
            f"| {name} | {roc.false_positives_at(0.8):.1%} | {roc.false_positives_at(0.9):.1%} "
            f"| {roc.equal_error_rate:.1%} | {roc.found[THRESHOLD]:.1%} / {roc.false_positives[THRESHOLD]:.1%} |"
        )
    if options.plots:
        plot_roc(curves, options.plots / "skin_roc.png")


def tones(options: Options) -> None:
    """The share of cheek pixels called skin, by perceived skin tone, in `wider_test` faces of 32 px or more."""
    shares = defaultdict(list)
    with lzma.open(options.labels / "wider_test.jsonl.xz", "rt") as lines:
        for photo in map(json.loads, lines):
            if faces := [face for face in photo["faces"] if face.get("tone") and face["box"][2] >= 32]:
                skin = SkinTable.shipped().likelihood(Planes.from_image(read_photo(options.data / photo["file"])))
                for face in faces:
                    x, y, w, h = np.array(face["box"]) / 2
                    cheeks = skin[int(y + 0.45 * h) : int(y + 0.7 * h), int(x + 0.25 * w) : int(x + 0.75 * w)]
                    shares[face["tone"]].append(np.mean(cheeks >= THRESHOLD))
    for tone, found in sorted(shares.items()):
        print(f"tone {tone}: {np.mean(found):.1%} in {len(found)} faces")


def spaces(options: Options) -> None:
    """Equal error rates of every space and model, on Pratheepan and on half of the distinct UCI rows."""
    generator = np.random.default_rng(0)
    ours = training_samples(options.data, options.labels)
    if options.plots:
        plot_samples(ours, options.plots / "skin_contours.png")
    # Pixels are counted by cell once, and each table then scores the cells.
    in_photos = np.zeros((2, np.prod(grid.SHAPE)))
    for photo in pratheepan(options):
        cells = grid.cells_of(Planes.from_image(photo.image)).repeat(2, axis=0).repeat(2, axis=1)
        labels = photo.labels[: cells.shape[0], : cells.shape[1]]
        in_photos += [np.bincount(cells[labels == label], minlength=in_photos.shape[1]) for label in (SKIN, OTHER)]
    path = options.labels / "uci_skin.txt.xz"
    uci = read_pixel_table(path, sorted(set(lzma.decompress(path.read_bytes()).decode().splitlines())), "bgr")
    skin, other = generator.permutation(uci.skin), generator.permutation(uci.other)
    uci_train, uci_test = (Samples(skin[half::2], other[half::2], uci.skin_share) for half in (0, 1))

    def on_photos(recipe: Recipe) -> Roc:
        log_odds = SkinModel.fit(ours, recipe).compile(LikelihoodRatio()).log_odds.ravel()
        ranks = np.unique(log_odds, return_inverse=True)[1]
        return Roc.from_counts(np.array([np.bincount(ranks, pixels, 257) for pixels in in_photos]))

    def on_uci(recipe: Recipe) -> Roc:
        return Roc.of_samples(SkinModel.fit(uci_train, recipe).compile(LikelihoodRatio()), uci_test)

    print("| Space | " + " | ".join(map(", ".join, product(("Pratheepan", "UCI"), MODELS))) + " |")
    for name in SPACES:
        row = [
            " / ".join(
                f"{100 * measure(Recipe(Space(name, kept), model)).equal_error_rate:.1f}" for kept in (True, False)
            )
            for measure, model in product((on_photos, on_uci), MODELS)
        ]
        print(f"| `{name}` | {' | '.join(row)} |", flush=True)


def screen(options: Options) -> None:
    """Photos with a face of 32 px or more against photos with no face. One source, so size gives nothing away."""
    table, classes = SkinTable.shipped(), ([], [])
    with lzma.open(path := options.labels / "train.jsonl.xz", "rt") as lines:
        for name, faces in read_face_labels(path, lines):
            large = any(face.box[2] >= 32 and not face.ignore for face in faces)
            if "/coco_sample/" in name and (large or not faces):
                classes[not large].append(Features.of(read_photo(options.data / name), table))
    _, found, wrong = Screen.fit(table, *classes)
    print(
        f"flags {found:.1%} of {len(classes[0])} COCO photos with a face, and {wrong:.1%} of {len(classes[1])} without"
    )


def speed(options: Options) -> None:
    """Median CPU time, on one thread."""
    table, adaptation = SkinTable.shipped(), Adaptation(140, 112, 150)
    image = cv2.resize(next(iter(pratheepan(options))).image, (1280, 720))
    frame, box = Planes.from_image(image), facevote.detect(image)[0].box
    patch, adapter, spread = frame.cropped((600, 300, 32, 32)), SkinAdapter(table), count()
    tasks: dict[str, Callable[[], object]] = {
        "720p frame": lambda: table.likelihood(frame),
        "720p frame, adapted": lambda: table.likelihood(frame, adaptation),
        "32×32 patch, adapted": lambda: table.likelihood(patch, adaptation),
        "observing a face": lambda: adapter.observe(frame, box, 0),
        "a new adaptation": lambda: table.likelihood(patch, Adaptation(140, 112, 150, next(spread))),
        "loading a table": lambda: SkinTable.shipped.__wrapped__(),
    }
    for name, task in tasks.items():
        times_s = []
        for _ in range(25):
            started_s = time.thread_time()
            for _ in range(20):
                task()
            times_s.append((time.thread_time() - started_s) / 20)
        print(f"{name}: {1e6 * np.median(times_s):.0f} µs")


def main() -> None:
    parts = {part.__name__: part for part in (accuracy, tones, screen, speed, spaces)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds skin/, wider_test/ and train/")
    parser.add_argument("labels", type=Path, help="the folder of label files")
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; all by default")
    parser.add_argument("--plots", type=Path, help="a folder to draw the plots in")
    options = parser.parse_args()
    cv2.setNumThreads(0)
    for name in options.parts or parts:
        print(f"\n{parts[name].__doc__}", flush=True)
        parts[name](options)


if __name__ == "__main__":
    main()
