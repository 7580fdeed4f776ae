"""Reads a user's text file."""

from pathlib import Path

from facevote.errors import FacevoteError


def read_lines(path: Path) -> list[str]:
    try:
        return path.read_text(encoding="utf-8-sig").split("\n")
    except OSError as error:
        raise FacevoteError(f"{path}: cannot be read ({error.strerror}); check the path") from None
    except UnicodeDecodeError:
        raise FacevoteError(f"{path}: is not UTF-8 text; unpack it, or save it again as UTF-8") from None
