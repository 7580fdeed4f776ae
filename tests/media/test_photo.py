import io
import struct
import sys
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from facevote.errors import SourceError
from facevote.media.address import parse_source
from facevote.media.photo import is_photo, read_photo
from facevote.media.video import Video
from tests.support.clips import colour_card
from tests.support.needs import reference

CARD = colour_card()
PICTURE = Image.fromarray(CARD[..., ::-1])


def saved(image, kind, **options):
    data = io.BytesIO()
    image.save(data, kind, **options)
    return data.getvalue()


def difference(actual, expected):
    assert (actual.shape, actual.dtype, actual.flags.writeable) == (expected.shape, np.uint8, True)
    return np.abs(actual.astype(int) - expected).mean()


@pytest.mark.parametrize(
    "case",
    ["JPEG RGB", "JPEG CMYK", "PNG RGBA", "PNG P", "WEBP RGB", "AVIF RGB", "TIFF CMYK", "BMP RGB", "PPM RGB", "GIF P"],
)
def test_formats_are_known_by_content(tmp_path, case):
    kind, mode = case.split()
    path = tmp_path / "photo é 100%.mp4"
    path.write_bytes(saved(PICTURE.quantize() if mode == "P" else PICTURE.convert(mode), kind))
    assert is_photo(path)
    assert difference(read_photo(path), CARD) < 4


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_exif_orientation_comes_upright(kind, orientation):
    rgb = CARD[..., ::-1]
    across = rgb.swapaxes(0, 1)
    stored = [rgb, rgb[:, ::-1], rgb[::-1, ::-1], rgb[::-1], across, across[::-1], across[::-1, ::-1], across[:, ::-1]]
    exif = Image.Exif()
    exif[0x0112] = orientation
    assert difference(read_photo(saved(Image.fromarray(stored[orientation - 1]), kind, exif=exif)), CARD) < 4


@pytest.mark.parametrize(("kind", "gain"), [("PPM", 1), ("PNG", 257), ("TIFF", 257), ("PPM", 257), ("TIFF", 16)])
def test_grey_stays_grey_at_any_depth(kind, gain):
    grey = np.tile(np.arange(256, dtype=np.uint8), (8, 1))
    stored = grey if gain == 1 else grey.astype(np.uint16) * gain
    assert difference(read_photo(saved(Image.fromarray(stored), kind)), grey) < 1


def test_heic_comes_upright():
    path = Path(__file__).with_name("colour_card_turned.heic")
    assert is_photo(path)
    assert difference(read_photo(path), CARD) < 4


def test_a_large_photo_is_exact():
    noise = np.random.default_rng(0).integers(0, 256, (301, 203, 3), np.uint8)
    assert difference(read_photo(saved(Image.fromarray(noise[..., ::-1]), "BMP")), noise) == 0


def test_transparent_parts_are_white():
    assert (read_photo(saved(Image.new("RGBA", (4, 4), (200, 0, 0, 0)), "PNG")) == 255).all()


def test_an_animated_gif_is_a_video_and_a_jpeg_with_a_preview_is_not(tmp_path):
    flipped = PICTURE.rotate(180)
    PICTURE.save(tmp_path / "a.gif", save_all=True, append_images=[flipped], duration=100)
    assert not is_photo(tmp_path / "a.gif")
    with Video(parse_source(tmp_path / "a.gif")) as video:
        frames = list(video)
    assert [frame.time_s for frame in frames] == [0, 0.1]
    assert difference(frames[0].image(), CARD) < 4
    PICTURE.save(tmp_path / "a.jpg", "MPO", save_all=True, append_images=[flipped])
    assert is_photo(tmp_path / "a.jpg")
    assert difference(read_photo(tmp_path / "a.jpg"), CARD) < 4


def test_bad_photos_get_their_cause(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pi_heif", None)
    jpeg = saved(PICTURE, "JPEG")
    heic = b"\0\0\0\x18ftypheic\0\0\0\0mif1heic"
    causes = {
        b"": "empty",
        b"words": "not a JPEG",
        jpeg[:-300]: "cut short",
        jpeg[:9]: "cut short",
        heic: "pip install pi-heif",
    }
    for data, cause in causes.items():
        with pytest.raises(SourceError, match=cause):
            read_photo(data)
    with pytest.raises(SourceError, match=r"gone\.jpg: no such file"):
        read_photo(tmp_path / "gone.jpg")


@pytest.mark.parametrize(
    ("size", "cause"), [((16384, 12288), "cut short"), ((17000, 17000), "million"), ((10**5,) * 2, "million")]
)
def test_the_limit_is_above_phones_and_is_checked_from_the_header(size, cause):
    png = saved(Image.new("1", (8, 8)), "PNG")
    header = b"IHDR" + struct.pack(">II", *size) + png[24:29]
    with pytest.raises(SourceError, match=cause):
        read_photo(png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:43])


def test_scrambled_photos_give_pixels_or_one_line(tmp_path):
    random = np.random.default_rng(2)
    outcomes = set()
    for kind in ("JPEG", "PNG", "WEBP", "TIFF", "GIF", "AVIF"):
        clean = np.frombuffer(saved(PICTURE.resize((16, 16)), kind), np.uint8)
        for _ in range(30):
            data = clean.copy()
            data[random.integers(0, len(data), 3)] = random.integers(0, 8, 3)
            data.tofile(tmp_path / "scrambled")
            try:
                is_photo(tmp_path / "scrambled")
                outcomes.add(read_photo(tmp_path / "scrambled").dtype.name)
            except SourceError as error:
                outcomes.add(str(error).count("\n"))
    assert outcomes == {"uint8", 0}


@pytest.mark.parametrize(
    ("name", "size"), [("cmyk.jpg", (100, 100)), ("exif_rotated.jpg", (1800, 1200)), ("face.webp", (128, 128))]
)
def test_ordinary_photos(name, size):
    path = reference(f"data/ordinary/{name}")
    assert is_photo(path)
    assert read_photo(path).shape == (*size, 3)
