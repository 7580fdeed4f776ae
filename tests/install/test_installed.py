"""The package as users get it: installed outside the checkout, from a wheel and from a git URL."""

import json
import os
import signal
import subprocess
import sys

import cv2
import httpx
import pytest

from tests.support.needs import ROOT, free_port, missing, program
from tests.support.scenes import scene


def pip(*arguments):
    subprocess.run([sys.executable, "-m", "pip", "-q", *map(str, arguments), "--no-deps"], check=True)


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_installed_copy_runs_the_demo_and_detect(origin, tmp_path):
    if not (ROOT / ".git").exists():
        missing("this is not a git checkout")
    if origin == "wheel":
        pip("wheel", ROOT, "--wheel-dir", tmp_path)
        (source,) = tmp_path.glob("*.whl")
    else:
        program("git")
        source = f"git+{ROOT.as_uri()}"
    site = tmp_path / "site"
    pip("install", source, "--target", site)
    # The dependencies are this environment's. The installed copy comes before the checkout.
    outside = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}, "text": True}
    where = "import facevote, facevote_services as s; print(facevote.__file__, s.__file__)"
    assert subprocess.check_output([sys.executable, "-c", where], **outside).count(str(site)) == 2

    cv2.imwrite(str(tmp_path / "photo.jpg"), scene(("hopper", 300, 180, 90)))
    line = subprocess.check_output([site / "bin/facevote", "detect", "--json", "photo.jpg"], **outside)
    assert len(json.loads(line)["faces"]) == 1

    port = free_port()
    command = [site / "bin/facevote", "demo", "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, **outside) as demo:
        try:
            assert f"http://127.0.0.1:{port}" in demo.stdout.readline()
            assert any("face.appeared" in line for line in demo.stdout)
            assert "facevote" in httpx.get(f"http://127.0.0.1:{port}", trust_env=False).raise_for_status().text
        finally:
            demo.send_signal(signal.SIGINT)
            demo.communicate(timeout=30)
    assert demo.returncode == 0
