"""One face, saved in every usual way, through the commands and the service."""

import json
import os
import subprocess

import cv2
import numpy as np
import pytest
from PIL import Image

from facevote.media.address import parse_source
from facevote.media.photo import is_photo, read_photo
from facevote.media.video import Video
from tests.support.clips import write_clip
from tests.support.needs import program, wait_until
from tests.support.scenes import scene
from tests.support.service import Service

# Off the centre, so that no turn or mirror image leaves it in place.
PICTURE = scene(("collins", 100, 70, 60), size=(320, 180))
X264 = "-c:v libx264 -preset ultrafast"
X265 = "-c:v libx265 -preset ultrafast -x265-params log-level=none:pools=none"
VIDEOS = {
    "grey.mp4": f"{X264} -pix_fmt gray",
    "full_range.mp4": f"{X264} -vf scale=out_range=pc:out_color_matrix=bt709 -color_range pc -colorspace bt709",
    "odd.mkv": f"{X264} -vf format=yuv444p,pad=321:181",
    "interlaced.ts": f"{X264} -vf setfield=tff -flags +ildct+ilme",
    "narrow_pixels.ts": f"{X264} -vf scale=480:180,setsar=2/3",
    "wide_pixels.mpg": "-c:v mpeg2video -q:v 2 -vf scale=240:180,setsar=4/3",
    "10_bits.mov": f"{X265} -pix_fmt yuv420p10le -tag:v hvc1",
    "raw.h264": X264,
    "raw.hevc": X265,
    "raw.mjpeg": "-q:v 3",
    "vp9.webm": "-c:v libvpx-vp9 -deadline realtime -vf format=yuv444p,pad=321:181,format=yuv420p",
    "av1.mp4": "-c:v libaom-av1 -usage realtime -cpu-used 8 -pix_fmt yuv420p10le",
    "mjpeg.avi": "-c:v mjpeg -q:v 3 -pix_fmt yuvj422p",
    "wmv2.wmv": "-c:v wmv2 -q:v 3",
    "animated.gif": "-filter_complex split[a][b];[a]palettegen[p];[b][p]paletteuse",
}
MODES = {"cmyk.jpg": "CMYK", "grey.jpg": "L", "palette.png": "P", "alpha.png": "RGBA", "cmyk.tif": "CMYK"}
MODES |= {"rgb.webp": "RGB", "rgb.avif": "RGB", "rgb.bmp": "RGB", "still.gif": "P"}
# What a camera stores for each EXIF orientation from 2 to 8.
STORED = ["FLIP_LEFT_RIGHT", "ROTATE_180", "FLIP_TOP_BOTTOM", "TRANSPOSE", "ROTATE_90", "TRANSVERSE", "ROTATE_270"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("formats")
    plain = write_clip(folder / "plain.mp4", [PICTURE] * 12)
    outputs = [word for name, options in VIDEOS.items() for word in (*options.split(), folder / name)]
    subprocess.run([program("ffmpeg"), "-nostdin", "-v", "error", "-i", plain, *outputs], check=True)
    for turn in (1, 2, 3):
        write_clip(folder / f"turned_{turn}.mov", [np.rot90(PICTURE, -turn)] * 12, rotation=90 * turn)
    image = Image.fromarray(PICTURE[..., ::-1])
    for name, mode in MODES.items():
        image.convert(mode, palette=Image.Palette.ADAPTIVE).save(folder / name)
    cv2.imwrite(os.fspath(folder / "16_bits.tiff"), PICTURE.astype(np.uint16) * 257)
    for orientation, turn in enumerate(STORED, 2):
        exif = Image.Exif()
        exif[0x0112] = orientation
        image.transpose(Image.Transpose[turn]).save(folder / f"exif_{orientation}.jpg", exif=exif)
    return folder


def is_the_face(faces, width, height):
    boxes = [face["box"] for face in faces]
    return (width, height) in ((320, 180), (321, 181)) and boxes == [pytest.approx([77, 40, 46, 60], abs=8)]


def test_detect_finds_it(facevote, folder):
    result = facevote("detect", "--json", folder)
    assert (result.returncode, result.stderr) == (0, "")
    last = {line["source"]: line for line in map(json.loads, result.stdout.splitlines())}
    assert last.keys() == set(map(str, folder.iterdir()))
    assert not [line for line in last.values() if not is_the_face(line["faces"], line["width"], line["height"])]


def test_anonymize_hides_it_and_nothing_else(facevote, folder, tmp_path):
    result = facevote("anonymize", folder, tmp_path, "--effect", "solid")
    assert (result.returncode, result.stderr) == (0, "")
    for source in folder.iterdir():
        (path,) = tmp_path.glob(f"{source.name}*")
        if is_photo(source):
            images = [read_photo(path)]
        else:
            with Video(parse_source(path)) as video:
                images = [frame.image() for frame in video]
            assert len(images) == 12, path
        assert all(image[40:100, 77:123].max() < 24 and image[:178, 180:318].min() > 60 for image in images), path


def test_the_service_finds_it(folder, tmp_path):
    photos = [path for path in folder.iterdir() if is_photo(path)]
    videos = [path for path in folder.iterdir() if path not in photos]
    with Service(tmp_path, "--loop", *videos) as service:
        for path in photos:
            assert is_the_face(**service.http.post("/api/detect", content=path.read_bytes()).json()), path
        wait_until(lambda: len({event["camera"] for event in service.events("face.appeared")}) == len(videos), 90)
        for event in service.events("face.appeared"):
            assert is_the_face([event["face"]], event["width"], event["height"]), event
