import subprocess

import pytest

from tests.delivery.memory_hub import MemoryHub
from tests.support.broker import Broker
from tests.support.needs import program
from tests.support.receiver import Receiver


@pytest.fixture
def hub():
    hub = MemoryHub()
    yield hub
    hub.close()
    assert not hub.loop_errors


@pytest.fixture
def broker(tmp_path):
    with Broker(tmp_path / "broker") as broker:
        yield broker


@pytest.fixture
def mqtt(broker):
    return {"host": "127.0.0.1", "port": broker.port, "resume_after_s": 0}


@pytest.fixture
def receiver():
    with Receiver() as receiver:
        yield receiver


@pytest.fixture
def certificate(tmp_path):
    """A self-signed certificate that names only 127.0.0.1, and its key."""
    cert, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    request = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=test -addext"
    command = [program("openssl"), *request.split(), "subjectAltName=IP:127.0.0.1", "-out", cert, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    return cert, key
