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
    width, clips = lines * 16 // 9, {}
    fit = f"scale={width}:{lines}:force_original_aspect_ratio=decrease:force_divisible_by=2,pad={width}:{lines}:-1:-1"
    for activity, (clip, before, after) in (_TUNED_ON if tuned_on else _NOT_TUNED_ON).items():
        path = clips[activity] = folder / f"{activity}-{Path(clip).stem}-{lines}-{codec}.mp4"
        _encode(path, ["-i", str(DATA / clip), "-vf", f"{before},{fit},setsar=1,format=yuv420p{after}"], lines, codec)
    return clips


def hostile_clips(folder: Path) -> dict[str, Path]:
    """720p pictures that flood the scan with weak candidates, and never keep still."""
    licence = Path(__file__).parents[1] / "LICENSE"
    sources = {
        "scrolling text": f"color=white:1280x720:d=8,drawtext=textfile={licence}:fontsize=30:y=-60*t:expansion=none",
        "coarse noise": "color=gray:160x90:d=8,noise=alls=100:allf=t,scale=1280:720",
    }
    clips = {name: folder / f"{name.split()[1]}.mp4" for name in sources}
    for name, source in sources.items():
        _encode(clips[name], ["-f", "lavfi", "-i", f"{source},format=yuv420p"], 720, "h264")
    return clips


def _encode(path: Path, source: list[str], lines: int, codec: str) -> None:
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        kbits, partial = _KBITS[lines], path.with_suffix(".part")
        rate = ["-r", str(FPS), "-b:v", f"{kbits}k", "-maxrate", f"{2 * kbits}k", "-bufsize", f"{2 * kbits}k"]
        encoder = [*_ENCODERS[codec], "-preset", "veryfast", *rate, "-an", "-f", "mp4", str(partial)]
        subprocess.run(["ffmpeg", "-v", "error", "-y", *source, *encoder], check=True)
        partial.rename(path)


def busy_labels(lines: int) -> list[Rows]:
    """The doorway's labels for each frame of the busy clip."""
    zoom = lines / _DOORWAY_SIZE[1]
    bar = (lines * 16 // 9 - _DOORWAY_SIZE[0] * zoom) / 2
    labels = read_labels(DATA / "video/doorway.csv", _DOORWAY_FRAMES)
    scale, shift = np.array([zoom] * 4 + [1, 1]), np.array([bar, 0, 0, 0, 0, 0])
    return [rows * scale + shift for frame, rows in enumerate(labels) if frame % 6 < 5]
