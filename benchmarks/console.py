"""What sixteen live tiles add to the service's CPU, and how smoothly Chromium draws them.

The fleet is 720p over RTSP: four busy cameras, four with a seated face and eight empty rooms. Periods without and
with the console alternate. The CPU of the browser and of the RTSP server is left out.
"""

import argparse
import statistics
import tempfile
import time
from collections import defaultdict
from itertools import pairwise
from pathlib import Path

from playwright.sync_api import Page, expect

from benchmarks.fleet_clips import fleet_clips
from benchmarks.live import cpu_s
from tests.console.browser import chromium
from tests.support.needs import wait_until
from tests.support.rtsp import RtspServer
from tests.support.service import Service

FLEET = {"busy": 4, "seated": 4, "empty": 8}
_SETTLE_S = 2
_NOTE_DRAWS = """
window.draws = [];
const draw = CanvasRenderingContext2D.prototype.drawImage;
CanvasRenderingContext2D.prototype.drawImage = function (...given) {
  draws.push([this.canvas.ariaLabel, performance.now() / 1000]);
  draw.apply(this, given);
};
"""


def cores_used(service: Service, seconds: float) -> float:
    processes = service.processes()
    before_s, began_s = sum(map(cpu_s, processes)), time.monotonic()
    time.sleep(seconds)
    return (sum(map(cpu_s, processes)) - before_s) / (time.monotonic() - began_s)


def watched(service: Service, page: Page, seconds: float) -> tuple[float, dict[str, list[float]]]:
    """The cores used while every tile is live, and the times at which each tile was drawn."""
    page.goto(service.url)
    expect(page.locator(".stage[data-state=live]")).to_have_count(sum(FLEET.values()), timeout=30_000)
    page.evaluate("draws.length = 0")
    cores, times_s = cores_used(service, seconds), defaultdict(list)
    for label, time_s in page.evaluate("draws"):
        times_s[label.split()[-1]].append(time_s)
    page.goto("about:blank")
    return cores, times_s


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=27, help="of each period; the busy clip lasts 27")
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--clips", type=Path, help="a folder in which to keep the encoded clips")
    options = parser.parse_args()
    alone, shown, gaps_s = [], [], defaultdict(list)
    with tempfile.TemporaryDirectory() as folder, RtspServer() as server, chromium() as browser:
        sources = []
        for activity, clip in fleet_clips(options.clips or Path(folder)).items():
            url = server.publish(clip, activity)
            sources += [f"{activity}-{number + 1}={url}" for number in range(FLEET[activity])]
        page = browser.new_page(viewport={"width": 1600, "height": 1200})
        page.add_init_script(_NOTE_DRAWS)
        with Service(folder, *sources) as service:
            wait_until(lambda: len(service.events("camera.online")) >= len(sources), 60)
            for _ in range(options.rounds):
                time.sleep(_SETTLE_S)
                alone.append(cores_used(service, options.seconds))
                cores, times_s = watched(service, page, options.seconds)
                shown.append(cores)
                for camera, drawn_s in times_s.items():
                    gaps_s[camera.split("-")[0]] += [after - before for before, after in pairwise(drawn_s)]
            dropped, analysed = (service.metric(f"frames_{what}_total") for what in ("dropped", "analysed"))

    for name, periods in (("nobody watching", alone), ("sixteen tiles", shown)):
        print(f"{name}: {statistics.mean(periods):.3f} cores ({', '.join(f'{cores:.3f}' for cores in periods)})")
    print(f"added: {sum(shown) / sum(alone) - 1:.1%}; frames dropped: {dropped:.0f} of {dropped + analysed:.0f}")
    if dropped > 0.02 * analysed:
        raise SystemExit("the service could not keep up, so these figures do not count; run this on an idle machine")
    for activity in FLEET:
        gaps = gaps_s[activity]
        median_ms, high_ms = (1000 * statistics.quantiles(gaps, n=20)[i] for i in (9, 18))
        rate = len(gaps) / sum(gaps)
        print(f"{activity} tile: {rate:.1f} frames a second; gaps {median_ms:.0f} ms, 95% under {high_ms:.0f} ms")


if __name__ == "__main__":
    main()
