"""Refits the shipped skin table: `python -m training.fit_skin DATA LABELS`."""

import argparse
import lzma
import random
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from facevote.skin.face_labels import SMALLEST_FACE_PX, read_face_labels
from facevote.skin.folders import PhotoSet
from facevote.skin.model import LikelihoodRatio, Recipe, SkinModel
from facevote.skin.samples import UNKNOWN, LabelledPhoto, Samples
from facevote.skin.spaces import Space

SHIPPED = Path(__file__).parents[1] / "shared/facevote/models/skin.npz"

# Each set's photos, and its shares of the skin and non-skin pixels. FairFace spreads the skin over all tones, but
# what surrounds its close crops is largely skin too. Clothing Co-Parsing is held out, to choose settings on.
SETS = {
    "wider_val": (1000, 0.35, 0.35),
    "fairface": (4000, 0.35, 0.0),
    "idenprof": (3000, 0.2, 0.2),
    "coco_sample": (1000, 0.1, 0.25),
    "imagenet_samples": (500, 0.0, 0.1),
    "neg_houses": (500, 0.0, 0.1),
}
PIXELS = 1_000_000
RECIPE = Recipe(Space("rgb"), "histogram", bins=32)
# Dark skin shares its colours with hair and shadow. At a ratio of 1, the darkest tenth of held-out portraits keep
# 63% of their cheeks; at 0.7 they keep 71%.
CLASSIFIER = LikelihoodRatio(0.7)


def around_heads(photos: PhotoSet) -> Iterator[LabelledPhoto]:
    for photo, (_, faces) in zip(photos, photos.entries, strict=True):
        labels = np.full_like(photo.labels, UNKNOWN)
        for x, y, w, h in (face.box for face in faces if not face.ignore and min(face.box[2:]) >= SMALLEST_FACE_PX):
            window = np.s_[max(0, int(y - h / 2)) : int(y + 2.5 * h), max(0, int(x - w)) : int(x + 2 * w)]
            labels[window] = photo.labels[window]
        yield LabelledPhoto(photo.image, labels)


def training_samples(data: Path, labels: Path) -> Samples:
    listed = []
    for path in (labels / "train.jsonl.xz", labels / "train_portraits.jsonl.xz"):
        with lzma.open(path, "rt") as lines:
            listed += [(data / name, faces) for name, faces in read_face_labels(path, lines)]
    random.Random(0).shuffle(listed)
    generator, skin, other = np.random.default_rng(0), [], []
    for name, (count, skin_share, other_share) in SETS.items():
        photos = PhotoSet([entry for entry in listed if entry[0].parent.name == name and entry[0].exists()][:count])
        if not photos:
            raise SystemExit(f"{data / 'train' / name}: holds none of the labelled photos")
        drawn_skin, drawn_other, _ = Samples.draw(photos, len(photos))
        print(f"{name}: {len(photos)} photos", flush=True)
        if skin_share and other_share:
            # Half from around heads, because hair and collars are what a face must be told from.
            around = Samples.draw(around_heads(photos), len(photos))[1]
            drawn_other = np.concatenate([generator.choice(pixels, PIXELS) for pixels in (drawn_other, around)])
        skin.append(generator.choice(drawn_skin, round(PIXELS * skin_share)))
        other.append(generator.choice(drawn_other, round(PIXELS * other_share)))
    # Skin reflects more red than green or blue. The exceptions are paint and stage lights, and would leave islands.
    pixels = np.concatenate(skin)
    natural = pixels[:, 1:].max(axis=1) - pixels[:, 0].astype(int) <= 16
    return Samples(pixels[natural], np.concatenate(other), 0.5)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds train/")
    parser.add_argument("labels", type=Path, help="the folder of train.jsonl.xz and train_portraits.jsonl.xz")
    parser.add_argument("--output", type=Path, default=SHIPPED)
    options = parser.parse_args()
    table = SkinModel.fit(training_samples(options.data, options.labels), RECIPE).compile(CLASSIFIER)
    table.save(options.output)
    print(f"{options.output}: {table.description}")


if __name__ == "__main__":
    main()
