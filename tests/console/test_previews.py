import cv2
import numpy as np
import pytest

from facevote.vision.planes import Planes
from facevote_services.tracker.views import preview
from tests.support.clips import colour_card


@pytest.mark.parametrize(
    ("size", "longest_px", "shown"),
    [
        ((640, 360), 640, (640, 360)),
        ((640, 360), 384, (384, 216)),
        ((360, 640), 480, (270, 480)),
        ((6, 2), 640, (6, 2)),
    ],
)
def test_a_preview_keeps_its_shape_and_is_never_enlarged(size, longest_px, shown):
    assert decoded(preview(Planes.from_image(colour_card(size)), [], longest_px)).shape[1::-1] == shown


def test_a_preview_keeps_colours_black_and_white():
    image = colour_card((640, 360))
    image[:96, :96], image[-96:, -96:] = 0, 255
    error = cv2.absdiff(decoded(preview(Planes.from_image(image), [], 640)), image)
    assert max(error.mean(), error[:80, :80].max(), error[-80:, -80:].max()) < 3


def decoded(jpeg):
    return cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)
