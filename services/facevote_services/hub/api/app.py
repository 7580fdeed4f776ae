"""The routes put together, behind the guard."""

from functools import cache, partial
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Receive, Scope, Send

from facevote.errors import FacevoteError
from facevote_services.hub.api import access, cameras, events, photos, status, streams
from facevote_services.hub.api.openapi import document
from facevote_services.hub.api.replies import refusal
from facevote_services.hub.parts import Hub

_CONSOLE = Path(__file__).parents[2] / "console"


def make_app(hub: Hub) -> ASGIApp:
    app = FastAPI(
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        # Its telemetry can be turned on by the environment, and would carry request bodies, so passwords.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        exception_handlers={FacevoteError: _explain, RequestValidationError: _explain},
    )
    app.state.hub = hub
    for routes in (events, streams, cameras, photos, status, access):
        app.include_router(routes.router)
    app.openapi = cache(partial(document, app, hub))  # type: ignore[method-assign]
    if _CONSOLE.is_dir():
        app.router.default = partial(_console, StaticFiles(directory=_CONSOLE, html=True), app.router.default)
    return access.Guard(app, hub)


async def _console(files: ASGIApp, not_found: ASGIApp, scope: Scope, receive: Receive, send: Send) -> None:
    wanted = scope["type"] == "http" and not scope["path"].startswith("/api/")
    await (files if wanted else not_found)(scope, receive, send)


async def _explain(_: Request, error: Any) -> Response:
    if isinstance(error, RequestValidationError):
        # FastAPI's own reply would echo the input.
        problem = error.errors()[0]
        return refusal(422, f"{problem['loc'][1]}: {problem['msg']}")
    return refusal(422, str(error))
