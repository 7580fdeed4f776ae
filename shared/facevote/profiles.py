"""Each profile's rules and stages, loaded from the model files when they are first needed."""

import functools
import json
import os
from pathlib import Path
from typing import Any, Literal, Protocol, get_args

import cv2
import numpy as np

from facevote.errors import ConfigError
from facevote.skin.table import SkinTable
from facevote.vision.jobs import Answer, Job, SkinJob, TemplateJob, VerifierJob
from facevote.vision.networks import Network, NetworkTemplate, NetworkVerifier
from facevote.vision.planes import Bytes
from facevote.vision.profile import Rules, Template, Verifier
from facevote.vision.skin_cue import skin_map

ProfileName = Literal["default", "classic"]
MODELS = Path(__file__).with_name("models")
CPU = "CPUExecutionProvider"


class Profile(Protocol):
    """A process loads only the stages that it runs. Any thread may use them."""

    def __hash__(self) -> int: ...
    @property
    def rules(self) -> Rules: ...
    @property
    def skin_table(self) -> SkinTable: ...
    @property
    def template(self) -> Template: ...
    @property
    def verifier(self) -> Verifier: ...


class DefaultProfile:
    """The two networks, with the fitted skin histogram."""

    def __init__(self, provider: str = CPU) -> None:
        self._provider = provider
        self._weights = json.loads((MODELS / "weights.json").read_bytes())
        self.rules = Rules(
            smallest_face_px=12,
            seed_floor=0.17,
            skin_floor=0.9,
            shape_floor=0.9,
            min_score=0.7,
            same_mode_overlap=0.75,
            photo_skin_halvings=1,
            faint_strength=0.22,
            plain_log_odds=7.0,
            skin_lasts_s=1.0,
            **self._weights["votes"],
        )

    @functools.cached_property
    def skin_table(self) -> SkinTable:
        return SkinTable.shipped()

    @functools.cached_property
    def template(self) -> Template:
        return NetworkTemplate(self._network("scan"))

    @functools.cached_property
    def verifier(self) -> Verifier:
        return NetworkVerifier(self._network("verifier"), **self._weights["verifier"])

    def _network(self, name: str) -> Network:
        folder = Path(os.environ.get("FACEVOTE_MODELS") or MODELS)
        small = folder / f"{name}.int8.onnx"
        return load_network(
            small if self._provider == CPU and small.exists() else folder / f"{name}.onnx", self._provider
        )


def load_profile(name: str | Profile, provider: str = CPU) -> Profile:
    """The profile of this name. One that the caller has built, such as `ClassicProfile("sum")`, is used as it is."""
    return _named_profile(name, provider) if isinstance(name, str) else name


@functools.cache
def _named_profile(name: str, provider: str) -> Profile:
    if name not in get_args(ProfileName):
        raise ConfigError(f"there is no profile {name!r}; choose from {', '.join(get_args(ProfileName))}")
    if name == "classic":
        from facevote.classic.profile import ClassicProfile

        return ClassicProfile()
    return DefaultProfile(provider)


@functools.lru_cache(maxsize=64)
def skin_table(profile: Profile, model: str | None) -> SkinTable:
    """A camera's own skin model, or else its profile's."""
    return profile.skin_table if model is None else SkinTable.load(Path(model))


def run_job(profile: Profile, job: Job) -> Answer:
    """Do one job. A pool's worker and the in-process detector both come through here."""
    match job:
        case SkinJob():
            return skin_map(skin_table(profile, job.model), job.planes, job.adaptation)
        case TemplateJob():
            return profile.template(job.planes)
        case VerifierJob():
            return profile.verifier(job.crops, np.array(job.new))


def use_one_thread() -> None:
    """For a process of ours. On planes this small, OpenCV's threads cost more CPU than they save time."""
    cv2.setNumThreads(0)


def load_network(path: Path, provider: str = CPU) -> Network:
    import onnxruntime

    if provider not in (available := onnxruntime.get_available_providers()):
        raise ConfigError(
            f"this build of ONNX Runtime has no {provider}, only {', '.join(available)}; "
            "install one that has it, such as onnxruntime-gpu, in place of onnxruntime"
        )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    # Regions come in many sizes, and a memory plan would be made and kept for each.
    options.enable_mem_pattern = False
    try:
        session = onnxruntime.InferenceSession(path.read_bytes(), options, providers=[provider])
    except Exception as error:  # ONNX Runtime's errors share no narrower base.
        raise ConfigError(f"cannot load the model {path}: {str(error).splitlines()[0]}") from None
    if provider not in session.get_providers():
        raise ConfigError(f"ONNX Runtime could not start {provider}; check its drivers and libraries")

    def run(luma: Bytes, chroma: Bytes) -> Any:
        return session.run(None, {"luma": luma, "chroma": chroma})

    return run
