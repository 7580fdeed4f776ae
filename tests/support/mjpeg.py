"""A camera that sends MJPEG over HTTP."""

import time


def mjpeg(pictures, every_s=0.0, then=lambda: None):
    """A handler for `serving`."""

    def handle(viewer):
        viewer.recv(1 << 16)
        viewer.sendall(b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace; boundary=frame\r\n\r\n")
        for picture in pictures:
            header = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(picture)
            viewer.sendall(header + picture + b"\r\n")
            time.sleep(every_s)
        then()

    return handle
