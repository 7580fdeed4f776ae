"""Encodes pictures into video files."""

from fractions import Fraction

import av
import cv2
import numpy as np

_CODEC_OPTIONS = {
    "libx264": {"preset": "veryfast", "crf": "18", "bf": "0", "sc_threshold": "0"},
    "libx265": {"preset": "ultrafast", "crf": "18", "x265-params": "log-level=none:pools=none"},
    "libvpx-vp9": {"deadline": "realtime", "cpu-used": "8"},
}


def write_clip(
    path,
    images,
    *,
    fps=25,
    codec="libx264",
    pixel_format="yuv420p",
    keyframe_every=25,
    times_s=None,
    rotation=0,
    mirror=False,
    options=None,
    container_options=None,
):
    """Encode BGR or grey images, by default as a camera would: H.264 without B-frames. Returns the path.

    `rotation` (degrees anticlockwise) and `mirror` are only noted in the file, for the player to apply.
    """
    with av.open(f"file:{path}", "w", container_options=container_options or {}) as container:
        stream = container.add_stream(codec, rate=fps, options=_CODEC_OPTIONS.get(codec, {}) | (options or {}))
        stream.pix_fmt, stream.gop_size, stream.thread_count = pixel_format, keyframe_every, 1
        if times_s is not None:
            stream.codec_context.time_base = Fraction(1, 1000)
        if rotation or mirror:
            stream.set_display_rotation(rotation, hflip=mirror)
        for index, image in enumerate(images):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), "bgr24" if image.ndim == 3 else "gray")
            if index == 0:
                stream.width, stream.height = frame.width, frame.height
            if times_s is not None:
                frame.pts, frame.time_base = round(1000 * times_s[index]), Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def copy_packets(source, target, keep=lambda index: True):
    """Copy a file's video without encoding it again, leaving out the packets that `keep` rejects."""
    with av.open(f"file:{source}") as reader, av.open(f"file:{target}", "w") as writer:
        stream = writer.add_stream_from_template(reader.streams.video[0])
        for index, packet in enumerate(reader.demux(video=0)):
            if packet.size and keep(index):
                packet.stream = stream
                writer.mux(packet)
    return target


def colour_card(size=(160, 96)):
    """A smooth, colourful picture that no rotation or mirroring leaves the same."""
    corners = np.array([[(30, 30, 220), (40, 200, 40)], [(220, 60, 30), (140, 170, 220)]], np.uint8)
    return cv2.resize(corners, size, interpolation=cv2.INTER_LINEAR)


def moving_square(count, size=(160, 96), visible=None):
    """The colour card, with a square that moves across it in the frames whose index is in `visible`, or in all."""
    card = colour_card(size)
    side = size[1] // 3
    for index in range(count):
        image = card.copy()
        if visible is None or index in visible:
            left = 2 * index % (size[0] - side)
            image[side : 2 * side, left : left + side] = 255
        yield image
