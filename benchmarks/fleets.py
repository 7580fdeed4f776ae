"""The tables and the plot of live cameras."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import fmean

from benchmarks.fleet_clips import FPS, busy_labels, fleet_clips, hostile_clips
from benchmarks.live import MIX, Cost, Fleet, Peers, measure_facevote, measure_peer, serve
from benchmarks.page import DOCS, table
from benchmarks.rounds import ROUNDS, in_turns, median_of, side_by_side

FLEETS = {
    "720p": (720, "h264", True),
    "360p": (360, "h264", True),
    "1080p": (1080, "h264", True),
    "720p H.265": (720, "h265", True),
    "720p, other clips": (720, "h264", False),
}
_HEADLINE = "720p"
_SHORT_S = 8.0
"""The window for clips that cost the same throughout."""


def cameras_a_core(cost: Cost) -> float:
    return 1000 / (cost.ms_a_frame * FPS) * min(cost.kept_up + 0.02, 1)


def measure_fleet(name: str, work: Path, peers: Peers) -> dict[str, Cost]:
    lines, codec, tuned_on = FLEETS[name]
    with serve(
        fleet_clips(work, lines, codec, tuned_on), MIX * 2, busy_labels(lines) if tuned_on else None, 12
    ) as fleet:
        # A rival must fit beside facevote on two cores. A costs the same on any picture.
        part = fleet if lines <= 720 and codec == "h264" else fleet.part(slice(len(MIX)))
        rivals: dict[str, Callable[[], Cost]] = {
            "floor": partial(measure_peer, "floor", part, peers),
            "A": partial(measure_peer, "A", fleet.part(slice(2)), peers),
            "B": partial(measure_peer, "B", part, peers),
            "C": partial(measure_peer, "C", part, peers),
            "facevote at 5 fps": partial(measure_facevote, fleet, max_fps=5),
        }
        if name == _HEADLINE:
            rivals["B without deblocking"] = partial(measure_peer, "B --no-deblocking", fleet, peers)
            rivals["facevote with `idle`"] = partial(_measure_idle, fleet)
        return _beside_facevote(fleet, rivals, ROUNDS if name == _HEADLINE else 1)


def _measure_idle(fleet: Fleet) -> Cost:
    # It leaves frames undecoded on purpose, which is not falling behind.
    return replace(measure_facevote(fleet, idle=True), kept_up=1)


def _beside_facevote(fleet: Fleet, rivals: dict[str, Callable[[], Cost]], rounds: int = 1) -> dict[str, Cost]:
    ours = partial(measure_facevote, fleet)
    return on_one_scale(in_turns({name: partial(side_by_side, ours, run) for name, run in rivals.items()}, rounds))


def on_one_scale(pairs: dict[str, list[tuple[Cost, Cost]]]) -> dict[str, Cost]:
    """Takes pairs of facevote and a rival. Gives our median cost, and each rival's at its median ratio to that."""
    usual = _typical([ours for rounds in pairs.values() for ours, _ in rounds])

    def scaled(ours: Cost, rival: Cost) -> Cost:
        return replace(rival, ms_a_frame=rival.ms_a_frame / ours.ms_a_frame * usual.ms_a_frame)

    return {"facevote": usual} | {name: _typical([scaled(*pair) for pair in rounds]) for name, rounds in pairs.items()}


def _typical(costs: list[Cost]) -> Cost:
    """The round of median cost, with the mean IDF1 of all."""
    median = median_of(costs, lambda cost: cost.ms_a_frame)
    return replace(median, idf1=median.idf1 and fmean(cost.idf1 or 0 for cost in costs))


def fleet_table(fleets: dict[str, dict[str, Cost]]) -> str:
    rows = []
    for name, costs in fleets.items():
        for pipeline, cost in costs.items():
            above = "" if pipeline == "floor" else f"{cost.ms_a_frame - costs['floor'].ms_a_frame:.2f}"
            idf1 = f"{cost.idf1:.3f}" if cost.idf1 and pipeline != "floor" else ""
            behind = f" (decoded {cost.kept_up:.0%})" if cost.kept_up < 0.95 else ""
            label = name if pipeline == "facevote" else ""
            rows.append(
                (label, pipeline + behind, f"{cost.ms_a_frame:.2f}", above, f"{cameras_a_core(cost):.1f}", idf1)
            )
    return table(("Fleet", "Pipeline", "CPU ms a frame", "Above the floor", "Cameras a core", "IDF1"), rows)


def ratio_table(fleets: dict[str, dict[str, Cost]]) -> str:
    rows = []
    for name, costs in fleets.items():
        total = {pipeline: 1 / cameras_a_core(cost) for pipeline, cost in costs.items()}
        above = {pipeline: cost - total["floor"] for pipeline, cost in total.items()}
        ratios = total["A"] / total["facevote"], total["B"] / total["facevote"], above["B"] / above["facevote"]
        ratios += (above["facevote at 5 fps"] / above["C"],)
        rows.append((name, *(f"{ratio:.2f}×" for ratio in ratios)))
    return table(
        (
            "Fleet",
            "Cameras a core, over A",
            "Over B",
            "Over B, above the floor",
            "At 5 fps: CPU above the floor, over C's",
        ),
        rows,
    )


def profile_table(cost: Cost) -> str:
    roles = sorted((cost.by_role or {}).items(), key=lambda role: -role[1])
    return table(("Process", *(role for role, _ in roles)), [("CPU ms a frame", *(f"{ms:.3f}" for _, ms in roles))])


def plot_fleets(fleets: dict[str, dict[str, Cost]]) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 3.4), layout="constrained")
    axes = figure.subplots()
    bars = {"A": "#c9ced6", "B": "#8892a0", "facevote": "#0b7a75", "floor": "#e8dfc8"}
    for i, (pipeline, colour) in enumerate(bars.items()):
        places = [place + (i - 1.5) * 0.21 for place in range(len(fleets))]
        heights = [cameras_a_core(costs[pipeline]) for costs in fleets.values()]
        label = {"floor": "decoding alone", "facevote": "facevote"}.get(pipeline, f"YuNet pipeline {pipeline}")
        axes.bar_label(axes.bar(places, heights, 0.2, color=colour, label=label), fmt="%.0f", fontsize=8)
    axes.set(xticks=range(len(fleets)), xticklabels=list(fleets), ylabel="cameras a core at 25 fps")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(DOCS / "images/fleets.png", dpi=100)


def sizing_table(work: Path) -> str:
    rows = []
    for name, (lines, codec, tuned_on) in FLEETS.items():
        if tuned_on:
            row = [name]
            for kind in ("busy", "seated", "empty"):
                # The busy clip is empty for its first four seconds, which the warm-up covers.
                with serve(fleet_clips(work, lines, codec), [kind] * 4, None, _SHORT_S) as fleet:
                    row.append(f"{cameras_a_core(measure_facevote(fleet)):.0f}")
            rows.append(row)
    return table(("Cameras a core at 25 fps", "People passing", "One seated face", "Empty"), rows)


def empty_table(work: Path, peers: Peers) -> str:
    with serve(fleet_clips(work), ["empty"] * 8, None, 16) as fleet:
        rivals: dict[str, Callable[[], Cost]] = {
            "facevote with `idle`": partial(_measure_idle, fleet),
            "Decoding alone": partial(measure_peer, "floor", fleet, peers),
        }
        costs = _beside_facevote(fleet, rivals)
    floor = costs["Decoding alone"].ms_a_frame
    rows = [(name, f"{cost.ms_a_frame:.2f}", f"{cost.ms_a_frame / floor:.2f}×") for name, cost in costs.items()]
    return table(("Eight empty 720p cameras", "CPU ms a frame", "Over decoding"), rows)


def hostile_table(work: Path) -> str:
    clips, costs = {"busy": fleet_clips(work)["busy"], **hostile_clips(work)}, {}
    for kind in clips:
        with serve(clips, [kind] * 2, None, _SHORT_S) as fleet:
            costs[kind] = measure_facevote(fleet)
    busy = costs["busy"].ms_a_frame
    rows = [
        (kind, f"{cost.ms_a_frame:.2f}", f"{cost.ms_a_frame / busy:.1f}×", cost.tracks) for kind, cost in costs.items()
    ]
    return table(("Two 720p cameras show", "CPU ms a frame", "Over busy", "Tracks"), rows)


def scaling_table(work: Path) -> str:
    rows = []
    for lines, counts, seconds in ((360, (4, 40), 27.0), (720, (1, 9), 2.0)):
        for count in counts:
            with serve(fleet_clips(work, lines), (MIX * 10)[:count], None, seconds) as fleet:
                cost = measure_facevote(fleet)
            cpu = f"{cost.ms_a_frame:.2f}" if lines == 360 else ""
            rows.append((f"{count} at {lines}p", cpu, f"{cost.pss_mb:.0f}"))
    return table(("Cameras", "CPU ms a frame", "Memory (PSS), MB"), rows)
