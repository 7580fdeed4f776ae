"""Digest authentication, as cameras do it, in front of an open RTSP server. It takes any password."""

import hashlib
import re
import select
import socket
import socketserver
import threading
from contextlib import contextmanager, suppress

_REALM, _NONCE = "camera", "0f3a"


@contextmanager
def serving(handle):
    """Call `handle(connection)` for each caller of a loopback port, and give that port."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with suppress(OSError):
                handle(self.request)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads, server.block_on_close = True, False
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


def login_gate(port, username, password):
    """A context manager that gives the gate's own port."""

    def handle(viewer):
        while request := viewer.recv(1 << 16).decode():
            if _proves(request, username, password):
                with socket.create_connection(("127.0.0.1", port)) as server:
                    server.sendall(request.encode())
                    return _relay(viewer, server)
            number = re.search(r"CSeq: (\d+)", request)[1]
            challenge = f'WWW-Authenticate: Digest realm="{_REALM}", nonce="{_NONCE}"'
            viewer.sendall(f"RTSP/1.0 401 Unauthorized\r\nCSeq: {number}\r\n{challenge}\r\n\r\n".encode())
        return None

    return serving(handle)


def _proves(request, username, password):
    def md5(*parts):
        return hashlib.md5(":".join(parts).encode()).hexdigest()

    method, address, _ = request.split(" ", 2)
    return f'response="{md5(md5(username, _REALM, password), _NONCE, md5(method, address))}"' in request


def _relay(one, other):
    while True:
        for sender in select.select([one, other], [], [])[0]:
            if not (data := sender.recv(1 << 16)):
                return
            (other if sender is one else one).sendall(data)
