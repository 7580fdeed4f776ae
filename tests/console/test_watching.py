"""Live, Why and Throughput, on cameras of the config file."""

import json
import re
import tomllib

import pytest
from playwright.sync_api import expect

from facevote.config.camera import CameraConfig
from tests.support.clips import write_clip
from tests.support.scenes import scene
from tests.support.service import Service

ZONE = '{name = "say \\"hi\\"", polygon = [[0, 0], [0.2, 0], [0, 0.2]], min_dwell_s = 1.5}'
BRIGHTNESS_AT = """(canvas, [x, y]) => {
  const copy = new OffscreenCanvas(1, 1).getContext("2d");
  copy.drawImage(canvas, x * canvas.width, y * canvas.height, 1, 1, 0, 0, 1, 1);
  return Math.max(...copy.getImageData(0, 0, 1, 1).data.slice(0, 3));
}"""


@pytest.fixture(scope="module")
def service(tmp_path_factory, sitter):
    folder = tmp_path_factory.mktemp("service")
    still = write_clip(folder / "still.mp4", [scene(("hopper", 320, 180, 90))] * 25)
    cameras = [("desk", sitter, f"max_fps = 4\nzones = [{ZONE}]"), ("ward", still, "privacy = true")]
    config = "".join(
        f"[[cameras]]\nname = '{n}'\nsource = '{clip}'\nloop = true\n{more}\n" for n, clip, more in cameras
    )
    with Service(folder, config=config) as service:
        yield service


def test_why_shows_each_cue_at_the_face_and_its_votes(visitor):
    page = visitor.open("why", "desk")
    for cue in ("skin", "template", "shape", "combined"):
        expect(page.locator(f"[data-cue={cue}] .stage")).to_have_attribute("data-state", "live")
    for cue in ("template", "combined"):
        canvas = page.locator(f"[data-cue={cue}] canvas")
        assert canvas.evaluate(BRIGHTNESS_AT, [0.5, 0.5]) > 150 > 60 > canvas.evaluate(BRIGHTNESS_AT, [0.1, 0.8])
    expect(page.locator(".legend div", has_text="Verifier").last).to_have_text(re.compile(r"\+\d"))
    expect(page.locator("path.verifier").last).to_have_attribute("d", re.compile("M.+L.+L"))

    page.get_by_label("Camera").select_option("ward")
    expect(page.locator("[data-cue=template] .stage")).to_have_attribute("data-state", "live")
    expect(page.locator("[data-cue=skin]")).to_contain_text("Not shown for a camera with privacy")
    visitor.wait_until(lambda: page.locator(".subject canvas").evaluate(BRIGHTNESS_AT, [0.5, 0.5]) < 20)
    assert visitor.watching == {"previews": ["ward"], "maps": ["ward"]}


def test_only_what_is_on_the_screen_is_asked_for(visitor):
    visitor.page.set_viewport_size({"width": 500, "height": 300})
    page = visitor.open("live")
    visitor.wait_until(lambda: visitor.watching == {"previews": ["desk"], "maps": []})
    page.get_by_role("link", name="ward", exact=True).scroll_into_view_if_needed()
    visitor.wait_until(lambda: "ward" in visitor.watching["previews"])
    page.get_by_role("link", name="Cameras").click()
    visitor.wait_until(lambda: visitor.watching == {"previews": [], "maps": []})


def test_a_silent_camera_is_stale_and_a_still_one_is_not(visitor):
    silenced = set()

    def relay(socket):
        def pass_on(text):
            if json.loads(text).get("camera") not in silenced:
                socket.send(text)

        socket.connect_to_server().on_message(pass_on)

    visitor.page.route_web_socket("**/api/live*", relay)
    page = visitor.open("live")
    desk, ward = (page.locator(".tile", has_text=name) for name in ("desk", "ward"))
    expect(page.locator(".box")).to_have_count(2)
    silenced.add("desk")
    expect(desk).to_contain_text(re.compile(r"StaleNo new picture for \d+ s"))
    expect(desk.locator(".box")).to_have_count(0)
    expect(ward.locator(".stage")).to_have_attribute("data-state", "live")
    silenced.clear()
    expect(desk.locator(".box")).to_have_count(1)


def test_a_zone_on_a_read_only_camera_becomes_toml_that_keeps_the_others(visitor):
    page = visitor.open("cameras", "desk")
    expect(page.get_by_text("the console cannot change it")).to_be_visible()
    expect(page.get_by_role("button", name=re.compile("Pause|Remove|Save"))).to_have_count(0)
    visitor.button("Draw zone").click()
    visitor.draw((0.4, 0.4), (0.8, 0.4), (0.8, 0.8))
    page.get_by_label("Zone name").fill("C:\\mat 🚪")
    old, new = CameraConfig(name="desk", source="0", **tomllib.loads(page.locator("pre").inner_text())).zones
    assert (old.name, old.min_dwell_s, new.name) == ('say "hi"', 1.5, "C:\\mat 🚪")
    assert new.polygon[2] == pytest.approx((0.8, 0.8), abs=0.01)

    visitor.button("Close").click()
    page.get_by_role("button", name="Not a face").click()
    [[(left, top), _, (right, bottom), _]] = tomllib.loads(page.locator("dialog pre").inner_text())["masks"]
    assert 0.3 < left < 0.5 < right < 0.7 and 0.3 < top < 0.5 < bottom < 0.7


def test_throughput_has_figures_for_every_stage_and_camera(visitor):
    page = visitor.open("throughput")
    expect(page.locator(".capacity")).to_contain_text(re.compile("more camera.*of [0-9.]+ core"))
    expect(page.get_by_role("row", name="desk")).to_contain_text(re.compile(r"Online[1-9]"))
    for stage in ("Capture", "Tracker", "Template", "Verifier", "Skin"):
        expect(page.get_by_role("row", name=re.compile(f"^{stage}"))).to_contain_text(re.compile(r"\d MB.*\d m?s"))


def test_rates_and_room_follow_from_two_readings(visitor):
    def reading(time_s, dropped=0):
        latency = {"counts": [9 * time_s, time_s, 0], "sum_s": 0.02 * time_s}
        frames = {"frames_read": 25 * time_s, "frames_analysed": 10 * time_s, "frames_dropped": dropped}
        return {
            "uptime_s": time_s,
            "cores": {"here": 2},
            "cameras": [{"name": name, "state": state} | frames for name, state in [("a", "online"), ("b", "paused")]],
            "workers": [{"node": "here", "role": "capture", "name": "a", "cpu_s": 0.25 * time_s}],
            "buckets_s": [0.001, 0.01],
            "stages": {},
            "frame_age": latency,
            "event_latency": latency,
        }

    page = visitor.open("cameras")
    script = "async readings => (await import('./parts/rates.js')).ratesBetween(...readings)"
    rates = page.evaluate(script, [reading(10), reading(20)])
    assert (rates["read"], rates["usedCores"], rates["room"]) == (50, 0.25, 5)
    assert rates["frameAge"] == pytest.approx({"perS": 10, "meanS": 0.002, "mostWithinS": 0.01})
    assert page.evaluate(script, [reading(10), reading(20, dropped=20)])["room"] == 0


def test_the_theme_follows_the_system_until_it_is_switched(visitor):
    def is_dark():
        return int(re.findall(r"\d+", page.evaluate("getComputedStyle(document.body).backgroundColor"))[0]) < 128

    page = visitor.open("cameras")
    assert not is_dark()
    page.emulate_media(color_scheme="dark")
    assert is_dark()
    visitor.button("Switch between light and dark").click()
    page.reload()
    assert not is_dark()


def test_a_camera_on_a_cluster_shows_its_node(visitor):
    def as_on_a_cluster(route):
        route.fulfill(content_type="application/json", body=route.fetch().text().replace('"local"', '"rack-2"'))

    page = visitor.open("throughput")
    page.route(re.compile("/api/(stats|cameras)$"), as_on_a_cluster)
    expect(page.get_by_role("row", name="desk")).to_contain_text("on rack-2")
    page.get_by_role("link", name="Cameras").click()
    expect(page.get_by_role("listitem").filter(has_text="desk")).to_contain_text("On rack-2")
    page.unroute_all(behavior="ignoreErrors")
