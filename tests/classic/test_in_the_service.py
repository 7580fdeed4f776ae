from tests.support.needs import reference, wait_until
from tests.support.service import Service


def test_a_classic_camera_runs_through_the_same_workers(tmp_path):
    camera = f"[[cameras]]\nname = 'desk'\nsource = '{reference('data/video/newsreader.mp4')}'\nprofile = 'classic'\n"
    with Service(tmp_path, config=camera) as service:
        face = wait_until(lambda: service.events("face.appeared"))[0]["face"]
        wait_until(lambda: service.metric("stage_latency_seconds_count", stage="skin"))
        assert service.metric("failures_total") == 0
    x, y, width, height = face["box"]
    assert x < 177 < x + width and y < 125 < y + height
    # In this profile the maps only propose, and the verifier alone decides.
    assert face["votes"]["template"] == 0 < face["votes"]["verifier"]
