"""Runs the scenarios on real Ray nodes, in namespaces of their own."""

import subprocess
import sys
from importlib.util import find_spec

import pytest

from tests.cluster.ray_cluster import sealed
from tests.support.needs import ROOT, missing, program


@pytest.mark.cluster
@pytest.mark.timeout(600)
def test_the_scenarios_pass():
    for name in "unshare", "ip", "mediamtx", "ffmpeg":
        program(name)
    if find_spec("ray") is None:
        missing("Ray is not installed")
    if subprocess.run(sealed("true"), capture_output=True).returncode:
        missing("this user cannot make network and process namespaces")
    command = sealed(sys.executable, "-m", "pytest", "-xsq", "-p", "no:cacheprovider", "tests/cluster/scenarios.py")
    assert subprocess.run(command, cwd=ROOT).returncode == 0
