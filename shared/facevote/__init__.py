"""Find and follow faces in photos, videos and camera streams."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

# ONNX Runtime reads this when it is imported, and otherwise sends telemetry.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

if TYPE_CHECKING:
    from facevote.client import subscribe, subscribe_async
    from facevote.detection import Tracker, detect
    from facevote.errors import FacevoteError
    from facevote.events import Event
    from facevote.faces import Face

__all__ = ["Event", "Face", "FacevoteError", "Tracker", "detect", "subscribe", "subscribe_async"]

# Imported on first use, so that a subscriber loads neither OpenCV nor ONNX Runtime.
_MODULES = {
    "Event": "events",
    "Face": "faces",
    "FacevoteError": "errors",
    "Tracker": "detection",
    "detect": "detection",
    "subscribe": "client",
    "subscribe_async": "client",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'facevote' has no attribute {name!r}")
    return getattr(import_module(f"facevote.{_MODULES[name]}"), name)
