"""Photo files: finding their faces, and hiding them."""

import cv2

from facevote.detection import detect
from facevote.effects import Effect, hide
from facevote.faces import FrameFaces
from facevote.files.annotation import annotate
from facevote.files.batch import Item
from facevote.files.search import Search
from facevote.files.sightings import TURNS, Finder, box_of, distinct
from facevote.media.canvas import Canvas
from facevote.media.photo import read_photo
from facevote.media.photo_writer import write_photo
from facevote.vision.planes import Planes


def detect_photo(item: Item, search: Search) -> FrameFaces:
    """Find the faces and, if the item has an output, write the photo there with its faces marked."""
    image = read_photo(item.path)
    faces = detect(image, profile=search.profile, min_face_px=search.min_face_px, min_score=search.min_score)
    if item.output:
        if image.ndim == 2:
            image = cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)  # type: ignore[assignment]
        annotate(Canvas.of_image(image), faces)
        write_photo(item.output, image, like=item.path, overwrite=item.overwrite)
    return FrameFaces(0, 0.0, image.shape[1], image.shape[0], tuple(faces))


def anonymize_photo(item: Item, finder: Finder, effect: Effect) -> int:
    """Write the item's output, and return the number of faces that are hidden in it."""
    assert item.output is not None
    image = read_photo(item.path)
    sightings = []
    if min(image.shape[:2]) > 1:
        sightings = finder.scan(planes := Planes.from_image(image), TURNS)
        sightings += finder.scan_closely(planes, sightings)
    faces = [sighting for sighting in sightings if sighting.score >= finder.min_score]
    hide(image, [box_of(face.window) for face in faces], effect)
    write_photo(item.output, image, like=item.path, overwrite=item.overwrite)
    return len(distinct(faces))
