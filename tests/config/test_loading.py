import pytest

from facevote.config.camera import CameraConfig
from facevote.config.loading import MAX_CONFIG_BYTES, load_config, validate
from facevote.errors import ConfigError

CLEAN = """
[http]
port = 9000

[[cameras]]
name = "玄関 café"
source = "rtsp://127.0.0.1/door"
password = "hunter2"
zones = [{name = "mat", polygon = [[0, 0], [1, 0], [0.5, 1]]}]
"""


def load(tmp_path, content):
    path = tmp_path / "facevote.toml"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return load_config(path)


@pytest.mark.parametrize(
    "saved",
    [CLEAN.replace("\n", "\r\n").encode("utf-8-sig"), CLEAN.replace("é", "e\u0301"), CLEAN.replace("9000", '"9000"')],
    ids=["on Windows", "with a combining accent", "with a quoted number"],
)
def test_a_file_as_users_save_it_reads_as_a_clean_one(tmp_path, saved):
    config = load(tmp_path, saved)
    assert config == load(tmp_path, CLEAN)
    assert (config.http.port, config.cameras[0].name) == (9000, "玄関 café")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("source", "sorce"), r"cameras\[0\]\.sorce: unknown key; did you mean 'source'\?"),
        (CLEAN.replace("polygon", "poligon"), r"cameras\[0\]\.zones\[0\]\.poligon: .*'polygon'"),
        (CLEAN.replace("[[cameras]]", "[[camera]]"), "did you mean 'cameras'"),
        (CLEAN.replace("[[cameras]]", "[cameras]"), r"\[\[cameras\]\]"),
        (CLEAN.replace("[0.5, 1]", "[320, 360]"), r"polygon\[2\]\[0\]: .*less than or equal to 1"),
        (CLEAN + CLEAN.split("9000")[1], "2 cameras are named"),
        (CLEAN.encode("utf-16"), "save it as UTF-8"),
        (CLEAN + r'skin_model = "C:\Users\me"', "single quotes"),
        (CLEAN.replace('"hunter2"', '{env = "FACEVOTE_NOT_SET"}'), "FACEVOTE_NOT_SET is not set"),
        (CLEAN.replace('"hunter2"', "“hunter2”"), "curly quotes"),
        (CLEAN.replace("= 9000", "=\xa09000"), "no-break space"),
        ("#" * (MAX_CONFIG_BYTES + 1), "limit"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_mistake_gets_one_line_with_its_place_and_no_password(tmp_path, content, message):
    with pytest.raises(ConfigError, match=message) as raised:
        load(tmp_path, content)
    assert "\n" not in str(raised.value) and "hunter2" not in str(raised.value)


def test_secrets_come_from_the_environment_or_a_file_beside_the_config(tmp_path, monkeypatch):
    monkeypatch.setenv("DOOR_PASSWORD", "hunter2")
    (tmp_path / "door.txt").write_bytes(b"\xef\xbb\xbfhunter2\r\n")
    for reference in ('{env = "DOOR_PASSWORD"}', '{file = "door.txt"}'):
        (camera,) = load(tmp_path, CLEAN.replace('"hunter2"', reference)).cameras
        assert camera.password_text == "hunter2"
        assert "hunter2" not in repr(camera) + camera.model_dump_json()
        assert CameraConfig.model_validate_json(camera.to_stored()) == camera


def test_only_a_config_file_may_look_up_a_secret():
    with pytest.raises(ConfigError, match="password"):
        validate(CameraConfig, {"name": "door", "source": "0", "password": {"env": "PATH"}})


def test_a_camera_index_may_be_a_number_and_a_file_lies_beside_the_config(tmp_path):
    (tmp_path / "clip.mp4").touch()
    webcam, clip = load(tmp_path, 'cameras = [{name = "a", source = 0}, {name = "b", source = "clip.mp4"}]').cameras
    assert webcam.source.get_secret_value() == "0"
    assert clip.source.get_secret_value() == str(tmp_path / "clip.mp4")
