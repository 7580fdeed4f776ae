"""Trying a camera's settings, for the API and for the command line."""

import msgspec

from facevote.config.camera import CameraConfig


class Probed(msgspec.Struct):
    """What a source shows. `jpeg` is an early frame, in base64; a camera with `privacy` gives none."""

    source: str
    codec: str
    width: int | None
    height: int | None
    fps: float | None
    jpeg: bytes | None


def probe_camera(camera: CameraConfig) -> Probed:
    from facevote.media.probe import probe

    source = camera.parsed_source()
    found = probe(source, camera.read_options())
    info = found.info
    return Probed(source.display, info.codec, info.width, info.height, info.fps, None if camera.privacy else found.jpeg)
