"""Finding the faces in an uploaded photo."""

import asyncio
from functools import partial

import msgspec
from fastapi import APIRouter, HTTPException, Request, Response

import facevote
from facevote.faces import Face
from facevote_services.hub.api.replies import bytes_of, described, json_of, read_body, reply
from facevote_services.hub.api.slow_jobs import SlowJobs

MAX_PHOTO_BYTES = 64 * 2**20
_UPLOAD_WITHIN_S = 60.0
_photos = SlowJobs("photos", at_once=1, admitted=8)

router = APIRouter(tags=["photos"])


class Detection(msgspec.Struct):
    """The faces of a photo, in pixels of the upright picture."""

    width: int
    height: int
    faces: list[Face]


@router.post("/api/detect", **described(json_of(Detection), bytes_of("image/*")))
async def detect(request: Request) -> Response:
    """The faces in the photo that is the request's body. Nothing is stored."""
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise HTTPException(415, "send the photo itself as the body, not a form: curl --data-binary @photo.jpg")
    with _photos.place():
        try:
            async with asyncio.timeout(_UPLOAD_WITHIN_S):
                photo = await read_body(request, MAX_PHOTO_BYTES)
        except TimeoutError:
            raise HTTPException(408, f"the upload took over {_UPLOAD_WITHIN_S:.0f} s") from None
        return reply(await _photos.run(partial(_detect, photo)))


def _detect(photo: bytes) -> Detection:
    from facevote.media.photo import read_photo

    image = read_photo(photo)
    return Detection(image.shape[1], image.shape[0], list(facevote.detect(image)))
