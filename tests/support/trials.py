"""Faults to put a running service through. The tests run them briefly, and `benchmarks.trials` at full length."""

import contextlib
import random
import re
import threading
import time
from datetime import UTC, datetime
from functools import partial

import httpx
import psutil

import facevote
from tests.support.broker import Broker
from tests.support.listener import Listener
from tests.support.login_gate import serving
from tests.support.needs import wait_until
from tests.support.receiver import Receiver
from tests.support.rtsp import RtspServer
from tests.support.scenes import passer_clip, sitter_clip
from tests.support.service import Service, assert_whole, megabytes

WORKERS = ("skin-0", "template-0", "verifier-0", "tracker-0", "hub")
ONE_OF_EACH = "[workers]\ntracker = 1\ntemplate = 1\nverifier = 1\nskin = 1\n"


def files_allowed(folder):
    """A config with one worker of each kind, whose API may play the files in a folder."""
    return f"{ONE_OF_EACH}[http]\nallowed_folders = ['{folder}']\n"


def deliveries(broker, receiver):
    mqtt = f"[mqtt]\nhost = '127.0.0.1'\nport = {broker.port}\nresume_after_s = 2\n"
    return f"{mqtt}[[webhooks]]\nname = 'hook'\nurl = '{receiver.url}'\n"


def replace_worker(service, name, how):
    """Signal a worker. Returns the seconds until the hub reports a healthy successor."""
    old = wait_until(lambda: service.worker(name))
    old.send_signal(how)
    began_s = time.monotonic()

    def replaced():
        with contextlib.suppress(httpx.TransportError):
            workers = service.http.get("/api/stats").json()["workers"]
            short = name.removeprefix("capture ")
            return any(one["name"] == short and one["healthy"] and one["pid"] != old.pid for one in workers)

    wait_until(replaced, 60)
    return time.monotonic() - began_s


def working(service, camera):
    """Wait until the camera has a face, and verdicts are coming in."""
    votes = service.metric("votes_total", cue="verifier")
    wait_until(lambda: service.metric("votes_total", cue="verifier") > votes and service.camera(camera)["faces"] == 1)


def alive(processes):
    found = []
    for process in processes:
        with contextlib.suppress(psutil.Error):
            found += [process] * (process.is_running() and process.status() != psutil.STATUS_ZOMBIE)
    return found


@contextlib.contextmanager
def slowed(process, pause_s=0.2):
    """Let a process run for only a moment between pauses."""
    done = threading.Event()

    def throttle():
        while not done.is_set():
            process.suspend()
            done.wait(pause_s)
            process.resume()
            time.sleep(0.004)

    thread = threading.Thread(target=throttle)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def kill_at_random(folder, times):
    """SIGKILL with faces in view, by turns every process and the supervisor alone, and start again at once."""
    clips = sitter_clip(folder / "sitter.mp4"), passer_clip(folder / "passer.mp4", seconds=2)
    moments = random.Random(times)
    with Service(folder, *clips, "--loop", config=ONE_OF_EACH) as service, Listener(service) as listener:
        wait_until(lambda: "ready at" in service.output)
        for turn in range(times):
            wait_until(lambda: service.camera("sitter")["running_on"] and service.camera("sitter")["faces"])
            time.sleep(moments.uniform(0.3, 1.5))
            old = service.processes()
            service.process.kill() if turn % 2 else service.kill()
            service.process.wait()
            service.start()
            # Until the old hub has stopped, it is the one that answers.
            wait_until(lambda turn=turn: service.output.count("ready at") == turn + 2 and service.ready())
            wait_until(lambda old=old: not alive(old))
        assert service.stop() == 0
        service.command = [part for part in service.command if not part.endswith(".mp4")]
        events = service.start().events()
        wait_until(lambda: listener.events == events)
    assert_whole(events)
    tracks = sum(event["type"] == "face.appeared" for event in events)
    assert tracks >= times
    return {"events": len(events), "tracks": tracks}


def outages(folder, seconds):
    """Stop the broker, the webhook's receiver and a subscriber, while events go on."""
    clip = passer_clip(folder / "passer.mp4", seconds=2)
    with Broker(folder / "broker") as broker, Receiver() as receiver:
        mqtt, config = broker.subscribe("facevote/events"), files_allowed(folder) + deliveries(broker, receiver)
        with Service(folder, config=config) as service, Listener(service) as listener:
            service.add("door", clip, loop=True, update_every_s=0.1)
            wait_until(lambda: mqtt.seqs() and receiver.seqs() and listener.seqs())
            broker.stop(), receiver.stop(), listener.suspend()
            before = len(service.events())
            time.sleep(seconds)
            missed = wait_until(lambda: len(service.events()) - before)
            broker.start(), receiver.start(), listener.resume()
            began_s = time.monotonic()
            service.remove("door")
            events = service.events()
            seqs = [event["seq"] for event in events]
            wait_until(lambda: mqtt.seqs() == receiver.seqs() == listener.seqs() == seqs, 120)
            caught_up_s = time.monotonic() - began_s
    assert_whole(events)
    return {"events": len(events), "during the outage": missed, "caught up in s": round(caught_up_s, 1)}


def attach_and_detach(service, clip, times):
    """Subscribe, attach a short clip at once, hear its first events, and detach it. Nothing may be left behind."""

    def cycle(name):
        with facevote.subscribe(service.url, timeout_s=30) as events:
            service.add(name, clip)
            first, second = next(events), next(events)
        assert (first.camera, first.type, second.type) == (name, "camera.online", "face.appeared")
        service.remove(name)

    def held():
        series = [line for line in service.http.get("/metrics").text.splitlines() if not line.startswith("#")]
        total = service.footprint()
        return {"processes": total["processes"], "descriptors": total["descriptors"], "series": len(series)}

    # Series of stages appear when they are first measured, so the first clip plays before the count.
    service.add("first", clip, loop=True)
    wait_until(
        lambda: service.metric("stage_latency_seconds_count", stage="capture") and service.camera("first")["faces"]
    )
    time.sleep(1.5)
    service.remove("first")
    time.sleep(2.5)
    before = held()
    for turn in range(times):
        cycle(f"visit{turn}")
    wait_until(lambda: all(count <= before[kind] for kind, count in held().items()))
    return {"before": before, "after": held()}


def overload(service, clip, worker, cameras, seconds):
    """Slow one worker to about five turns a second. Every camera must still get its share, of fresh frames."""
    names = [f"busy{i}" for i in range(cameras)]
    for name in names:
        service.add(name, clip, loop=True)
    wait_until(lambda: all(service.camera(name)["state"] == "online" for name in names))

    def counts():
        stats = service.http.get("/api/stats").json()
        mine = [camera for camera in stats["cameras"] if camera["name"] in names]
        slow = sum(stats["frame_age"]["counts"][stats["buckets_s"].index(1.0) + 1 :])
        totals = slow, stats["frame_age"]["sum_s"], sum(camera["frames_dropped"] for camera in mine)
        return *totals, sum(camera["tracks"] for camera in mine), *(camera["frames_analysed"] for camera in mine)

    with slowed(service.worker(worker)):
        time.sleep(2)
        before = counts()
        time.sleep(seconds)
        slow, age_s, dropped, tracks, *analysed = (now - then for now, then in zip(counts(), before, strict=True))
    for name in names:
        service.remove(name)
    assert slow == 0 and min(analysed) > max(analysed) / 3
    return {"analysed": analysed, "dropped": dropped, "tracks": tracks, "mean age s": round(age_s / sum(analysed), 3)}


def three_subscribers(service, clip, seconds):
    """One is fast, one slow and one suspended. The fast one stays current, and the others catch up."""
    with Listener(service) as fast, Listener(service, pause_s=1) as slow, Listener(service) as suspended:
        suspended.suspend()
        service.add("chatty", clip, loop=True, update_every_s=0.1)
        sizes, behind = [], 0
        for _ in range(5):
            time.sleep(seconds / 5)
            behind = max(behind, service.http.get("/api/info").json()["head"] - len(fast.events))
            sizes.append(round(megabytes(service.worker("hub")), 1))
        service.remove("chatty")
        events, slow_behind = service.events(), len(fast.events) - len(slow.events)
        suspended.resume()
        slow.pause_s = 0
        wait_until(lambda: fast.events == slow.events == suspended.events == events)
    assert behind < 50 and sizes[-1] < 1.25 * sizes[0]
    return {"events": len(events), "fast behind by": behind, "slow behind by": slow_behind, "hub MB": sizes}


@contextlib.contextmanager
def started_in_order(folder, clip, order):
    """One supervisor for each entry, such as `skin,verifier`, each started once the last is up.

    Gives the hub's and all of them by entry, once the clip's face has appeared.
    """
    with contextlib.ExitStack() as stack:
        parts = {}
        for roles in order:
            part = parts[roles] = Service(folder, clip, "--loop", "--roles", roles, config=files_allowed(clip.parent))
            part.ready = lambda part=part: "facevote: ready" in part.output
            stack.enter_context(part)
        wait_until(lambda: parts["hub"].events("face.appeared"))
        yield parts["hub"], parts


def camera_faults(service, clip, **settings):
    """Four servers fail, each in its own way, beside a sound one. Returns the seconds until each was offline."""
    calls_s, done = [], threading.Event()
    with contextlib.ExitStack() as stack:
        stack.callback(done.set)
        sound, frozen, dead = (stack.enter_context(RtspServer()) for _ in range(3))
        mute = stack.enter_context(serving(lambda _: done.wait(120)))
        rude = stack.enter_context(serving(lambda _: calls_s.append(time.monotonic())))
        service.add("sound", sound.publish(clip))
        for name, server in ("frozen", frozen), ("dead", dead):
            service.add(name, server.publish(clip), **settings)
        sound.publish(clip, "starved")
        wait_until(lambda: service.metric("tracks_open") == 3)
        assert service.http.get("/api/cameras/dead/preview.jpg").headers["Facevote-Stale"] == "false"
        restarts, began = service.metric("worker_restarts_total"), datetime.now(UTC)
        frozen.suspend(), dead.stop(), sound.suspend("starved")
        service.add("starved", sound.url("starved"), **settings)
        service.add("mute", f"rtsp://127.0.0.1:{mute}/", **settings)
        service.add("rude", f"rtsp://127.0.0.1:{rude}/", **settings)

        causes = {"frozen": "timed out", "dead": "refused|ended", "starved": "no media", "mute": "timed out"}
        offline = {name: wait_until(partial(service.events, "camera.offline", name))[0] for name in causes}
        assert all(re.search(cause, offline[name]["reason"]) for name, cause in causes.items()), offline
        assert service.metric("tracks_open") == 1 and service.http.get("/healthz").status_code == 200
        assert service.http.get("/api/cameras/dead/preview.jpg").headers["Facevote-Stale"] == "true"

        frozen.resume(), dead.start(), sound.resume("starved")
        wait_until(lambda: service.metric("tracks_open") == 4 and len(calls_s) >= 4)
        assert calls_s[3] - calls_s[2] > 1.5, "retries back off"
        assert not service.events("face.left", "sound") and service.metric("worker_restarts_total") == restarts
        waiting = service.worker("capture mute")
        for name in (*causes, "rude", "sound"):
            service.remove(name)
        wait_until(lambda: not alive([waiting]))
    return {
        name: round((datetime.fromisoformat(event["time"]) - began).total_seconds(), 1)
        for name, event in offline.items()
    }
