import base64
import json
import subprocess
from urllib.parse import quote

import pytest

from facevote.errors import FacevoteError
from tests.support.hub import SOURCE, HubProcess
from tests.support.needs import FACEVOTE, free_port, program

MARKER = "m4rk3r"


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    path = tmp_path_factory.mktemp("clips") / "a clip.mp4"
    pattern = ["-f", "lavfi", "-i", "testsrc=size=160x120:rate=10:duration=0.5"]
    subprocess.run([program("ffmpeg"), "-v", "error", *pattern, path], check=True)
    return path


def test_cameras_of_the_api_persist_and_the_others_are_read_only(hub):
    name = "Tür 玄関 ?#%"
    path = f"/api/cameras/{quote(name.replace('ü', 'u' + chr(0x308)))}"
    added = hub.http.post("/api/cameras", json={"name": name, "source": SOURCE, "max_fps": 5})
    assert (added.status_code, added.json()["state"]) == (201, "starting")
    assert hub.http.get(added.headers["location"]).json() == added.json()
    for taken in (name, "door"):
        assert hub.http.post("/api/cameras", json={"name": taken, "source": SOURCE}).status_code == 409
    assert hub.http.patch("/api/cameras/door", json={"paused": True}).status_code == 409
    assert hub.http.delete("/api/cameras/door").status_code == 409
    assert "did you mean 'max_fps'" in hub.http.patch(path, json={"maxfps": 1}).json()["detail"]
    hub.http.patch(path, json={"max_fps": None, "paused": True}).raise_for_status()
    hub.kill()
    camera = hub.start().http.get(path).json()
    assert (camera["state"], camera["max_fps"], camera["read_only"]) == ("paused", None, False)

    hub.stop()
    hub.settings["cameras"].append({"name": name, "source": SOURCE})
    with pytest.raises(FacevoteError, match="added earlier through the API"):
        hub.start()
    hub.kill()
    hub.settings["cameras"].pop()
    assert hub.start().http.delete(path).status_code == 204
    hub.kill()
    assert hub.start().http.get(path).status_code == 404


def test_an_offline_camera_says_why(hub):
    hub.tracker().vouch(up=False, reason="wrong password").see("camera.offline", reason="refused").sync()
    camera = hub.http.get("/api/cameras/door").json()
    assert (camera["state"], camera["reason"], camera["running_on"]) == ("offline", "wrong password", "here")


def test_no_reply_holds_a_password(hub):
    closed = f"127.0.0.1:{free_port()}"
    bodies = [
        {"source": f"rtsp://admin:{MARKER}@{closed}/live"},
        {"source": f"http://{closed}/video?user=admin&password={MARKER}"},
        {"source": f"rtsp://{closed}/live", "username": "admin", "password": MARKER},
        {"source": f"rstp://admin:{MARKER}@{closed}/live"},
        {"source": f"admin:{MARKER}@{closed}"},
        {"source": f"rtsp://admin:{MARKER}/x@{closed}/live"},
        {"source": [MARKER], "password": {"env": MARKER}},
        {"source": SOURCE, "transport": MARKER},
    ]
    replies = [hub.http.post("/api/cameras", json={"name": f"c{n}"} | body) for n, body in enumerate(bodies)]
    assert [reply.status_code for reply in replies] == [201] * 3 + [422] * 5
    probes = [hub.http.post("/api/probe", json=body) for body in bodies] + [
        hub.http.post("/api/probe?camera=c0", json={})
    ]
    assert {reply.status_code for reply in probes} == {422} and "refused" in probes[-1].text
    replies += [hub.http.get(path) for path in ("/api/cameras", "/api/stats", "/metrics", f"/api/events?type={MARKER}")]
    replies.append(hub.http.post("/api/cameras", content=f'{{"password": "{MARKER}'))
    assert MARKER not in "".join(reply.text for reply in replies + probes) + hub.errors()


def test_a_stored_password_stays_with_its_server(hub):
    supervisor = hub.supervisor()
    supervisor.report()
    supervisor.cameras()
    body = {"name": "gate", "source": f"{SOURCE}?key=abc", "username": "admin", "password": MARKER}
    shown = hub.http.post("/api/cameras", json=body).json()["source"]
    supervisor.cameras()

    def change(**changes):
        hub.http.patch("/api/cameras/gate", json=changes).raise_for_status()
        camera = supervisor.cameras()["gate"]
        return camera["source"], camera.get("password")

    assert change(source=shown, max_fps=2) == (body["source"], MARKER)
    assert hub.http.patch("/api/cameras/gate", json={"source": shown.replace("never", "n")}).status_code == 422
    assert change(source=f"{SOURCE}/2") == (f"{SOURCE}/2", MARKER)
    assert change(source="rtsp://127.0.0.1:10/a") == ("rtsp://127.0.0.1:10/a", None)


def test_files_are_confined_to_the_allowed_folders(tmp_path, clip):
    outside = tmp_path / "private.mp4"
    outside.write_bytes(b"private")
    (clip.parent / "link.mp4").symlink_to(outside)
    with HubProcess(tmp_path, http={"allowed_folders": [clip.parent]}) as hub:
        paths = [
            outside,
            tmp_path / "absent",
            clip.parent / "link.mp4",
            f"{clip.parent}/../{tmp_path.name}/private.mp4",
        ]
        for path in map(str, [*paths, f"/dev/v4l/../..{outside}", f"file:{outside.name}"]):
            for key in ("source", "skin_model", "ca_file"):
                for route in ("/api/cameras", "/api/probe"):
                    refused = hub.http.post(route, json={"name": "a", "source": SOURCE} | {key: path})
                    assert refused.status_code == 422 and "http.allowed_folders" in refused.text, (key, path)
        for name, source in (("file", str(clip)), ("index", "0"), ("device", "/dev/video1")):
            hub.http.post("/api/cameras", json={"name": name, "source": source}).raise_for_status()
        assert hub.http.patch("/api/cameras/file", json={"source": str(outside)}).status_code == 422
        found = hub.http.post("/api/probe", json={"source": str(clip)}).json()
        assert (found["width"], found["fps"], base64.b64decode(found["jpeg"])[:2]) == (160, 10, b"\xff\xd8")
        assert hub.http.post("/api/probe?camera=file", json={"privacy": True}).json()["jpeg"] is None


def command(*arguments, **options):
    return subprocess.run([FACEVOTE, "camera", *arguments], capture_output=True, text=True, **options)


def test_the_camera_commands(tmp_path, clip):
    with HubProcess(tmp_path, [], http={"allowed_folders": [clip.parent]}) as hub:

        def camera(*arguments):
            done = command(*arguments, "--url", hub.url, cwd=clip.parent)
            return done.stdout + done.stderr

        assert camera("add", "a b", clip.name, "max_fps=5", "loop=true") == f"added a b: {clip}\n"
        assert camera("set", "a b", "profile=classic", "max_fps=") == "changed a b\n"
        assert camera("pause", "a b") == "paused a b\n"
        assert camera("list").splitlines()[1].startswith("a b   paused  0")
        assert camera("resume", "a b") == "resumed a b\n"
        [shown] = json.loads(camera("list", "--json"))["cameras"]
        assert (shown["profile"], shown["max_fps"], shown["loop"], shown["paused"]) == ("classic", None, True, False)
        assert camera("erase", "a b", "--yes") == "erased 0 events and 0 pictures\n"
        assert camera("remove", "a b") == "removed a b\n"
        assert camera("remove", "a b") == "facevote: there is no camera of that name\n"
        assert MARKER not in camera("add", "x", "rtsp://admin:two", f"{MARKER}@127.0.0.1:9/live")


def test_probing_needs_no_service(clip):
    assert command("probe", clip).stdout == f"{clip}: h264, 160x120, 10 fps\n"
    failed = command("probe", f"rtsp://admin:{MARKER}@127.0.0.1:{free_port()}/live")
    assert failed.returncode == 1 and "refused" in failed.stderr and MARKER not in failed.stderr
