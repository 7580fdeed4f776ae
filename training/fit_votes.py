"""Refits the default profile's vote weights: `python -m training.fit_votes DATA LABELS`.

It is a logistic regression, over the candidates of training photos, on what each cue saw of them.
"""

import argparse
import json
import lzma
import random
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression

from facevote.images import ImageFrame
from facevote.media.photo import read_photo
from facevote.profiles import MODELS, DefaultProfile, run_job, use_one_thread
from facevote.vision.boxes import overlap, sigmoid, strongest
from facevote.vision.networks import DOUBT, NetworkVerifier, face_symmetry
from facevote.vision.planes import Bytes, Floats, Planes
from facevote.vision.pyramid import Pyramid
from facevote.vision.sampling import Sampler
from facevote.vision.settings import Settings
from facevote.vision.shape import in_a_head
from facevote.vision.still import gather_evidence

# WIDER FACE has its authors' boxes, down to the smallest. The others add rooms and things, which hold few faces.
SETS = {"wider_val": 700, "coco_sample": 300, "imagenet_samples": 300, "neg_haartraining": 300}
FEATURES = ("peak", "mass", "verifier", "symmetry", "skin", "shape")
_GREY_SHARE = 0.1
_LEAST_SKIN = 0.1
"""The networks already see colour, and the fit gives skin no weight. At this one its vote still shows what it saw."""


def heads_in_motion(image: Bytes, faces: Floats, profile: DefaultProfile) -> Floats:
    """What the shape cue finds when the people in a photo take a step.

    So do as many person-shaped patches at random places, which stand for people seen from behind.
    """
    chance, (height, width) = np.random.default_rng(len(faces)), image.shape[:2]
    sizes = chance.choice(faces[:, 3] if len(faces) else [height / 12], len(faces) + 1)
    decoys = [(chance.uniform(0, width), chance.uniform(0, height), 0.8 * size, size) for size in sizes]
    people = np.zeros((height, width), np.uint8)
    for x, y, across, down in [*faces[:, :4].tolist(), *decoys]:
        cv2.ellipse(people, ((x, y - 0.1 * down), (1.3 * across, 1.4 * down), 0), (255,), cv2.FILLED)
        cv2.ellipse(people, ((x, y + 3 * down), (3.5 * across, 5 * down), 0), (255,), cv2.FILLED)
    stepped = cv2.copyTo(np.roll(image, 4, axis=1), people, image.copy())
    sampler = Sampler(Settings(profile.rules, min_face_px=profile.rules.smallest_face_px))
    sampler.sample(ImageFrame(stepped, 0, 0.0))
    sample = sampler.sample(ImageFrame(image, 1, 1.0))
    return np.empty((0, 4), np.float32) if sample is None or sample.heads is None else sample.heads


def candidate_rows(image: Bytes, faces: Floats, profile: DefaultProfile) -> NDArray[Any]:
    """A row for each candidate: its `FEATURES`, NaN where a cue abstains, and 1 if it is a face."""
    planes = Planes.from_image(image)
    evidence = gather_evidence(planes, Settings(profile.rules), partial(run_job, profile))
    if evidence is None:
        return np.empty((0, len(FEATURES) + 1))
    found, verdicts = evidence.candidates, evidence.verdicts
    doubted = (DOUBT[0] < verdicts.log_odds) & (verdicts.log_odds < DOUBT[1])
    symmetry = np.where(doubted, face_symmetry(Pyramid(planes).crops(found.windows).luma), np.nan)
    table = overlap(verdicts.windows[:, None], faces)
    is_face = table[:, faces[:, 4] == 0].max(1, initial=0) >= 0.5
    shape = in_a_head(verdicts.windows, heads_in_motion(image, faces, profile))
    seen = found.peak, np.log(found.mass), verdicts.log_odds, symmetry, evidence.skin_ratios, shape
    rows = np.stack((*seen, is_face), 1)
    kept = strongest(verdicts.windows, sigmoid(verdicts.log_odds / 2 + found.peak), 0.4)
    return rows[kept[is_face[kept] | (table[kept][:, faces[:, 4] > 0].max(1, initial=0) < 0.2)]]


def training_rows(data: Path, labels: Path) -> NDArray[Any]:
    with lzma.open(labels / "train.jsonl.xz") as lines:
        records = [json.loads(line) for line in lines]
    records = [record for record in records if (data / record["file"]).exists()]
    chance = random.Random(0)
    chance.shuffle(records)
    profile = DefaultProfile()
    assert isinstance(profile.verifier, NetworkVerifier)
    profile.verifier = replace(profile.verifier, symmetry_weight=0.0)
    rows = []
    for name, count in SETS.items():
        for record in [record for record in records if Path(record["file"]).parent.name == name][:count]:
            image = read_photo(data / record["file"])
            if image.ndim == 3 and chance.random() < _GREY_SHARE:
                image = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
            faces = np.array([face[:5] for face in record["faces"]], np.float32).reshape(-1, 5)
            faces[:, :2] += faces[:, 2:4] / 2
            rows.append(candidate_rows(image, faces, profile))
    return np.concatenate(rows)


def fit(rows: NDArray[Any]) -> dict[str, dict[str, float]]:
    """An abstention counts as the cue's mean, so that it is a vote of zero."""
    seen, is_face = rows[:, :-1], rows[:, -1]
    even = np.nanmean(seen, axis=0) * np.isin(FEATURES, ("symmetry", "skin"))
    features = np.nan_to_num(seen - even)
    # A weight against a cue's own meaning only stands in for a face's size, and costs large faces their rank.
    while ((model := LogisticRegression(C=10).fit(features, is_face)).coef_[0] < 0).any():
        features[:, model.coef_[0].argmin()] = 0
    peak, mass, verifier, symmetry, skin, shape = model.coef_[0]
    # Only the sum of the two constants is fitted. The prior is what is left when every vote has faded.
    prior = -0.5
    votes = {"prior": prior, "template_bias": model.intercept_[0] - prior, "template_peak": peak, "template_mass": mass}
    votes |= {"verifier": verifier, "skin": max(skin, _LEAST_SKIN), "skin_even": even[4], "shape": shape}
    weights = {"votes": votes, "verifier": {"symmetry_weight": symmetry / verifier, "symmetry_even": even[3]}}
    return {part: {name: round(float(value), 3) for name, value in values.items()} for part, values in weights.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds train/")
    parser.add_argument("labels", type=Path, help="the folder of train.jsonl.xz")
    parser.add_argument("--output", type=Path, default=MODELS / "weights.json")
    options = parser.parse_args()
    use_one_thread()
    rows = training_rows(options.data, options.labels)
    options.output.write_text(json.dumps(fit(rows), indent=2) + "\n")
    print(f"{len(rows)} candidates, {rows[:, -1].sum():.0f} of them faces\n{options.output.read_text()}")


if __name__ == "__main__":
    main()
