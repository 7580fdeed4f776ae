"""The work that a tracker hands to the stateless stages, and their answers."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from facevote.skin.adaptation import Adaptation
from facevote.vision.planes import Planes
from facevote.vision.pyramid import Crops


class SkinJob(Struct, frozen=True, tag="skin", array_like=True):
    planes: Planes
    model: str | None
    """The path of the camera's own model, if it has one."""
    adaptation: Adaptation | None


class TemplateJob(Struct, frozen=True, tag="template", array_like=True):
    planes: Planes


class VerifierJob(Struct, frozen=True, tag="verifier", array_like=True):
    crops: Crops
    new: list[bool]

    def joined(self, other: "VerifierJob") -> "VerifierJob":
        """One job for both. The rows of its answer are this job's, and then the other's."""
        luma, chroma = (self.crops.luma, other.crops.luma), (self.crops.chroma, other.crops.chroma)
        return VerifierJob(Crops(np.concatenate(luma), np.concatenate(chroma)), self.new + other.new)


Job = SkinJob | TemplateJob | VerifierJob

Answer = np.ndarray | None
"""A skin map, a template's cells or a verifier's verdicts. None is an abstention: the cue is blind, late or down."""


class Request(NamedTuple):
    """A job, and where its answer goes: exactly once, as None if none came. That may lead to further requests."""

    job: Job
    answer: Callable[[Answer], list["Request"]]
