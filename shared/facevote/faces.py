"""What facevote finds. Positions are pixels of the upright source, with the origin at its top left."""

from msgspec import Struct

Box = tuple[float, float, float, float]
"""Left, top, width and height."""

Point = tuple[float, float]


class Votes(Struct, frozen=True):
    """Each cue's log-odds for a face, faded by age. None means that the cue abstained: it was late, down or blind."""

    template: float | None = None
    verifier: float | None = None
    skin: float | None = None
    shape: float | None = None


class Face(Struct, frozen=True):
    """One face in one frame. `track` is None in a photo.

    The landmarks are the eyes, the nose and the corners of the mouth, image-left first.
    """

    track: int | None
    box: Box
    score: float
    landmarks: tuple[Point, ...]
    votes: Votes


class FrameFaces(Struct, frozen=True):
    """The faces of one frame. `frame` counts from 0 and `time_s` is media time, both since the stream began."""

    frame: int
    time_s: float
    width: int
    height: int
    faces: tuple[Face, ...]
