"""Photos, upright and in 8 bits. Nothing here imports FFmpeg, which would double the start-up time."""

import io
import os
import warnings
from pathlib import Path
from typing import IO

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from facevote.errors import SourceError
from facevote.media.address import parse_source
from facevote.media.limits import MAX_PHOTO_PIXELS

# Pillow's own guard is process-wide, and refuses the photos of 200-megapixel phones.
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PHOTO_PIXELS)

_SIGNATURES = {
    "JPEG": (b"\xff\xd8\xff",),
    "PNG": (b"\x89PNG",),
    "GIF": (b"GIF87a", b"GIF89a"),
    "TIFF": (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"),
    "BMP": (b"BM",),
    "PPM": tuple(b"P%d%c" % (kind, space) for kind in range(1, 7) for space in b" \t\r\n"),
}
_HEIF_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"mif1")
_HEAD_BYTES = 64
_STRIP_PIXELS = 1 << 14
# Transparent parts are shown over white, as in a browser. The colour stored under them is arbitrary.
_BACKGROUND = "white"


def is_photo(path: str | os.PathLike[str]) -> bool:
    """Whether a file's content is a still picture. Animated GIF and PNG, and raw MJPEG, are videos."""
    try:
        if not Path(path).is_file():
            return False
        with Path(path).open("rb") as file:
            kind = _format(file.read(_HEAD_BYTES))
            if kind in ("GIF", "PNG"):
                return not getattr(Image.open(file, formats=[kind]), "is_animated", False)
            return kind is not None and not (kind == "JPEG" and _is_motion_jpeg(file))
    except Image.DecompressionBombError:
        return True  # So that `read_photo` names the limit.
    except (OSError, ValueError, SyntaxError, EOFError, IndexError):
        return False  # The video reader names the cause.


def read_photo(photo: str | os.PathLike[str] | bytes) -> NDArray[np.uint8]:
    """Decode a file, or its bytes, to an upright BGR image, or a grey one of two dimensions."""
    name = "the photo" if isinstance(photo, bytes) else parse_source(Path(photo)).display
    try:
        with io.BytesIO(photo) if isinstance(photo, bytes) else Path(photo).open("rb") as file:
            return _decode(file)
    except SourceError as error:
        cause = str(error)
    except Image.DecompressionBombError:
        cause = f"it has over {MAX_PHOTO_PIXELS // 10**6} million pixels; scale it down"
    except UnidentifiedImageError:
        cause = "its header is damaged or cut short; copy or export it again"
    except MemoryError:
        cause = "there is not enough memory to decode it; scale it down"
    except Exception as error:  # Pillow's decoders raise nearly every type on damaged data.
        reason = getattr(error, "strerror", None)
        cause = f"{reason.lower()}; check the path" if reason else "it is damaged or cut short; copy or export it again"
    raise SourceError(f"{name}: {cause}")


def _format(head: bytes) -> str | None:
    if head[:4] == b"RIFF" and head[8:12] == b"WEBP":
        return "WEBP"
    if head[4:8] == b"ftyp":
        brands = head[8 : int.from_bytes(head[:4])]
        if brands[:4] == b"avis":
            return None
        return "AVIF" if b"avif" in brands else "HEIF" if brands[:4] in _HEIF_BRANDS else None
    return next((kind for kind, starts in _SIGNATURES.items() if head.startswith(starts)), None)


def _is_motion_jpeg(file: IO[bytes]) -> bool:
    """Whether pictures of one size follow each other. Phones append previews and gain maps, but declare them."""
    try:
        first = Image.open(file, formats=["JPEG"])
    except OSError:
        return False
    if "mp" in first.info or "exif" in first.info:
        return False
    file.seek(0)
    _, boundary, rest = file.read(4 << 20).partition(b"\xff\xd9\xff\xd8")
    return bool(boundary) and Image.open(io.BytesIO(boundary[2:] + rest), formats=["JPEG"]).size == first.size


def _decode(file: IO[bytes]) -> NDArray[np.uint8]:
    head = file.read(_HEAD_BYTES)
    kind = _format(head)
    if kind is None:
        raise SourceError(
            "it is not a JPEG, PNG, WebP, AVIF, HEIC, TIFF, BMP, GIF or PNM photo" if head else "it is empty"
        )
    if kind == "HEIF":
        _register_heif()
    with warnings.catch_warnings(action="ignore"):  # Pillow warns of faulty metadata, which costs no pixel.
        image = Image.open(file, formats=[kind])
        if image.width * image.height > MAX_PHOTO_PIXELS:
            raise Image.DecompressionBombError
        ImageOps.exif_transpose(image, in_place=True)
    return _pixels(image)


def _register_heif() -> None:
    try:
        import pi_heif
    except ImportError:
        raise SourceError("HEIC needs a further package; run `pip install pi-heif`") from None
    pi_heif.register_heif_opener()


def _pixels(image: Image.Image) -> NDArray[np.uint8]:
    if image.mode.startswith(("I", "F")):
        deep = np.nan_to_num(np.asarray(image, np.float32), posinf=0).clip(0)
        # Sensors of 10 to 14 bits, and floats from 0 to 1, fill only part of the range.
        white = 2 ** max(int(np.ceil(deep.max())).bit_length(), 1 if image.mode == "F" else 8) - 1
        return (deep * (255 / white) + 0.5).astype(np.uint8)
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, _BACKGROUND), image.convert("RGBA"))
    if image.mode != mode:
        image = image.convert(mode)
    if mode == "L":
        return np.array(image)
    # Pillow copies twice on the way out. Strips keep those copies small and in the cache.
    bgr = np.empty((image.height, image.width, 3), np.uint8)
    rows = max(1, _STRIP_PIXELS // image.width)
    for top in range(0, image.height, rows):
        strip = image.crop((0, top, image.width, min(top + rows, image.height)))
        bgr[top : top + rows] = np.frombuffer(strip.tobytes("raw", "BGR"), np.uint8).reshape(-1, image.width, 3)
    return bgr
