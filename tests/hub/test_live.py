import base64
import json
import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from facevote.client import watch_boxes
from facevote.wire.hub_messages import CueMaps, LiveBoxes, Preview, Watching
from tests.support.hub import a_frame
from tests.support.needs import wait_until


def viewer(hub, query="", **options):
    return connect(f"{hub.url.replace('http', 'ws')}/api/live{query}", proxy=None, **options)


def next_of(socket, kind):
    while (message := json.loads(socket.recv(30)))["type"] != kind:
        pass
    return message


def test_one_socket_carries_events_and_what_was_chosen(hub):
    tracker = hub.tracker().vouch().see("face.appeared", 7).sync()
    assert tracker.watching == Watching()
    with viewer(hub, "?since=1") as socket:
        assert next_of(socket, "events")["events"][0]["type"] == "face.appeared"
        socket.send(json.dumps({"boxes": ["door", "none"], "previews": ["door"], "maps": ["yard"]}))
        wait_until(lambda: tracker.beat().watching == Watching({"door"}, {"door"}, {"yard"}))
        tracker.send(LiveBoxes(tracker.epoch, "yard", [a_frame(7)]))
        tracker.send(LiveBoxes(tracker.epoch, "door", [a_frame(7, 8)]))
        boxes = next_of(socket, "boxes")
        assert (boxes["camera"], [face["track"] for face in boxes["faces"]]) == ("door", [1])
        tracker.send(Preview(tracker.epoch, "door", b"jpeg", a_frame(7)))
        assert base64.b64decode(next_of(socket, "preview")["jpeg"]) == b"jpeg"
        tracker.send(CueMaps(tracker.epoch, "yard", {"skin": b"png"}, a_frame()))
        assert list(next_of(socket, "maps")["maps"]) == ["skin"]
        socket.send("nonsense")
        with pytest.raises(ConnectionClosed, match="1007"):
            next_of(socket, "nothing")
    wait_until(lambda: tracker.beat().watching == Watching())


def test_a_slow_viewer_skips_previews_but_no_event(hub):
    tracker, jpeg = hub.tracker().vouch().sync(), os.urandom(100_000)
    with viewer(hub, "?since=0", max_queue=1) as socket:
        socket.send(json.dumps({"previews": ["door"]}))
        wait_until(lambda: tracker.beat().watching.previews)
        for number in range(400):
            tracker.send(Preview(tracker.epoch, "door", jpeg, a_frame(number=number)))
            if number % 20 == 19:
                tracker.visit(number).sync()
        frames, events = [], []
        while 399 not in frames or len(events) < 41:
            message = json.loads(socket.recv(30))
            frames += [message["frame"]] if message["type"] == "preview" else []
            events += [event["seq"] for event in message.get("events", ())]
        assert len(frames) < 200 and events == list(range(1, 42))
        hub.stop()


def test_the_client_watches_boxes_until_the_service_stops(hub):
    tracker = hub.tracker().vouch().see("face.appeared", 7).sync()
    frames = watch_boxes("door", hub.url)
    with ThreadPoolExecutor() as pool:
        first = pool.submit(next, frames)
        wait_until(lambda: tracker.beat().watching.boxes)
        tracker.send(LiveBoxes(tracker.epoch, "door", [a_frame(7, number=3)]))
        assert first.result() == a_frame(1, number=3)
    hub.stop()
    assert list(frames) == []


def test_a_dropped_stream_stops_the_watching(hub):
    tracker = hub.tracker().sync()
    with hub.http.stream("GET", "/api/cameras/door/boxes"):
        wait_until(lambda: tracker.beat().watching.boxes)
    wait_until(lambda: not tracker.beat().watching.boxes)
    assert hub.metrics()['facevote_subscribers{transport="sse"}'] == 0


def test_a_preview_is_fetched_on_request_and_says_when_it_is_stale(hub):
    tracker = hub.tracker().vouch().see("camera.online").see("camera.offline", camera="yard", reason="refused").sync()
    assert "offline: refused" in hub.http.get("/api/cameras/yard/preview.jpg").json()["detail"]
    with ThreadPoolExecutor() as pool:
        asked = pool.submit(hub.http.get, "/api/cameras/door/preview.jpg")
        wait_until(lambda: "door" in tracker.beat().watching.previews)
        tracker.send(Preview(tracker.epoch, "door", b"jpeg", a_frame()))
        assert (asked.result().content, asked.result().headers["facevote-stale"]) == (b"jpeg", "false")
    tracker.vouch(up=False).see("camera.offline", reason="timeout").sync()
    assert hub.http.get("/api/cameras/door/preview.jpg").headers["facevote-stale"] == "true"


def test_a_new_face_is_in_its_first_boxes_although_its_event_is_still_being_stored(hub):
    tracker = hub.tracker().vouch().sync()
    with viewer(hub) as socket:
        socket.send(json.dumps({"boxes": ["door"]}))
        wait_until(lambda: tracker.beat().watching.boxes)
        for track in range(1, 11):
            tracker.see("face.appeared", track).report()
            tracker.send(LiveBoxes(tracker.epoch, "door", [a_frame(track)]))
            assert [face["track"] for face in next_of(socket, "boxes")["faces"]] == [track]
            tracker.sync()
