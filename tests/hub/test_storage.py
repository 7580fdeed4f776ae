import csv
import io
import os
import random
import socket
import sqlite3
import stat
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from facevote.errors import FacevoteError
from facevote_services.hub import retention
from tests.support.hub import SOURCE, HubProcess, check_story, in_namespace
from tests.support.needs import free_port, wait_until

LONG_AGO = datetime(2020, 1, 1, tzinfo=UTC)


def prune_often():
    retention._FIRST_AFTER_S = retention._EVERY_S = 0.1


def pictures(hub):
    return sorted(int(path.stem) for path in hub.data_dir.glob("pictures/*/*.jpg"))


def test_filtered_pages_agree_with_filtering_the_whole_log(tmp_path):
    with HubProcess(tmp_path, ["door", "yard"], storage={"events_days": 36500}) as hub:
        chance, tracker = random.Random(2), hub.tracker()
        for number in range(900):
            # Times mostly rise, but the clock steps now and then.
            at = LONG_AGO + timedelta(seconds=number if chance.random() > 0.002 else chance.randrange(900))
            camera = chance.choice(["door", "yard"])
            tracker.see("face.appeared", number, camera, time=at)
            tracker.see("zone.entered", number, camera, time=at, zone=chance.choice("ab"))
            tracker.see("face.left", number, camera, time=at)
        tracker.sync()
        events = hub.events()
        for _ in range(150):
            moment = LONG_AGO + timedelta(seconds=chance.randrange(1000))
            choices = [
                ("camera", chance.choice(["door", "yard"]), lambda event, value: event.camera == value),
                ("type", chance.sample(["face.left", "zone.left", "camera.online"], 2), lambda e, v: e.type in v),
                ("zone", "a", lambda event, value: event.zone == value),
                ("track", chance.randrange(900), lambda event, value: event.track == value),
                ("since", chance.randrange(3600), lambda event, value: event.seq > value),
                ("before", chance.randrange(3600), lambda event, value: event.seq < value),
                ("from", moment, lambda event, value: event.time >= value),
                ("until", moment + timedelta(seconds=200), lambda event, value: event.time < value),
            ]
            filters, order = chance.sample(choices, chance.randrange(4)), chance.choice(["asc", "desc"])
            wanted = [event.seq for event in events if all(test(event, value) for _, value, test in filters)]
            query = {key: value for key, value, _ in filters} | {"order": order, "limit": 20}
            page = hub.http.get("/api/events", params=query).raise_for_status().json()
            assert [event["seq"] for event in page["events"]] == wanted[:: 1 if order == "asc" else -1][:20], query
            assert page["more"] == (len(wanted) > 20)


def test_csv_keeps_names_as_text(tmp_path):
    with HubProcess(tmp_path, ['=1+"é",2']) as hub:
        hub.tracker().visit(1, '=1+"é",2').sync()
        text = hub.http.get("/api/events/export?format=csv").content.decode("utf-8-sig")
    row = list(csv.DictReader(io.StringIO(text)))[2]
    assert (row["camera"], row["type"], row["x"]) == ('\'=1+"é",2', "face.left", "412.0")


def test_old_events_go_but_numbers_are_not_reused(tmp_path):
    with HubProcess(tmp_path, prepare=prune_often) as hub:
        tracker = hub.tracker().visit(1, time=LONG_AGO).sync()
        wait_until(lambda: not hub.events())
        hub.kill()
        hub.start()
        tracker.visit(2).visit(3, time=LONG_AGO).sync()
        wait_until(lambda: [(event.seq, event.track) for event in hub.events()] == [(4, 2), (5, 2)])


def test_age_spares_undelivered_events_but_size_does_not(tmp_path):
    down = [{"name": "down", "url": f"http://127.0.0.1:{free_port()}/", "secret": "whsec_" + "QUJD" * 8}]
    with HubProcess(tmp_path, prepare=prune_often, webhooks=down, storage={"events_max_mb": 1}) as hub:
        tracker = hub.tracker()
        for number in range(2500):
            tracker.visit(number, time=LONG_AGO)
        tracker.sync()
        wait_until(lambda: hub.metrics()['facevote_events_removed_total{cause="size"}'] > 2500)
        assert hub.metrics()['facevote_events_removed_total{cause="age"}'] == 0
        kept = [event.seq for event in hub.events()]
        assert kept == list(range(kept[0], 5002))


def test_pictures_go_by_size_and_by_age(tmp_path):
    with HubProcess(tmp_path, prepare=prune_often, storage={"pictures_max_mb": 0.0035}) as hub:
        tracker = hub.tracker()
        for number in range(10):
            tracker.see("face.appeared", number).picture(number, bytes(1000))
        tracker.sync()
        wait_until(lambda: pictures(hub) == [8, 9, 10])
        hub.stop()
        hub.settings["storage"]["pictures_days"] = 1e-9
        hub.start()
        wait_until(lambda: pictures(hub) == [])


@pytest.mark.parametrize(("camera", "storage"), [({"privacy": True}, {}), ({}, {"pictures_days": 0})])
def test_no_picture_is_kept_where_none_is_wanted(tmp_path, camera, storage):
    with HubProcess(tmp_path, [{"name": "door", "source": SOURCE} | camera], storage=storage) as hub:
        hub.tracker().see("face.appeared", 1).picture(1, b"jpeg").sync()
        assert hub.events()[1].picture is None
        assert pictures(hub) == []


def test_a_request_waits_for_a_new_tracks_picture(hub):
    tracker = hub.tracker().see("face.appeared", 1).sync()
    with ThreadPoolExecutor() as pool:
        asked = pool.submit(hub.http.get, "/api/pictures/1.jpg")
        with suppress(TimeoutError):
            asked.result(0.1)
        tracker.picture(1, b"jpeg").sync()
        assert asked.result().content == b"jpeg"
    assert hub.http.get("/api/pictures/2.jpg").status_code == 404


def test_erasing_leaves_no_trace_of_one_camera_and_all_of_the_others(hub):
    tracker = hub.tracker()
    for camera, zone in (("door", "secret-place"), ("yard", "lawn")):
        tracker.see("face.appeared", 1, camera).picture(1, b"jpeg", camera).see("zone.entered", 1, camera, zone=zone)
        tracker.sync().see("face.left", 1, camera).sync()
    assert hub.http.delete("/api/events?camera=door").json() == {"events": 5, "pictures": 1}
    assert [event.camera for event in hub.events()] == ["yard"] * 5
    assert pictures(hub) == [2]
    stored = b"".join(path.read_bytes() for path in hub.data_dir.glob("events.db*"))
    assert b"lawn" in stored and b"secret-place" not in stored
    assert all(stat.S_IMODE(path.stat().st_mode) & 0o077 == 0 for path in [hub.data_dir, *hub.data_dir.rglob("*")])


def test_a_second_service_is_refused_and_the_first_goes_on(hub, tmp_path):
    with pytest.raises(FacevoteError, match="in use by another facevote"), HubProcess(tmp_path):
        pass
    hub.tracker().visit(1).sync()
    assert len(hub.events()) == 3


@pytest.mark.parametrize("key", ["port", "zmq_port"])
def test_a_port_in_use_is_named(tmp_path, key):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(FacevoteError, match=f"{port}: Address .*in use"), HubProcess(tmp_path, http={key: port}):
            pass


def test_a_newer_or_damaged_log_is_refused_untouched(hub):
    hub.stop()
    path = hub.data_dir / "events.db"
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA user_version = 99")
    for content, cause in ((path.read_bytes(), "newer facevote"), (b"not a log" * 999, "not a database")):
        path.write_bytes(content)
        with pytest.raises(FacevoteError, match=cause):
            hub.start()
        hub.kill()
        assert path.read_bytes() == content


def fill_the_disk(folder):
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", folder], check=True)
    filler = Path(folder, "filler")

    def fill():
        with filler.open("ab", buffering=0) as file, suppress(OSError):
            while file.write(bytes(4096)):
                pass

    with HubProcess(folder, storage={"min_free_mb": 0.5}) as hub, hub.subscribe() as subscription:
        tracker = hub.tracker().vouch()
        for number in range(4):
            tracker.see("face.appeared", number).picture(number, os.urandom(100_000))
        tracker.sync()
        assert pictures(hub) == [1, 2, 3, 4]
        fill()
        tracker.visit(4).sync()
        assert pictures(hub) == []

        fill()
        for number in range(5, 600):
            tracker.visit(number)
        wait_until(lambda: tracker.beat().acks[-1].paused)
        health = hub.http.get("/healthz")
        assert health.status_code == 503 and "disk is full" in health.text
        assert hub.http.post("/api/cameras", json={"name": "new", "source": SOURCE}).status_code == 507
        assert len(hub.events()) == 7

        filler.unlink()
        tracker.sync().sync()
        assert not tracker.acks[-1].paused and hub.http.get("/healthz").status_code == 200
        events = hub.events()
        assert len(events) == 7 + 2 * 595 and check_story(events) == {1, 2, 3, 4}
        assert [next(subscription) for _ in events] == events

        fill()
        hub.stop()
        fill()
        with suppress(FacevoteError):
            hub.start()
        hub.kill()
        filler.unlink()
        assert hub.start().events()[: len(events)] == events
        hub.stop()
        subprocess.run(["mount", "-o", "remount,bind,ro", folder], check=True)
        with pytest.raises(FacevoteError, match="Read-only file system"):
            hub.start()


def test_a_full_disk_costs_pictures_then_pauses_and_resumes(tmp_path):
    in_namespace("mount", fill_the_disk, tmp_path)
