"""Writes photos: pixels and a colour profile, and nothing else. Nothing here imports FFmpeg."""

import io
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from facevote.media.whole_file import refusal, whole_file
from facevote.vision.planes import Bytes

_JPEG = "JPEG", {"quality": 95}
PHOTO_FORMATS: dict[str, tuple[str, dict[str, Any]]] = {
    ".jpg": _JPEG,
    ".jpeg": _JPEG,
    ".png": ("PNG", {"compress_level": 3}),
    ".webp": ("WEBP", {"quality": 95}),
    ".avif": ("AVIF", {"quality": 90, "speed": 8}),
    ".tif": ("TIFF", {"compression": "tiff_lzw"}),
    ".tiff": ("TIFF", {"compression": "tiff_lzw"}),
    ".bmp": ("BMP", {}),
    ".gif": ("GIF", {}),
    ".ppm": ("PPM", {}),
    ".pgm": ("PPM", {}),
}


def check_photo_name(path: Path) -> None:
    if path.suffix.lower() not in PHOTO_FORMATS:
        raise refusal(path, f"a photo cannot be written under this name; end it in one of {' '.join(PHOTO_FORMATS)}")


def write_photo(path: Path, image: Bytes, *, like: Path | None = None, overwrite: bool = True) -> None:
    """Write a BGR or grey image, whole or not at all. `like` is the photo that it was read from, and stands in for."""
    check_photo_name(path)
    kind, options = PHOTO_FORMATS[path.suffix.lower()]
    mode, order = ("L", "L") if image.ndim == 2 else ("RGB", "BGR")
    picture = Image.frombuffer(mode, image.shape[1::-1], np.ascontiguousarray(image), "raw", order, 0, 1)
    if like is not None:
        with Image.open(like) as original:
            # The further pictures of a phone's JPEG (MPO) or HEIC are previews and depth maps, which must go.
            if original.format in ("TIFF", "WEBP") and getattr(original, "is_animated", False):
                raise refusal(like, "it has several pages or frames, and only one would be kept; split it first")
            profile = original.info.get("icc_profile") or b""
        # Bytes 16 to 20 of an ICC profile name the colour space that it describes.
        if profile[16:20] == (b"GRAY" if image.ndim == 2 else b"RGB "):
            options = options | {"icc_profile": profile}
    # Given a file, Pillow's encoders write to its descriptor and take a short write for a whole one.
    encoded = io.BytesIO()
    try:
        picture.save(encoded, kind, **options)
    except (ValueError, OSError, RuntimeError):
        raise refusal(
            path, f"{kind} cannot hold {picture.width}×{picture.height} pixels; end the name in .png"
        ) from None
    with whole_file(path, overwrite=overwrite) as partial:
        partial.write_bytes(encoded.getbuffer())
