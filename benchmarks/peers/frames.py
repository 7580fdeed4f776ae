"""Decoding, on one thread, and the cheapest ways that we found from a decoded frame to the pictures a peer needs."""

import os
from collections.abc import Iterator
from dataclasses import dataclass

import av
import cv2
import numpy as np
from av.video.plane import VideoPlane
from av.video.reformatter import VideoReformatter

from benchmarks.peers.runtimes import Image

LINES = 360
THUMBNAIL_LINES = 100
TIMEOUT_S = 15


@dataclass(frozen=True, slots=True)
class Frame:
    time_s: float
    width: int
    height: int

    @property
    def analysis_size(self) -> tuple[int, int]:
        """Width and height at 360 lines. A smaller frame is left as it is."""
        if self.height <= LINES:
            return self.width, self.height
        return round(self.width * LINES / self.height / 2) * 2, LINES

    def bgr(self) -> Image:
        """The picture at the analysis size."""
        raise NotImplementedError


@dataclass(frozen=True, slots=True)
class OpenCvFrame(Frame):
    image: Image

    def bgr(self) -> Image:
        return self.image if self.height <= LINES else cv2.resize(self.image, self.analysis_size)


@dataclass(frozen=True, slots=True)
class PyAvFrame(Frame):
    decoded: av.VideoFrame
    reformatter: VideoReformatter

    def bgr(self) -> Image:
        width, height = self.analysis_size
        if (self.width, self.height, self.decoded.format.name) != (2 * width, 2 * height, "yuv420p"):
            return self.reformatter.reformat(
                self.decoded, width, height, "bgr24", interpolation="FAST_BILINEAR", threads=1
            ).to_ndarray()
        # OpenCV has a fast path for exact halving, which beats FFmpeg's scaler. At other ratios it loses.
        planar = np.empty((height * 3 // 2, width), np.uint8)
        halves = planar[:height], *planar[height:].reshape(2, height // 2, width // 2)
        for plane, half in zip(self.decoded.planes, halves, strict=True):
            cv2.resize(_view(plane), half.shape[::-1], half)
        return cv2.cvtColor(planar, cv2.COLOR_YUV2BGR_I420)

    def thumbnail(self) -> Image:
        """The luma at 100 lines. It expects 8-bit planar video."""
        size = self.width * THUMBNAIL_LINES // self.height, THUMBNAIL_LINES
        return cv2.resize(_view(self.decoded.planes[0]), size, interpolation=cv2.INTER_NEAREST)


def _view(plane: VideoPlane) -> Image:
    data = np.frombuffer(plane, np.uint8)  # type: ignore[call-overload]
    return data.reshape(plane.height, plane.line_size)[:, : plane.width]


def read_with_pyav(source: str, deblock: bool = True) -> Iterator[PyAvFrame]:
    reformatter, time_s = VideoReformatter(), 0.0
    with av.open(source, container_options={"rtsp_transport": "tcp"}, timeout=TIMEOUT_S) as container:
        stream = container.streams.video[0]
        stream.codec_context.thread_count = 1
        stream.codec_context.options = {} if deblock else {"skip_loop_filter": "all"}
        for decoded in container.decode(stream):
            if decoded.pts is not None:
                time_s = decoded.time
            yield PyAvFrame(time_s, decoded.width, decoded.height, decoded, reformatter)


def read_with_opencv(source: str) -> Iterator[OpenCvFrame]:
    os.environ["OPENCV_FFMPEG_CAPTURE_OPTIONS"] = "rtsp_transport;tcp"
    settings = [cv2.CAP_PROP_N_THREADS, 1, cv2.CAP_PROP_READ_TIMEOUT_MSEC, TIMEOUT_S * 1000]
    capture = cv2.VideoCapture(source, cv2.CAP_FFMPEG, settings)
    try:
        while (image := capture.read()[1]) is not None:
            yield OpenCvFrame(capture.get(cv2.CAP_PROP_POS_MSEC) / 1000, image.shape[1], image.shape[0], image)
    finally:
        capture.release()
