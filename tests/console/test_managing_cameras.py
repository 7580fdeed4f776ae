"""Cameras that are added in the console, from their address to their removal."""

import re
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from tests.support.needs import free_port
from tests.support.rtsp import RtspServer
from tests.support.service import Service

PASSWORD = "p@ss#1/?%x"
AWKWARD = '<img src=x onerror=alert(1)> "é" 100% a+b&c?#'


@pytest.fixture(scope="module")
def running(tmp_path_factory, sitter):
    config = f"[http]\nallowed_folders = ['{sitter.parent}']"
    with Service(tmp_path_factory.mktemp("service"), config=config) as service:
        yield service


@pytest.fixture
def service(running):
    yield running
    for camera in running.http.get("/api/cameras").json()["cameras"]:
        running.http.delete(f"/api/cameras/{quote(camera['name'], safe='')}").raise_for_status()


def add(service, name, source, **settings):
    settings |= {"name": name, "source": str(source), "loop": True, "max_fps": 4}
    service.http.post("/api/cameras", json=settings).raise_for_status()


def stored(service, name):
    return service.http.get(f"/api/cameras/{quote(name, safe='')}").json()


def test_add_a_camera_see_a_face_draw_a_zone_get_its_event_and_remove_it(visitor, service, sitter):
    page = visitor.open("live")
    expect(page.get_by_text("No cameras yet")).to_be_visible()
    page.get_by_role("link", name="Add camera").click()
    with RtspServer("admin", PASSWORD) as server:
        server.publish(sitter, "door")
        page.get_by_label("Address").fill(server.url("door", login=False))
        page.get_by_label("User name").fill("admin")
        page.get_by_label("Password").fill(PASSWORD)
        page.get_by_label("Name", exact=True).fill("door")
        visitor.button("Test").click()
        expect(page.get_by_alt_text("Test frame")).to_have_js_property("complete", True)
        expect(page.get_by_text("640 × 360")).to_be_visible()
        visitor.button("Add camera").click()

        # The face sways about the middle of the frame, and is a quarter as tall.
        expect(page.locator(".box")).to_have_text(f"#{visitor.wait_until(lambda: appeared(service, 'door'))}")
        box, frame = page.locator(".box").bounding_box(), page.locator(".frame").bounding_box()
        assert (box["x"] + box["width"] / 2 - frame["x"]) / frame["width"] == pytest.approx(0.5, abs=0.06)
        assert (box["y"] + box["height"] / 2 - frame["y"]) / frame["height"] == pytest.approx(0.5, abs=0.06)
        assert box["height"] / frame["height"] == pytest.approx(0.25, abs=0.07)
        assert PASSWORD not in page.content() + page.get_by_label("Password").input_value()

        corners = [(0.3, 0.2), (0.7, 0.2), (0.7, 0.8), (0.3, 0.8)]
        visitor.button("Draw zone").click()
        visitor.draw(*corners)
        page.get_by_label("Zone name").fill("mat")
        visitor.button("Save zone").click()
        expect(page.locator(".zone-name")).to_have_text("mat · 1")
        assert stored(service, "door")["zones"][0]["polygon"] == [pytest.approx(one, abs=0.01) for one in corners]

        page.get_by_role("main").get_by_role("link", name="Events").click()
        page.get_by_role("combobox", name="Zone").select_option("mat")
        card = page.locator(".face", has_text="mat").last
        expect(card).to_contain_text("In view")
        expect(card.locator("img")).not_to_have_js_property("naturalWidth", 0)

        page.get_by_role("link", name="Cameras").click()
        visitor.button("Remove door").click()
        visitor.button("Cancel").click()
        assert stored(service, "door")["name"] == "door"
        visitor.button("Remove door").click()
        visitor.button("Remove camera").click()
        expect(page.get_by_text("No cameras yet")).to_be_visible()
    assert service.events("zone.left", "door")[-1]["reason"] == "removed"


def appeared(service, camera):
    events = service.events("face.appeared", camera)
    return events and events[-1]["track"]


def test_a_failure_shows_its_cause_and_loses_nothing_that_was_typed(visitor, service):
    visitor.tolerated += ["422", "409"]
    dead = f"rtsp://127.0.0.1:{free_port()}/stream"
    add(service, "yard", dead, offline_after_s=0)
    page = visitor.open("add")
    page.get_by_label("Address").fill(dead)
    visitor.button("Test").click()
    expect(page.locator(".outcome")).to_contain_text("connection refused")
    page.get_by_label("Name", exact=True).fill("yard")
    visitor.button("Add camera").click()
    expect(page.get_by_role("main").get_by_role("alert")).to_contain_text("already a camera named")
    expect(page.get_by_label("Address")).to_have_value(dead)

    visitor.open("live")
    expect(page.locator(".veil")).to_contain_text(re.compile("Offline.*Connection refused"))
    visitor.open("cameras", "shed")
    expect(page.get_by_text("No such camera")).to_be_visible()


def test_editing_changes_only_what_was_edited(visitor, service):
    source = f"rtsp://127.0.0.1:{free_port()}/stream"
    add(service, "gate", source, username="admin", password=PASSWORD, min_face_px=30, paused=True)
    page = visitor.open("cameras", "gate")
    expect(page.locator(".veil")).to_contain_text("Paused")
    before = stored(service, "gate")
    page.get_by_text("More settings").click()
    page.get_by_label("Smallest face").fill("")
    page.get_by_label("Lowest score").fill("0.8")
    visitor.button("Save settings").click()
    expect(page.get_by_text("Saved the settings")).to_be_visible()
    assert stored(service, "gate") == before | {"min_face_px": None, "min_score": 0.8}

    visitor.button("Resume gate").click()
    expect(visitor.button("Pause gate")).to_be_focused()
    assert not stored(service, "gate")["paused"]


def test_a_mask_is_drawn_edited_and_removed_by_keyboard_alone(visitor, service, sitter):
    add(service, "keys", sitter, paused=True)
    page = visitor.open("cameras")
    visitor.tab_to(page.get_by_role("link", name="keys"))
    visitor.press("Enter")
    visitor.tab_to(visitor.button("Draw mask"))
    visitor.press("Enter Enter Shift+ArrowRight Enter Shift+ArrowRight Enter")
    visitor.tab_to(visitor.button("Save mask"))
    visitor.press("Enter")
    expect(page.get_by_text("not in a line")).to_be_visible()
    visitor.press("Shift+Tab Shift+ArrowDown ArrowLeft")
    visitor.tab_to(visitor.button("Save mask"))
    visitor.press("Enter")
    expect(visitor.button("Draw mask")).to_be_focused()
    assert stored(service, "keys")["masks"] == [[[0.5, 0.5], [0.6, 0.5], [0.69, 0.6]]]

    # A new corner goes into the nearest side. Escape leaves the stored mask as it was.
    visitor.press("Tab Enter Shift+ArrowUp Enter Escape Tab Enter ArrowUp Shift+ArrowRight Enter Tab Delete")
    visitor.tab_to(visitor.button("Save mask"))
    visitor.press("Enter")
    expect(visitor.button("Draw mask")).to_be_focused()
    assert sorted(stored(service, "keys")["masks"][0]) == [[0.6, 0.49], [0.6, 0.5], [0.69, 0.6]]

    visitor.tab_to(visitor.button("Remove Mask 1"))
    visitor.press("Enter")
    expect(page.locator("polygon.mask")).to_have_count(0)
    assert stored(service, "keys")["masks"] == []


def test_one_click_masks_a_false_face_and_one_undoes_it(visitor, service, sitter):
    add(service, "poster", sitter)
    page = visitor.open("cameras", "poster")
    page.get_by_role("button", name="Not a face").click()
    page.get_by_role("button", name="Undo").hover()
    expect(page.locator("polygon.mask")).to_have_count(1)
    visitor.wait_until(lambda: service.events("face.left", "poster"))
    expect(page.locator(".box")).to_have_count(0)
    visitor.button("Undo").click()
    expect(page.locator(".box")).to_have_count(1)
    assert stored(service, "poster")["masks"] == []


def test_names_stay_text_and_fit_a_phone_on_every_page(visitor, service, sitter):
    add(service, AWKWARD, sitter, zones=[{"name": AWKWARD, "polygon": [[0, 0], [1, 0], [1, 1], [0, 1]]}])
    visitor.page.set_viewport_size({"width": 320, "height": 640})
    for place, name, holder in [
        ("live", None, ".zone-name"),
        ("why", AWKWARD, ".zone-name"),
        ("cameras", None, ".identity"),
        ("cameras", AWKWARD, "h1"),
        ("events", None, ".face >> nth=0"),
        ("throughput", None, "tbody >> nth=1"),
    ]:
        page = visitor.open(place, name)
        expect(page.locator("nav [aria-current]")).to_have_text(place.title())
        expect(page.locator(holder)).to_contain_text(AWKWARD)
        expect(page.locator("img[onerror]")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") == 320, place


def test_the_gallery_grows_by_itself_and_obeys_its_filters(visitor, service, sitter):
    add(service, "lobby", sitter, paused=True)
    page = visitor.open("events?camera=lobby")
    expect(page.get_by_text("Nothing matches")).to_be_visible()
    add(service, "other", sitter)
    visitor.wait_until(lambda: appeared(service, "other"))
    service.http.patch("/api/cameras/lobby", json={"paused": False})
    expect(page.locator(".face")).to_have_text([re.compile("In view.*lobby")])
    service.http.patch("/api/cameras/lobby", json={"paused": True})
    expect(page.locator(".stay")).to_have_text(re.compile(r"\d m?s$"))

    page.get_by_label("Time").select_option("between")
    page.get_by_label("Until").fill("2001-01-01T00:00")
    expect(page.get_by_text("Nothing matches")).to_be_visible()
    page.reload()
    expect(page.get_by_text("Nothing matches")).to_be_visible()
    page.get_by_label("Time").select_option("Last hour")
    expect(page.locator(".face")).to_have_count(1)
    visitor.button("Clear").click()
    expect(page.locator(".face", has_text="other")).to_have_count(1)

    # With pages of one event, a visit's end and its start come on different pages.
    page.route("**/api/events?*", lambda route: route.continue_(url=f"{route.request.url}&limit=1"))
    page.get_by_label("Camera").select_option("lobby")
    visitor.button("Show older").click()
    expect(page.locator(".stay")).to_have_text(re.compile(r"\d m?s$"))
    expect(visitor.button("Show older")).to_be_hidden()
