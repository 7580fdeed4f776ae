import io
import json
import random
from contextlib import ExitStack
from urllib.parse import quote

import pytest
from PIL import Image

from facevote.client import ServiceError
from facevote.config.camera import CameraConfig
from facevote_services.hub import subscribers
from facevote_services.hub.api import streams
from tests.support.hub import SOURCE, HubProcess
from tests.support.needs import reference

TEXTS = ["", " ", "a", "door", "0", "-1", "9" * 30, "1e999", "nan", "\0", "é\u202e", "%", "' OR 1=1 --", "x" * 5000]
TEXTS += ["~nobody-here/x", "../x", "0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59Z", "face.left", "desc", "csv"]
TEXTS += [SOURCE, "rtsp://", "rtsp://[", "http://:@127.0.0.1:0"]


def any_json(chance, depth=0):
    if depth > 3 or chance.random() < 0.7:
        return chance.choice([*TEXTS, None, True, 0, 0.5, -1, 2**70, 1e308, "\ud800"])
    values = [any_json(chance, depth + 1) for _ in range(chance.randrange(4))]
    return values if chance.random() < 0.7 else dict(zip(["name", "polygon", "file"], values, strict=False))


def test_no_request_causes_a_server_error(hub):
    chance = random.Random(3)
    hub.tracker().visit(1).see("camera.offline", reason="gone").sync()
    paths = hub.http.get("/openapi.json").json()["paths"]
    # Left out: those that never end, wait for a preview, or would open a source.
    routes = [
        (method, path, [parameter["name"] for parameter in route.get("parameters", ())])
        for path, methods in paths.items()
        for method, route in methods.items()
        if not path.endswith(("stream", "boxes", "preview.jpg", "probe"))
    ]
    routes += [route for route in routes if route[0] in ("post", "patch") and "cameras" in route[1]] * 5
    statuses = set()
    for _ in range(900):
        method, path, names = chance.choice(routes)
        name = chance.choice(["a", "a", quote(chance.choice(TEXTS), safe="")])
        query = {key: chance.choice(TEXTS) for key in chance.sample(names, min(len(names), chance.randrange(3)))}
        body = {"name": "a", "source": SOURCE} | {chance.choice([*CameraConfig.model_fields]): any_json(chance)}
        content = chance.choice([json.dumps(body)] * 6 + [json.dumps(any_json(chance)), chance.randbytes(40)])
        target = path.replace("{name}", name).replace("{track}", name)
        response = hub.http.request(method, target, params=query, content=content)
        assert response.status_code < 500 or path == "/readyz", (method, target, query, content)
        statuses.add(response.status_code)
    assert {200, 201, 204, 400, 404, 409, 422} <= statuses
    assert hub.http.post("/api/cameras", content='{"a":' + "[" * 100_000).status_code == 400
    hub.stop()
    assert hub.start().http.get("/healthz").status_code == 200


def few_streams():
    streams.MAX_STREAMS, subscribers.MAX_SUBSCRIBERS = 2, 0


def test_input_past_a_limit_is_refused(tmp_path):
    with HubProcess(tmp_path, prepare=few_streams) as hub, ExitStack() as open_streams:
        assert hub.http.get("/api/events?limit=1001").status_code == 422
        assert hub.http.post("/api/cameras", content=bytes(2**20 + 1)).status_code == 413
        assert hub.http.post("/api/cameras", content=(bytes(2**16) for _ in range(20))).status_code == 413
        assert hub.http.post("/api/detect", content=bytes(2**26 + 1)).status_code == 413
        opened = [open_streams.enter_context(hub.http.stream("GET", "/api/events/stream")) for _ in range(3)]
        assert [response.status_code for response in opened] == [200, 200, 429]
        with pytest.raises(ServiceError, match="limit of 0 subscribers"):
            next(hub.subscribe())


def test_detect_takes_a_photo_and_explains_anything_else(hub):
    photo = reference("data/ordinary/face.webp")
    found = hub.http.post("/api/detect", content=photo.read_bytes()).raise_for_status().json()
    assert found["faces"] and all(face["track"] is None and face["score"] > 0.3 for face in found["faces"])
    blank = io.BytesIO()
    Image.new("L", (40, 30)).save(blank, "PNG")
    assert hub.http.post("/api/detect", content=blank.getvalue()).json() == {"width": 40, "height": 30, "faces": []}
    for content in (b"", b"some text", photo.read_bytes()[:40]):
        assert hub.http.post("/api/detect", content=content).status_code == 422
    assert hub.http.post("/api/detect", files={"photo": b"x"}).status_code == 415
