"""The tables of `facevote detect`, of photos, and of start-up."""

import os
import resource
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.fleet_clips import DATA, FPS, fleet_clips
from benchmarks.live import Boxes, Peers, cpu_s, measure_facevote, measure_peer, read_lines, read_records, serve
from benchmarks.page import table
from benchmarks.photos import Found, Photos, by_facevote, by_yunet
from benchmarks.rounds import ROUNDS, in_turns, median_of, side_by_side
from benchmarks.scoring import TrackingScore, read_labels, tracking
from tests.support.needs import FACEVOTE
from tests.support.service import Service

_RUNTIMES = {"onnxruntime": "YuNet, ONNX Runtime", "openvino-bf16": "YuNet, OpenVINO bfloat16"}
_DEFAULT_SCORE = 0.7


def timed(command: Sequence[object], repeats: int = 1) -> tuple[float, float, str]:
    """The medians of a command's wall and CPU time, and what it printed."""
    runs = []
    for _ in range(repeats):
        began_s, before = time.monotonic(), resource.getrusage(resource.RUSAGE_CHILDREN)
        output = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True).stdout
        runs.append(
            (time.monotonic() - began_s, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2]))
        )
    return *np.median(runs, axis=0), output


def _score(boxes: Boxes, clip: Path) -> TrackingScore:
    found = [np.array(boxes[frame]).reshape(-1, 5) for frame in sorted(boxes)]
    return tracking(found, read_labels(clip.with_suffix(".csv"), len(found)))


def clips_table(peers: Peers) -> str:
    rows = []
    for name in ("doorway", "otb_david", "otb_faceocc1", "otb_girl"):
        clip, repeats = DATA / f"video/{name}.mp4", 3 if name == "doorway" else 1
        _, spent_s, output = timed([FACEVOTE, "detect", "--json", clip], repeats)
        runs = {"facevote": (spent_s, read_lines(output.splitlines()))}
        for peer in ("B", "plain"):
            with tempfile.TemporaryDirectory() as folder:
                spent_s = timed(peers.command(peer, Path(folder), [clip]), repeats)[1]
                runs[peer] = spent_s, read_records(Path(folder, "0.jsonl"))
        for pipeline, (spent_s, boxes) in runs.items():
            score, label = _score(boxes, clip), f"`{name}`" * (pipeline == "facevote")
            shares = (f"{share:.3f}" for share in (score.idf1, score.recall, score.precision))
            rows.append((label, pipeline, *shares, score.tracks, f"{len(boxes) / spent_s:.0f}"))
    return table(("Clip", "Pipeline", "IDF1", "Recall", "Precision", "Tracks", "Frames a CPU second"), rows)


def service_table(peers: Peers) -> str:
    """The whole service on one lap of the doorway clip, beside the plain peer."""
    clip, lap_s = DATA / "video/doorway.mp4", 806 / 30
    with serve({"doorway": clip}, ["doorway"], None, lap_s) as fleet:
        costs = side_by_side(partial(measure_facevote, fleet), partial(measure_peer, "plain", fleet, peers))
        live = [cost.ms_a_frame * FPS * lap_s / 1000 for cost in costs]
    with tempfile.TemporaryDirectory() as folder:
        peer_s = timed(peers.command("plain", Path(folder), [clip]), 3)[1]
        detect_s = timed([FACEVOTE, "detect", "--json", clip], 3)[1]
        with Service(folder, clip) as service:
            time.sleep(lap_s + 1)
            total_s = sum(map(cpu_s, service.processes()))
            assert service.metric("frames_read_total") > 750
    rows = [
        ("The service and the peer, both live over RTSP", *live),
        ("`detect` and the peer, both flat out, with start-up", detect_s, peer_s),
        ("The service at the file's own pace, and the peer flat out, with start-up", total_s, peer_s),
    ]
    figures = [(name, f"{ours:.2f}", f"{theirs:.2f}", f"{ours / theirs:.2f}×") for name, ours, theirs in rows]
    return table(("CPU seconds for the doorway clip", "facevote", "Plain peer", "Ratio"), figures)


def waiting_table(work: Path, data: Path) -> str:
    long = work / "long.mp4"
    if not long.exists():
        clip = fleet_clips(work, 1080)["busy"]
        subprocess.run(["ffmpeg", "-v", "error", "-stream_loop", "4", "-i", clip, "-c", "copy", long], check=True)
    starts = []
    for _ in range(5):
        with tempfile.TemporaryDirectory() as folder:
            service, began_s = Service(folder), time.monotonic()
            with service:
                starts.append(time.monotonic() - began_s)
    rows = [("`facevote run`, from start to `/readyz`", f"{np.median(starts):.2f}", "")]
    for name, path, repeats in (
        ("`detect` on one photo", min((data / "wider_test").iterdir()), 7),
        ("`detect` on 646 photos", data / "wider_test", 1),
        ("`detect` on 134 s of 1080p", long, 1),
    ):
        wall_s, spent_s, _ = timed([FACEVOTE, "detect", "--json", path], repeats)
        rows.append((name, f"{wall_s:.2f}", f"{spent_s / wall_s:.1f} of {os.cpu_count()}"))
    return table(("Command", "Seconds", "Cores busy"), rows)


def photo_tables(work: Path, data: Path, peers: Peers) -> tuple[str, str]:
    """Accuracy with speed, and recall by skin tone."""
    native, rows, tones = Photos.wider_test(data), [], []
    for size, photos in (("Own size", native), ("640×384", native.shrunk(work / "small"))):
        runs: dict[str, Callable[[], Found]] = {"facevote": partial(by_facevote, photos.paths)}
        for runtime, name in _RUNTIMES.items():
            runs[name] = partial(by_yunet, photos.paths, peers, runtime, photos is not native)
        found = {name: median_of(all_, lambda one: one.ms_a_photo) for name, all_ in in_turns(runs, ROUNDS).items()}
        for name, result in found.items():
            precisions = (f"{precision:.3f}" for precision in photos.average_precisions(result))
            slower = f"{result.ms_a_photo / found['facevote'].ms_a_photo:.2f}×"
            rows.append((size * (name == "facevote"), name, *precisions, f"{result.ms_a_photo:.1f}", slower))
        if photos is native:
            allowed = int((photos.false_scores(found["facevote"]) > _DEFAULT_SCORE).sum())
            for name in ("facevote", _RUNTIMES["onnxruntime"]):
                groups = photos.recall_by_tone(found[name], photos.false_scores(found[name])[allowed])
                tones.append(
                    (name, *(f"{recall:.3f} ({low:.3f}–{high:.3f})" for _, recall, low, high in groups.values()))
                )
            head = (
                f"At {allowed} false detections",
                *(f"{group}, {counts[0]} faces" for group, counts in groups.items()),
            )
    return table(("Photos", "Detector", "Easy", "Medium", "Hard", "CPU ms a photo", "Over facevote"), rows), table(
        head, tones
    )


def rooms_table(data: Path) -> str:
    paths = sorted((data / "rooms_test").iterdir())
    found = zip(paths, by_facevote(paths, None).rows, strict=True)
    rows = [(f"`{path.name}`", ", ".join(f"{score:.2f}" for score in some[:, 4])) for path, some in found if len(some)]
    return table(("Photo", "Scores"), rows)
