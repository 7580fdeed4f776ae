"""Labelled photos on disk: a folder with a folder of masks, or with a file of face labels."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from facevote.errors import FacevoteError
from facevote.files.listing import files_in
from facevote.media.photo import is_photo, read_photo
from facevote.skin.face_labels import LabelledFace, labels_from_faces, read_face_labels
from facevote.skin.lines import read_lines
from facevote.skin.samples import LabelledPhoto
from facevote.vision.planes import Bytes

_PHOTO_SUFFIXES = {".jpg", ".jpeg", ".png", ".webp", ".bmp", ".tif", ".tiff", ".heic", ".avif"}


@dataclass(frozen=True)
class PhotoSet:
    """Photos, each with the path of its mask or with its faces. They are read one at a time."""

    entries: Sequence[tuple[Path, Path | list[LabelledFace]]]

    def __len__(self) -> int:
        return len(self.entries)

    def __iter__(self) -> Iterator[LabelledPhoto]:
        for path, labels in self.entries:
            image = read_photo(path)
            if image.ndim == 2:
                image = cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)  # type: ignore[assignment]
            yield LabelledPhoto(
                image, _read_mask(labels, path, image) if isinstance(labels, Path) else labels_from_faces(image, labels)
            )


def photos_in(folder: Path, without: Path | None = None) -> list[Path]:
    """The photos in and below a folder, without hidden files. A damaged photo is listed, so that reading names it."""
    if not folder.is_dir():
        raise FacevoteError(f"{folder}: is not a folder; check the path")
    photos = [path for path in files_in(folder, without) if path.suffix.lower() in _PHOTO_SUFFIXES or is_photo(path)]
    if not photos:
        raise FacevoteError(f"{folder}: holds no photos; check the path")
    return photos


def with_masks(photos: Path, masks: Path) -> PhotoSet:
    """Pair each photo with the mask of the same name, whatever its suffix. Subfolders settle a tie."""
    if photos.resolve() == masks.resolve():
        raise FacevoteError(f"{masks}: is given for both photos and masks; keep the masks in a folder of their own")
    by_name = defaultdict(list)
    for mask in photos_in(masks, without=photos):
        by_name[mask.stem.casefold()].append(mask)
    entries = []
    for photo in photos_in(photos, without=masks):
        found = by_name[photo.stem.casefold()]
        if len(found) > 1:
            found = [mask for mask in found if mask.parent == masks / photo.parent.relative_to(photos)] or found
        if len(found) != 1:
            raise FacevoteError(f"{photo}: has {len(found) or 'no'} masks named {photo.stem} in {masks}; give it one")
        entries.append((photo, found[0]))
    return PhotoSet(entries)


def with_faces(photos: Path, labels: Path) -> PhotoSet:
    """The photos that a file of face labels names, relative to the folder or as `detect` was given them."""
    entries = []
    for name, faces in read_face_labels(labels, read_lines(labels)):
        path = next((path for path in (photos / name, Path(name)) if path.is_file()), None)
        if path is None:
            raise FacevoteError(f"{labels}: names {name}, which is not in {photos}; check the folder")
        entries.append((path, faces))
    return PhotoSet(entries)


def _read_mask(path: Path, photo: Path, image: Bytes) -> Bytes:
    mask = read_photo(path)
    if mask.shape[:2] != image.shape[:2]:
        raise FacevoteError(
            f"{path}: the mask is {mask.shape[1]}×{mask.shape[0]}, but {photo.name} is "
            f"{image.shape[1]}×{image.shape[0]} when upright; make them the same size"
        )
    if mask.ndim == 3:
        mask = np.maximum.reduce(cv2.split(mask))
    # Skin may be 1, 255 or a colour. Soft edges and JPEG leave a few values between; cut-outs leave many.
    peak = int(mask.max())
    marked = np.count_nonzero(mask > peak // 4)
    if np.count_nonzero(mask > peak * 3 // 4) < 0.7 * marked:
        raise FacevoteError(f"{path}: the mask has more than two shades; paint skin white and the rest black")
    return (mask > peak // 2).astype(np.uint8)
