"""A service that requires a token, and one that goes away."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.service import Service

TOKEN, READ_TOKEN = "a-made-up-full-token", "a-made-up-read-token"


@pytest.fixture(scope="module")
def service(tmp_path_factory, sitter):
    config = f"[http]\ntoken = '{TOKEN}'\nread_token = '{READ_TOKEN}'\nallowed_folders = ['{sitter.parent}']"
    with Service(tmp_path_factory.mktemp("service"), config=config) as service:
        camera = {"name": "desk", "source": str(sitter), "loop": True, "max_fps": 4}
        service.http.post("/api/cameras", json=camera, headers={"Authorization": f"Bearer {TOKEN}"}).raise_for_status()
        yield service


def sign_in(visitor, token):
    visitor.tolerated.append("401")
    expect(visitor.page.get_by_label("Token")).to_be_focused()
    visitor.page.get_by_label("Token").fill(token)
    visitor.press("Enter")


def test_signing_in_leads_to_the_page_that_was_asked_for_and_out_again(visitor):
    page = visitor.open("cameras", "desk")
    sign_in(visitor, "not the token")
    expect(page.get_by_text("not this service's token")).to_be_visible()
    sign_in(visitor, f" {TOKEN} ")
    expect(page.locator(".box")).to_have_count(1)
    page.reload()
    expect(visitor.button("Pause desk")).to_be_visible()
    assert TOKEN not in page.evaluate("JSON.stringify([localStorage, sessionStorage, document.cookie, location])")

    visitor.button("Sign out").click()
    expect(page.get_by_label("Token")).to_be_visible()
    page.reload()
    expect(page.get_by_label("Token")).to_be_visible()


def test_a_read_only_token_is_offered_no_changes(visitor):
    page = visitor.open("cameras", "desk")
    sign_in(visitor, READ_TOKEN)
    expect(page.locator(".box")).to_have_count(1)
    expect(page.get_by_text("Read-only")).to_be_visible()
    expect(page.get_by_role("main").get_by_role("button")).to_have_count(0)


def test_the_console_says_when_the_service_is_away_and_recovers_by_itself(visitor, service):
    visitor.tolerated.append("net::ERR_")
    page = visitor.open("live")
    sign_in(visitor, TOKEN)
    expect(page.locator(".box")).to_have_count(1)
    before = page.locator(".box").inner_text()
    service.stop()
    expect(page.get_by_text("The service is not answering")).to_be_visible()
    service.start()
    expect(page.get_by_text("The service is not answering")).to_be_hidden()
    expect(page.locator(".box")).to_have_text(re.compile(rf"^(?!{before}$)#\d+$"))
