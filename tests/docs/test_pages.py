import re

import pytest

from docs.reference import tables
from facevote.config.loading import load_config
from tests.support.needs import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_references_are_those_of_the_code():
    for page, text in tables().items():
        assert text in page.read_text(), "run python -m docs.reference"


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), (path, anchor)


def test_the_readme_lists_every_page():
    assert not [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in PAGES[0].read_text()]


def test_the_example_config_loads(tmp_path, monkeypatch):
    monkeypatch.setenv("DOOR_PASSWORD", "hunter2")
    example = re.search(r"```toml\n(.*?)```", (ROOT / "docs/configuration.md").read_text(), re.DOTALL)[1]
    (tmp_path / "facevote.toml").write_text(example)
    (camera,) = load_config(tmp_path / "facevote.toml").cameras
    assert (camera.password_text, camera.zones[0].name, len(camera.masks)) == ("hunter2", "mat", 1)
