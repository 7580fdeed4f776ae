"""Listening for HTTP, with uvicorn on a loop and with signals that are not its own."""

import asyncio
import logging
import socket
import ssl

import uvicorn
from starlette.types import ASGIApp

from facevote.config.hub import HttpConfig
from facevote.errors import FacevoteError

_MAX_WEBSOCKET_MESSAGE_BYTES = 2**20


def listen(http: HttpConfig) -> socket.socket:
    host = "127.0.0.1" if http.host == "localhost" else http.host.strip("[]")
    try:
        return socket.create_server((host, http.port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = (error.strerror or str(error)).partition(" (while")[0]
        raise FacevoteError(f"cannot listen on {host} port {http.port}: {cause}; see --host and --port") from None


def _tls(http: HttpConfig) -> ssl.SSLContext | None:
    if http.tls_cert is None:
        return None
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        # An empty passphrase, or OpenSSL would ask the terminal for one.
        context.load_cert_chain(http.tls_cert, http.tls_key, password="")
    except OSError as error:
        cause = "they are not a PEM certificate and its key" if isinstance(error, ssl.SSLError) else error.strerror
        raise FacevoteError(f"cannot use http.tls_cert and http.tls_key: {cause}") from None
    return context


class HttpServer:
    """Uses uvicorn's start and stop, without its main loop, which takes over signals and wakes ten times a second."""

    def __init__(self, app: ASGIApp, http: HttpConfig) -> None:
        tls = _tls(http)
        config = uvicorn.Config(
            app,
            lifespan="off",
            log_config=None,
            log_level=logging.ERROR,
            access_log=False,
            server_header=False,
            proxy_headers=False,
            ws_max_size=_MAX_WEBSOCKET_MESSAGE_BYTES,
            ws_per_message_deflate=False,
            ssl_context_factory=(lambda *_: tls) if tls else None,
        )
        config.load()
        self._server = uvicorn.Server(config)
        self._server.lifespan = config.lifespan_class(config)

    async def start(self, listener: socket.socket) -> None:
        await self._server.startup([listener])

    async def stop(self, within_s: float) -> None:
        """Let requests finish for a moment, then cut off those that have not."""
        state = self._server.server_state
        for server in self._server.servers:
            server.close()
        if state.tasks:
            await asyncio.wait(state.tasks, timeout=within_s)
        # uvicorn would log a traceback for each request that is cancelled.
        logging.getLogger("uvicorn.error").disabled = True
        for connection in list(state.connections):
            connection.transport.close()
        for task in state.tasks:
            task.cancel()
