import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from facevote.errors import FacevoteError
from facevote.skin import grid
from facevote.skin.adaptation import Adaptation, SkinAdapter
from facevote.skin.table import SkinTable
from facevote.vision.planes import Planes

TABLE = SkinTable.shipped()
BOX = (40, 40, 40, 50)
SKIN, BLUE_LIT_SKIN, WOOD, WALL, GREEN = (200, 150, 125), (150, 150, 170), (175, 125, 75), (70, 90, 130), (20, 220, 30)


def scene(face, background=WALL):
    image = np.full((120, 120, 3), background[::-1], np.uint8)
    image[40:90, 40:80] = face[::-1]
    return Planes.from_image(image)


def likelihood(colour, adaptation=None):
    return int(TABLE.likelihood(grid.planes_of(np.array([colour], np.uint8)), adaptation)[0, 0])


def adapted(*scenes):
    adapter = SkinAdapter(TABLE)
    for time_s, planes in enumerate(scenes):
        adapter.observe(planes, BOX, time_s)
    return adapter.adaptation


def test_the_shipped_table_knows_light_and_dark_skin():
    for colour in [(240, 200, 180), SKIN, (160, 110, 80), (110, 70, 50), (80, 52, 42)]:
        assert likelihood(colour) >= 128, colour
    for colour in [(0, 0, 0), (128, 128, 128), (255, 255, 255), (255, 0, 0), WALL, GREEN]:
        assert likelihood(colour) < 64, colour


def test_a_view_gives_the_same_map_as_the_whole():
    planes = Planes.from_image(np.random.default_rng(0).integers(0, 256, (64, 96, 3), np.uint8))
    whole = TABLE.likelihood(planes)
    assert whole.shape == (32, 48)
    assert np.array_equal(TABLE.likelihood(planes.cropped((10, 20, 32, 16))), whole[10:18, 5:21])
    assert np.array_equal(TABLE.likelihood(Planes(planes.luma, np.asfortranarray(planes.chroma))), whole)
    assert TABLE.likelihood(planes.cropped((200, 0, 8, 8))).shape == (4, 0)


def test_a_table_survives_saving(tmp_path):
    TABLE.save(tmp_path / "no suffix")
    loaded = SkinTable.load(tmp_path / "no suffix")
    assert np.array_equal(loaded.log_odds, TABLE.log_odds)
    assert loaded.description == TABLE.description


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": 2}, "version 2"),
        ({"kind": "skin screen"}, "holds a skin screen"),
        ({"steps": np.zeros(3)}, "damaged"),
        ({"steps": np.full(grid.SHAPE, "text")}, "damaged"),
        ({"description": np.array(None, object)}, "damaged"),
    ],
)
def test_other_model_files_are_refused_by_cause(tmp_path, change, cause):
    np.savez(tmp_path / "model.npz", **{"kind": "skin table", "version": 1} | TABLE.to_arrays() | change)
    with pytest.raises(FacevoteError, match=cause):
        SkinTable.load(tmp_path / "model.npz")


@pytest.mark.parametrize("length", [0, 3, 2000])
def test_a_file_cut_short_is_refused(tmp_path, length):
    TABLE.save(path := tmp_path / "model.npz")
    path.write_bytes(path.read_bytes()[:length])
    with pytest.raises(FacevoteError, match="damaged"):
        SkinTable.load(path)


def test_adaptation_follows_a_colour_cast_and_rides_in_a_message():
    adaptation = msgspec.msgpack.decode(msgspec.msgpack.encode(adapted(scene(BLUE_LIT_SKIN))), type=Adaptation)
    assert likelihood(BLUE_LIT_SKIN) < 64 < 192 < likelihood(BLUE_LIT_SKIN, adaptation)
    assert likelihood(WALL, adaptation) < 64


def test_adaptation_tells_faces_from_wood_and_keeps_other_skin_tones():
    adaptation = adapted(scene(SKIN))
    assert likelihood(WOOD, adaptation) < likelihood(WOOD)
    assert likelihood((110, 70, 50), adaptation) >= 128


@pytest.mark.parametrize("planes", [scene(WOOD, WOOD), scene((120, 120, 120)), scene(GREEN)])
def test_background_grey_and_impossible_colours_teach_nothing(planes):
    assert adapted(*[planes] * 50) is None
    assert adapted(scene(SKIN), *[planes] * 50) == adapted(scene(SKIN))


def test_a_covered_face_teaches_nothing():
    planes = scene(SKIN)
    planes.chroma[32:45, 20:40] = (140, 115)
    assert adapted(planes) is None


def test_a_slow_fade_cannot_lead_it_away():
    fade = [scene(tuple(colour)) for colour in np.linspace(SKIN, GREEN, 300).astype(int)]
    assert likelihood(GREEN, adapted(*fade)) < 8


def test_a_few_odd_faces_do_not_move_it_but_a_change_of_light_does():
    steady = [scene(SKIN)] * 12
    assert likelihood(BLUE_LIT_SKIN, adapted(*steady, *[scene(BLUE_LIT_SKIN)] * 3)) < 128
    assert likelihood(BLUE_LIT_SKIN, adapted(*steady, *[scene(BLUE_LIT_SKIN)] * 16)) > 192


def test_old_faces_are_forgotten():
    adapter = SkinAdapter(TABLE)
    for time_s in range(10):
        adapter.observe(scene(SKIN), BOX, time_s)
    adapter.observe(scene(BLUE_LIT_SKIN), BOX, 3600)
    assert adapter.adaptation == adapted(scene(BLUE_LIT_SKIN))


@settings(derandomize=True, deadline=None, max_examples=100, database=None)
@given(
    st.tuples(*[st.integers(0, 255)] * 3),
    st.just(BOX) | st.tuples(st.floats(-200, 200), st.floats(-200, 200), st.floats(0, 300), st.floats(0, 300)),
)
def test_no_face_makes_grey_into_skin_or_rules_out_clear_skin(colour, box):
    adapter = SkinAdapter(TABLE)
    adapter.observe(scene(colour), box, 0)
    assert all(likelihood((grey,) * 3, adapter.adaptation) < 128 for grey in range(0, 256, 15))
    assert likelihood(SKIN, adapter.adaptation) >= 128
