"""A funny mirror, shown in the browser: `python examples/funny_mirror.py [CAMERA_INDEX | VIDEO]`."""

import contextlib
import secrets
import sys
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import cv2
import numpy as np

import facevote

SOURCE = sys.argv[1] if len(sys.argv) > 1 else "0"
PATH = f"/{secrets.token_urlsafe(12)}"  # Unguessable, so that no other page or user can watch.


def warp(image: np.ndarray, face: facevote.Face) -> None:
    """Swell or pinch a face around its nose. Each track keeps its own distortion."""
    (x, y), radius = face.landmarks[2], max(face.box[2:])
    left, top = max(int(x - radius), 0), max(int(y - radius), 0)
    part = image[top : max(int(y + radius), 0), left : max(int(x + radius), 0)]
    if part.size:
        rows, columns = np.indices(part.shape[:2], np.float32)
        across, down = columns + (left - x), rows + (top - y)
        pull = np.clip(1 - np.hypot(across, down) / radius, 0, 1) ** 2 * (-0.8, 1.5, -0.5)[(face.track or 0) % 3]
        places = columns + across * pull, rows + down * pull
        part[:] = cv2.remap(part, *places, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)


class Mirror(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        if self.path != PATH:
            return self.send_error(404)
        camera = cv2.VideoCapture(int(SOURCE) if SOURCE.isdigit() else SOURCE)
        if not camera.isOpened():
            return self.send_error(503, "The camera or video cannot be opened")
        self.send_response(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        self.end_headers()
        tracker, started_s = facevote.Tracker(), time.monotonic()
        with contextlib.suppress(ConnectionError):
            while (image := camera.read()[1]) is not None:
                if not SOURCE.isdigit():  # A file plays at its own pace.
                    time.sleep(max(started_s + camera.get(cv2.CAP_PROP_POS_MSEC) / 1000 - time.monotonic(), 0))
                image = cv2.flip(image, 1)
                for face in tracker.update(image, time.monotonic()):
                    warp(image, face)
                jpeg = cv2.imencode(".jpg", image)[1].tobytes()
                self.wfile.write(b"--frame\r\nContent-Type: image/jpeg\r\n\r\n" + jpeg + b"\r\n")
        return camera.release()


if __name__ == "__main__":
    if not (SOURCE.isdigit() or cv2.VideoCapture(SOURCE).isOpened()):
        sys.exit(f"{SOURCE} cannot be opened. {__doc__}")
    with HTTPServer(("127.0.0.1", 0), Mirror) as server, contextlib.suppress(KeyboardInterrupt):
        print(f"Open http://127.0.0.1:{server.server_port}{PATH}", flush=True)
        server.serve_forever()
