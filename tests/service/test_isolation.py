"""The service reaches for no address that it was not given."""

import re
import subprocess
from pathlib import Path

from tests.support.broker import Broker
from tests.support.hub import in_namespace
from tests.support.needs import program, wait_until
from tests.support.receiver import Receiver
from tests.support.rtsp import RtspServer
from tests.support.scenes import sitter_clip
from tests.support.service import Service
from tests.support.trials import deliveries


def run_traced(folder):
    folder = Path(folder)
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    with RtspServer() as server, Broker(folder / "broker") as broker, Receiver() as receiver:
        mqtt, camera = broker.subscribe("facevote/events"), server.publish(sitter_clip(folder / "sitter.mp4"))
        service = Service(folder, f"desk={camera}", config=deliveries(broker, receiver))
        calls = "trace=connect,sendto,sendmsg,sendmmsg"
        service.command[:0] = ["strace", "-f", "--seccomp-bpf", "-qq", "-s0", "-e", calls, "-o", folder / "trace"]
        with service:
            wait_until(lambda: len(mqtt.seqs()) >= 2 and len(receiver.seqs()) >= 2)
            picture = wait_until(lambda: service.http.get("/api/cameras/desk/preview.jpg").raise_for_status().content)
            service.http.post("/api/detect", content=picture).raise_for_status()
            service.http.post("/api/probe", json={"source": camera}).raise_for_status()
            service.worker("supervisor").terminate()
            assert service.process.wait(30) == 0
    trace = (folder / "trace").read_text()
    reached = set(re.findall(r'sa_family=AF_INET6?, sin6?_port=htons\((\d+)\)[^"]*"([^"]+)"', trace))
    assert reached == {(str(part.port), "127.0.0.1") for part in (server, broker, receiver)}, reached


def test_only_the_camera_the_broker_and_the_webhook_are_dialled(tmp_path):
    program("strace"), program("ip")
    in_namespace("net", run_traced, tmp_path)
