"""Who may ask what: checks of the Host, the Origin and the token, made before any route sees a request."""

import hashlib
import hmac
from typing import Literal
from urllib.parse import urlsplit

from fastapi import APIRouter, HTTPException, Request, Response
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from facevote.wire.public import is_loopback
from facevote_services.hub.api.replies import TheHub, described, json_of, read_object, refusal
from facevote_services.hub.parts import Hub

Access = Literal["read", "write"]

_SESSION_S = 30 * 86400
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data: blob:; font-src 'self';"
    " connect-src 'self'; manifest-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)
_HEADERS = [
    (b"content-security-policy", _POLICY.encode()),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"same-origin"),
]

router = APIRouter(tags=["access"])


def _is_open(path: str) -> bool:
    """The sign-in itself, the console's files, which hold no data, and health, which then gives a bare status."""
    return path == "/api/session" or not path.startswith(("/api", "/metrics", "/openapi"))


def _cookie_name(hub: Hub) -> str:
    # Browsers share cookies between the ports of a host.
    return f"facevote_{hub.log.id}"


def _cookie_value(token: str) -> str:
    return hashlib.sha256(f"cookie {token}".encode()).hexdigest()


def _access_of(hub: Hub, offered: str, in_cookie: bool = False) -> Access | None:
    if hub.tokens is None:
        return "write"
    grants: list[tuple[Access, str]] = [("write", hub.tokens.write), ("read", hub.tokens.read)]
    for access, token in grants:
        if hmac.compare_digest(offered.encode(), (_cookie_value(token) if in_cookie else token).encode()):
            return access
    return None


def host_of(authority: str) -> str:
    try:
        return urlsplit(f"//{authority}").hostname or ""
    except ValueError:
        return ""


class Guard:
    def __init__(self, app: ASGIApp, hub: Hub) -> None:
        self._app, self._hub = app, hub
        self._names = {host_of(name) or name for name in hub.config.http.allowed_hosts}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                # Pictures of faces must not outlive their retention in a browser's cache.
                message["headers"] = [*message["headers"], *_HEADERS, (b"cache-control", b"no-store")]
            await send(message)

        refused = self._check(HTTPConnection(scope))
        if refused and scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            await (refused or self._app)(scope, receive, send_with_headers)

    def _check(self, request: HTTPConnection) -> Response | None:
        headers, reads = request.headers, request.scope.get("method", "GET") in ("GET", "HEAD")
        host, origin = headers.get("host", ""), headers.get("origin")
        # A foreign name that resolves to loopback is how a web page reaches it. Elsewhere, the token stands guard.
        by_name = self._names or is_loopback(self._hub.address)
        if by_name and not is_loopback(host_of(host)) and host_of(host) not in self._names:
            return refusal(403, "the Host header is not this service's; add the name to http.allowed_hosts")
        if origin is None:
            followed_link = reads and headers.get("sec-fetch-mode") == "navigate"
            foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site") and not followed_link
        else:
            authority = origin.partition("://")[2]
            foreign = authority.lower() != host.lower() and not (
                is_loopback(host_of(host)) and authority in self._names
            )
        if foreign:
            return refusal(403, "requests from other sites' pages are refused")

        scheme, _, token = headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            access = _access_of(self._hub, token.strip())
        else:
            access = _access_of(self._hub, request.cookies.get(_cookie_name(self._hub), ""), in_cookie=True)
        request.state.access = access
        if _is_open(request.scope["path"]):
            return None
        if access is None:
            return refusal(401, "a valid token is required; it is in the file `token` in the service's data folder")
        if access == "read" and not reads:
            return refusal(403, "this token is read-only")
        return None


@router.post("/api/session", **described({}, json_of("SignIn"), 204))
async def sign_in(hub: TheHub, request: Request) -> Response:
    """Trade a token for a cookie, which a browser then sends with pictures and streams too."""
    token = str((await read_object(request)).get("token", "")).strip()
    if _access_of(hub, token) is None:
        raise HTTPException(401, "that is not this service's token")
    secure = request.url.scheme == "https" or request.headers.get("origin", "").startswith("https:")
    response = Response(status_code=204)
    response.set_cookie(
        _cookie_name(hub), _cookie_value(token), _SESSION_S, secure=secure, httponly=True, samesite="strict"
    )
    return response


@router.delete("/api/session", **described({}, status=204))
async def sign_out(hub: TheHub) -> Response:
    """Delete the cookie."""
    response = Response(status_code=204)
    response.delete_cookie(_cookie_name(hub), httponly=True, samesite="strict")
    return response
