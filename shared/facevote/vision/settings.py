"""What a caller may ask of the analysis."""

import math
from dataclasses import dataclass
from functools import cached_property

from facevote.errors import ConfigError
from facevote.vision.profile import Rules

Polygon = tuple[tuple[float, float], ...]
"""Corners as shares of the frame's width and height."""

EARLY = 0.9
"""Timestamps jitter. What is due after an interval is done once this share of it has passed."""


@dataclass(frozen=True, slots=True)
class Pace:
    """How often each stage looks, in seconds of media time. Shorter costs more CPU, and finds faces sooner."""

    sample_s: float = 0.066
    """Between frames that the tracker looks at, while the picture changes."""
    scan_s: float = 0.13
    """Between scans of what changed."""
    full_scan_s: float = 5.0
    """Between scans of the whole frame, changed or not."""
    verify_s: float = 0.066
    """Between verifications of a track that moves or is in doubt. A calm one is verified less often."""
    weak_candidates: int = 4
    """How many doubtful candidates a scan may have verified, strongest first. Strong ones always are."""


@dataclass(frozen=True)
class Settings:
    rules: Rules
    min_face_px: int | None = None
    min_score: float | None = None
    skin_model: str | None = None
    masks: tuple[Polygon, ...] = ()
    pace: Pace = Pace()

    def __post_init__(self) -> None:
        if self.min_score is not None and not 0 <= self.min_score <= 1:
            raise ConfigError(f"the lowest score must lie between 0 and 1, not {self.min_score}")
        if self.min_face_px is not None and not self.min_face_px >= 1:
            raise ConfigError(f"the smallest face must be at least 1 px, not {self.min_face_px}")

    @cached_property
    def min_log_odds(self) -> float:
        score = self.rules.min_score if self.min_score is None else min(max(self.min_score, 1e-6), 1 - 1e-6)
        return _log_odds(score)

    @cached_property
    def plain_log_odds(self) -> float:
        """Whoever asks for weaker faces gets them sooner too."""
        lowered = max(_log_odds(self.rules.min_score) - self.min_log_odds, 0)
        return max(self.rules.plain_log_odds - 2 * lowered, self.min_log_odds)


def _log_odds(score: float) -> float:
    return math.log(score / (1 - score))


def inside(polygon: Polygon, x: float, y: float) -> bool:
    """Whether a point lies in a polygon, by the even-odd rule."""
    crossings = sum(
        (y0 > y) != (y1 > y) and x < x0 + (y - y0) * (x1 - x0) / (y1 - y0)
        for (x0, y0), (x1, y1) in zip(polygon, polygon[1:] + polygon[:1], strict=True)
    )
    return crossings % 2 == 1
