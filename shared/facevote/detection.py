"""Detection in the caller's own process: the service's stages, without its sockets."""

import math
import os
from collections import deque
from functools import partial
from pathlib import Path

from facevote.errors import ConfigError
from facevote.faces import Face, FrameFaces
from facevote.images import ImageFrame, checked_pixels
from facevote.profiles import Profile, ProfileName, load_profile, run_job
from facevote.vision.planes import Bytes
from facevote.vision.sampling import Frame, Sample, Sampler
from facevote.vision.scaling import Scaling, analysis_size
from facevote.vision.settings import Pace, Settings
from facevote.vision.still import find_faces
from facevote.vision.tracking import CameraTracker


def detect(
    image: Bytes | str | os.PathLike[str],
    *,
    profile: ProfileName | Profile = "default",
    min_face_px: int | None = None,
    min_score: float | None = None,
) -> list[Face]:
    """The faces in a photo, best first. An array is BGR, as in OpenCV, or grey.

    A photo is searched at its own size, from about 10 px. `min_face_px` leaves out smaller faces, and saves time.
    """
    if isinstance(image, str | os.PathLike):
        from facevote.media.photo import read_photo

        image = read_photo(Path(image))
    frame, stages = ImageFrame(checked_pixels(image)), load_profile(profile)
    settings = Settings(stages.rules, min_face_px, min_score)
    size = analysis_size(frame.size, stages.rules, min_face_px, video=False)
    # At its own size a photo is not resampled, and only loses an odd last row or column.
    if all(0 <= full - part <= 1 for full, part in zip(frame.size, size, strict=True)):
        frame = ImageFrame(frame.pixels[: size[1], : size[0]])
    return find_faces(frame.planes(size), Scaling(frame.size, size), settings, partial(run_job, stages))


class Tracker:
    """Follows faces through the caller's own frames. The same frames and times always give the same result.

    Faces are searched for from a thirtieth of the frame's shorter side, and at least 12 px, unless `min_face_px` says
    otherwise. `pace` trades CPU for how soon a face is found.
    """

    def __init__(
        self,
        *,
        profile: ProfileName | Profile = "default",
        min_face_px: int | None = None,
        min_score: float | None = None,
        pace: Pace = Pace(),
    ) -> None:
        self._stages = load_profile(profile)
        settings = Settings(self._stages.rules, min_face_px, min_score, pace=pace)
        self.sampler = Sampler(settings)
        self._tracker = CameraTracker(settings, self._stages.skin_table)
        self._frames, self._time_s = 0, -math.inf

    def update(self, image: Bytes, time_s: float) -> list[Face]:
        """The faces in the next frame, which is BGR or grey. `time_s` is on any clock that never goes back."""
        if not self._time_s <= time_s < math.inf:
            raise ConfigError(f"time_s must be finite and never go back, but {time_s} follows {self._time_s}")
        frame = ImageFrame(checked_pixels(image), self._frames, time_s)
        self._frames, self._time_s = self._frames + 1, time_s
        return list(self.look_at(frame).faces)

    def look_at(self, frame: Frame) -> FrameFaces:
        """Like `update`, for a decoded frame, which needs no colour conversion."""
        return self.advance(frame.index, frame.time_s, self.sampler.sample(frame))

    def advance(self, frame: int, time_s: float, sample: Sample | None) -> FrameFaces:
        """The second half of `look_at`, for a caller that runs `sampler` on another thread."""
        requests = deque(self._tracker.take(sample) if sample else ())
        while requests:
            job, answer = requests.popleft()
            requests += answer(run_job(self._stages, job))
        return self._tracker.faces_at(frame, time_s)
