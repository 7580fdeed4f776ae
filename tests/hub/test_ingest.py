import os
import random
import signal
import time
from datetime import UTC, datetime, timedelta
from functools import partial

import msgspec

from facevote_services.hub import trackers
from tests.support.hub import SOURCE, HubProcess, a_face, check_story
from tests.support.needs import wait_until


def give_up_after(silent_s):
    trackers.SILENT_FOR_S, trackers.UNVOUCHED_FOR_S = silent_s, silent_s + 1


def test_a_visit_gets_numbers_counts_and_a_picture(hub):
    tracker = hub.tracker().see("face.appeared", 7).picture(7, b"first").see("face.appeared", 7, "yard")
    tracker.see("zone.entered", 7, zone="mat").picture(7, b"better").see("face.left", 7, reason="lost").sync()
    events = hub.events()
    assert check_story(events) == {2}
    assert hub.story(camera="door") == [
        "camera.online",
        "face.appeared",
        "zone.entered",
        "zone.left lost",
        "face.left lost",
    ]
    assert hub.http.get(events[1].picture).content == b"better"


def test_repeats_are_dropped_and_a_gap_is_refused(hub):
    tracker = hub.tracker().see("face.appeared", 1).see("face.updated", 1).see("face.updated", 1)
    items = list(tracker.items)
    tracker.report(1, items[:1])
    tracker.report(3, items[2:])
    tracker.report(1, items[:1])
    wait_until(lambda: tracker.listen(0.1) or (tracker.stored and len(tracker.acks) >= 4))
    assert tracker.stored == 1
    tracker.sync().report(1, items)
    tracker.sync()
    assert hub.story() == ["camera.online", "face.appeared", "face.updated", "face.updated"]


def test_events_pair_up_whatever_trackers_send_and_whoever_is_killed(hub):
    chance = random.Random(1)
    kinds = ["face.appeared", "face.updated", "face.left", "zone.entered", "zone.left", "camera.online"]
    senders = [hub.tracker("a"), hub.tracker("b")]
    with hub.subscribe() as subscription:
        for turn in range(12):
            for sender in senders:
                for _ in range(80):
                    kind, camera = chance.choice([*kinds, "camera.offline"]), chance.choice(["door", "yard", "none"])
                    sender.see(kind, chance.choice([None, 1, 2, 3]), camera, zone=chance.choice([None, "a", "b"]))
                sender.report()
            if turn % 4 == 1:
                time.sleep(chance.random() / 50)
                hub.kill()
                hub.start()
            elif turn % 4 == 3:
                senders[0] = hub.tracker("a")
            for sender in senders:
                sender.sync()
        hub.stop()
        events = hub.start().events()
        assert len(events) > 300
        assert check_story(events) == set()
        assert [next(subscription) for _ in events] == events


def test_a_tracker_that_outlives_the_hub_loses_nothing(hub):
    tracker = hub.tracker().vouch().see("face.appeared", 4).see("zone.entered", 4, zone="mat").sync()
    hub.kill()
    hub.start()
    tracker.see("zone.left", 4, zone="mat").see("face.left", 4, reason="lost").sync()
    assert hub.story() == ["camera.online", "face.appeared", "zone.entered", "zone.left", "face.left lost"]
    assert not any(ack.revived for ack in tracker.acks)


def test_a_new_epoch_closes_the_tracks_of_its_own_predecessor_only(hub):
    hub.tracker("a").see("face.appeared", 1).sync()
    hub.tracker("b").see("face.appeared", 1, "yard").sync()
    hub.tracker("a").see("face.appeared", 1).sync()
    assert check_story(hub.events()) == {2, 3}
    assert hub.story(track=1) == ["face.appeared", "face.left tracker_lost"]


def test_a_silent_tracker_is_given_up_and_told_so_when_it_returns(tmp_path):
    with HubProcess(tmp_path, prepare=partial(give_up_after, 1.5)) as hub:
        tracker = hub.tracker().vouch().see("face.appeared", 1).sync()
        wait_until(lambda: len(hub.story()) == 4)
        assert hub.story()[2:] == ["face.left tracker_lost", "camera.offline tracker_lost"]
        tracker.see("face.updated", 1).sync()
        assert sum(ack.revived for ack in tracker.acks) == 1
        assert hub.story()[4] == "camera.online"
        assert "face.updated" not in hub.story()


def test_the_hubs_own_stall_is_not_taken_for_a_trackers_silence(tmp_path):
    with HubProcess(tmp_path, prepare=partial(give_up_after, 4)) as hub:
        tracker = hub.tracker().vouch().see("face.appeared", 1).sync()
        os.kill(hub.process.pid, signal.SIGSTOP)
        time.sleep(4.5)
        os.kill(hub.process.pid, signal.SIGCONT)
        time.sleep(1.2)
        tracker.see("face.updated", 1).sync()
        assert hub.story() == ["camera.online", "face.appeared", "face.updated"]


def test_tracks_whose_tracker_never_finds_the_restarted_hub_are_closed(tmp_path):
    with HubProcess(tmp_path, prepare=partial(give_up_after, 1)) as hub:
        hub.tracker().vouch().see("face.appeared", 1).sync()
        hub.kill()
        hub.start()
        wait_until(lambda: hub.story()[2:] == ["face.left tracker_lost", "camera.offline tracker_lost"])


def test_pausing_removing_and_stopping_each_close_what_is_open(hub):
    for name in ("paused", "removed"):
        hub.http.post("/api/cameras", json={"name": name, "source": SOURCE}).raise_for_status()
    tracker = hub.tracker()
    for name in ("paused", "removed", "door"):
        tracker.see("face.appeared", 1, name).see("zone.entered", 1, name, zone="mat")
    tracker.sync()
    hub.http.patch("/api/cameras/paused", json={"paused": True}).raise_for_status()
    hub.http.delete("/api/cameras/removed").raise_for_status()
    tracker.vouch("paused").see("face.appeared", 2, "paused").see("face.appeared", 2, "removed").sync()
    with hub.subscribe() as subscription:
        tracker.see("face.updated", 1).sync()
        next(subscription)
        hub.stop()
        assert [next(subscription).reason for _ in range(3)] == ["shutdown"] * 3
    hub.start()
    for name in ("paused", "removed"):
        assert hub.story(camera=name)[3:] == [f"{kind} {name}" for kind in ("zone.left", "face.left", "camera.offline")]
    assert check_story(hub.events()) == set()


def test_a_camera_added_again_comes_online_though_its_tracker_missed_the_removal(hub):
    tracker = hub.tracker().vouch("gate")
    for _ in range(2):
        hub.http.post("/api/cameras", json={"name": "gate", "source": SOURCE}).raise_for_status()
        tracker.sync()
        hub.http.delete("/api/cameras/gate").raise_for_status()
    assert hub.story() == ["camera.online", "camera.offline removed"] * 2


def test_a_camera_that_left_the_config_after_a_crash_is_closed(hub):
    began = datetime.now(UTC) - timedelta(seconds=20)
    hub.tracker().see("face.appeared", 1, "yard", time=began).sync()
    hub.kill()
    hub.settings["cameras"].pop()
    hub.start()
    wait_until(lambda: hub.story()[2:] == ["face.left removed", "camera.offline removed"])
    assert 20 <= hub.events()[2].duration_s < 50


def test_a_box_that_json_cannot_hold_does_not_stop_subscribers(hub):
    face = msgspec.structs.replace(a_face(1), box=(float("nan"), 0, 1, 1))
    hub.tracker().see("face.appeared", 1, face=face).sync()
    with hub.subscribe(since=1) as subscription:
        assert next(subscription).face is None


def test_supervisors_get_the_plan_when_they_lack_it_and_when_it_changes(hub):
    supervisor = hub.supervisor()
    supervisor.report()
    assert list(supervisor.cameras()) == ["door", "yard"]
    hub.http.post("/api/cameras", json={"name": "gate", "source": SOURCE, "password": "p@ss"})
    assert supervisor.cameras()["gate"]["password"] == "p@ss"
    hub.kill()
    hub.start()
    supervisor.report()
    assert supervisor.receive(0.3) == []
    wait_until(lambda: supervisor.report() or hub.http.get("/api/stats").json()["workers"])
    hub.http.patch("/api/cameras/gate", json={"paused": True})
    assert list(supervisor.cameras()) == ["door", "yard"]
