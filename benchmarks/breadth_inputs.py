"""The inputs of `benchmarks.breadth`: portraits on a mottled wall, to which nothing was tuned."""

import io
import json
import math
import struct
import zlib
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from facevote.vision.planes import Bytes, Size
from facevote_services.demo.scene import paste, wall
from tests.support.clips import write_clip


def mottled(size: Size) -> Bytes:
    grain = np.random.default_rng(0).integers(0, 50, (size[1] // 12, size[0] // 12), np.uint8)
    return cv2.subtract(wall(size), cv2.cvtColor(cv2.resize(grain, size), cv2.COLOR_GRAY2BGR))


def crowd(background: Bytes, faces: int, time_s: float = 0.0) -> Bytes:
    """Faces in rows that fill the picture, each swaying in its place."""
    image, (height, width) = background.copy(), background.shape[:2]
    columns = math.ceil(math.sqrt(faces * width / height))
    across, down = width / columns, height / math.ceil(faces / columns)
    for index in range(faces):
        row, column = divmod(index, columns)
        x = across * (column + 0.5 + 0.1 * math.sin(math.pi * time_s + index))
        paste(
            image, ("collins", "hopper")[index % 2], x, down * (row + 0.5), round(min(across, down, height / 2) * 0.6)
        )
    return image


def write_photo(path: Path, size: Size, faces: int) -> Path:
    cv2.imwrite(str(path), crowd(mottled(size), faces), [cv2.IMWRITE_JPEG_QUALITY, 90])
    return path


def write_video(path: Path, size: Size, faces: int, seconds: float) -> Path:
    background = mottled(size)
    frames = (crowd(background, faces, index / 25) for index in range(round(25 * seconds)))
    return write_clip(path, frames, options={"preset": "superfast", "crf": "25"})


def write_album(folder: Path, photos: int, faces: int) -> Path:
    """Photos of 640×480, with the masks of their faces in a folder beside them."""
    masks = folder.with_suffix(".masks")
    folder.mkdir()
    masks.mkdir()
    background = mottled((640, 480))
    for index in range(photos):
        image = crowd(background, faces, index / 7) if faces else np.roll(background, 9 * index, 1)
        cv2.imwrite(str(folder / f"{index}.jpg"), image)
        cv2.imwrite(str(masks / f"{index}.png"), (image[..., 2] > image[..., 0].astype(int) + 30) * np.uint8(255))
    return folder


def write_pixel_table(path: Path, rows: int) -> Path:
    random = np.random.default_rng(0)
    skin = random.integers(0, 2, (rows, 1))
    colours = np.where(skin, random.normal((200, 150, 130), 15, (rows, 3)), random.uniform(0, 255, (rows, 3)))
    np.savetxt(path, np.hstack((colours.clip(0, 255), skin)), "%d", ",", header="r,g,b,label", comments="")
    return path


def write_config(path: Path, cameras: int, corners: int = 4) -> Path:
    """Paused cameras, with a zone each."""
    polygon = json.dumps([[index / corners, index % 2] for index in range(corners)])
    entry = '[[cameras]]\nname = "c{}"\nsource = "c.mp4"\npaused = true\nzones = [{{name = "z", polygon = {}}}]\n'
    path.write_text("".join(entry.format(index, polygon) for index in range(cameras)))
    return path


def write_huge_photo(path: Path, side: int) -> Path:
    """A PNG whose header claims a size."""
    Image.new("RGB", (8, 8)).save(file := io.BytesIO(), "PNG")
    data = file.getvalue()
    header = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
    path.write_bytes(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:])
    return path


def write_huge_video(path: Path, side: int) -> Path:
    """Raw video whose header claims a size."""
    path.write_bytes(f"YUV4MPEG2 W{side} H{side} F25:1 Ip C420jpeg\nFRAME\n".encode() + bytes(4096))
    return path
