"""The OpenAPI document. Replies are msgspec records, which FastAPI cannot describe by itself."""

from typing import Any

import msgspec
from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi

from facevote.config.camera import CameraConfig
from facevote_services.hub.api.cameras import CameraState
from facevote_services.hub.api.replies import DESCRIBED, SCHEMA_REF
from facevote_services.hub.parts import Hub


def document(app: FastAPI, hub: Hub) -> dict[str, Any]:
    _, schemas = msgspec.json.schema_components([*DESCRIBED, CameraState], ref_template=SCHEMA_REF)
    config = CameraConfig.model_json_schema(ref_template=SCHEMA_REF.format(name="{model}"))
    settings, state = config["properties"], schemas.pop("CameraState")
    shown = {key: setting for key, setting in settings.items() if key != "password"} | state["properties"]
    schemas |= config.pop("$defs") | {
        "CameraConfig": config,
        "CameraChanges": {
            "description": "The settings to change. Null restores a default.",
            "type": "object",
            "properties": {key: setting for key, setting in settings.items() if key != "name"},
        },
        "Camera": {"description": state["description"], "type": "object", "properties": shown},
        "Cameras": {
            "type": "object",
            "properties": {"cameras": {"type": "array", "items": {"$ref": SCHEMA_REF.format(name="Camera")}}},
        },
        "SignIn": {"type": "object", "properties": {"token": {"type": "string"}}, "required": ["token"]},
    }
    return get_openapi(title="facevote", version=hub.version, routes=app.routes) | {
        "components": {"schemas": schemas, "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
        "security": [{"token": []}] if hub.tokens else [],
    }
