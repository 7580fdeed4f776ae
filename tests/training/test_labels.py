import json
import lzma

import cv2
import numpy as np
import pytest
from PIL import Image

from facevote.errors import FacevoteError
from training.examples import collage_example, photo_example
from training.labels import read_labels

GOOD = '{"file": "café 1.png", "faces": [[10, 20, 30, 40], [1, 2, 3, 4, 1]]}'


@pytest.fixture
def labelled(tmp_path):
    """Reads a label file with the given content, beside a black photo of 200×100."""
    cv2.imwrite(tmp_path / "café 1.png", np.zeros((100, 200, 3), np.uint8))

    def read(content, name="labels.jsonl"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_labels(tmp_path / name, tmp_path)

    return read


@pytest.mark.parametrize(
    ("content", "name"),
    [(GOOD, "a.jsonl"), (f"\ufeff{GOOD}\r\n\r\n", "a.jsonl"), (lzma.compress(GOOD.encode()), "a.jsonl.xz")],
    ids=["plain", "as Notepad saves it", "compressed"],
)
def test_a_file_reads_the_same_however_it_was_saved(labelled, content, name):
    (label,) = labelled(content, name)
    assert label.photo.is_file()
    assert label.faces[:, :5].tolist() == [[10, 20, 30, 40, 0], [1, 2, 3, 4, 1]]
    assert np.isnan(label.faces[:, 5:]).all()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("photo.jpg,1,2,3,4", "JSON is malformed"),
        ('{"faces": []}', "missing required field `file`"),
        ('{"file": "a.png"}', 'give either "faces"'),
        ('{"file": "a.png", "boxes": []}', "unknown field `boxes`"),
        ('{"file": "a.png", "faces": [1, 2, 3, 4]}', "Expected `array`"),
        ('{"file": "a.png", "faces": [[1, 2, 3]]}', "face 1 has 3 values"),
        ('{"file": "a.png", "faces": [[1, 2, 30, 40, 0.93]]}', "0.93 as its fifth value"),
        ('{"file": "a.png", "faces": [[0.5, 0.5, 0.1, 0.2]]}', "in pixels"),
        ('{"file": "a.png", "faces": [[50, 50, -10, 20]]}', "-10 by 20"),
        ('{"file": "a.png", "faces": [], "weight": 0}', "weight"),
        ('{"file": "a.png", "faces": []}', "there is no .*a.png"),
        ('{"file": "labels.jsonl", "faces": []}', "is not a picture"),
        ('{"file": "café 1.png", "faces": [], "zoom": [0.1, 0.1]}', "under 16 px"),
        ('{"file": "café 1.png", "faces": [[20, 150, 30, 30]]}', "outside the 200×100 photo"),
    ],
)
def test_a_bad_line_is_named_with_its_cause(labelled, line, cause):
    with pytest.raises(FacevoteError, match=rf"labels.jsonl, line 3: .*{cause}[^\n]*$"):
        photo_example(labelled(f"{GOOD}\n\n{line}")[1], upright=True)


@pytest.mark.parametrize(("content", "cause"), [("\n", "names no photo"), (GOOD.encode("utf-16"), "as UTF-8")])
def test_a_bad_file_is_named_with_its_cause(labelled, content, cause):
    with pytest.raises(FacevoteError, match=cause):
        labelled(content)


def test_boxes_refer_to_the_upright_photo_and_follow_the_zoom(labelled, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (200, 100)).save(tmp_path / "phone.jpg", exif=exif)
    (label,) = labelled('{"file": "phone.jpg", "faces": [[20, 150, 30, 30]], "zoom": [0.5, 2]}')
    example = photo_example(label, upright=True)
    assert cv2.imdecode(example.jpeg, cv2.IMREAD_GRAYSCALE).shape == (400, 50)
    assert example.faces[0, :4].tolist() == [10, 300, 15, 60]


def test_a_collages_boxes_lie_on_its_portraits(labelled, tmp_path):
    cv2.imwrite(tmp_path / "white.png", np.full((60, 60, 3), 255, np.uint8))
    scenery, portrait = labelled(GOOD + "\n" + json.dumps({"file": "white.png", "face": [15, 15, 30, 30]}))
    example = collage_example(4, [portrait], [scenery], upright=True)
    image = cv2.imdecode(example.jpeg, cv2.IMREAD_GRAYSCALE)
    assert [image[y : y + h, x : x + w].min() > 200 for x, y, w, h in example.faces[:, :4].astype(int)] == [True] * 8
