"""Whether a file is shorter than its own headers say. FFmpeg takes such an end for the real one."""

import os
from typing import IO

_MP4_BOXES = (b"ftyp", b"moov", b"mdat", b"moof", b"free", b"wide", b"skip", b"sidx", b"styp", b"uuid")
_MATROSKA, _MATROSKA_SEGMENT = bytes.fromhex("1a45dfa3"), bytes.fromhex("18538067")
_ASF, _ASF_FILE_PROPERTIES = bytes.fromhex("3026b2758e66cf11"), bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")


def is_truncated(file: IO[bytes]) -> bool:
    """False where the format states no length, as in MPEG-TS, raw streams and recordings made through a pipe."""
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    head = file.read(1 << 16)
    if head[4:8] in _MP4_BOXES:
        return _mp4_length(file) > size
    if head.startswith(b"RIFF"):
        length = int.from_bytes(head[4:8], "little")
        return size < length < 0xFFFFFFFF
    if head.startswith(_MATROSKA) and (field := head.partition(_MATROSKA_SEGMENT)[2][:8]):
        width = 9 - field[0].bit_length()
        unknown = (1 << 7 * width) - 1
        length = int.from_bytes(field[:width]) & unknown
        return length != unknown and length > size
    if head.startswith(_ASF) and len(properties := head.partition(_ASF_FILE_PROPERTIES)[2]) > 72:
        broadcast = properties[72] & 1
        return not broadcast and int.from_bytes(properties[24:32], "little") > size
    return False


def _mp4_length(file: IO[bytes]) -> int:
    size, end = file.seek(0, os.SEEK_END), 0
    while end < size:
        file.seek(end)
        box = file.read(16)
        length = int.from_bytes(box[8:] if box[:4] == b"\0\0\0\1" else box[:4])
        if box[4:8] not in _MP4_BOXES or length < 8:
            break
        end += length
    return end
