"""The live boxes of one camera."""

from collections.abc import Iterator
from urllib.parse import quote

import msgspec

from facevote.client.service import Service
from facevote.faces import FrameFaces
from facevote.wire.public import DEFAULT_URL


def watch_boxes(camera: str, url: str = DEFAULT_URL, token: str | None = None) -> Iterator[FrameFaces]:
    """The faces of each analysed frame, until the camera is removed or the service stops. A slow reader misses some."""
    for line in Service(url, token).lines(f"/api/cameras/{quote(camera, safe='')}/boxes"):
        if line.startswith(b"data: "):
            yield msgspec.json.decode(line.removeprefix(b"data: "), type=FrameFaces)
