import pytest
from playwright.sync_api import expect

from tests.console.browser import PATIENCE_MS, Visitor, chromium
from tests.support.scenes import sitter_clip

expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="session")
def sitter(tmp_path_factory):
    return sitter_clip(tmp_path_factory.mktemp("clips") / "sitter.mp4")


@pytest.fixture(scope="module")
def window():
    """Not for the session: Playwright keeps an event loop running, beside which other tests could not run theirs."""
    with chromium() as browser:
        window = browser.new_context(viewport={"width": 1100, "height": 700}, reduced_motion="reduce")
        # A window closes with its last tab, and opening one costs more CPU than most tests do.
        window.new_page()
        yield window


@pytest.fixture
def visitor(window, service):
    """Every test also checks that the browser logged no error, and that it asked no other host for anything."""
    window.clear_cookies()
    with window.new_page() as page:
        visitor = Visitor(page, service.url)
        yield visitor
    assert visitor.complaints() == []
