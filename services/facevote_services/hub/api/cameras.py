"""Listing, adding, changing, removing and trying cameras."""

from functools import partial
from typing import Annotated, Any, Literal
from urllib.parse import quote

import msgspec
from fastapi import APIRouter, Depends, HTTPException, Request, Response

from facevote.config.camera import MAX_CAMERAS, CameraConfig
from facevote.errors import SourceError
from facevote_services.hub.api.events import Name
from facevote_services.hub.api.replies import TheHub, bytes_of, described, json_of, read_object, reply
from facevote_services.hub.api.slow_jobs import SlowJobs
from facevote_services.hub.camera_input import changed_camera, new_camera
from facevote_services.hub.live import STALE_AFTER_S
from facevote_services.hub.parts import Hub
from facevote_services.hub.probing import Probed, probe_camera
from facevote_services.hub.supervisors import MAX_SETTINGS_BYTES

_PREVIEW_WITHIN_S = 3.0
_probes = SlowJobs("probes", at_once=4, admitted=8)

router = APIRouter(tags=["cameras"])


class CameraState(msgspec.Struct):
    """A camera's settings, with the secrets left out of `source`, and how it is doing.

    `reason` says why it is not online. A `read_only` camera is from the command line or the config file.
    """

    state: Literal["online", "offline", "starting", "paused"]
    reason: str | None
    width: int | None
    height: int | None
    faces: int
    zone_faces: dict[str, int]
    running_on: str | None
    has_password: bool
    read_only: bool


async def _camera(hub: TheHub, name: Name) -> CameraConfig:
    if name not in hub.cameras:
        raise HTTPException(404, "there is no camera of that name")
    return hub.cameras[name]


TheCamera = Annotated[CameraConfig, Depends(_camera)]


def camera_state(hub: Hub, camera: CameraConfig) -> CameraState:
    scene, sighting = hub.ledger.scenes[camera.name], hub.trackers.sightings.get(camera.name)
    status, presence = sighting.status if sighting else None, scene.presence
    state: Literal["online", "offline", "starting", "paused"] = "offline"
    reason = (status.reason if status else None) or (presence.reason if presence else None)
    if hub.nodes:
        reason = hub.nodes.placement.problems.get(camera.name, reason)
    if camera.paused or scene.online:
        state, reason = "paused" if camera.paused else "online", None
    elif reason in (None, "paused", "shutdown"):
        state, reason = "starting", None
    return CameraState(
        state,
        reason,
        status.width if status else None,
        status.height if status else None,
        len(scene.tracks),
        {zone.name: scene.zones[zone.name] for zone in camera.zones},
        hub.node_of(camera.name),
        camera.password is not None,
        camera.name in hub.fixed,
    )


def _view(hub: Hub, camera: CameraConfig) -> dict[str, Any]:
    try:
        source = camera.parsed_source().display
    except SourceError:
        source = "***"
    settings = camera.model_dump(mode="json", exclude={"name", "source", "password"})
    return {"name": camera.name, "source": source, **msgspec.structs.asdict(camera_state(hub, camera)), **settings}


async def _store(hub: Hub, name: str, camera: CameraConfig | None) -> None:
    if name in hub.fixed:
        raise HTTPException(409, f"{name!r} is a camera of the command line or the config file; change it there")
    if camera and not hub.supervisors.has_room_for(camera):
        limit = f"the limit of {MAX_SETTINGS_BYTES // 2**20} MiB for the settings of all cameras"
        raise HTTPException(409, f"{limit} is reached; use fewer or simpler zones and masks")
    if hub.log.failure:
        raise HTTPException(507, hub.log.failure)
    hub.set_camera(name, camera)
    if not await hub.log.flush():
        raise HTTPException(507, f"the change is made, but not stored yet: {hub.log.failure}")


@router.get("/api/cameras", **described(json_of("Cameras")))
async def list_cameras(hub: TheHub) -> Response:
    """Every camera, by name."""
    return reply({"cameras": [_view(hub, hub.cameras[name]) for name in sorted(hub.cameras)]})


@router.post("/api/cameras", **described(json_of("Camera"), json_of("CameraConfig"), 201))
async def add_camera(hub: TheHub, request: Request) -> Response:
    """Add a camera, which is kept across restarts. It need not be reachable yet."""
    camera = new_camera(await read_object(request), hub.config.http.allowed_folders)
    if camera.name in hub.cameras:
        raise HTTPException(409, f"there is already a camera named {camera.name!r}")
    if len(hub.cameras) >= MAX_CAMERAS:
        raise HTTPException(409, f"the limit of {MAX_CAMERAS} cameras is reached")
    await _store(hub, camera.name, camera)
    return reply(_view(hub, camera), 201, {"Location": f"/api/cameras/{quote(camera.name)}"})


@router.get("/api/cameras/{name}", **described(json_of("Camera")))
async def get_camera(hub: TheHub, camera: TheCamera) -> Response:
    """One camera."""
    return reply(_view(hub, camera))


@router.patch("/api/cameras/{name}", **described(json_of("Camera"), json_of("CameraChanges")))
async def change_camera(hub: TheHub, name: Name, request: Request) -> Response:
    """Change some settings, such as `paused`. A source on another server does not get the stored login."""
    changes = await read_object(request)
    camera = changed_camera(await _camera(hub, name), changes, hub.config.http.allowed_folders)
    await _store(hub, name, camera)
    return reply(_view(hub, camera))


@router.delete("/api/cameras/{name}", **described({}, status=204))
async def remove_camera(hub: TheHub, camera: TheCamera) -> Response:
    """Remove a camera. Its history stays until retention or erasure removes it."""
    await _store(hub, camera.name, None)
    return Response(status_code=204)


@router.post("/api/probe", **described(json_of(Probed), json_of("CameraChanges")))
async def probe_source(hub: TheHub, request: Request, camera: Name | None = None) -> Response:
    """Try settings without storing them: those of a new camera, or changes to `camera`. 422 says why they fail."""
    settings, folders = await read_object(request), hub.config.http.allowed_folders
    if camera is None:
        tried = new_camera(settings | {"name": "probe"}, folders)
    elif camera in hub.fixed and settings:
        raise HTTPException(409, "a camera of the command line or the config file can be tried only as it is")
    else:
        tried = changed_camera(await _camera(hub, camera), settings, folders)
    with _probes.place():
        return reply(await _probes.run(partial(probe_camera, tried)))


@router.get("/api/cameras/{name}/preview.jpg", **described(bytes_of("image/jpeg")))
async def get_preview(hub: TheHub, camera: TheCamera) -> Response:
    """The newest preview. `Facevote-Stale` is true if the camera is not online or the picture is over 5 s old."""
    state = camera_state(hub, camera)
    still = await hub.live.still(camera.name, _PREVIEW_WITHIN_S if state.state in ("online", "starting") else 0)
    state = camera_state(hub, camera)
    if still is None:
        raise HTTPException(
            503, f"there is no preview; the camera is {state.state}: {state.reason}".removesuffix(": None")
        )
    stale = state.state != "online" or still.age_s > STALE_AFTER_S
    headers = {"Facevote-Stale": str(stale).lower(), "Age": str(int(still.age_s))}
    return Response(still.jpeg, headers=headers, media_type="image/jpeg")
