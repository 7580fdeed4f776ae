"""What to look for in a file."""

from dataclasses import dataclass

from facevote.profiles import ProfileName, load_profile
from facevote.vision.settings import Settings


@dataclass(frozen=True, slots=True)
class Search:
    profile: ProfileName = "default"
    min_face_px: int | None = None
    min_score: float | None = None

    def __post_init__(self) -> None:
        # A bad setting is refused once, and not for every file.
        Settings(load_profile(self.profile).rules, self.min_face_px, self.min_score)
