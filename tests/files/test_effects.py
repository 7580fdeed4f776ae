import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import facevote
from facevote.effects import hide
from tests.support.scenes import scene

EFFECTS = "blur", "pixelate", "solid"


@pytest.mark.parametrize("effect", EFFECTS)
def test_a_close_up_keeps_no_more_of_the_face_than_a_small_one(effect):
    errors = []
    for size in (40, 400):
        image = scene(("hopper", size, size, size), size=(2 * size, 2 * size))
        hidden = image.copy()
        hide(hidden, [face.box for face in facevote.detect(image)], effect)
        face = np.s_[size // 2 : 3 * size // 2, size // 2 : 3 * size // 2]
        before, after = (cv2.resize(one[face], (16, 16), interpolation=cv2.INTER_AREA) for one in (image, hidden))
        errors.append(cv2.absdiff(before, after).mean())
    assert errors[0] > 15
    assert errors[1] > 0.8 * errors[0]


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    st.tuples(st.integers(-60, 90), st.integers(-60, 90), st.integers(0, 200), st.integers(0, 200)),
    st.sampled_from(EFFECTS),
    st.sampled_from([(50, 70), (50, 70, 3), (1, 1, 3)]),
)
def test_any_box_changes_only_its_surroundings(box, effect, shape):
    image = np.random.default_rng(0).integers(1, 256, shape, np.uint8)
    hidden = image.copy()
    hide(hidden, [box], effect)
    x, y, width, height = box
    rows, columns = np.indices(shape[:2])
    far = np.maximum(abs(columns - x - width / 2), abs(rows - y - height / 2)) > max(width, height) + 1
    assert (hidden[far] == image[far]).all()
    if effect == "solid":
        assert not hidden[max(y, 0) : max(y + height, 0), max(x, 0) : max(x + width, 0)].any()


def test_an_unknown_effect_is_refused():
    with pytest.raises(facevote.FacevoteError, match="blur, pixelate, solid"):
        hide(scene(), [], "swirl")
