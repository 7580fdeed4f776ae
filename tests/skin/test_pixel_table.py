import lzma

import pytest

from facevote.errors import FacevoteError
from facevote.skin.lines import read_lines
from facevote.skin.pixel_table import read_pixel_table
from tests.support.needs import reference


def read(tmp_path, text, order=None):
    (path := tmp_path / "pixels.csv").write_bytes(text.encode())
    return read_pixel_table(path, read_lines(path), order)


@pytest.mark.parametrize(
    ("text", "order"),
    [
        ("r,g,b,label\n200,150,120,1\n10,20,30,0\n", None),
        ("\ufeffBlue;Green;Red;Skin\r\n120,0;150,0;200,0;TRUE\r\n\r\n30;20;10;FALSE\r\n;;;\r\n", None),
        ('Survey of 2024\n\n"","class","R","G","B"\n0,skin,200,150,120\n1,Non-skin,10,20,30', None),
        ("sep=;\nx;y;r;g;b;label\n4;5;200;150;120;yes\n4;6;10;20;30;no", "rgb"),
        ("120\t150\t200\t1\n30\t20\t10\t2\n", "bgr"),
        ("# r g b label\n2.000e+02 1.5e+02 1.2e+02 1.0e+00\n# dark\n10  20  30  0\n", None),
        ("a,b,c,d\n200, 150, 120, 1\n10, 20, 30, 0", "rgb"),
    ],
)
def test_tables_as_they_are_saved(tmp_path, text, order):
    samples = read(tmp_path, text, order)
    assert (samples.skin.tolist(), samples.other.tolist()) == ([[200, 150, 120]], [[10, 20, 30]])


@pytest.mark.parametrize(
    ("text", "order", "cause"),
    [
        ("200,150,120,1\n10,20,30,0", None, "--order rgb or --order bgr"),
        ("r,g,b,label\n200,150,120,1\n10,20,30,0", "bgr", "header gives the order rgb"),
        ("r,g,b,label\n200,150,120,1\n10,20,300,0", None, "line 3: '300'"),
        ("0.8,0.6,0.5,1\n0,0,0,0\n1,1,1,1", "rgb", "line 1: '0.8'"),
        ("r,g,b,label\n200,150,120,1\n10,20", None, "line 3: does not have 4"),
        ("7,200,150,120,1\n8,10,20,30,0", "rgb", "line 1: does not have 4"),
        ("r,g,b,label\n200,150,120,1\n10,20,30,hair", None, "'hair' is unknown"),
        ("r,g,b,label\n200,150,120,1\n1,2,3,0\n1,2,3,2", None, "both 0 and 2"),
        ("r,g,b,label\n200,150,120,1", None, "non-skin class is empty"),
        ("r,g,b,label\n200,150,120,0", None, "the skin class is empty"),
        ("r,g,b,non_skin\n200,150,120,0", None, "name one column each"),
        ("r,g,b,label\n#DIV/0!,150,120,1\n10,20,30,0", None, "line 2: '#DIV/0!'"),
        ("", "rgb", "no rows"),
    ],
)
def test_unclear_tables_are_refused_by_cause(tmp_path, text, order, cause):
    with pytest.raises(FacevoteError, match=cause):
        read(tmp_path, text, order)


def test_the_uci_table_is_read_as_published():
    path = reference("data/labels/uci_skin.txt.xz")
    samples = read_pixel_table(path, lzma.decompress(path.read_bytes()).decode().splitlines()[::50], "bgr")
    red, green, blue = samples.skin.mean(axis=0)
    assert red > green > blue
    assert samples.skin_share == pytest.approx(50_859 / 245_057, abs=0.001)
