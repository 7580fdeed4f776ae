import re
import subprocess
from functools import partial
from pathlib import Path

import httpx
import msgpack
import pytest
import zmq
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect
from zmq.utils.monitor import recv_monitor_message

import facevote
from facevote.client import Service, ServiceError
from facevote.errors import FacevoteError
from facevote_services.hub.api import app
from tests.support.hub import SOURCE, HubProcess, in_namespace
from tests.support.needs import program

TOKEN = "a-made-up-token-for-tests"
ADDRESS = "192.0.2.1"


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def answers(endpoint, server_key=None, keys=None):
    with zmq.Context() as context, context.socket(zmq.DEALER) as raw, raw.get_monitor_socket() as monitor:
        raw.linger = 0
        if server_key:
            raw.curve_serverkey, (raw.curve_publickey, raw.curve_secretkey) = server_key.encode(), keys
        raw.connect(endpoint)
        raw.send(msgpack.packb({"v": 1}))
        while (event := recv_monitor_message(monitor)["event"]) != zmq.EVENT_DISCONNECTED:
            if event == zmq.EVENT_HANDSHAKE_SUCCEEDED:
                return msgpack.unpackb(raw.recv())["type"] == "welcome"
        return False


def test_loopback_refuses_other_sites(hub):
    port = hub.url.rpartition(":")[2]
    for headers in (
        {"Host": f"rebound.example:{port}"},
        {"Host": "127.0.0.1.example"},
        {"Origin": "https://elsewhere.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "no-cors"},
    ):
        assert hub.http.get("/api/cameras", headers=headers).status_code == 403
        assert hub.http.post("/api/cameras", json={"name": "a", "source": SOURCE}, headers=headers).status_code == 403
    for headers in ({"Origin": hub.url}, {"Host": f"localhost:{port}"}, {"Host": "[::1]"}):
        assert hub.http.get("/api/cameras", headers=headers).status_code == 200
    with pytest.raises(InvalidStatus, match="403"):
        connect(f"ws://127.0.0.1:{port}/api/live", origin="https://elsewhere.example", proxy=None)
    assert "default-src 'none'" in hub.http.get("/").headers["content-security-policy"]


def listen_beyond_loopback(folder):
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    subprocess.run(["ip", "address", "add", ADDRESS, "dev", "lo"], check=True)
    exported = Path(folder, "prometheus-token")
    with HubProcess(folder, http={"host": "0.0.0.0", "export_read_token": exported}) as hub:
        url = hub.url.replace("127.0.0.1", ADDRESS)
        write, read = (hub.data_dir / "token").read_text().strip(), exported.read_text()
        assert exported.stat().st_mode & 0o004 and read != write
        http = httpx.Client(base_url=url, trust_env=False)
        http.post("/api/cameras", json={"name": "1", "source": SOURCE}, headers=bearer(write)).raise_for_status()
        hub.tracker().visit(1, "1").sync()
        before = [http.get(f"/api/{what}", headers=bearer(read)).text for what in ("cameras", "events")]

        paths = http.get("/openapi.json", headers=bearer(read)).json()["paths"] | {"/openapi.json": ["get"]}
        routes = [(method, re.sub("{.*}", "1", path)) for path, methods in paths.items() for method in methods]
        assert len(routes) > 20
        for method, path in routes:
            for headers in ({}, bearer("wrong"), bearer(write[:-1]), bearer(read)):
                if (headers == bearer(read) and method == "get") or (method, path) == ("delete", "/api/session"):
                    continue
                response = http.request(method, path, params={"camera": "1"}, json={"paused": True}, headers=headers)
                if path in ("/healthz", "/readyz"):
                    assert response.json() == {"ok": path == "/healthz", "problems": []}
                else:
                    allowed = headers == bearer(read) and path != "/api/session"
                    assert response.status_code == (403 if allowed else 401), (method, path)
        assert before == [http.get(f"/api/{what}", headers=bearer(read)).text for what in ("cameras", "events")]
        with pytest.raises(InvalidStatus, match="403"):
            connect(f"{url.replace('http', 'ws')}/api/live", proxy=None)

        info = Service(url, read).info()
        ours = info.curve.public_key.encode(), info.curve.secret_key.encode()
        assert info.zmq.startswith(f"tcp://{ADDRESS}:") and answers(info.zmq, info.curve.server_key, ours)
        assert not answers(info.zmq) and not answers(info.zmq, info.curve.server_key, zmq.curve_keypair())
        with pytest.raises(ServiceError, match="requires a token"):
            Service(url, data_dir=hub.data_dir).info()
        assert Service(hub.url, data_dir=hub.data_dir).info().access == "write"
        with facevote.subscribe(url, token=read, timeout_s=30) as subscription:
            hub.kill()
            hub.start().tracker().visit(2, "1").sync()
            assert next(subscription).seq == 4


def test_beyond_loopback_everything_needs_a_token(tmp_path):
    program("ip")
    in_namespace("net", listen_beyond_loopback, tmp_path)


def test_a_browser_signs_in_with_a_cookie_that_is_not_the_token(tmp_path):
    with HubProcess(tmp_path, http={"token": TOKEN, "allowed_hosts": ["cameras.example"]}) as hub:
        assert hub.http.post("/api/session", json={"token": "wrong"}).status_code == 401
        cookie = hub.http.post("/api/session", json={"token": TOKEN}).headers["set-cookie"]
        assert "HttpOnly" in cookie and "SameSite=strict" in cookie and TOKEN not in cookie
        assert hub.http.get("/api/info").json()["access"] == "write"
        proxied = {"Origin": "https://cameras.example"}
        assert hub.http.get("/api/info", headers=proxied).status_code == 200
        assert hub.http.get("/api/info", headers=proxied | {"Host": "cameras.example"}).status_code == 200
        assert hub.http.get("/api/info", headers={"Origin": "https://elsewhere.example"}).status_code == 403
        hub.http.delete("/api/session")
        assert hub.http.get("/api/info").status_code == 401


def test_the_data_folders_token_goes_to_its_own_service_only(tmp_path, monkeypatch):
    with HubProcess(tmp_path, http={"read_token": TOKEN}) as hub:
        assert Service(hub.url, data_dir=hub.data_dir).info().access == "write"
        (hub.data_dir / "lock").write_text("1")
        with pytest.raises(ServiceError, match="requires a token"):
            Service(hub.url, data_dir=hub.data_dir).info()
        monkeypatch.setenv("FACEVOTE_TOKEN", f"{TOKEN}\n")
        assert Service(hub.url).info().access == "read"


def use_console(folder):
    app._CONSOLE = folder


def test_the_consoles_files_need_no_token_and_nothing_beside_them_is_served(tmp_path):
    (tmp_path / "console").mkdir()
    (tmp_path / "console/index.html").write_text("<title>console</title>")
    with HubProcess(tmp_path, prepare=partial(use_console, tmp_path / "console"), http={"token": TOKEN}) as hub:
        assert hub.http.get("/").text == "<title>console</title>"
        for path in ("/%2e%2e/data/read-token", "/absent.js", "/%00", "/%2fapi/cameras"):
            assert hub.http.get(path).status_code == 404
        assert hub.http.post("/api/absent", headers=bearer(TOKEN)).status_code == 404


def test_tls(tmp_path, monkeypatch):
    cert, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=hub"
    options = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", cert, "-keyout", key]
    subprocess.run([program("openssl"), *request.split(), *options], check=True, capture_output=True)
    with pytest.raises(FacevoteError, match="not a PEM certificate and"), HubProcess(tmp_path, http={"tls_cert": key}):
        pass
    with HubProcess(tmp_path, http={"tls_cert": cert, "tls_key": key}) as hub:
        with pytest.raises(ServiceError, match="SSL_CERT_FILE"):
            hub.subscribe()
        monkeypatch.setenv("SSL_CERT_FILE", str(cert))
        assert hub.url.startswith("https:") and Service(hub.url).info().head == 0
