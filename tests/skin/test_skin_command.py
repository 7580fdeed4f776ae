import json
import sys

import av
import cv2
import numpy as np
import pytest

from facevote.skin.screen import Features
from facevote.skin.table import SkinTable
from facevote_services.cli.main import main
from tests.support.needs import reference

SKIN, WALL = (125, 150, 200), (130, 90, 70)
MASKS = "--photos photos --masks masks"


@pytest.fixture
def skin(monkeypatch, capsys, tmp_path):
    """Runs `facevote skin` in a folder of two labelled photos, and gives its output or its message."""
    monkeypatch.chdir(tmp_path)
    for folder in ("photos", "masks"):
        (tmp_path / folder).mkdir()
    (tmp_path / "photos/.DS_Store").write_bytes(b"\0")
    for name, white in (("a", 255), ("b", 1)):
        cv2.imwrite(f"photos/{name}.jpg", photo(white))
        cv2.imwrite(f"masks/{name}.png", np.pad(np.full((50, 40), white, np.uint8), ((20, 51), (30, 31))))

    def run(line, *more, fails=False):
        monkeypatch.setattr(sys, "argv", ["facevote", "skin", *line.split(), *map(str, more)])
        with pytest.raises(SystemExit) as stop:
            main()
        assert bool(stop.value.code) == fails, stop.value.code
        return stop.value.code if isinstance(stop.value.code, str) else capsys.readouterr().out

    return run


def photo(seed, face=SKIN):
    image = np.full((121, 101, 3), WALL, np.float32)
    image[20:70, 30:70] = face
    return np.random.default_rng(seed).normal(image, 4).astype(np.uint8)


@pytest.mark.parametrize("data", [MASKS, "--photos photos --faces faces.jsonl", "--pixels pixels.csv"])
def test_train_then_evaluate(skin, tmp_path, data):
    (tmp_path / "faces.jsonl").write_text('{"source": "a.jpg", "faces": [{"box": [30, 20, 40, 50]}]}\n\n')
    (tmp_path / "pixels.csv").write_text("r,g,b,label\n200,150,125,1\n70,90,130,0\n")
    assert "histogram of 16 bins in lab" in skin(f"train {data} --space LAB --model histogram --bins 16 -o m.npz")
    figures = json.loads(skin(f"evaluate m.npz {MASKS} --json"))
    assert figures["equal_error_rate"] < 0.02
    assert figures["found"] > 0.9 > 0.05 > figures["false_positives"]


def test_the_prior_can_be_skins_share_of_the_data(skin):
    ratio = (121 * 101 - 2000) / 2000
    assert f"likelihood ratio {ratio:.3g} " in skin(f"train {MASKS} --model gaussian --prior data -o m.npz")


@pytest.mark.parametrize("line", [f"evaluate {MASKS} --roc out.png", f"plot {MASKS} -o out.png", "plot -o out.png"])
def test_plots_have_coloured_curves(skin, line):
    pytest.importorskip("matplotlib")
    skin(line)
    assert (np.ptp(cv2.imread("out.png"), axis=2) > 30).sum() > 50


def test_the_mask_of_a_photo_is_its_size(skin):
    skin("mask photos/a.jpg out.png")
    assert np.mean(cv2.imread("out.png", 0) == cv2.imread("masks/a.png", 0)) > 0.98


def test_the_mask_of_a_video_keeps_its_size_frames_and_times(skin):
    times_ms = [0, 40, 50, 300, 340, 1500]
    with av.open("in.mkv", "w") as video:
        stream = video.add_stream("ffv1", 1000, width=101, height=121, pix_fmt="yuv444p")
        for time_ms in times_ms:
            frame = av.VideoFrame.from_ndarray(photo(time_ms), "bgr24")
            frame.pts = time_ms
            video.mux(stream.encode(frame))
        video.mux(stream.encode())
    skin("mask in.mkv out.mp4")
    with av.open("out.mp4") as video:
        frames = list(video.decode(video=0))
    assert [round(1000 * frame.time) for frame in frames] == times_ms
    for frame in frames:
        assert np.mean((frame.to_ndarray(format="gray") > 127) == (cv2.imread("masks/a.png", 0) > 0)) > 0.98


def test_adapting_finds_a_face_in_blue_light(skin):
    with av.open(str(reference("data/video/newsreader.mp4"))) as video:
        image = next(video.decode(video=0)).to_ndarray(format="bgr24")
    cv2.imwrite("blue.png", cv2.transform(image, np.diag([1.0, 0.85, 0.65])))
    cv2.imwrite("plain.png", image)
    for line in ("plain.png truth.png", "blue.png fixed.png", "blue.png adapted.png --adapt"):
        skin(f"mask {line}")
    truth, fixed, adapted = (cv2.imread(f"{name}.png", 0) > 0 for name in ("truth", "fixed", "adapted"))
    assert adapted[truth].mean() > fixed[truth].mean() + 0.2


@pytest.mark.parametrize(
    ("mask", "cause"),
    [
        (np.zeros((60, 50)), "the mask is 50×60, but a.jpg is 101×121"),
        (np.zeros((121, 101)), "the skin class is empty"),
        (np.full((121, 101), 255), "the non-skin class is empty"),
        (np.indices((121, 101)).sum(axis=0), "more than two shades"),
    ],
)
def test_bad_masks_are_refused_by_cause(skin, tmp_path, mask, cause):
    for name in "ab":
        cv2.imwrite(f"masks/{name}.png", mask.astype(np.uint8))
    assert cause in skin(f"train {MASKS} -o m.npz", fails=True)
    assert cause in skin(f"evaluate {MASKS}", fails=True)
    assert not (tmp_path / "m.npz").exists()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("train -o m.npz", "one kind of labelled pixels"),
        (f"train {MASKS} -o m.npz --space cmyk", "choose from rgb"),
        (f"train {MASKS} -o m.npz --prior 10", "not a probability"),
        (f"train {MASKS} -o m.npz --threshold nan", "not a ratio"),
        (f"train {MASKS} -o m.npz --prior 0.1 --threshold 2", "give one of them"),
        (f"train {MASKS} -o absent/m.npz", "folder does not exist"),
        (f"train {MASKS} -o photos/a.jpg", "end its name in .npz"),
        ("train --pixels photos/a.jpg -o m.npz", "not UTF-8 text"),
        (f"evaluate photos/a.jpg {MASKS}", "not a skin table"),
        ("mask photos/a.jpg photos/../photos/a.jpg", "also an input"),
        ("mask photos/a.jpg out.mp4", "a photo cannot be written under this name"),
        ("screen train photos masks -o s.npz", "has 2 photos"),
        ("screen train photos . -o s.npz", "in both classes"),
    ],
)
def test_mistakes_get_one_line(skin, line, cause):
    message = skin(line, fails=True)
    assert cause in message
    assert "\n" not in message


def test_the_seven_features():
    image = np.full((100, 200, 3), WALL, np.uint8)
    image[10:50, 10:50] = image[60:80, 100:120] = SKIN
    features = Features.of(image, SkinTable.shipped())
    assert features._replace(mean_likelihood=1) == (0.1, 1, 1600, 2, 0, 100, 200)
    assert features.mean_likelihood > 0.8
    unseen = SkinTable(SkinTable.shipped().log_odds, np.zeros_like(SkinTable.shipped().seen))
    assert Features.of(image, unseen).novel_share == 1


def test_a_screen_tells_frames_with_people_from_frames_without(skin, tmp_path):
    clips = {
        "people": ["video/newsreader.mp4", "video/talker.mpg"],
        "empty": ["noface/motorway.mp4", "noface/tree.avi"],
    }
    for folder, names in clips.items():
        for part in (folder, f"later/{folder}"):
            (tmp_path / part).mkdir(parents=True)
        for clip, name in enumerate(names):
            with av.open(str(reference(f"data/{name}"))) as video:
                for index, frame in zip(range(31), video.decode(video=0), strict=False):
                    if index < 4 or index == 30:
                        image = frame.to_ndarray(format="bgr24", width=160, height=120)
                        cv2.imwrite(f"{'later/' * (index == 30)}{folder}/{clip}{index}.png", image)
    assert "flags 100.0% of positive and 0.0% of negative" in skin("screen train people empty -o s.npz")
    lines = [json.loads(line) for line in skin("screen apply s.npz absent.jpg later --json", fails=True).splitlines()]
    assert [(line["source"].split("/")[1], line["flagged"]) for line in lines] == [("empty", False)] * 2 + [
        ("people", True)
    ] * 2
