import pytest

from tests.support.clips import write_clip
from tests.support.scenes import passer_clip, scene, sitter_clip
from tests.support.service import Service, assert_whole
from tests.support.trials import files_allowed


@pytest.fixture(scope="session")
def clips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    sitter_clip(folder / "sitter.mp4")
    sitter_clip(folder / "restless.mp4", sway=0.2)
    sitter_clip(folder / "short.mp4", seconds=1)
    passer_clip(folder / "passer.mp4")
    write_clip(folder / "pair.mp4", [scene(("collins", 160, 180, 90), ("hopper", 480, 180, 90))] * 25)
    return folder


@pytest.fixture(scope="module")
def shared_service(tmp_path_factory):
    with Service(tmp_path_factory.mktemp("service"), config=files_allowed(tmp_path_factory.getbasetemp())) as running:
        yield running


@pytest.fixture
def service(shared_service):
    """A service with no cameras. Whatever a test does to it, its events must pair up and its counts return to zero."""
    printed = len(shared_service.output)
    yield shared_service
    print(output := shared_service.output[printed:])
    for camera in shared_service.http.get("/api/cameras").json()["cameras"]:
        shared_service.remove(camera["name"])
    assert_whole(shared_service.events())
    assert shared_service.metric("tracks_open") == 0
    assert "Traceback" not in output
