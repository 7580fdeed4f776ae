"""The clips that the benchmark's cameras play, encoded as a camera would encode them."""

import subprocess
from pathlib import Path

import numpy as np

from benchmarks.scoring import Rows, read_labels

DATA = Path(__file__).parents[2] / "shared" / "data"
FPS = 25
_DOORWAY_FRAMES, _DOORWAY_SIZE = 806, (800, 600)
_KBITS = {360: 600, 720: 2000, 1080: 4000}
_ENCODERS = {
    "h264": ["-c:v", "libx264", "-bf", "0", "-g", "50", "-sc_threshold", "0"],
    "h265": ["-c:v", "libx265", "-x265-params", "bframes=0:keyint=50:scenecut=0:open-gop=0:log-level=error"],
}
_NOISE = ",noise=alls=3:allf=t"
# By activity: the clip, the filters that bring it to 25 frames a second, and those that follow the scaling.
_TUNED_ON = {
    "busy": ("video/doorway.mp4", r"select='lt(mod(n\,6)\,5)',setpts=N/25/TB", ""),
    "seated": ("video/newsreader.mp4", "null", ""),
    "empty": ("video/room.mp4", "trim=end_frame=1,loop=199:1,setpts=N/25/TB", _NOISE),
}
_NOT_TUNED_ON = {
    "busy": ("video/crowd_1080p.mp4", "null", ""),
    "seated": ("video/talker.mpg", "null", ""),
    "empty": ("noface/motorway.mp4", "trim=end_frame=1,loop=199:1,setpts=N/25/TB", _NOISE),
}


def fleet_clips(folder: Path, lines: int = 720, codec: str = "h264", tuned_on: bool = True) -> dict[str, Path]:
    """The `busy`, `seated` and `empty` clips, made once. Pictures keep their shape, between bars if need be."""
    folder.mkdir(parents=True, exist_ok=True)
    width, clips = lines * 16 // 9, {}
    fit = f"scale={width}:{lines}:force_original_aspect_ratio=decrease:force_divisible_by=2,pad={width}:{lines}:-1:-1"
    for activity, (clip, before, after) in (_TUNED_ON if tuned_on else _NOT_TUNED_ON).items():
        path = clips[activity] = folder / f"{activity}-{Path(clip).stem}-{lines}-{codec}.mp4"
        if not path.exists():
            rate = [
                "-b:v",
                f"{_KBITS[lines]}k",
                "-maxrate",
                f"{2 * _KBITS[lines]}k",
                "-bufsize",
                f"{2 * _KBITS[lines]}k",
            ]
            command = ["ffmpeg", "-v", "error", "-y", "-i", str(DATA / clip), "-an", "-r", str(FPS)]
            command += [
                "-vf",
                f"{before},{fit},setsar=1,format=yuv420p{after}",
                *_ENCODERS[codec],
                "-preset",
                "veryfast",
            ]
            subprocess.run([*command, *rate, "-f", "mp4", str(path.with_suffix(".part"))], check=True)
            path.with_suffix(".part").rename(path)
    return clips


def busy_labels(lines: int) -> list[Rows]:
    """The doorway's labels for each frame of the busy clip."""
    zoom = lines / _DOORWAY_SIZE[1]
    bar = (lines * 16 // 9 - _DOORWAY_SIZE[0] * zoom) / 2
    labels = read_labels(DATA / "video/doorway.csv", _DOORWAY_FRAMES)
    scale, shift = np.array([zoom] * 4 + [1, 1]), np.array([bar, 0, 0, 0, 0, 0])
    return [rows * scale + shift for frame, rows in enumerate(labels) if frame % 6 < 5]
