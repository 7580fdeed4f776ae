import os
import subprocess

import cv2
import pytest

from tests.support.needs import FACEVOTE, program
from tests.support.scenes import scene, sitter_clip


@pytest.fixture(scope="session")
def clip(tmp_path_factory):
    return sitter_clip(tmp_path_factory.mktemp("clips") / "sitter.mp4", seconds=1, size=(320, 180))


@pytest.fixture
def photo(tmp_path):
    cv2.imwrite(str(tmp_path / "photo.jpg"), scene(("collins", 160, 90, 60), size=(320, 180)))
    return tmp_path / "photo.jpg"


@pytest.fixture
def facevote():
    def run(*arguments, **options):
        return subprocess.run([FACEVOTE, *map(os.fspath, arguments)], capture_output=True, text=True, **options)

    return run


@pytest.fixture
def ffmpeg():
    def run(*arguments):
        """Text is split into words, and paths are kept whole."""
        words = [word for part in arguments for word in (part.split() if isinstance(part, str) else [part])]
        return subprocess.run([program("ffmpeg"), "-v", "error", *words], check=True, stdout=subprocess.PIPE).stdout

    return run
