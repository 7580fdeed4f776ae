"""The faces of a photo file."""

import cv2

from facevote.detection import detect
from facevote.faces import FrameFaces
from facevote.files.annotation import annotate
from facevote.files.batch import Item
from facevote.files.search import Search
from facevote.media.canvas import Canvas
from facevote.media.photo import read_photo
from facevote.media.photo_writer import write_photo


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
