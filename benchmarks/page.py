"""Writes a benchmark's tables into a doc page, between the marks that the page holds for them."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"


def table(head: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "\n".join("| " + " | ".join(map(str, row)) + " |" for row in (head, ["---"] * len(head), *rows))


def fill(page: Path, name: str, text: str) -> None:
    """Replace what stands between `<!-- name -->` and `<!-- /name -->`."""
    print(f"\n{text}\n", flush=True)
    marks = re.compile(f"(?<=<!-- {name} -->\n).*?(?=<!-- /{name} -->)", re.DOTALL)
    content, count = marks.subn(lambda _: f"{text}\n", page.read_text())
    assert count == 1, f"{page} has no place for {name}"
    page.write_text(content)
