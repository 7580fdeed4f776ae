"""A real RTSP server on loopback: mediamtx, fed by ffmpeg."""

import base64
import hashlib
import json
import signal
import socket
import subprocess
import tempfile
from pathlib import Path
from urllib.parse import quote

import httpx

from tests.support.needs import free_port, program, wait_until


def make_certificate(folder, name="IP:127.0.0.1"):
    """A self-signed certificate, as cameras have, and its key."""
    certificate, key = Path(folder) / "camera.crt", Path(folder) / "camera.key"
    command = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 -subj /CN=camera"
    files = ["-addext", f"subjectAltName={name}", "-out", certificate, "-keyout", key]
    subprocess.run([program("openssl"), *command.split(), *files], check=True, capture_output=True)
    return certificate, key


class RtspServer:
    """Use it in a `with` block. Viewers need the login, if one is given; publishers need none.

    With `tls`, viewers get RTSPS, and `certificate` is the file to trust. It is made out to `certificate_name`.
    mediamtx turns away any password with a colon, even a hashed one: for that, use `tests.support.login_gate`.
    """

    def __init__(self, username=None, password=None, *, tls=False, udp=False, certificate_name="IP:127.0.0.1"):
        self.username, self.password, self.tls = username, password, tls
        self._udp, self._certificate_name = udp, certificate_name
        self._server = None
        self._clips, self._publishers = {}, {}

    def __enter__(self):
        self._folder = tempfile.TemporaryDirectory(prefix="rtsp-")
        self._plain_port, self._api_port = free_port(), free_port()
        self.port = free_port() if self.tls else self._plain_port
        self._config = Path(self._folder.name) / "mediamtx.yml"
        try:
            self._config.write_text(json.dumps(self._settings()))
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop()
        self._folder.cleanup()

    def url(self, name, login=True):
        secret = f"{quote(self.username, safe='')}:{quote(self.password, safe='')}@" if login and self.username else ""
        return f"{'rtsps' if self.tls else 'rtsp'}://{secret}127.0.0.1:{self.port}/{name}"

    def publish(self, clip, name="camera", loop=True):
        """Play a clip's video at its own pace. Returns the address, with the login, once it can be watched."""
        self.unpublish(name)
        self._clips[name] = (clip, loop)
        source = ["-re", "-stream_loop", "-1" if loop else "0", "-i", f"file:{clip}", "-an", "-c", "copy"]
        target = ["-f", "rtsp", "-rtsp_transport", "tcp", f"rtsp://127.0.0.1:{self._plain_port}/{name}"]
        publisher = subprocess.Popen([program("ffmpeg"), "-nostdin", "-v", "fatal", *source, *target])
        self._publishers[name] = publisher
        wait_until(lambda: self._ready(name) or publisher.poll() is not None)
        assert not publisher.poll(), f"ffmpeg could not publish {clip}"
        return self.url(name)

    def unpublish(self, name):
        """Cut one stream, and leave the others."""
        self._clips.pop(name, None)
        if publisher := self._publishers.pop(name, None):
            _kill(publisher)
            wait_until(lambda: not self._ready(name))

    def start(self):
        """Start on the same port as before, with the same streams."""
        self._server = subprocess.Popen([program("mediamtx"), self._config], cwd=self._folder.name)
        wait_until(lambda: self._server.poll() is not None or _listens(self._api_port))
        assert self._server.poll() is None, "mediamtx did not start"
        for name, (clip, loop) in list(self._clips.items()):
            self.publish(clip, name, loop)

    def stop(self):
        """Kill the server, as a power cut would."""
        for process in (self._server, *self._publishers.values()):
            if process:
                _kill(process)
        self._server, self._publishers = None, {}

    def restart(self):
        self.stop()
        self.start()

    def suspend(self, name=None):
        """Freeze the server with its connections open or, given a name, only that stream's media."""
        (self._publishers[name] if name else self._server).send_signal(signal.SIGSTOP)

    def resume(self, name=None):
        (self._publishers[name] if name else self._server).send_signal(signal.SIGCONT)

    def _ready(self, name):
        reply = httpx.get(f"http://127.0.0.1:{self._api_port}/v3/paths/list", trust_env=False, verify=False)
        return any(path["name"] == name and path["ready"] for path in reply.json()["items"])

    def _settings(self):
        users = [{"user": "any", "permissions": [{"action": "publish"}, {"action": "api"}]}]
        viewer = {"user": "any", "permissions": [{"action": "read"}]}
        if self.username:
            # In plain text, mediamtx refuses many of the characters that passwords hold.
            viewer |= {"user": _hashed(self.username), "pass": _hashed(self.password)}
        settings = dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False) | {
            "logLevel": "error",
            "readTimeout": "10m",
            "api": True,
            "apiAddress": f"127.0.0.1:{self._api_port}",
            "rtspAddress": f"127.0.0.1:{self._plain_port}",
            "rtspTransports": ["tcp"],
            "authInternalUsers": [*users, viewer],
            "paths": {"all_others": {}},
        }
        if self._udp:
            port = free_port() & ~1  # RTP takes an even port, and RTCP the next.
            settings["rtspTransports"] = ["tcp", "udp"]
            settings |= {"rtpAddress": f"127.0.0.1:{port}", "rtcpAddress": f"127.0.0.1:{port + 1}"}
        if self.tls:
            self.certificate, key = make_certificate(self._folder.name, self._certificate_name)
            settings |= {"rtspEncryption": "optional", "rtspsAddress": f"127.0.0.1:{self.port}"}
            settings |= {"rtspServerCert": str(self.certificate), "rtspServerKey": str(key)}
        return settings


def _hashed(text):
    return "sha256:" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()


def _listens(port):
    with socket.socket() as caller:
        return caller.connect_ex(("127.0.0.1", port)) == 0


def _kill(process):
    process.kill()
    process.wait()
