"""A real hub and real nodes over CURVE. The tests take the placer's part, so no Ray runs."""

import contextlib
import socket
import subprocess
import sys

import msgspec
import psutil
import pytest
import zmq

from facevote.config.service import ServiceConfig
from facevote.errors import ConfigError
from facevote.metrics import Meter
from facevote.wire.cluster_messages import Demand, Need, Placement, PlacerReport
from facevote.wire.hub_messages import TrackerReport
from facevote.wire.sockets import Channel, Endpoint
from facevote_services import places
from facevote_services.cluster.head import Head
from facevote_services.cluster.orders import Orders
from tests.support.hub import SOURCE, FakeTracker, HubProcess, check_story
from tests.support.needs import FACEVOTE, ROOT, free_port, wait_until
from tests.support.scenes import passer_clip

PUBLIC, SECRET = (key.decode() for key in zmq.curve_keypair())


def a_hub(folder, cameras=("door",)):
    return HubProcess(folder, cameras, cluster={"port": free_port()})


def place(hub, keys, nodes, host="127.0.0.1"):
    with contextlib.closing(Channel("dealer", Demand, Meter())) as channel:
        channel.connect(Endpoint(places.hub_address(hub.config)))
        wait_until(lambda: channel.send(PlacerReport(Placement(host, keys, nodes))))
        return wait_until(lambda: list(channel.receive()))[0][1]


def address(hub):
    return f"tcp://127.0.0.1:{hub.config.cluster.port}"


@contextlib.contextmanager
def a_node(hub, module, alone_for_s):
    demand = place(hub, {"here": PUBLIC}, {"door": "here"})
    orders = Orders(address(hub), demand.server_key, '{"tracker": 1, "template": 1, "verifier": 1}', alone_for_s)
    with subprocess.Popen([sys.executable, "-m", module], stdin=subprocess.PIPE, bufsize=0, cwd=ROOT) as node:
        node.stdin.write(msgspec.json.encode(("here", orders, SECRET)) + b"\n")
        yield psutil.Process(node.pid)
    assert node.returncode == 0


def has_capture(node):
    with contextlib.suppress(psutil.Error):
        return any("facevote: capture" in " ".join(one.cmdline()) for one in node.children(recursive=True))


def test_the_demand_holds_no_source_and_no_paused_camera(tmp_path):
    cameras = [{"name": "door", "source": SOURCE, "node": "yard", "cost_cores": 0.5}]
    with a_hub(tmp_path, [*cameras, {"name": "off", "source": SOURCE, "paused": True}]) as hub:
        assert place(hub, {}, {}).needs == [Need("door", 0.5, "yard")]


def test_a_port_in_use_is_named(tmp_path):
    with a_hub(tmp_path) as hub, socket.create_server(("127.0.0.1", hub.config.cluster.port)):
        assert "Address already in use; see cluster.host and cluster.port" in place(hub, {}, {}).problem


def test_a_node_is_heard_only_once_its_key_is_known_even_by_a_restarted_hub(tmp_path):
    with a_hub(tmp_path) as hub:
        server_key = place(hub, {"here": None}, {"door": "here"}).server_key
        known = FakeTracker(address(hub), "here/tracker-0", server_key, SECRET)
        keyless = FakeTracker(address(hub), "keyless")
        with contextlib.closing(known.channel), contextlib.closing(keyless.channel):
            for tracker in (known, keyless) * 3:
                tracker.channel.send(TrackerReport(tracker.producer, "refused", "here", 1, [], []))
                assert tracker.receive(0.2) == []
            place(hub, {"here": PUBLIC}, {"door": "here"})
            known.visit(1).sync()
            hub.kill()
            hub.start()
            known.visit(2).sync()
        assert hub.story() == ["camera.online", *["face.appeared", "face.left lost"] * 2]


@pytest.mark.parametrize(("living", "reason"), [(["here", "there"], "moved"), (["there"], "node_lost")])
def test_a_node_that_has_lost_a_camera_cannot_speak_for_it(tmp_path, living, reason):
    with a_hub(tmp_path) as hub:
        place(hub, {"here": None}, {"door": "here"})
        tracker, supervisor = hub.tracker().vouch().see("face.appeared", 1).sync(), hub.supervisor()
        supervisor.report()
        assert set(supervisor.cameras()) == {"door"}
        place(hub, dict.fromkeys(living), {"door": "there"})
        assert supervisor.cameras() == {}
        tracker.see("face.left", 1, reason="lost").visit(2).see("camera.online").sync()
        assert hub.story() == ["camera.online", "face.appeared", f"face.left {reason}", f"camera.offline {reason}"]


def test_a_full_backlog_is_reported_and_a_node_left_alone_stops_watching(tmp_path):
    camera = {"name": "door", "source": str(passer_clip(tmp_path / "door.mp4")), "loop": True, "update_every_s": 0.1}
    with a_hub(tmp_path, [camera]) as hub, a_node(hub, "tests.cluster.small_node", alone_for_s=6) as node:
        wait_until(lambda: "face.appeared" in hub.story(), 60)
        hub.kill()
        wait_until(lambda: has_capture(node) is False)
        hub.start()
        wait_until(lambda: "camera.offline backlog_full,camera.online,face.appeared" in ",".join(hub.story()))
        check_story(hub.events())


def refusal(*arguments, command=(FACEVOTE,)):
    done = subprocess.run([*command, "run", *arguments], capture_output=True, text=True, timeout=60)
    assert done.returncode == 1
    (line,) = done.stderr.splitlines()
    return line


def test_without_the_extra_nothing_imports_ray_and_the_option_says_what_to_install():
    script = (
        "import sys; sys.modules['ray'] = None;"
        "import facevote_services.supervisor.child, facevote_services.cluster.hub, facevote_services.cluster.node;"
        "facevote_services.cli.main.main()"
    )
    line = refusal("--cluster", "127.0.0.1:1", command=(sys.executable, "-c", script))
    assert "pip install ray" in line


@pytest.mark.parametrize("text", ["auto", "ray://127.0.0.1:10001", "127.0.0.1:port", ""])
def test_an_address_that_is_not_a_heads_is_refused(text):
    with pytest.raises(ConfigError, match="HOST:PORT of the Ray head"):
        Head(ServiceConfig(), text)


def test_a_head_that_is_not_there_is_named_at_once():
    assert "cannot reach Ray at 127.0.0.1:" in refusal("--cluster", f"127.0.0.1:{free_port()}")
