"""Home Assistant's MQTT discovery messages: a device for each camera.

Each value has a topic of its own, so there are no templates for a name to break out of.
"""

import hashlib
from collections.abc import Iterable
from typing import Any

import msgspec

from facevote_services.delivery.topics import OFFLINE, ONLINE, Topics


def _identifier(name: str) -> str:
    """Discovery topics allow only `[a-zA-Z0-9_-]`, and a transliteration would make different names collide."""
    return hashlib.sha256(name.encode()).hexdigest()[:16]


def discovery_messages(
    prefix: str, topics: Topics, camera: str, zones: Iterable[str], picture: bool
) -> dict[str, bytes]:
    """Payloads by topic. Ids depend only on the names, so entities and their history outlive the data folder."""
    device = f"facevote_{_identifier(topics.camera(camera, 'status'))}"
    service_up = [{"topic": topics.status}]
    camera_up = [*service_up, {"topic": topics.camera(camera, "status")}]
    messages = {}

    def announce(component: str, key: str, name: str, availability: list[dict[str, str]], **settings: Any) -> None:
        messages[f"{prefix}/{component}/{device}/{key}/config"] = msgspec.json.encode(
            {
                "name": name,
                "unique_id": f"{device}_{key}",
                "device": {"identifiers": [device], "name": camera, "manufacturer": "facevote", "model": "Camera"},
                "origin": {"name": "facevote"},
                "availability": availability,
                "availability_mode": "all",
                "qos": 1,
                **settings,
            }
        )

    count = {"state_class": "measurement", "unit_of_measurement": "faces", "icon": "mdi:account-multiple"}
    announce("sensor", "faces", "Faces", camera_up, state_topic=topics.camera(camera, "faces"), **count)
    # No `off_delay`: Home Assistant counts it from the last ON, and so would turn off while a face is still in view.
    visible = topics.camera(camera, "visible")
    announce("binary_sensor", "visible", "Face visible", camera_up, state_topic=visible, device_class="occupancy")
    announce(
        "binary_sensor",
        "stream",
        "Stream",
        service_up,
        state_topic=topics.camera(camera, "status"),
        payload_on=ONLINE.decode(),
        payload_off=OFFLINE.decode(),
        device_class="connectivity",
        entity_category="diagnostic",
    )
    if picture:
        image = topics.camera(camera, "picture")
        announce("image", "picture", "Last face", service_up, image_topic=image, content_type="image/jpeg")
    for zone in zones:
        key = f"zone_{_identifier(zone)}"
        announce("sensor", key, f"Faces in {zone}", camera_up, state_topic=topics.zone(camera, zone), **count)
    return messages
