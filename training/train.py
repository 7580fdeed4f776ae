"""Fine-tune the scan and the verifier on labelled photos, or train them from nothing. See docs/training.md."""

import argparse
import math
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import torch

from facevote.errors import FacevoteError
from training import checkpoints
from training.batching import Batching
from training.examples import Example, collage_example, photo_example
from training.labels import read_labels
from training.networks import untrained
from training.store import MOST_FACES, build_store
from training.trainer import Trainer, rate_share

REPORTS = 20
# Fewer reports than that, rather than a checkpoint written after every step.
LEAST_STEPS_A_REPORT = 10


def gather(labels_path: Path, portraits_path: Path | None, photos: Path, upright: bool) -> list[Example]:
    labels = read_labels(labels_path, photos)
    for label in labels:
        if len(label.faces) > MOST_FACES:
            print(f"{label.place}: left out, because it has over {MOST_FACES} faces", file=sys.stderr)
    labels = [label for label in labels if len(label.faces) <= MOST_FACES]
    portraits = read_labels(portraits_path, photos) if portraits_path else []
    scenery = [label for label in labels if not len(label.faces)]
    if not any((label.faces[:, 4] == 0).any() for label in labels + portraits):
        raise FacevoteError(f"{labels_path} has no face to learn from, so the networks would forget faces: add some")
    if portraits and not scenery:
        raise FacevoteError(f"{labels_path} has no photo without faces to put the portraits on: add some")
    with ThreadPoolExecutor() as pool:
        examples = list(pool.map(lambda label: photo_example(label, upright), labels))
        collages = range(math.ceil(len(portraits) / 8))
        return examples + list(pool.map(lambda n: collage_example(n, portraits, scenery, upright), collages))


def train(arguments: argparse.Namespace) -> None:
    out, steps = arguments.out, arguments.steps
    if out.exists():
        raise FacevoteError(f"{out} exists already: remove it, or give another --out")
    out.parent.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(arguments.seed)
    networks = untrained() if arguments.from_scratch else checkpoints.load(arguments.start)
    # Fine-tuning keeps the batch normalisation's statistics. Those of a small batch throw the verifier far off.
    networks.train(arguments.from_scratch)
    rate = arguments.rate or (3e-3 if arguments.from_scratch else 3e-5)
    photos = arguments.photos or arguments.labels.parent
    examples = gather(arguments.labels, arguments.portraits, photos, upright=not arguments.ignore_exif)
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    store = build_store(examples, device)
    print(f"{len(examples)} pictures, {len(store.pixels) / 1e9:.2f} GB, on {device}", flush=True)
    trainer = Trainer(networks, store, Batching(arguments.batch, device))
    stride = max(math.ceil(steps / REPORTS), LEAST_STEPS_A_REPORT)
    for first in range(0, steps, stride):
        end = min(first + stride, steps)
        losses = trainer.train([rate * rate_share(step, steps) for step in range(first, end)])
        if not all(map(math.isfinite, losses.values())):
            raise FacevoteError(f"training diverged before step {end}: lower --rate")
        checkpoints.save(networks, out)
        print(f"step {end}:", ", ".join(f"{name} {loss:.3f}" for name, loss in losses.items()), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training.train", description=__doc__)
    parser.add_argument("labels", type=Path, help="a label file")
    parser.add_argument("--out", type=Path, required=True, help="the checkpoint to write")
    parser.add_argument("--photos", type=Path, metavar="DIR", help="default: the label file's folder")
    parser.add_argument("--portraits", type=Path, metavar="LABELS", help="square close-ups, to be set in collages")
    parser.add_argument("--ignore-exif", action="store_true", help="the boxes refer to the photos as stored")
    start = parser.add_mutually_exclusive_group()
    start.add_argument("--start", type=Path, default=checkpoints.SHIPPED, help="default: the shipped checkpoint")
    start.add_argument("--from-scratch", action="store_true")
    parser.add_argument("--steps", type=int, default=1000, help="default: %(default)s")
    parser.add_argument("--batch", type=int, default=24, help="views a step; default: %(default)s")
    parser.add_argument("--rate", type=float, help="the highest learning rate; default: 3e-5, or 3e-3 from scratch")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    for name in ("steps", "batch", "rate"):
        if (value := getattr(arguments, name)) is not None and value <= 0:
            parser.error(f"--{name} must be above zero")
    try:
        train(arguments)
    except (FacevoteError, OSError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
