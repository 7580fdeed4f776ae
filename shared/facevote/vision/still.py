"""The faces of one photo: every stage once, and one round of votes."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from facevote.faces import Face, Votes
from facevote.vision.boxes import sigmoid, strongest
from facevote.vision.candidates import Candidates, find_candidates, product
from facevote.vision.jobs import Answer, Job, SkinJob, TemplateJob, VerifierJob
from facevote.vision.planes import Floats, Planes
from facevote.vision.profile import Rules
from facevote.vision.pyramid import Pyramid
from facevote.vision.scaling import Scaling
from facevote.vision.settings import Settings
from facevote.vision.skin_cue import SkinRatios
from facevote.vision.verdicts import Verdicts, read_verdicts

MAX_FACES = 4000
_ROUND = 6
_SAME_FACE_OVERLAP = 0.4


class Evidence(NamedTuple):
    """What each cue saw of each verified candidate, before any weight is applied."""

    candidates: Candidates
    verdicts: Verdicts
    skin_ratios: Floats
    """NaN where skin abstains."""


def gather_evidence(planes: Planes, settings: Settings, run: Callable[[Job], Answer]) -> Evidence | None:
    pyramid = Pyramid(planes)
    halvings = min(settings.rules.photo_skin_halvings, pyramid.deepest)
    likelihood = run(SkinJob(pyramid.level(halvings), settings.skin_model, None))
    skin = None if likelihood is None else SkinRatios(likelihood, (0, 0), halvings)
    cells = run(TemplateJob(planes))
    if cells is None or not len(cells):
        return None
    found = find_candidates(cells, product(cells, skin, None, settings.rules), settings.rules, MAX_FACES)
    answer = _verify_while_fruitful(pyramid, found, settings.rules, run)
    if not (count := len(answer)):
        return None
    found = Candidates(*(column[:count] for column in found))
    verdicts = read_verdicts(found.windows, answer)
    return Evidence(found, verdicts, np.full(count, np.nan, np.float32) if skin is None else skin(verdicts.windows))


def _verify_while_fruitful(pyramid: Pyramid, found: Candidates, rules: Rules, run: Callable[[Job], Answer]) -> Floats:
    """Verify the sure candidates, then the weak in rounds, strongest first, until a round holds no face.

    Weak candidates are small faces in a crowd, and come by the thousand from text and texture.
    """
    answers = [np.empty((0, 15), np.float32)]
    done, size = 0, int(np.count_nonzero(found.strength >= rules.sure_strength)) + _ROUND
    while len(windows := found.windows[done : done + size]):
        if (answer := run(VerifierJob(pyramid.crops(windows), [False] * len(windows)))) is None:
            break
        answers.append(answer)
        done += len(windows)
        size = max(_ROUND, done // 2)
        if answer[-size:, 0].max() < rules.fruitful_log_odds:
            break
    return np.concatenate(answers)


def find_faces(planes: Planes, scaling: Scaling, settings: Settings, run: Callable[[Job], Answer]) -> list[Face]:
    """The faces, best first. `run` does a job."""
    evidence = gather_evidence(planes, settings, run)
    if evidence is None:
        return []
    rules, verdicts = settings.rules, evidence.verdicts
    template, verifier = evidence.candidates.template_votes(rules), rules.verifier * verdicts.log_odds
    skin = rules.skin_votes(evidence.skin_ratios)
    total = rules.prior + template + verifier + np.nan_to_num(skin)
    kept = strongest(verdicts.windows, sigmoid(total), _SAME_FACE_OVERLAP)
    kept = kept[total[kept] >= settings.min_log_odds]
    votes = np.stack((template, verifier, skin), axis=1)[kept].astype(float).round(2).tolist()
    rows = zip(
        verdicts.windows[kept].tolist(), verdicts.landmarks[kept].tolist(), total[kept].tolist(), votes, strict=True
    )
    faces = (
        scaling.face(
            None, window, landmarks, log_odds, Votes(cast[0], cast[1], cast[2] if cast[2] == cast[2] else None)
        )
        for window, landmarks, log_odds, cast in rows
    )
    return [face for face in faces if face and max(face.box[2:]) >= (settings.min_face_px or 0)]
