"""Camera settings that come through the API, which is trusted less than the config file."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from facevote.config.camera import CameraConfig
from facevote.config.loading import validate
from facevote.errors import ConfigError
from facevote.media.address import Source, parse_source

_DEVICE = re.compile(r"\d+|/dev/video\d+|/dev/v4l/by-(id|path)/[^/]+|video=.+")
_PATH_SETTINGS = ("skin_model", "ca_file")


def new_camera(settings: dict[str, Any], folders: Sequence[Path]) -> CameraConfig:
    return _checked({}, settings, folders)


def changed_camera(camera: CameraConfig, changes: dict[str, Any], folders: Sequence[Path]) -> CameraConfig:
    if changes.get("name", camera.name) != camera.name:
        raise ConfigError("name: a camera cannot be renamed; add one with the new name, and remove this one")
    kept, before = msgspec.json.decode(camera.to_stored()), camera.parsed_source()
    source = changes.get("source")
    if source == before.display:
        # A form sends back what it was shown, which lacks the secrets.
        changes = {key: value for key, value in changes.items() if key != "source"}
    elif isinstance(source, str) and _server(parse_source(source)) != _server(before):
        # Otherwise whoever may change a camera could have its password sent to a server of their own.
        kept.pop("password", None)
        kept.pop("username", None)
    return _checked(kept, changes, folders)


def _server(source: Source) -> tuple[str, str] | None:
    if source.kind not in ("rtsp", "http"):
        return None
    scheme, _, rest = source.display.lower().partition("://")
    return scheme, re.split(r"[/?#]", rest)[0]


def _checked(kept: dict[str, Any], changes: dict[str, Any], folders: Sequence[Path]) -> CameraConfig:
    settings = {key: value for key, value in (kept | changes).items() if value is not None}
    for key in _PATH_SETTINGS:
        if isinstance(changes.get(key), str):
            settings[key] = _confined(key, changes[key], folders)
    camera = validate(CameraConfig, settings)
    source = camera.parsed_source()
    if "source" not in changes:
        return camera
    if source.kind == "file" or (source.kind == "device" and not _DEVICE.fullmatch(source.target)):
        return validate(CameraConfig, settings | {"source": _confined("source", source.target, folders)})
    if "***" in source.target.rpartition("@")[2]:
        raise ConfigError("source: *** stands for a hidden part of the address; type the whole address")
    return camera


def _confined(key: str, path: str, folders: Sequence[Path]) -> str:
    """The path with its links resolved. The refusal does not tell whether a file outside the folders exists."""
    real = Path(os.path.realpath(path)) if "\0" not in path else None
    if real is None or not any(real.is_relative_to(folder.resolve()) for folder in folders):
        raise ConfigError(f"{key}: the API may name files only in the folders that http.allowed_folders lists")
    if not os.path.isfile(real):  # noqa: PTH113 - Path.is_file raises on long names
        raise ConfigError(f"{key}: there is no such file on the service's machine")
    return str(real)
