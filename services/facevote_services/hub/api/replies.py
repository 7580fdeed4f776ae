"""What every route shares: JSON in and out, and its description in OpenAPI."""

from typing import Annotated, Any

import msgspec
from fastapi import Depends, HTTPException, Request, Response
from starlette.requests import ClientDisconnect, HTTPConnection

from facevote_services.hub.parts import Hub

MAX_JSON_BYTES = 2**20
SCHEMA_REF = "#/components/schemas/{name}"
DESCRIBED: dict[type, None] = {}
"""The records that replies hold, in order, for the OpenAPI document."""


async def _hub(connection: HTTPConnection) -> Hub:
    return connection.app.state.hub


TheHub = Annotated[Hub, Depends(_hub)]


class Problem(msgspec.Struct):
    """Why a request failed, in one line."""

    detail: str


def reply(content: Any, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    return Response(msgspec.json.encode(content), status, headers, "application/json")


def refusal(status: int, detail: str) -> Response:
    return reply(Problem(detail), status, {"WWW-Authenticate": "Bearer"} if status == 401 else None)


async def read_body(request: Request, max_bytes: int) -> bytes:
    too_large = HTTPException(413, f"the request is larger than the limit of {max_bytes // 2**20} MiB")
    if int(request.headers.get("content-length", 0)) > max_bytes:
        raise too_large
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > max_bytes:
                raise too_large
    except ClientDisconnect:
        raise HTTPException(400, "the request was cut short") from None
    return bytes(body)


async def read_object(request: Request) -> dict[str, Any]:
    try:
        return msgspec.json.decode(await read_body(request, MAX_JSON_BYTES), type=dict[str, Any])
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        raise HTTPException(400, "the body must be a JSON object, in UTF-8") from None


def json_of(shape: type | str) -> dict[str, Any]:
    """OpenAPI's description of a JSON body: a record, or a schema that `openapi.py` adds under this name."""
    if isinstance(shape, type):
        DESCRIBED[shape] = None
    name = shape if isinstance(shape, str) else shape.__name__
    return {"content": {"application/json": {"schema": {"$ref": SCHEMA_REF.format(name=name)}}}}


def bytes_of(*media_types: str) -> dict[str, Any]:
    return {"content": {media_type: {"schema": {"type": "string"}} for media_type in media_types}}


def described(gives: dict[str, Any], takes: dict[str, Any] | None = None, status: int = 200) -> dict[str, Any]:
    """The arguments that tell OpenAPI what a route gives and takes."""
    return {
        "status_code": status,
        "response_class": Response,
        "responses": {status: gives, "default": {"description": "Failure", **json_of(Problem)}},
        "openapi_extra": {"requestBody": {"required": True, **takes}} if takes else None,
    }
