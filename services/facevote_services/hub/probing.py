"""Trying a camera's settings, for the API and for the command line."""

from typing import Any

import msgspec

from facevote.config.camera import CameraConfig
from facevote_services.hub.camera_input import source_of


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
    from facevote.media.video import ReadOptions

    source = source_of(camera)
    options: dict[str, Any] = camera.model_dump(
        include={"transport", "verify_tls", "ca_file", "timeout_s", "hardware_decoder"}
    )
    found = probe(source, ReadOptions(**options))
    info = found.info
    return Probed(source.display, info.codec, info.width, info.height, info.fps, None if camera.privacy else found.jpeg)
