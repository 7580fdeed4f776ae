"""A real HTTP server on loopback that records the webhooks posted to it."""

import contextlib
import json
import socket
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Post:
    path: str
    headers: dict
    body: bytes
    time_s: float
    status: int | None = None

    @property
    def event(self):
        return json.loads(self.body)


class Receiver:
    """Running inside `with`. `stop` cuts open connections too, and `start` takes the same port again.

    `answer(post)` may be replaced at any time. It returns a status, a status and headers, or None to say nothing.
    """

    def __init__(self, answer=lambda post: 204, tls=None):
        self.answer = answer
        self.posts = []
        self.port = 0
        self.connections = []
        self._tls = tls
        self._server = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    @property
    def url(self):
        return f"{'https' if self._tls else 'http'}://127.0.0.1:{self.port}/hook"

    def start(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), _Handler)
        self._server.receiver = self
        self.port = self._server.server_port
        if self._tls:
            self._server.socket = self._tls.wrap_socket(self._server.socket, server_side=True)
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def stop(self):
        self._server.shutdown()
        self._server.server_close()
        for connection in self.connections:
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def events(self):
        """Those that it accepted, as they arrived, with any repeats."""
        return [post.event for post in list(self.posts) if post.status and post.status < 300]

    def seqs(self):
        """In order of first acceptance."""
        return list(dict.fromkeys(event["seq"] for event in self.events()))


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def handle(self):
        self.server.receiver.connections.append(self.connection)
        with contextlib.suppress(OSError):
            super().handle()

    def do_POST(self):
        length = int(self.headers["content-length"])
        body = self.rfile.read(length)
        if len(body) < length:  # The sender was killed part-way.
            return
        post = Post(self.path, {name.lower(): value for name, value in self.headers.items()}, body, time.monotonic())
        answer = self.server.receiver.answer(post)
        post.status, headers = answer if isinstance(answer, tuple) else (answer, {})
        self.server.receiver.posts.append(post)
        if post.status:
            self.send_response(post.status)
            for name, value in {"Content-Length": "0", **headers}.items():
                self.send_header(name, value)
            self.end_headers()

    def log_message(self, *_):
        pass
