"""What reading costs beyond bare decoding, and what idle mode saves: `python -m benchmarks.reading`."""

import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable
from itertools import islice
from pathlib import Path

import av
import cv2

from facevote.media.address import parse_source
from facevote.media.frames import VideoFrame
from facevote.media.idle import IdleReader
from facevote.media.video import Video
from tests.support.needs import program, reference
from tests.support.rtsp import RtspServer

_FRAMES = 1000
_LIVE_FRAMES = 250
_GLANCE = (80, 45)


def make_empty_room(path: Path) -> None:
    """One still picture with sensor noise, encoded as a 720p camera would."""
    scene = "trim=end_frame=1,scale=1280:720,loop=-1:1,setpts=N/25/TB,noise=alls=3:allf=t"
    encoding = "-r 25 -frames:v 200 -c:v libx264 -preset veryfast -b:v 2M -bf 0 -g 50 -sc_threshold 0 -threads 1"
    ffmpeg = [program("ffmpeg"), "-v", "error"]
    part = path.with_name("part.mp4")
    subprocess.run([*ffmpeg, "-i", reference("data/video/room.mp4"), "-vf", scene, *encoding.split(), part], check=True)
    subprocess.run([*ffmpeg, "-stream_loop", "5", "-i", part, "-c", "copy", path], check=True)


def cost_us(frames: Iterable[object], count: int, done: Callable[[object], bool]) -> float:
    """CPU time a frame, from the first frame until the one that is `done`."""
    frames = iter(frames)
    next(frames)
    started_s = time.process_time()
    any(map(done, frames))
    return (time.process_time() - started_s) / count * 1e6


def bare_us(target: str, count: int) -> float:
    with av.open(target, options={"rtsp_transport": "tcp"}) as container:
        container.streams.video[0].thread_count = 1
        return cost_us(islice(container.decode(video=0), count + 1), count, lambda _: False)


def reader_us(target: str, count: int, idle: bool) -> float:
    with Video(parse_source(target)) as video:
        frames = iter(IdleReader(video, lambda: True, lambda _: False) if idle else video)
        # Idle mode starts at the second keyframe.
        start = next(frame.index for frame in frames if frame.keyframe and frame.index)
        start += 50 if idle else 1

        def done(frame: VideoFrame) -> bool:
            frame.glance(_GLANCE)
            return frame.index >= start + count

        return cost_us(frames, count, done)


def compare(label: str, target: str, count: int, rounds: int) -> None:
    runs = [
        (bare_us(target, count), reader_us(target, count, False), reader_us(target, count, True)) for _ in range(rounds)
    ]
    bare, read, idle = (min(column) for column in zip(*runs, strict=True))
    print(f"{label}: bare {bare:.0f} µs a frame; read and glance {read / bare:.2f}×; idle mode {idle / bare:.2f}×")


def conversions(path: Path) -> None:
    with Video(parse_source(path)) as video:
        frames = list(islice(video, 100))
    for label, convert in {
        f"glance({_GLANCE})": lambda frame: frame.glance(_GLANCE),
        "glance((160, 90))": lambda frame: frame.glance((160, 90)),
        "planes((640, 360))": lambda frame: frame.planes((640, 360)),
        "planes()": lambda frame: frame.planes(),
        "image((500, 300, 128, 128))": lambda frame: frame.image((500, 300, 128, 128)),
        "image()": lambda frame: frame.image(),
    }.items():
        started_s = time.process_time()
        for frame in frames:
            convert(frame)
        print(f"{label}: {(time.process_time() - started_s) / len(frames) * 1e6:.0f} µs")


def main() -> None:
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as folder, RtspServer() as server:
        path = Path(folder) / "room.mp4"
        make_empty_room(path)
        conversions(path)
        compare("file", str(path), _FRAMES, rounds=3)
        compare("RTSP", server.publish(path), _LIVE_FRAMES, rounds=1)


if __name__ == "__main__":
    main()
