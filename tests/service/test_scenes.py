"""Zones, masks, pictures and privacy, and changing them while cameras run."""

from contextlib import closing

import cv2
import numpy as np

import facevote
from facevote.client import watch_boxes
from tests.support.clips import write_clip
from tests.support.needs import wait_until
from tests.support.scenes import scene

LEFT, RIGHT = [[0, 0], [0.5, 0], [0.5, 1], [0, 1]], [[0.5, 0], [1, 0], [1, 1], [0.5, 1]]


def image_at(service, path):
    reply = service.http.get(path)
    return cv2.imdecode(np.frombuffer(reply.content, np.uint8), cv2.IMREAD_COLOR) if reply.is_success else None


def preview(service, camera):
    return image_at(service, f"/api/cameras/{camera}/preview.jpg")


def sharpness(image):
    return cv2.Laplacian(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), cv2.CV_32F).std()


def test_a_passer_goes_through_the_zones_in_order_and_the_file_ends(service, clips):
    zones = [{"name": "left", "polygon": LEFT}, {"name": "right", "polygon": RIGHT}]
    service.add("hall", clips / "passer.mp4", zones=[*zones, {"name": "queue", "polygon": LEFT, "min_dwell_s": 3}])
    wait_until(lambda: service.events("camera.offline", "hall"))
    events = service.events(camera="hall")
    assert [event["type"] for event in events[:2]] == ["camera.online", "face.appeared"]
    assert [event["reason"] for event in events[-2:]] == ["gone", "ended"]
    assert [(event["type"], event["zone"], event["count"]) for event in events if "zone" in event] == [
        ("zone.entered", "left", 1),
        ("zone.entered", "right", 1),
        ("zone.left", "left", 0),
        ("zone.left", "right", 0),
    ]
    assert all(0 < event["duration_s"] < 1.5 for event in service.events("zone.left", "hall"))


def test_portraits_are_reported_once_and_changes_disturb_nothing_else(service, clips):
    service.add("other", clips / "sitter.mp4", loop=True)
    service.add("wall", clips / "pair.mp4", loop=True, stationary_after_s=1, update_every_s=0.1)
    wait_until(lambda: len(service.events("face.updated", "wall")) == 2)
    capture = service.worker("capture wall")

    service.change("wall", masks=[LEFT], zones=[{"name": "right", "polygon": RIGHT}])
    (masked,) = wait_until(lambda: service.events("face.left", "wall"))
    assert masked["face"]["box"][0] < 320 and service.camera("wall")["zone_faces"] == {"right": 1}
    service.change("wall", zones=[])
    assert wait_until(lambda: service.events("zone.left", "wall"))[0]["reason"] == "removed"
    assert [event["stationary"] for event in service.events("face.updated", "wall")] == [True, True]
    assert len(service.events("face.appeared", "wall")) == 2 and capture.is_running()

    service.change("wall", paused=True)
    wait_until(lambda: not capture.is_running())
    service.change("wall", paused=False, masks=[])
    wait_until(lambda: service.camera("wall")["faces"] == 2)
    service.change("wall", source=str(clips / "sitter.mp4"))
    wait_until(lambda: len(service.events("face.appeared", "wall")) == 5)
    reasons = [event["reason"] for event in service.events("face.left", "wall")]
    assert reasons == ["gone", "paused", "stream_lost", "stream_lost"]
    assert len(service.events("face.appeared", "other")) == 1 and not service.events("face.left", "other")


def test_the_best_picture_is_the_sharp_one_and_is_cut_from_the_full_frame(service, tmp_path):
    sharp = scene(("collins", 640, 360, 200), size=(1280, 720))
    blurred = cv2.GaussianBlur(sharp, (0, 0), 5)
    frames = [np.roll(image, 8 * i, axis=1) for i, image in enumerate([blurred] * 8 + [sharp] * 15 + [blurred] * 8)]
    service.add("focus", write_clip(tmp_path / "focus.mp4", frames, fps=10))
    (left,) = wait_until(lambda: service.events("face.left", "focus"))
    picture = image_at(service, left["picture"])
    assert len(picture) > 200 and len(facevote.detect(picture)) == 1
    assert sharpness(picture) > 2 * sharpness(blurred[220:500, 520:760])


def test_a_private_camera_shows_and_stores_no_face(service, clips):
    service.add("private", clips / "restless.mp4", loop=True)
    wait_until(lambda: (image := preview(service, "private")) is not None and facevote.detect(image))
    service.change("private", privacy=True)

    def shows_the_room():
        """Unlike an obscured preview, it has edges: those of the cover."""
        image = preview(service, "private")
        if image is not None:
            assert not facevote.detect(image)
            return bool(cv2.Laplacian(image, cv2.CV_32F).max() > 60)
        return None

    wait_until(shows_the_room)
    (template := service.worker("template-0")).suspend()
    wait_until(lambda: shows_the_room() is False)
    wait_until(lambda: not template.is_running() and shows_the_room())

    service.add("private from the start", clips / "short.mp4", privacy=True)
    (left,) = wait_until(lambda: service.events("face.left", "private from the start"))
    assert "picture" not in left and service.http.get(f"/api/pictures/{left['track']}.jpg").status_code == 404


def test_a_flickering_screen_is_analysed_more_often_while_the_live_boxes_are_watched(service, tmp_path):
    images = [scene() for _ in range(25)]
    for index, image in enumerate(images):
        image[100:200, 100:200] = 10 * index
    service.add("lobby", write_clip(tmp_path / "screen.mp4", images), loop=True)

    def share_sampled():
        def counts():
            return np.array([service.metric(f"frames_{kind}_total", camera="lobby") for kind in ("read", "analysed")])

        before = counts()
        read, analysed = wait_until(lambda: (more := counts() - before)[0] >= 50 and more.tolist())
        return analysed / read

    wait_until(lambda: 0 < share_sampled() < 0.14, 30)
    with closing(watch_boxes("lobby", service.url)) as boxes:
        next(boxes)
        wait_until(lambda: share_sampled() > 0.2, 30)
