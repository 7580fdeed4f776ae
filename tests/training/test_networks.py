import json
import shutil
import sys
from importlib import import_module
from importlib.resources import files

import cv2
import numpy as np
import pytest

import facevote
from benchmarks.scoring import overlaps
from facevote.profiles import MODELS, DefaultProfile
from tests.support.scenes import scene


def run(monkeypatch, command, *arguments):
    monkeypatch.setattr(sys, "argv", [command, *map(str, arguments)])
    import_module(f"training.{command}").main()


def outputs(model, count, height, width):
    import onnxruntime  # After facevote, which turns its telemetry off.

    random = np.random.default_rng(0)
    planes = {
        "luma": random.integers(0, 256, (count, 1, height, width), np.uint8),
        "chroma": random.integers(100, 156, (count, height // 2, width // 2, 2), np.uint8),
    }
    session = onnxruntime.InferenceSession(str(model))
    return dict(zip((output.name for output in session.get_outputs()), session.run(None, planes), strict=True))


def draw_scene(random):
    """A drawn face on a blotchy ground, and its box."""
    image = cv2.resize(random.integers(20, 130, (6, 6, 3), np.uint8), (256, 256))
    radius = int(random.integers(16, 26))
    x, y = random.integers(40, 216, 2).tolist()
    cv2.circle(image, (x, y), radius, (150, 180, 235), cv2.FILLED)
    for dx, dy in ((-1, -1), (1, -1), (0, 1)):
        cv2.circle(image, (x + dx * radius // 3, y + dy * radius // 3), radius // 6, (30, 30, 30), cv2.FILLED)
    return image, [x - radius, y - radius, 2 * radius, 2 * radius]


@pytest.fixture
def labels(tmp_path):
    random = np.random.default_rng(0)
    with (tmp_path / "labels.jsonl").open("w") as lines:
        for number in range(24):
            image, box = draw_scene(random)
            cv2.imwrite(tmp_path / f"{number}.png", image)
            print(json.dumps({"file": f"{number}.png", "faces": [box]}), file=lines)
    return tmp_path / "labels.jsonl"


def successes(torch, networks):
    """Of 20 new scenes: those whose strongest cell is on the face, and those whose face outscores all the grounds."""
    from training.networks import STRIDES

    def planes(image):
        luma, red, blue = torch.from_numpy(cv2.cvtColor(image, cv2.COLOR_BGR2YCrCb)).float().unbind(2)
        return luma[None, None], torch.stack([blue, red])[None, :, ::2, ::2]

    def verify(image, x, y, side):
        crop = cv2.getRectSubPix(image, (round(1.8 * side),) * 2, (x + side / 2, y + side / 2))
        return networks["verifier"](*planes(cv2.resize(crop, (64, 64))))[0, 0].item()

    random, located, faces, grounds = np.random.default_rng(1), 0, [], []
    networks.eval().requires_grad_(False)
    for image, (x, y, side, _) in (draw_scene(random) for _ in range(20)):
        raw, stride = networks["scan"](*planes(image))[0][0], STRIDES[0]
        row, column = divmod(raw[0].argmax().item(), raw.shape[2])
        _, dx, dy, w, h = raw[:, row, column].tolist()
        extent = 4 * stride * np.exp([w, h])
        box = [*(np.array([column + 0.5 + dx, row + 0.5 + dy]) * stride - extent / 2), *extent]
        located += overlaps(np.array([box]), np.array([[x, y, side, side]])).item() > 0.3
        faces.append(verify(image, x, y, side))
        grounds.append(verify(image, (x + 100) % 200, (y + 100) % 200, side))
    return located, sum(face > max(grounds) for face in faces)


def test_both_networks_learn_from_nothing(torch, monkeypatch, labels, tmp_path):
    from training import checkpoints, networks

    before = successes(torch, networks.untrained())
    options = "--from-scratch", "--steps", 90, "--batch", 4, "--rate", 0.03
    run(monkeypatch, "train", labels, "--out", tmp_path / "new.pt", *options)
    after = successes(torch, checkpoints.load(tmp_path / "new.pt"))
    assert max(before) < 10, before
    assert min(after) >= 16, after


def test_the_export_reproduces_the_shipped_models(torch, monkeypatch, tmp_path):
    run(monkeypatch, "export", "--out", tmp_path)
    for name, shape in (("scan.onnx", (2, 96, 160)), ("verifier.onnx", (3, 64, 64))):
        shipped, exported = outputs(files("facevote") / "models" / name, *shape), outputs(tmp_path / name, *shape)
        assert list(exported) == list(shipped)
        for key, expected in shipped.items():
            np.testing.assert_allclose(exported[key], expected, atol=1e-4)


def test_fine_tuning_starts_from_the_shipped_weights_and_keeps_their_statistics(torch, monkeypatch, labels, tmp_path):
    from training import checkpoints

    run(monkeypatch, "train", labels, "--out", tmp_path / "new.pt", "--steps", 2, "--batch", 2)
    old, new = checkpoints.load(checkpoints.SHIPPED), checkpoints.load(tmp_path / "new.pt")
    for name in ("scan", "verifier"):
        pairs = zip(old[name].parameters(), new[name].parameters(), strict=True)
        assert 0 < max((a - b).abs().max() for a, b in pairs) < 1e-3
    assert all(torch.equal(a, b) for a, b in zip(old.buffers(), new.buffers(), strict=True))


def test_mistakes_get_one_line_and_lose_nothing(torch, monkeypatch, labels, tmp_path):
    content = labels.read_text()
    with pytest.raises(SystemExit, match="exists already"):
        run(monkeypatch, "train", labels, "--out", labels)
    assert labels.read_text() == content
    with pytest.raises(SystemExit, match="is not a checkpoint"):
        run(monkeypatch, "export", labels, "--out", tmp_path)
    labels.write_text('{"file": "0.png", "faces": []}')
    with pytest.raises(SystemExit, match="no face to learn from"):
        run(monkeypatch, "train", labels, "--out", tmp_path / "new.pt")


def test_the_8_bit_networks_made_from_a_few_photos_find_what_the_float_ones_do(torch, tmp_path, monkeypatch):
    (photos := tmp_path / "photos").mkdir()
    for i, height in enumerate((30, 60, 120, 200)):
        cv2.imwrite(photos / f"{i}.png", scene(("hopper", 170, 180, height), ("collins", 470, 180, height)))
    for name in ("scan.onnx", "verifier.onnx"):
        shutil.copy(MODELS / name, tmp_path)
    monkeypatch.setenv("FACEVOTE_MODELS", str(tmp_path))
    image = scene(("collins", 200, 150, 45), ("hopper", 420, 200, 90), size=(650, 370))

    def boxes():
        return np.array(sorted(face.box for face in facevote.detect(image, profile=DefaultProfile())))

    exact = boxes()
    run(monkeypatch, "quantise", photos, "--models", tmp_path)
    assert len(exact) == 2 and 0 < np.abs(boxes() - exact).max() < 2
