import pytest
from playwright.sync_api import expect

from tests.console.browser import PATIENCE_MS, Visitor, chromium
from tests.support.scenes import sitter_clip

expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="session")
def sitter(tmp_path_factory):
    return sitter_clip(tmp_path_factory.mktemp("clips") / "sitter.mp4")


@pytest.fixture(scope="module")
def browser():
    """Not for the session: Playwright keeps an event loop running, beside which other tests could not run theirs."""
    with chromium() as browser:
        yield browser


@pytest.fixture
def visitor(browser, service):
    """Every test also checks that the browser logged no error, and that it asked no other host for anything."""
    with browser.new_context(viewport={"width": 1100, "height": 700}, reduced_motion="reduce") as context:
        visitor = Visitor(context.new_page(), service.url)
        yield visitor
    assert visitor.complaints() == []
