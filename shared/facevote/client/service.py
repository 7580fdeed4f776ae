"""Requests to a service's HTTP API."""

import http.client
import os
import re
import ssl
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlencode, urlsplit

import msgspec
import platformdirs

from facevote.errors import FacevoteError
from facevote.wire.public import ANSWER_WITHIN_S, DEFAULT_URL, LOCK_FILE, TOKEN_FILE, Info, is_loopback

_TIMEOUT_S = 3 * ANSWER_WITHIN_S


class ServiceError(FacevoteError):
    """The service refused a request, and would refuse it again."""


class UnreachableError(FacevoteError):
    """The service did not answer."""


class Service:
    """One service. It is reached directly, never through a proxy that the environment names.

    The token is `token`, else `FACEVOTE_TOKEN`, else that in the data folder of the user's own service on this port of
    loopback. `SSL_CERT_FILE` names a private certificate to trust.
    """

    def __init__(self, url: str = DEFAULT_URL, token: str | None = None, data_dir: Path | None = None) -> None:
        try:
            parts = urlsplit(url.strip() if "://" in url else f"http://{url.strip()}")
            self._port = parts.port or (443 if parts.scheme == "https" else 80)
        except ValueError:
            parts = urlsplit("")
        if parts.scheme not in ("http", "https") or not parts.hostname or re.search(r"[^!-~]|@", parts.geturl()):
            raise ServiceError(f"the service's address must look like {DEFAULT_URL}")
        self._secure, self._host, self._prefix = parts.scheme == "https", parts.hostname, parts.path.rstrip("/")
        self.url = f"{parts.scheme}://{parts.netloc}{self._prefix}"
        self._token = (token or os.environ.get("FACEVOTE_TOKEN", "")).strip() or self._own_token(data_dir)
        if re.search(r"[^!-~]", self._token):
            raise ServiceError("the token holds a space or a character that no token has; copy it again")

    def info(self) -> Info:
        return self.request("GET", "/api/info", shape=Info)

    def request(self, method: str, path: str, body: Any = None, shape: Any = Any, **query: Any) -> Any:
        """Send JSON, and return the reply's JSON, or None if it is empty."""
        with self._exchange(method, path, body, query) as response:
            content = response.read()
        try:
            return msgspec.json.decode(content, type=shape) if content else None
        except (msgspec.DecodeError, UnicodeDecodeError):
            raise ServiceError(f"{self.url} does not answer like this version of facevote; check the address") from None

    def lines(self, path: str, **query: Any) -> Iterator[bytes]:
        """The lines of a long reply, as they come."""
        with self._exchange("GET", path, None, query) as response:
            rest = b""
            # Unlike readline, read1 raises if a chunked reply is cut short.
            while chunk := response.read1(2**16):
                *lines, rest = (rest + chunk).split(b"\n")
                yield from (line + b"\n" for line in lines)

    @contextmanager
    def _exchange(
        self, method: str, path: str, body: Any, query: Mapping[str, Any]
    ) -> Iterator[http.client.HTTPResponse]:
        kind = http.client.HTTPSConnection if self._secure else http.client.HTTPConnection
        headers = {"Content-Type": "application/json"} | (
            {"Authorization": f"Bearer {self._token}"} if self._token else {}
        )
        options = urlencode({key: value for key, value in query.items() if value is not None}, doseq=True)
        target = f"{self._prefix}{path}?{options}".removesuffix("?")
        try:
            with closing(kind(self._host, self._port, timeout=_TIMEOUT_S)) as connection:
                connection.request(method, target, None if body is None else msgspec.json.encode(body), headers)
                with connection.getresponse() as response:
                    if response.status >= 300:
                        raise self._refusal(response)
                    yield response
        except ssl.SSLCertVerificationError as error:
            raise ServiceError(
                f"{self.url}: {error.verify_message}; SSL_CERT_FILE names a certificate to trust"
            ) from None
        except (OSError, http.client.HTTPException) as error:
            cause = getattr(error, "strerror", None) or "no complete reply"
            raise UnreachableError(f"cannot reach {self.url}: {cause}; is `facevote run` running there?") from None

    def _refusal(self, response: http.client.HTTPResponse) -> FacevoteError:
        if response.status == 401:
            problem = "refused the token" if self._token else "requires a token"
            return ServiceError(f"{self.url} {problem}; set FACEVOTE_TOKEN to the file `token` in its data folder")
        try:
            return ServiceError(msgspec.json.decode(response.read(2**16), type=dict[str, str])["detail"])
        except (msgspec.DecodeError, UnicodeDecodeError, KeyError):
            # A proxy answers like this while the service restarts.
            kind = UnreachableError if response.status >= 500 else ServiceError
            return kind(f"{self.url} answered with HTTP {response.status}; check the address")

    def _own_token(self, data_dir: Path | None) -> str:
        folder = data_dir or platformdirs.user_data_path("facevote")
        try:
            ours = is_loopback(self._host) and (folder / LOCK_FILE).read_text() == str(self._port)
            return (folder / TOKEN_FILE).read_text().strip() if ours else ""
        except OSError:
            return ""
