"""Where the paper's patterns lie in a face's window. Lengths are in units of its size: the root of its area."""

from facevote.vision.profile import MEAN_LANDMARKS

EYES_APART = MEAN_LANDMARKS[2] - MEAN_LANDMARKS[0]
EYES_ABOVE = -MEAN_LANDMARKS[1]
SIDES = (1.28**-0.5, 1.28**0.5)
"""The width and height of the median frontal face in WIDER FACE, whose boxes the default profile also follows."""

PATTERN_BELOW = 0.52 * EYES_APART - EYES_ABOVE
"""How far the centre of the verifier's pattern lies below the window's, as in CBCL's faces."""
PATTERN_SIDE = 1.9 * EYES_APART

TEMPLATE_SHAPE = (73, 65)
TEMPLATE_BELOW = 0.03
TEMPLATE_FACE_PX = 40 / EYES_APART
"""The size of a face at the templates' own scale, where its eyes are 40 px apart."""
